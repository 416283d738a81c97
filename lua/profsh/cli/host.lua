-- Runs a script from inside another run: a dot command at the prompt, profsh.report or
-- profsh.tables.
local files = require("profsh.files")
local messages = require("profsh.messages")
local output = require("profsh.render.output")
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

--- The options that would give sandboxed code more than it has.
local ONLY_FOR_USERS = { "trust", "debuginfod", "sandbox_memory", "interactive", "eval", "script" }

--- The inputs of the current run, with the global `trace` as it now stands.
---@param trace? profsh.Trace
---@param made? {open?: table, view?: function} how the trace was made
---@return profsh.Inputs
function host.inputs(trace, made)
  trace = trace or rawget(_G, "trace")
  local given = running.current.inputs
  return profsh.kind_of(trace) == "trace" and given:with_trace(trace, made) or given
end

--- A script that a package's script names is first of all one of that package.
local function locate(name, author)
  if author and name:find("%.lua$") and not path.find(name) then
    require("profsh.script.read_gate").check(name, author.project)
  end
  return script.locate(name)
    or error(("there is no script named %s%s"):format(name, messages.hint(name, path.names())), 0)
end

local function confine(line, author)
  local gate = require("profsh.script.read_gate")
  for _, key in ipairs(ONLY_FOR_USERS) do
    if line.settings[key] then
      error(gate.refusal("giving a script --" .. key:gsub("_", "-")), 0)
    end
  end
  line.author = author
end

--- Runs a script on a view, and returns whether its checks passed.
local function run_nested(call, open_output)
  if call.trace ~= nil and profsh.kind_of(call.trace) ~= "trace" then
    local template = "bad argument #2 to '%s' (profsh.Trace expected, got %s)"
    error(template:format(call.caller, type(call.trace)), 0)
  end
  require("profsh.arguments").expect(call.name, "string", "the script's name")
  local source, outer = locate(call.name, call.author), running.current
  local own = path.beside
  if own and source.hides and source.file == own.file then -- a wrapper around the one that it hides
    source = source.hides
  end
  local chosen = script.read(source)
  local _ <close> = setmetatable({}, {
    __close = function()
      session.return_to(outer)
    end,
  })
  local words = call.words
  local made = type(words[#words]) == "table" and table.remove(words) or nil
  for index, word in ipairs(words) do
    words[index] = tostring(word)
  end
  local line = script.parse(chosen, {}, words)
  if call.author then
    confine(line, call.author)
  end
  local inputs = host.inputs(call.trace, made)
  local status = script.run(chosen, line, { inputs = inputs, open_output = open_output })
  outer.failed_checks = outer.failed_checks + (status == 0 and 0 or 1)
  return status == 0
end

--- profsh.report
---@param author? profsh.Author the sandboxed code that calls it
---@param name string
---@param trace? profsh.Trace
---@param ... string|table
---@return boolean
function host.report(author, name, trace, ...)
  local outer = running.current
  local call = { caller = "report", author = author, name = name, trace = trace, words = { ... } }
  return run_nested(call, function(settings)
    return not settings.output and outer.output:nested(settings) or nil
  end)
end

--- profsh.tables
---@param author? profsh.Author the sandboxed code that calls it
---@param name string
---@param trace? profsh.Trace
---@param ... string|table
---@return table<integer|string, profsh.Table>
function host.tables(author, name, trace, ...)
  local call = { caller = "tables", author = author, name = name, trace = trace, words = { ... } }
  local tables = {}
  run_nested(call, function(settings)
    return output.collecting(files.discarding(), settings, tables)
  end)
  return tables
end

return host
