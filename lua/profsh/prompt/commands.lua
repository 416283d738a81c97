-- The prompt's dot commands. Any other name after a dot is a script.
local command_line = require("profsh.cli.commands")
local config = require("profsh.cli.config")
local escape = require("profsh.escape")
local files = require("profsh.files")
local format = require("profsh.format")
local help = require("profsh.cli.help")
local host = require("profsh.cli.host")
local inputs = require("profsh.cli.inputs")
local messages = require("profsh.messages")
local output = require("profsh.render.output")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local redirection = require("profsh.prompt.redirection")
local screen = require("profsh.prompt.screen")
local script = require("profsh.cli.script")
local session = require("profsh.cli.session")
local transcript = require("profsh.prompt.transcript")

local commands = {}

--- The prompt's state.
---@class profsh.Sitting
---@field run profsh.Run
---@field globals table
---@field first_inputs profsh.Inputs
---@field narrowings {label: string, inputs: profsh.Inputs, assigned: any}[] what .back returns to
---@field previous? string the last Lua that succeeded
---@field before_previous? table the globals as they were before that
---@field continues? any whether the Lua being read goes on from that
---@field output_file? string the file after `>`, until a script takes it for its -o
---@field is_over? boolean
---@field status? integer

local COMMANDS = {
  { "use", "OPTION...", "Narrow `trace` by view options, as in .use --thread main" },
  { "back", "", "Undo the last .use" },
  { "open", "TRACE... [OPTION...]", "Open another trace in its place" },
  { "run", "FILE [OPTION...]", "Run a script file; its globals stay" },
  { "save", "FILE", "Write the lines that have succeeded as a script" },
  { "browse", "[SCRIPT] [OPTION...]", "Explore `trace` on the whole screen" },
  { "all", "", "Show the last value, `_`, in full" },
  { "list", "", "List the scripts that suit this trace" },
  { "help", "[NAME]", "Explain a script or a name of the API, as in .help trace" },
  { "quit", "", "Leave, as Ctrl-D does" },
}

local HELP = [[
Type Lua, and the value of an expression is shown: trace:functions():head(5)
`_` is the last value, and a line that starts with a colon continues the previous line.
A command may end in | COMMAND or > FILE.
Tab completes, Ctrl-R searches the history, and Ctrl-C stops what is running.

  .SCRIPT [OPTION...]           Run a script on `trace`, as in .top --thread main
  .diff OLD                     Compare another trace with this one
]]

local ACTIONS = {}

--- An output to the screen, or to where a command is redirected.
local function screen_output(settings)
  return output.open(screen, settings, screen.is_redirected and screen.file or io.stdout)
end

local function host_of(sitting)
  return {
    inputs = host.inputs(rawget(sitting.globals, "trace")),
    open_output = function(settings)
      screen.hold()
      return not settings.output and screen_output(settings) or nil
    end,
  }
end

