-- The report's section on the functions that cost most.
local functions = {}

---@param trace profsh.Trace
function functions.show(trace)
  show(trace:functions(), "Hottest functions", { limit = 15 })
end

return functions
