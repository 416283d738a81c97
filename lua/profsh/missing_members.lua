-- A method that does not exist is nil, so that a script can test for one of a later release.
-- Calling it is then Lua's own error, to which this module adds the valid names.
local arguments = require("profsh.arguments")

local missing_members = {}

---@type {caller: function, problem: string, name: any, members: table}?
local latest

--- For an __index to call, directly, when it finds nothing.
---@param problem string such as "a trace has no method"
---@param name any
---@param members table whose keys are the valid names
function missing_members.record(problem, name, members)
  local caller = debug.getinfo(3, "f")
  latest = { caller = caller and caller.func, problem = problem, name = name, members = members }
end

--- What to add to a run-time error of this function, if it has just looked a missing name up.
---@param failed function
---@return string?
function missing_members.explain(failed)
  local miss = latest
  latest = nil
  if miss and miss.caller == failed then
    return arguments.describe_unknown(miss.problem, miss.name, arguments.keys(miss.members))
  end
end

return missing_members
