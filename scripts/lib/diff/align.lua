-- Makes traces from different formats and builds comparable.
local align = {}

--- All set to one metric: the newest trace's, or else the first that all have.
---@param runs profsh.Trace[]
---@return profsh.Trace[]
function align.metric(runs)
  local newest = runs[#runs]:info()
  for _, metric in ipairs({ newest.metric, table.unpack(newest.metrics) }) do
    local aligned = {}
    for _, run in ipairs(runs) do
      aligned[#aligned + 1] = run:has(metric) and run:metric(metric) or nil
    end
    if #aligned == #runs then
      return aligned
    end
  end
  local oldest = table.concat(runs[1]:info().metrics, ", ")
  local template = "the traces share no metric: the first has %s, and the last %s"
  error(template:format(oldest, table.concat(newest.metrics, ", ")), 0)
end

return align
