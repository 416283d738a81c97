-- Divides a trace by the sign of its events, as the two sides of a difference are.
local core = require("profsh.core")

local trace_parts = {}

local function metric_of(trace)
  local _, metrics = core.measure(trace)
  return ("field(%q)"):format(metrics[1])
end

--- Whether any event is negative, as those of a baseline are.
---@param trace profsh.Trace
---@return boolean
function trace_parts.is_signed(trace)
  return #trace:where(metric_of(trace) .. " < 0"):group() > 0
end

--- The positive events, and the negative ones.
---@param trace profsh.Trace
---@return profsh.Trace, profsh.Trace
function trace_parts.sides(trace)
  return trace:where(metric_of(trace) .. " > 0"), trace:where(metric_of(trace) .. " < 0")
end

return trace_parts
