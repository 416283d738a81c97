-- The prompt: reads lines, and runs each under guard, so that no error or Ctrl-C ends it.
local chunk = require("profsh.prompt.chunk")
local commands = require("profsh.prompt.commands")
local editor = require("profsh.editor")
local errors = require("profsh.cli.errors")
local escape = require("profsh.escape")
local format = require("profsh.format")
local global_copies = require("profsh.prompt.globals")
local history = require("profsh.prompt.history")
local interrupts = require("profsh.interrupts")
local messages = require("profsh.messages")
local output = require("profsh.render.output")
local path = require("profsh.script.search_path")
local profsh = require("profsh")
local screen = require("profsh.prompt.screen")
local running = require("profsh.script.running")
local session = require("profsh.cli.session")
local system = require("profsh.system")
local transcript = require("profsh.prompt.transcript")

local LABEL_WIDTH, FEWEST_ROWS, MOST_ROWS = 40, 5, 30
local WITHOUT_DOT = { help = "help", quit = "quit", exit = "quit", [":"] = "browse" }

--- Returns a function that reads a line: with the editor on a terminal, else plainly.
local function line_reader(sitting)
  if not (system.terminal(io.stdin) and system.terminal(io.stdout)) then
    return function()
      return io.stdin:read("l")
    end
  end
  local line_editor = editor.open(function(text)
    local trace = rawget(sitting.globals, "trace") or sitting.run.inputs.merged
    local _, result = interrupts.protect(function()
      return { require("profsh.prompt.completion").complete(text, sitting.globals, trace) }
    end, tostring)
    result = type(result) == "table" and result or {}
    return result[1], result[2], result[3]
  end)
  for _, line in ipairs(history.load()) do
    line_editor:remember(line)
  end
  return function(label)
    local line, reason = line_editor:read(label)
    if not line then
      io.stdout:write("\n")
    elseif line:find("%S") then
      line_editor:remember(line)
      history.append(line)
    end
    return line, reason
  end
end

local function label_of(sitting)
  local labels = {}
  for index, narrowing in ipairs(sitting.narrowings) do
    labels[index] = escape.terminal(narrowing.label)
  end
  local narrowed = format.shorten(table.concat(labels, " "), LABEL_WIDTH)
  return labels[1] and ("profsh [%s]> "):format(narrowed) or "profsh> "
end

--- A fresh output for each line, since the terminal may have been resized. It pages each value.
local function paging_output(settings)
  local out = output.open(screen, { format = settings.format, limit = settings.limit }, io.stdout)
  local show = out.show
  out.more, out.title = ".all shows all", session.title
  function out.show(...)
    local is_holding = screen.hold()
    show(...)
    if is_holding then
      screen.release()
    end
  end
  return out
end

local function entry_for(code, is_expression, shown)
  if is_expression then
    return { code = code, shown = shown }
  elseif chunk.kept then
    return { code = code, locals = chunk.kept }
  end
  local returned = code:match("^%s*return%s(.*)")
  if returned and shown > 0 then
    return { code = returned, shown = shown }
  end
  return { code = ("(function()\n%s\nend)()"):format(code), shown = shown }
end

local function run_lua(sitting, code, compiled, is_expression)
  local values = table.pack(compiled())
  local rows = select(2, system.terminal(io.stdout))
  local budget = math.max(FEWEST_ROWS, math.min((tonumber(rows) or math.huge) - 6, MOST_ROWS))
  for index = 1, values.n do
    sitting.run.output:show(values[index], nil, { limit = budget })
  end
  if values.n > 0 then
    sitting.globals._ = values[1]
  end
  if sitting.continues then
    transcript.drop_last()
  end
  sitting.previous = code
  transcript.add(entry_for(code, is_expression, values.n))
end

local function without_line_one(message)
  return (
    message:gsub("\ncalled from " .. chunk.NAME .. ":1$", ""):gsub("^" .. chunk.NAME .. ":1: ", "")
  )
end

