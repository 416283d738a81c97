-- Begins and ends runs, and installs the globals that scripts, -e and the prompt share.
local files = require("profsh.files")
local messages = require("profsh.messages")
local output = require("profsh.render.output")
local path = require("profsh.script.search_path")
local profsh = require("profsh")
local running = require("profsh.script.running")

local session = {}

--- One run of a script, or a session at the prompt.
---@class profsh.Run
---@field inputs profsh.Inputs
---@field output profsh.Output
---@field opts table
---@field arg string[]
---@field failed_checks integer
---@field unclosed function[] each completes a file that sandboxed code has opened
---@field has_checked? boolean it called `check`, so doubts about its traces also fail it
---@field package outer? profsh.Run
---@field package shadowed table
---@field package policy table the search path's settings before the run
local Run = {}
Run.__index = Run

local function show(value, title, options)
  running.current.output:show(value, title, options)
end

local function check(ok, message)
  running.current.has_checked = true
  if not ok then
    running.current.failed_checks = running.current.failed_checks + 1
    messages.report("check failed", tostring(message or "(no message)"))
  end
  return not not ok
end

--- Unlike Lua's own, it follows -o and notices a full disk.
local function print(...)
  local texts = table.pack(...)
  for index = 1, texts.n do
    texts[index] = tostring(texts[index])
  end
  running.current.output:print(table.concat(texts, "\t") .. "\n")
end

local write_to_current_file = io.write

--- Stands in for io.write, whose failure scripts ignore: a full disk ends the run, with its cause.
local function write(...)
  local run = running.current
  if run and io.output() == run.output.draft.file then
    run.output.draft:write(...)
    return io.output()
  end
  return write_to_current_file(...)
end

local end_process = os.exit

--- Stands in for os.exit: the output is completed, unless the script says that it failed. Under
--- the prompt or another script, only the run ends.
local function exit(code)
  if code == nil or type(code) == "boolean" then
    code = code == false and 1 or 0
  end
  local status = math.tointeger(code)
  if not status then
    error("bad argument #1 to 'exit' (integer or boolean expected)", 2)
  end
  if status == 0 or status == 3 then
    status = math.max(status, running.current:finish())
  end
  if not running.current.outer and not running.current.inputs.line.settings.interactive then
    session.return_to(nil)
    end_process(status)
  end
  session.has_exited = true
  messages.fail(status)
end

--- Set by os.exit, for the prompt to see.
session.has_exited = false

--- Adds profsh's globals to Lua's.
function session.install_globals()
  for name, value in pairs({ show = show, check = check, print = print, profsh = profsh }) do
    _G[name] = value
  end
  rawset(os, "exit", exit)
  rawset(io, "write", write)
  for _, name in ipairs({ "report", "tables" }) do
    running.nesting[name] = function(...)
      return require("profsh.cli.host")[name](...)
    end
    profsh[name] = function(...)
      return running.nesting[name](nil, ...)
    end
  end
  function profsh.last_shown()
    return output.last_shown
  end
  function profsh.script_folder()
    return path.beside and path.beside.origin ~= "bundled" and path.beside.folder or nil
  end
  setmetatable(_G, { __index = running.global })
end

--- Applies a command line's --trust, and lets the sandbox read the files that it names. A line
--- typed at the prompt adds to the command line that started the prompt.
---@param line profsh.CommandLine
function session.adopt(line)
  local before = path.command_line
  if line.author then -- the user has named none of its files
    line.named, line.users_output = {}, nil
  end
  if before and before ~= line then
    line.users_output = line.users_output or before.users_output
    line.settings.no_config = line.settings.no_config or before.settings.no_config
    table.move(before.named, 1, #before.named, #line.named + 1, line.named)
    line.settings.sandbox = line.settings.sandbox or before.settings.sandbox
    line.settings.sandbox_memory = line.settings.sandbox_memory or before.settings.sandbox_memory
  end
  path.command_line, path.trusts_project = line, line.settings.trust or path.trusts_project
end

--- The title of a page: the names of the current run's traces, or else of its script.
---@return string
function session.title()
  local run = running.current
  local paths = run.inputs.paths
  local first = paths[1] and paths[1]:match("([^/]*)/*$") or run.arg[0] or "profsh"
  return first .. (#paths > 1 and (" and %d more"):format(#paths - 1) or "")
end

local function current_inputs()
  return running.current.inputs
end

--- Makes a run the current one, until `return_to`.
---@param inputs profsh.Inputs
---@param out? profsh.Output by default, as the command line says
---@return profsh.Run
function session.begin(inputs, out)
  local settings = inputs.line.settings
  local is_users_choice = not (inputs.line.author and settings.output)
  out = out or output.open(files.create(settings.output or "-", is_users_choice), settings)
  out.title, out.origin = session.title, current_inputs
  local run = { inputs = inputs, output = out, arg = {}, failed_checks = 0, shadowed = {} }
  run.unclosed = {}
  run.opts =
    { format = out.format, limit = out.limit, output = settings.output, sort = settings.sort }
  run.opts.for_people = out:is_for_people()
  for name in pairs(running.GLOBALS) do
    run.shadowed[name], _G[name] = rawget(_G, name), nil
  end
  run.policy = { path.beside, path.command_line, path.trusts_project }
  session.adopt(inputs.line)
  run.outer, running.current = running.current, setmetatable(run, Run)
  io.output(out.draft.file)
  return run
end

--- Completes the output, and returns the exit status.
---@return integer
function Run:finish()
  for _, doubt in ipairs(self.has_checked and self.inputs:doubts() or {}) do
    check(false, doubt)
  end
  for _, close in ipairs(self.unclosed) do
    close()
  end
  self.output:finish()
  return self.failed_checks > 0 and 3 or 0
end

--- Makes this the current run again, discarding the output of those that began after it. After
--- Ctrl-C it must be called explicitly, because __close handlers are interrupted too.
---@param run? profsh.Run
function session.return_to(run)
  while running.current ~= run do
    local ended = running.current
    for name in pairs(running.GLOBALS) do
      _G[name] = ended.shadowed[name]
    end
    path.beside, path.command_line, path.trusts_project = table.unpack(ended.policy, 1, 3)
    running.current = ended.outer
    if not ended.outer or ended.output.draft ~= ended.outer.output.draft then
      ended.output.draft:close()
    end
  end
  io.output(run and run.output.draft.file or io.stdout)
end

return session
