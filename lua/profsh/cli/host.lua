-- Runs a script from inside another run: a dot command at the prompt, or profsh.report.
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local profsh = require("profsh")
local script = require("profsh.cli.script")
local running = require("profsh.script.running")
local session = require("profsh.cli.session")

local host = {}

--- What a nested run takes from the run that starts it.
---@class profsh.Host
---@field inputs profsh.Inputs
---@field open_output fun(settings: table): profsh.Output? if it returns nil, the settings decide

--- The inputs of the current run, with the global `trace` as it now stands.
---@param trace? profsh.Trace
---@param made? {open?: table, view?: function} how the trace was made
---@return profsh.Inputs
function host.inputs(trace, made)
  trace = trace or rawget(_G, "trace")
  local given = running.current.inputs
  return profsh.kind_of(trace) == "trace" and given:with_trace(trace, made) or given
end

--- profsh.report
---@param name string
---@param trace? profsh.Trace
---@param ... string|table
---@return boolean
function host.report(name, trace, ...)
  if trace ~= nil and profsh.kind_of(trace) ~= "trace" then
    error(("bad argument #2 to 'report' (profsh.Trace expected, got %s)"):format(type(trace)), 2)
  end
  local source = script.locate(name)
    or error(("there is no script named %s%s"):format(name, messages.hint(name, path.names())), 2)
  local chosen, outer = script.read(source), running.current
  local _ <close> = setmetatable({}, {
    __close = function()
      session.return_to(outer)
    end,
  })
  local words = { ... }
  local made = type(words[#words]) == "table" and table.remove(words) or nil
  local status = script.run(chosen, script.parse(chosen, {}, words), {
    inputs = host.inputs(trace, made --[[@as table?]]),
    open_output = function(settings)
      return not settings.output and outer.output:nested(settings) or nil
    end,
  })
  outer.failed_checks = outer.failed_checks + (status == 0 and 0 or 1)
  return status == 0
end

return host
