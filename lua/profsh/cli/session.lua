-- The globals that scripts, -e and the prompt share, and the run that they refer to.
local files = require("profsh.files")
local messages = require("profsh.messages")
local output = require("profsh.output")
local path = require("profsh.script.search_path")
local profsh = require("profsh")

local session = {}

--- One run of a script, or the prompt's sitting.
---@class profsh.Run
---@field inputs profsh.Inputs
---@field output profsh.Output
---@field opts table
---@field arg string[]
---@field failed_checks integer
---@field has_checked? boolean it is a gate, which passes only on sound traces
---@field package outer? profsh.Run
---@field package shadowed table
---@field package policy table what profsh.path held before
local Run = {}
Run.__index = Run

---@type profsh.Run
session.current = nil

--- The globals that belong to a run. They are looked up on each use, so traces open lazily.
local OF_RUN = {
  trace = function(run)
    return run.inputs:trace()
  end,
  traces = function(run)
    return run.inputs:traces()
  end,
  opts = function(run)
    return run.opts
  end,
  arg = function(run)
    return run.arg
  end,
}

--- The `__index` of a table of globals.
---@param name any
---@return any
function session.global(_, name)
  if OF_RUN[name] and session.current then
    return OF_RUN[name](session.current)
  end
end

local function show(value, title, options)
  session.current.output:show(value, title, options)
end

local function check(ok, message)
  session.current.has_checked = true
  if not ok then
    session.current.failed_checks = session.current.failed_checks + 1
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
  session.current.output:print(table.concat(texts, "\t") .. "\n")
end

local write_to_current_file = io.write

--- Stands in for io.write, whose failure scripts ignore: a full disk ends the run, with its cause.
local function write(...)
  local run = session.current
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
  local status = (code == nil or code == true) and 0 or code == false and 1 or math.tointeger(code)
  if not status then
    error("bad argument #1 to 'exit' (integer or boolean expected)", 2)
  end
  if status == 0 or status == 3 then
    status = math.max(status, session.current:finish())
  end
  if not session.current.outer and not session.current.inputs.line.settings.interactive then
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
  function profsh.report(...)
    return require("profsh.cli.host").report(...)
  end
  setmetatable(_G, { __index = session.global })
end

--- Puts a command line in force: its --trust, and its files as those that the sandbox may read. One
--- that is typed at the prompt adds to the one that started it.
---@param line profsh.CommandLine
function session.adopt(line)
  local before = path.command_line
  if before and before ~= line then
    table.move(before.named, 1, #before.named, #line.named + 1, line.named)
    line.settings.sandbox = line.settings.sandbox or before.settings.sandbox
    line.settings.sandbox_memory = line.settings.sandbox_memory or before.settings.sandbox_memory
  end
  path.command_line, path.trusts_project = line, line.settings.trust or path.trusts_project
end

--- Makes a run the current one, until `return_to`.
---@param inputs profsh.Inputs
---@param out? profsh.Output by default, as the command line says
---@return profsh.Run
function session.begin(inputs, out)
  local settings = inputs.line.settings
  out = out or output.open(files.create(settings.output or "-", true), settings)
  local run = { inputs = inputs, output = out, arg = {}, failed_checks = 0, shadowed = {} }
  run.opts =
    { format = out.format, limit = out.limit, output = settings.output, sort = settings.sort }
  run.opts.for_people = out:is_for_people()
  for name in pairs(OF_RUN) do
    run.shadowed[name], _G[name] = rawget(_G, name), nil
  end
  run.policy = { path.beside, path.command_line, path.trusts_project }
  session.adopt(inputs.line)
  run.outer, session.current = session.current, setmetatable(run, Run)
  io.output(out.draft.file)
  return run
end

--- Completes the output, and gives the exit status.
---@return integer
function Run:finish()
  for _, doubt in ipairs(self.has_checked and self.inputs:doubts() or {}) do
    check(false, doubt)
  end
  self.output:finish()
  return self.failed_checks > 0 and 3 or 0
end

--- Makes this the current run again, discarding the output of those that began after it. After
--- Ctrl-C that has to be called for, since Lua's own closing is interrupted too.
---@param run? profsh.Run
function session.return_to(run)
  while session.current ~= run do
    local ended = session.current
    for name in pairs(OF_RUN) do
      _G[name] = ended.shadowed[name]
    end
    path.beside, path.command_line, path.trusts_project = table.unpack(ended.policy, 1, 3)
    session.current = ended.outer
    if not ended.outer or ended.output.draft ~= ended.outer.output.draft then
      ended.output.draft:close()
    end
  end
  io.output(run and run.output.draft.file or io.stdout)
end

return session
