-- What each key does. The help is made from the same table.
local format = require("profsh.format")
local report_tab = require("profsh.browse.tabs.report")
local saving = require("profsh.browse.saving")
local screen = require("profsh.browse.screen")
local verbs = require("profsh.browse.verbs")

local keys = {}

--- The keys that the page in front handles, as the actions that it is given.
local ACTIONS = {}
for action, names in pairs({
  up = { "k", "KEY_UP", "^P" },
  down = { "j", "KEY_DOWN", "^N" },
  left = { "h", "KEY_LEFT" },
  right = { "l", "KEY_RIGHT" },
  page_up = { "KEY_PPAGE", "^B" },
  page_down = { "KEY_NPAGE", "^F" },
  home = { "g", "KEY_HOME" },
  ["end"] = { "G", "KEY_END" },
  wheel_up = { "WHEEL_UP" },
  wheel_down = { "WHEEL_DOWN" },
  enter = { "^J", "^M", "KEY_ENTER" },
  back = { "KEY_BACKSPACE", "^?", "^H" },
  mark = { " " },
  expand = { "+" },
}) do
  for _, name in ipairs(names) do
    ACTIONS[name] = action
  end
end

local ESCAPE, TAB, BACK_TAB, ERASE_LINE = "^[", "^I", "KEY_BTAB", "^U"

local MOVING = [[
Arrows, hjkl   Move; in a tree, left closes and right opens
PgUp PgDn g G  Move by a screen, or to the first or last row
Enter          Open, zoom in, follow or choose; so does a second click
Backspace      Go back, or zoom out
Space          Open or close a node; start a range of time
+              Open the heaviest path below a node
Tab, 1 to 9    Go to the next tab, or to that one
Ctrl-C         Stop a query
]]

local function front(browser)
  return browser.overlay or browser.page
end

--- Text in lower case matches either case.
local function search(browser, step)
  local sought = browser.sought
  if not sought then
    return browser:say("Press / to search.")
  end
  local ignores_case = not sought:find("%u")
  local function matches(text)
    return (ignores_case and text:lower() or text):find(sought, 1, true) ~= nil
  end
  if not front(browser):search(matches, step) then
    browser:say("Not found: " .. sought)
  end
end

local function ask_search(browser)
  browser:ask("/", function(text)
    browser.sought = text
    search(browser, 1)
  end)
end

local function search_next(browser)
  search(browser, 1)
end

local function search_previous(browser)
  search(browser, -1)
end

local function sort(browser)
  local page = browser.page
  local section = page.sections and page.sections[page.at]
  if not (section and section.rows) then
    return browser:say("Only a table can be sorted.")
  end
  local names, is_text = {}, {}
  for _, column in ipairs(section.rows.columns) do
    if not column.detail then
      table.insert(names, column.name)
      is_text[column.name] = column.unit == "text"
    end
  end
  browser:offer_words("Sort the table", "by", names, function(name)
    section.rows = section.rows:sort((is_text[name] and "" or "-") .. name)
    page.index = math.min(section.count, 1)
  end)
end

local function toggle_instructions(browser)
  local tab = browser:tab_named("Source")
  if tab then
    browser.shows_instructions = browser.tab == tab and not browser.shows_instructions
    browser:switch_to(tab)
  end
end

local function ask_report(browser)
  browser:ask("Run the script, with its options: ", function(text)
    local tab = report_tab(text)
    browser:switch_to(tab)
    table.insert(browser.tabs, tab)
  end)
end

local function show_notes(browser)
  local text = table.concat(browser.notes, "\n")
  browser:tell("Warnings and notes", text ~= "" and text or "There are none.")
end

local function calling(method)
  return function(browser)
    browser[method](browser)
  end
end

local function leaving(outcome)
  return function(browser)
    browser.outcome = outcome
  end
end

local function show_help(browser)
  browser:tell("Keys", keys.help())
end