--- Runs one line, and returns whether it succeeded.
local function guarded(sitting, work)
  require("profsh.script.trust").recheck()
  require("profsh.script.project").forget_folders()
  messages.forget()
  messages.is_quiet = sitting.first_inputs.line.settings.quiet or false
  sitting.run.output = paging_output(sitting.first_inputs.line.settings)
  local status = errors.guard(work, without_line_one)
  local was_at_top = running.current == sitting.run
  session.return_to(sitting.run)
  if status == errors.INTERRUPTED then
    screen.discard()
    io.stdout:write("\ninterrupted\n")
  end
  screen.release()
  io.stdout:flush()
  if session.has_exited and was_at_top then
    sitting.is_over, sitting.status = true, status
  end
  session.has_exited = false
  return status == 0
end

--- Runs Lua. A line that fails is taken back, and so is the one that this line continues.
local function run_undoably(sitting, code, compiled, is_expression)
  local now = global_copies.copy(sitting.globals)
  local before = sitting.continues and sitting.before_previous or now
  global_copies.restore(sitting.globals, before)
  local succeeded = guarded(sitting, function()
    run_lua(sitting, code, compiled, is_expression)
  end)
  if succeeded then
    sitting.before_previous = before
  else
    global_copies.restore(sitting.globals, now)
  end
end

--- Runs the code, unless it is unfinished: then it is returned, to wait for more lines.
local function offer(sitting, code, is_last_chance)
  local compiled, detail, is_unfinished = chunk.compile(code, sitting.globals)
  if compiled then
    run_undoably(sitting, code, compiled, detail)
  elseif is_unfinished and not is_last_chance then
    return code
  else
    messages.report("error", without_line_one(detail))
  end
end

--- Whether a line such as `top --limit 5` is a command without its dot.
local function lacks_dot(sitting, line)
  local name, rest = line:match("^%s*(%a[%w_/-]*)(.*)$")
  local second = rest and rest:match("^%s+([%w/~-]+)")
  local is_lua = not name or rest:find("%S") and (not second or second == "and" or second == "or")
  if is_lua or sitting.globals[name:match("^[%w_]+")] ~= nil or not load("return " .. name) then
    return false
  end
  return commands.exists(name)
end

local function take_line(sitting, line, pending)
  if pending then
    return offer(sitting, pending .. "\n" .. line)
  end
  local command = line:match("^%s*%.(%a.*)") or WITHOUT_DOT[line:match("^%s*(%S+)%s*$")]
  local starts_with_colon = line:find("^%s*:%a")
  sitting.continues = sitting.previous and starts_with_colon
  if command then
    sitting.previous = nil
    local before = global_copies.copy(sitting.globals)
    local succeeded = guarded(sitting, function()
      commands.run(sitting, command)
    end)
    if not succeeded then
      global_copies.restore(sitting.globals, before)
    end
  elseif lacks_dot(sitting, line) then
    local meant = line:match("^%s*(.-)%s*$")
    messages.report("error", ("a command begins with a dot; did you mean .%s?"):format(meant))
  elseif starts_with_colon and not sitting.previous then
    return offer(sitting, "_" .. line:match("^%s*(.*)"))
  elseif line:find("%S") then
    return offer(sitting, sitting.continues and sitting.previous .. "\n" .. line or line)
  end
end

---@param first profsh.Run the run that the prompt goes on from
---@return integer status
return function(first)
  interrupts.survive()
  session.has_exited = false
  local settings, assigned = first.inputs.line.settings, rawget(_G, "trace")
  local run = session.begin(first.inputs, paging_output(settings))
  if path.beside and path.beside.origin == "bundled" then
    path.beside = nil
  end
  run.opts, run.arg = first.opts, first.arg
  local globals = settings.sandbox and require("profsh.script.sandbox").admit() or _G
  globals.trace = profsh.kind_of(assigned) == "trace" and assigned or nil
  local sitting = { run = run, globals = globals, first_inputs = first.inputs, narrowings = {} }
  local read_line, pending = line_reader(sitting), nil
  if system.terminal(io.stdin) and not assigned then
    guarded(sitting, function()
      commands.greet(run.inputs)
    end)
  end
  while not sitting.is_over do
    local line, reason = read_line(pending and "   ...> " or label_of(sitting))
    if line then
      pending = take_line(sitting, line, pending)
    elseif reason == "interrupted" then
      pending = nil
    elseif pending then
      pending = offer(sitting, pending, true)
    else
      sitting.is_over = true
    end
  end
  return sitting.status or 0
end
