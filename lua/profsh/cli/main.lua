-- The command line: decides what is to run, and returns the exit status.
local commands = require("profsh.cli.commands")
local config = require("profsh.cli.config")
local errors = require("profsh.cli.errors")
local files = require("profsh.files")
local inputs = require("profsh.cli.inputs")
local loader = require("profsh.script.loader")
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local script = require("profsh.cli.script")
local running = require("profsh.script.running")
local session = require("profsh.cli.session")
local system = require("profsh.system")

local function slice(words, first, last)
  return table.move(words, first, last or #words, 1, {})
end

local function has_word(words, wanted)
  for _, word in ipairs(words) do
    if word == wanted then
      return true
    end
  end
  return false
end

local function say(text)
  files.write("-", text)
end

--- Answers --help and --version, if they were asked for.
local function answer_question(line, chosen)
  if line.settings.version then
    say(("profsh %s\n"):format(require("profsh").version))
  elseif line.settings.help then
    local help = require("profsh.cli.help")
    say(chosen and help.of_script(chosen) or help.general())
  end
  return line.settings.version or line.settings.help
end

local function run_script(source, before, after)
  local chosen = script.read(source, nil, has_word(before, "--trust") or has_word(after, "--trust"))
  local line = script.parse(chosen, before, after)
  if answer_question(line, chosen) then
    return 0
  elseif line.settings.eval or line.settings.script and line.settings.script ~= source.file then
    messages.usage("give either a script or -e or --script; %s is a script", source.name)
  end
  return script.run(chosen, line)
end

local function run_code(line)
  config.apply(line)
  local run = session.begin(inputs.new(line.words, line))
  run.arg = line.words
  local environment = line.settings.sandbox and require("profsh.script.sandbox").enter() or _G
  for _, code in ipairs(line.settings.eval) do
    local chunk = load(loader.RETURN .. code, "=-e", "t", environment)
      or loader.compile(code, "-e", environment)
    local values = table.pack(chunk())
    for index = 1, values.n do
      run.output:show(values[index])
    end
  end
  return run:finish()
end

local function run_piped_script(words, line)
  local text = files.read_text("-")
  if text:find("\0") or not utf8.len(text) and not text:find("^\27") then
    messages.usage("standard input is no Lua script; to read a trace from it: profsh report -")
  elseif text:find("%S") then
    local chosen = script.read({ name = "stdin", file = "stdin", origin = "file" }, text)
    return script.run(chosen, script.parse(chosen, words, {}))
  elseif #line.words == 0 and not line.settings.inputs then
    messages.usage("nothing to do: give a script and a trace, or see profsh --help")
  end
  -- Merely opening a trace runs nothing of an untrusted project's.
  local report = assert(path.find("report"))
  return run_script(path.is_untrusted(report) and path.find("bundled/report") or report, words, {})
end

--- A first word that is neither a script nor a file is most likely a mistyped script.
local function refuse_unknown_script(word)
  if word:find("%.lua$") then
    messages.fail(1, ("cannot find the script %s"):format(word))
  elseif word ~= "-" and not word:find("[./]") and not system.stat(word) then
    local names = path.names()
    table.move(commands.NAMES, 1, #commands.NAMES, #names + 1, names)
    local hint = messages.hint(word, names)
    if hint ~= "" then
      messages.usage("%s is neither a script nor a file%s", word, hint)
    end
    messages.fail(1, word .. " is neither a script nor a file; `profsh list` names the scripts")
  end
end

--- A link to profsh that is named after an @raw script runs that script.
local function script_of_link(program)
  local name = program:match("[^/]*$")
  local source = name ~= "profsh" and path.find(name)
  if source and source.origin == "project" then
    source = path.find("bundled/" .. name)
  end
  return source and script.read(source).header.raw and source
end

local function is_script(word)
  return commands.named(word) or script.locate(word)
end

local function run_without_script(words, state)
  local line = parse.line(words)
  messages.is_quiet = line.settings.quiet or false
  if answer_question(line) then
    return 0
  elseif line.settings.eval then
    return run_code(line)
  end
  local reads_stdin = has_word(line.words, "-")
  if not (line.settings.interactive or reads_stdin or system.terminal(io.stdin)) then
    return run_piped_script(words, line)
  end
  state.wants_prompt = true
  config.apply(
    line,
    nil,
    not line.words[1] and not line.settings.inputs and { Output = true, Running = true } or nil
  )
  local run = session.begin(inputs.new(line.words, line))
  if run.inputs.paths[1] then
    run.inputs:trace()
  end
  if reads_stdin and not (system.terminal(io.stdout) and system.reopen_terminal()) then
    messages.usage("the prompt needs a terminal; name a script, as in: profsh report -")
  end
  return 0
end

--- Enforces a leading --sandbox-root before anything is read, and replaces it with --sandbox.
local function take_sandbox_root(words)
  local spelling, folder = parse.split_option(words[1] or "")
  if spelling == "--sandbox-root" then
    folder = folder or table.remove(words, 2) or ""
    if system.stat(folder) == "folder" then
      path.sandbox_root = system.real_path(folder)
    end
    if not path.sandbox_root then
      messages.usage("--sandbox-root takes a folder, not '%s'", folder)
    end
    words[1] = "--sandbox"
  end
end

local function dispatch(words, state)
  take_sandbox_root(words)
  local linked = script_of_link(words[0] or "profsh")
  if linked then
    return run_script(linked, {}, words)
  elseif words[1] == "--complete" then
    return require("profsh.cli.commands.complete")(slice(words, 2))
  end
  local position, file, has_code = parse.scan(words, is_script)
  local word = not file and not has_code and words[position]
  if file then
    return run_script(path.of_file(file), words, {})
  elseif position and word and is_script(word) then
    local before, after = slice(words, 1, position - 1), slice(words, position + 1)
    local command = commands.named(word)
    if command then
      return require("profsh.cli.commands." .. command)(
        table.move(after, 1, #after, position, before)
      )
    end
    return run_script(script.locate(word), before, after)
  elseif word then
    refuse_unknown_script(word)
  end
  return run_without_script(words, state)
end

---@param words string[] with the program's own name at 0
---@return integer status
return function(words)
  loader.install()
  session.install_globals()
  local state = {}
  local status = errors.guard(function()
    return dispatch(words, state)
  end)
  local run = running.current
  local stays = run and not state.wants_prompt and run.inputs.line.settings.interactive
  if stays or state.wants_prompt and status == 0 then
    status = require("profsh.prompt.main")(run)
  end
  session.return_to(nil)
  local flushed, reason = system.commit(io.stdout)
  if not flushed and status == 0 then
    messages.report("error", "cannot write standard output: " .. reason)
    return 1
  end
  return status
end
