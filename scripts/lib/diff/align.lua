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

local PARAMETERS = "%b()[%a &]*$"

--- How many of the runs have each module, any signature, and any C++ parameter list.
local function count_traits(runs)
  local counts = {}
  for _, run in ipairs(runs) do
    local traits = {}
    for _, frame in ipairs(run:frames()) do
      traits["module " .. (frame.module or "")] = true
      traits.signature = traits.signature or frame.signature
      traits.parameters = traits.parameters or frame.name:find(PARAMETERS)
    end
    for trait in pairs(traits) do
      counts[trait] = (counts[trait] or 0) + 1
    end
  end
  return counts
end

--- Functions pair by name, signature and module. What not every run has is left out of that, so a
--- renamed program pairs with its old self, and perf.data with folded stacks.
---@param runs profsh.Trace[]
---@return profsh.Trace[]
function align.functions(runs)
  local counts, aligned = count_traits(runs), {}
  local function is_partial(trait)
    return counts[trait] and counts[trait] < #runs
  end
  for index, run in ipairs(runs) do
    aligned[index] = run:by(function(frame)
      local name = is_partial("parameters") and frame.name:gsub("(.)" .. PARAMETERS, "%1")
      if name or is_partial("signature") or is_partial("module " .. (frame.module or "")) then
        return name or frame.name
      end
    end)
  end
  return aligned
end

return align