local COMMANDS = {
  { "f", verbs.focus, "focus: start the stacks at the selected function" },
  { "d", verbs.hide, "hide: drop its frames, and charge its callers" },
  { "x", verbs.exclude, "exclude: drop the stacks that have it" },
  { "c", verbs.include, "include: keep the stacks that contain it" },
  { "p", verbs.prune, "prune: charge it with all that it calls" },
  { "t", verbs.thread, "thread: keep one thread" },
  { "m", verbs.metric, "metric: choose what is summed" },
  { "e", verbs.kind, "kind: choose the kind of event" },
  { "i", verbs.inlines, "inlines: expand or fold inlined calls" },
  { "b", verbs.by, "by: group frames by module, class, file and so on" },
  { "R", verbs.fold_recursion, "fold_recursion: count each cycle of calls once" },
  { "w", verbs.where, "where: keep the events for which an expression holds" },
  { "v", verbs.apply, "apply: apply a saved view" },
  { "u", calling("undo"), "Undo the last verb" },
  { "U", calling("redo"), "Redo it" },
  { "/", ask_search, "Search", in_overlay = true },
  { "n", search_next, "Go to the next match", in_overlay = true },
  { "N", search_previous, "Go to the previous match", in_overlay = true },
  { "o", sort, "Order a table by another column" },
  { "a", toggle_instructions, "Annotate the function; again for its instructions" },
  { "r", ask_report, "Run a script on the view, as a new tab" },
  { "s", saving.lua, "Save the view as a script or a saved view" },
  { "H", saving.page, "Write the view as an HTML page" },
  { ":", leaving("prompt"), "Go to the prompt, with the view as `trace`; : there comes back" },
  { "!", show_notes, "Show the warnings and notes" },
  { "?", show_help, "Show these keys" },
  { "q", leaving("quit"), "Leave" },
}

local COMMAND_OF = {}
for _, command in ipairs(COMMANDS) do
  COMMAND_OF[command[1]] = command
end

---@return string
function keys.help()
  local lines = {}
  for index, command in ipairs(COMMANDS) do
    lines[index] = format.pad(command[1], 15) .. command[3]
  end
  return table.concat(lines, "\n") .. "\n" .. MOVING
end

local function edit_answer(browser, key)
  local question = browser.question
  if key == ESCAPE or ACTIONS[key] == "enter" then
    browser.question = nil
    if key ~= ESCAPE and question.text ~= "" then
      question.accept(question.text)
    end
  elseif ACTIONS[key] == "back" then
    question.text = question.text:gsub(utf8.charpattern .. "$", "")
  elseif key == ERASE_LINE then
    question.text = ""
  elseif utf8.len(key) == 1 then
    question.text = question.text .. key
  end
end

local function tab_for(browser, key)
  local step = key == TAB and 1 or key == BACK_TAB and -1
  for index, tab in ipairs(browser.tabs) do
    if step and tab == browser.tab then
      return browser.tabs[(index - 1 + step) % #browser.tabs + 1]
    elseif key == tostring(index) then
      return tab
    end
  end
end

local function click(browser, row, column)
  local tab = row == 0 and screen.tab_at(browser, column)
  if tab then
    browser:switch_to(tab)
  elseif front(browser):click(row, column) then
    front(browser):press("enter")
  end
end

--- Carries out a key, as profsh.curses names it.
---@param browser profsh.Browser
---@param key string
---@param row integer of the mouse
---@param column integer
function keys.press(browser, key, row, column)
  local command, tab = COMMAND_OF[key], tab_for(browser, key)
  if browser.question then
    edit_answer(browser, key)
  elseif browser.overlay and (key == ESCAPE or key == "q" or ACTIONS[key] == "back") then
    browser.overlay = nil
  elseif key == "CLICK" then
    click(browser, row, column)
  elseif ACTIONS[key] then
    front(browser):press(ACTIONS[key])
  elseif tab then
    browser:switch_to(tab)
  elseif command and (command.in_overlay or not browser.overlay) then
    command[2](browser)
  end
end

return keys