local function spelled(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = escape.shell(word)
  end
  return table.concat(quoted, " ")
end

local function opens_other_traces(line, header)
  for _, option in ipairs(header.options) do
    if option.value == "TRACE" or option.value == "RUNS" then
      return true
    end
  end
  return line.typed.base or header.traces ~= nil
end

local function run_script(sitting, source, words)
  local chosen = script.read(source)
  if sitting.output_file and not chosen.header.raw then -- so that its extension tells the format
    table.insert(words, "--output=" .. sitting.output_file)
    sitting.output_file = nil
  end
  local line = script.parse(chosen, {}, words)
  if line.settings.help then
    screen:write(help.of_script(chosen))
    return
  end
  local earlier = output.last_shown
  output.last_shown = nil
  script.run(chosen, line, host_of(sitting))
  local shown = output.last_shown
  output.last_shown = shown or earlier
  if shown then
    sitting.globals._ = shown
  end
  local name = transcript.arguments({ source.origin == "file" and source.file or source.name })
  local rest = words[1] and ", " .. transcript.arguments(words) or ""
  if sitting.run.inputs ~= sitting.first_inputs and opens_other_traces(line, chosen.header) then
    rest = rest .. ", " .. transcript.recipe(sitting.run.inputs)
  end
  local code = ("profsh.report(%s, trace%s)"):format(name, rest)
  transcript.add({ code = code, sets_last = shown ~= nil, runs_file = source.origin == "file" })
end

local function switch_to(sitting, given, assigned)
  sitting.run.inputs = given
  rawset(sitting.globals, "trace", assigned)
  rawset(sitting.globals, "traces", nil)
end

local function describe(trace)
  local info = trace:info()
  local total = info.metric and format.amount(trace:total(), info) .. " in " or ""
  return escape.terminal(("%s%s events"):format(total, format.count(info.events)))
end

--- Says what is loaded, and what to try.
---@param given profsh.Inputs
function commands.greet(given)
  if not given.merged then
    screen:write(
      given.paths[1] and "" or "No trace is open: .open FILE opens one. ",
      ".help says more.\n"
    )
    return
  end
  output.open(screen, {}):show(given.merged)
  screen:write("\nTry .report, .top, .tree, or Lua such as trace:functions():head(5). ")
  screen:write(".help says more.\n")
end

function ACTIONS.use(sitting, words)
  local line = parse.line(words)
  local only_views = line.steps[1] and not line.words[1]
  for key in pairs(line.settings) do
    only_views = only_views and (key == "normalize" or key == "trust")
  end
  if not only_views then
    messages.usage(".use takes view options, as in .use --thread main")
  end
  local assigned = rawget(sitting.globals, "trace")
  local narrowed = inputs.new({}, line, host.inputs(assigned))
  session.adopt(line)
  screen:write(describe(narrowed:trace()), "\n")
  local before = { label = spelled(words), inputs = sitting.run.inputs, assigned = assigned }
  table.insert(sitting.narrowings, before)
  switch_to(sitting, narrowed)
  local code = "trace_%d, trace = trace, trace%s"
  transcript.add({ code = code:format(#sitting.narrowings, transcript.view_calls(narrowed)) })
end

function ACTIONS.back(sitting)
  local before = table.remove(sitting.narrowings) or messages.usage("there is no .use to undo")
  switch_to(sitting, before.inputs, before.assigned)
  transcript.add({ code = ("trace = trace_%d"):format(#sitting.narrowings + 1) })
end

function ACTIONS.open(sitting, words)
  local line = parse.line(words)
  config.apply(line, nil, config.FOR_OPENING)
  local given = inputs.new(line.words, line)
  session.adopt(line)
  sitting.run.output:show(given:trace())
  sitting.narrowings = {}
  switch_to(sitting, given)
  local arguments = transcript.arguments({ given.paths, given:open_options() })
  local code = ("trace = profsh.open(%s)%s"):format(arguments, transcript.view_calls(given))
  transcript.add({ code = code })
  collectgarbage()
end

function ACTIONS.run(sitting, words)
  local file = table.remove(words, 1) or messages.usage(".run takes a file, as in .run my.lua")
  run_script(sitting, script.locate(file) or path.of_file(file), words)
end

function ACTIONS.save(sitting, words)
  if #words ~= 1 then
    messages.usage(".save takes one file name, as in .save my.lua")
  end
  local file = words[1]:find("%.lua$") and words[1] or words[1] .. ".lua"
  local typed = sitting.first_inputs.line.trace_words
  local name = file:match("%.profsh/([^/]+)%.lua$") or file
  local usage = escape.terminal(spelled(table.move(typed, 1, #typed, 3, { "profsh", name })))
  if name ~= file then
    require("profsh.system").make_folders(files.folder_of(file))
    require("profsh.script.project").forget_folders()
  end
  -- The user asked for this write, so it is allowed even after sandboxed code has been loaded.
  files.write(file, transcript.script(usage), true)
  screen:write("Saved. Run it with: ", usage, "\n")
end

function ACTIONS.browse(sitting, words)
  require("profsh.browse.start").at_prompt(sitting, words)
end

function ACTIONS.all(sitting)
  local out = sitting.run.output
  if screen.is_redirected then
    local format_name = sitting.output_file and output.format_of({ output = sitting.output_file })
    out = screen_output({ format = format_name or out.format })
    out.title = session.title
  end
  out:show(rawget(sitting.globals, "_"), nil, { limit = 0 })
  if screen.is_redirected then
    out:finish()
  end
end

function ACTIONS.list(sitting, words)
  require("profsh.cli.commands.list")(words, host_of(sitting))
end

local function command_help(wanted)
  local lines = {}
  for _, command in ipairs(COMMANDS) do
    if not wanted or wanted == command[1] then
      table.insert(
        lines,
        help.entry("." .. command[1] .. " " .. command[2], command[3], 30) .. "\n"
      )
    end
  end
  return table.concat(lines)
end

function ACTIONS.help(_, words)
  screen.hold()
  local wanted = words[1] and words[1]:gsub("^%.", "")
  if not wanted then
    screen:write(HELP, command_help())
    return
  end
  screen:write(command_help(wanted))
  if not ACTIONS[wanted] or require("profsh.cli.api_reference").find(wanted)[1] then
    require("profsh.cli.commands.help")({ wanted }, screen)
  end
end

function ACTIONS.quit(sitting)
  sitting.is_over = true
end
ACTIONS.exit, ACTIONS.q = ACTIONS.quit, ACTIONS.quit

--- The names that may follow a dot.
---@return string[]
function commands.names()
  local names = path.names()
  for _, command in ipairs(COMMANDS) do
    table.insert(names, command[1])
  end
  return names
end

--- The script or the action that a name stands for. A team's script comes before an action that is
--- also a command of the command line.
---@return profsh.Source?, function?
local function find_command(name)
  local plain = name:gsub("^bundled/", "")
  local yields = command_line.BY_NAME[name] and not command_line.comes_first(name)
  local source = (yields or not ACTIONS[name]) and path.find(name) or nil
  return source, not source and ACTIONS[plain] or nil
end

--- Whether a name may follow a dot.
---@param name string
---@return boolean
function commands.exists(name)
  local source, action = find_command(name)
  return (source or action) ~= nil
end

local function words_of(text)
  local words, open_quote = parse.split_words(text)
  if open_quote then
    messages.usage("the quote %s is not closed", open_quote)
  end
  for index, word in ipairs(words) do
    words[index] = word:find("^~/") and (os.getenv("HOME") or "~") .. word:sub(2) or word
  end
  return words
end

local function run_words(sitting, words)
  local name = table.remove(words, 1) or "help"
  local source, action = find_command(name)
  if source then
    run_script(sitting, source, words)
  elseif action then
    action(sitting, words)
  else
    local hint = messages.hint(name, commands.names())
    messages.usage("there is no command or script %s%s", name, hint ~= "" and hint or "; see .help")
  end
end

--- Carries out a line that starts with a dot.
---@param sitting profsh.Sitting
---@param text string without the dot
function commands.run(sitting, text)
  local command, sign, target = redirection.split(text)
  local function work()
    run_words(sitting, words_of(command))
  end
  sitting.output_file = nil
  if not target then
    work()
  elseif sign == "|" then
    redirection.to_command(target, work)
  else
    local names = words_of(target)
    sitting.output_file = #names == 1 and names[1] or messages.usage("> takes one file name")
    local captured <close> = screen.capture(work)
    if sitting.output_file then
      files.write(names[1], captured:read("a"), true)
    else
      screen:write(captured:read("a"))
    end
  end
end

return commands
