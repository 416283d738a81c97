-- The report's section on the functions that cost most.
local costs = require("report.costs")

local functions = {}

---@param trace profsh.Trace
function functions.show(trace)
  local view, title = costs.of_program(trace, "Hottest functions")
  show(view:functions(), title, { limit = 15 })
end

return functions
