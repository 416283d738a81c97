--- Whether a kind of event, as `trace:info()` lists it, has a metric of this name or alias.
---@param kind table
---@param name string
---@return boolean
local function has_metric(kind, name)
  for _, metric in ipairs(kind.metrics) do
    if metric.name == name or metric.alias == name then
      return true
    end
  end
  return false
end

return has_metric
