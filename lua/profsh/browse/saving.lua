-- Saves the browser's view: as a script, as a saved view, or as the HTML page.
local common_options = require("profsh.cli.options").common
local escape = require("profsh.escape")
local new_script = require("profsh.cli.new_script")
local profsh = require("profsh")
local system = require("profsh.system")

local saving = {}

local SCRIPT = [[
--- Saved from the browser.
-- It was made on: %s
local view = %s
%s
]]

local VIEW = [[
--- Saved from the browser.
return function(trace)
  return %s
end
]]

local function has_view_settings(given)
  local first_step = given.line.steps[1]
  return first_step and first_step.config or given.parent and has_view_settings(given.parent)
end

--- The words that open the same files. The view options are part of what is saved, also those from
--- a config.lua, which must then not be applied a second time.
local function trace_words(given)
  local words, settings = {}, given:open_options()
  if has_view_settings(given) then
    table.insert(words, "--no-config")
  end
  for _, option in ipairs(common_options) do
    local value = settings[option.key]
    for _, item in ipairs(type(value) == "table" and value or { value }) do
      table.insert(words, option.name)
      if option.value then
        table.insert(words, escape.shell(tostring(item)))
      end
    end
  end
  for _, file in ipairs(given.paths) do
    table.insert(words, escape.shell(file))
  end
  return escape.terminal(table.concat(words, " "))
end

local function save_script(browser, name)
  local traces, shown = trace_words(browser.inputs), browser.page.code or "show(view:functions())"
  local file, run_as = new_script.create(name, SCRIPT:format(traces, browser.view:code(), shown))
  local template = "Saved %s\nRun it with: profsh %s %s"
  browser:tell("Saved", template:format(file, escape.shell(run_as), traces))
end

local function save_view(browser, name)
  if name:find("/") then
    return browser:say("A saved view is found by its name: use letters, digits, - and _.", "hot")
  end
  local file, run_as = new_script.create("views/" .. name, VIEW:format(browser.view:code()))
  local template = "Saved %s\nUse it with: profsh top --apply %s %s"
  browser:tell("Saved", template:format(file, run_as, trace_words(browser.inputs)))
end

--- Asks whether to save a script or a view, and under which name.
---@param browser profsh.Browser
function saving.lua(browser)
  if not browser.view.origin then
    local reason = "The trace was narrowed at the prompt by Lua that the browser cannot repeat."
    return browser:tell("Not saved", reason .. " Press : and use .save instead.")
  end
  browser:offer_words("Save this view", "as", { "script", "saved view" }, function(form)
    browser:ask(("Name of the %s: "):format(form), function(name)
      local save = form == "script" and save_script or save_view
      save(browser, name)
    end)
  end)
end

--- Asks for a file, and writes the view's report to it as a page.
---@param browser profsh.Browser
function saving.page(browser)
  local function write(file)
    browser.on_work()
    profsh.report("report", browser.view.trace, "--output", file)
    browser:say("Wrote " .. file)
  end
  browser:ask("Write the page to: ", function(name)
    local file = name:find("%.html?$") and name or name .. ".html"
    if not system.stat(file) then
      return write(file)
    end
    browser:offer_words(file .. " exists", "replace it?", { "no", "yes" }, function(answer)
      if answer == "yes" then
        write(file)
      end
    end)
  end)
end

return saving
