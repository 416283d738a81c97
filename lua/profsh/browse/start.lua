-- The ways into the browser, `profsh browse` and the prompt's .browse, and from it to the prompt.
local Browser = require("profsh.browse.state")
local View = require("profsh.browse.view")
local commands = require("profsh.cli.commands")
local config = require("profsh.cli.config")
local escape = require("profsh.escape")
local host = require("profsh.cli.host")
local inputs = require("profsh.cli.inputs")
local lua_code = require("profsh.browse.lua_code")
local messages = require("profsh.messages")
local report_tab = require("profsh.browse.tabs.report")
local run_browser = require("profsh.browse.main")
local script = require("profsh.cli.script")
local session = require("profsh.cli.session")
local system = require("profsh.system")
local tabs = require("profsh.browse.tabs")
local transcript = require("profsh.prompt.transcript")

local start = {}

local NO_TERMINAL = "browse needs a terminal. Use `profsh report TRACE` instead, or `top`, `tree`, "
  .. "`callers` or `flame`; `profsh report TRACE -o report.html` writes a page to explore"

local SETTINGS_TAKEN = { Opening = true, View = true, Running = true }

--- The browser that last went to the prompt. It resumes if `trace` is still its view.
---@type profsh.Browser?
local suspended

--- Whether profsh was started as `profsh browse`, so that leaving the browser ends it.
local is_the_command = false

--- Parses the words, of which the first may name a script.
local function parse(words)
  local line = commands.parse("browse", words)
  if line.words[1] and script.locate(line.words[1]) then
    local name = table.remove(line.words, 1)
    table.insert(line.own.report, 1, escape.shell(name))
    for index, word in ipairs(line.trace_words) do
      if word == name then
        table.remove(line.trace_words, index)
        break
      end
    end
  end
  if line.settings.output or line.settings.format or line.settings.eval then
    messages.usage("browse takes no -o, --format or -e; its key H writes a page")
  end
  if line.words[1] or line.settings.inputs then -- the prompt's trace has had its settings
    config.apply(line, nil, SETTINGS_TAKEN)
  end
  return line
end

local function new_browser(given, origin)
  local own, view = given.line.own, View.new(given:trace(), origin)
  local list = tabs.suiting(view)
  local first_report = #list + 1
  for _, text in ipairs(own.report) do
    table.insert(list, report_tab(text))
  end
  local browser = Browser.new(given, view, list)
  browser.tab, browser.source_dirs = list[first_report] or list[1], own.source_dir
  local info = view:info()
  for _, text in ipairs(info.warnings) do
    browser:remember("warning: " .. text)
    browser:say("warning: " .. text, "warm")
  end
  for _, text in ipairs(info.notes) do
    browser:remember("note: " .. text)
  end
  return browser
end

--- Makes the view the prompt's `trace`, in a way that .save repeats. `prelude` names the trace that
--- browsing began with, and is needed only the first time.
local function hand_over(browser, globals, prelude)
  if browser ~= suspended then
    transcript.add({ code = "browsed = " .. prelude })
  end
  transcript.add({ code = "trace = browsed" .. browser.view.calls })
  rawset(globals, "trace", browser.view.trace)
  suspended = browser
  io.stdout:write(escape.terminal("`trace` is now the view " .. browser.view:code()), "\n")
  io.stdout:write("A lone : goes back to the browser.\n")
end

--- profsh browse
---@param words string[]
function start.command(words)
  local line = parse(words)
  if not system.terminal(io.stdout) then
    messages.usage(NO_TERMINAL)
  end
  require("profsh.cli.config").apply(line)
  local given = inputs.new(line.words, line)
  session.begin(given)
  given:trace()
  if not (system.terminal(io.stdin) or system.reopen_terminal()) then -- the trace may be piped in
    messages.usage(NO_TERMINAL)
  end
  local browser = new_browser(given, lua_code.of_options(given))
  is_the_command = true
  if run_browser(browser) == "prompt" then
    hand_over(browser, _G, "trace")
    line.settings.interactive = true
  end
end

--- A browser for the prompt's `trace` or for other files, and the Lua that gives its first trace.
local function browser_at_prompt(sitting, words)
  local line = parse(words)
  local given = inputs.new(line.words, line, host.inputs(rawget(sitting.globals, "trace")))
  session.adopt(line)
  local options = lua_code.of_options(given)
  if not given.parent then
    local arguments = transcript.arguments({ given.paths, given:open_options() })
    return new_browser(given, options), ("profsh.open(%s)%s"):format(arguments, options)
  end
  local earlier = lua_code.of_trace(given.parent:trace(), sitting.first_inputs)
  return new_browser(given, earlier and earlier .. options), "trace" .. options
end

--- .browse
---@param sitting profsh.Sitting
---@param words string[]
function start.at_prompt(sitting, words)
  if not (system.terminal(io.stdin) and system.terminal(io.stdout)) then
    messages.usage(NO_TERMINAL)
  end
  local browser, prelude = suspended, nil
  if not browser or words[1] or browser.view.trace ~= rawget(sitting.globals, "trace") then
    browser, prelude = browser_at_prompt(sitting, words)
  end
  if run_browser(browser) == "prompt" then
    hand_over(browser, sitting.globals, prelude)
  elseif is_the_command then
    sitting.is_over = true
  end
end

return start
