-- profsh.align. It is documented in types/profsh.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")

---@param traces profsh.Trace[]
---@return profsh.Trace[]
return function(traces)
  for _, item in ipairs(arguments.expect(traces, "table", "the argument of align")) do
    if core.type_name(item) ~= "profsh.Trace" then
      arguments.fail("align takes a list of traces, and this one holds a %s", type(item))
    elseif core.state(item).is_bare_dump then
      require("profsh.heap.dumps").become_dominators(item)
    end
  end
  if #traces == 0 then
    return {}
  end
  local aligned = core.align(traces)
  for index, view in ipairs(aligned) do
    trace_state.derive(view, traces[index], "align", {})
    core.state(view).steps = core.state(traces[index]).steps
  end
  return aligned
end
