-- The state of a browser: its view, its tab, and what lies over them.
local List = require("profsh.browse.list")
local errors = require("profsh.cli.errors")
local sections = require("profsh.browse.sections")
local subjects = require("profsh.browse.subjects")

--- `open` makes the tab's page for a view. `earlier` is its page for the view before, if any, whose
--- selection it may take over. If `key` gives another value than it did, the page is made anew.
---@class profsh.Tab
---@field name string
---@field open fun(browser: profsh.Browser, view: profsh.BrowserView, earlier: any): profsh.Page
---@field key? fun(browser: profsh.Browser): any
---@field ignores_view? boolean it shows the whole heap, so a verb leads to the tab "Tree"

--- A line of text that the user is typing.
---@alias profsh.Question {label: string, text: string, accept: fun(text: string)}

---@class profsh.Browser
---@field inputs profsh.Inputs
---@field view profsh.BrowserView
---@field tabs profsh.Tab[]
---@field tab profsh.Tab
---@field page profsh.Page the tab's page for the view
---@field overlay? profsh.Page a menu or a text, shown in place of the page
---@field question? profsh.Question
---@field message? {text: string, style: string} shown until the next key
---@field notes string[] the warnings and notes so far
---@field undone profsh.BrowserView[] for redoing
---@field history profsh.BrowserView[] for undoing
---@field subject? profsh.Subject the function that the tabs Callers and Source are about
---@field object? profsh.Object the object that the tab Object is about
---@field source_dirs string[]
---@field shows_instructions? boolean
---@field sought? string the last search
---@field outcome? "quit"|"prompt" set to leave
---@field on_work fun() called before anything that may take long
local Browser = {}
Browser.__index = Browser

---@param inputs profsh.Inputs
---@param view profsh.BrowserView
---@param tabs profsh.Tab[]
---@return profsh.Browser
function Browser.new(inputs, view, tabs)
  local self = { inputs = inputs, view = view, tabs = tabs, tab = tabs[1], source_dirs = {} }
  self.history, self.undone, self.notes = {}, {}, {}
  self.page = List.of_text("Nothing is shown yet. Choose a tab.")
  function self.on_work() end
  return setmetatable(self, Browser)
end

--- A tab that fails says why in place of its page, so that the other tabs can still be reached.
--- Ctrl-C passes through the pcall.
local function make_page(browser, tab, view)
  local earlier = browser.view ~= view and browser.view.pages[tab] or nil
  local is_made, result = pcall(tab.open, browser, view, earlier)
  if is_made then
    return result
  elseif view ~= browser.view then
    view.trace:total() -- if the view itself is at fault, this raises and the verb is refused
  end
  return List.of_text(errors.without_own_place(tostring(result)))
end

--- Goes to a tab, and to another view if one is given. Nothing changes until the page is made, so
--- an error or Ctrl-C leaves the browser as it was.
---@param tab profsh.Tab
---@param view? profsh.BrowserView
function Browser:show(tab, view)
  view = view or self.view
  local page, key = view.pages[tab], tab.key and tab.key(self)
  if not page or page.key ~= key then
    self.on_work()
    page = make_page(self, tab, view)
    page.key, view.pages[tab] = key, page
  end
  self.view, self.tab, self.page, self.overlay = view, tab, page, nil
end

--- Goes to a tab, and takes the selected function along.
---@param tab profsh.Tab
function Browser:switch_to(tab)
  self.subject = self.page:subject() or self.subject
  self:show(tab)
end

--- Turns the tab to another function or object, and remembers the way back.
---@param field "subject"|"object"
---@param value any
function Browser:follow(field, value)
  local step = { page = self.page, value = self[field] }
  self[field] = value
  self:show(self.tab)
  if self.page ~= step.page then
    self.page.came_from = step
  end
end

--- Undoes `follow`. Returns false if the page was not reached that way.
---@param field "subject"|"object"
---@return boolean
function Browser:go_back(field)
  local step = self.page.came_from
  if step then
    self[field], self.view.pages[self.tab] = step.value, step.page
    self:show(self.tab)
  end
  return step ~= nil
end

---@param name string
---@return profsh.Tab?
function Browser:tab_named(name)
  for _, tab in ipairs(self.tabs) do
    if tab.name == name then
      return tab
    end
  end
end

--- Makes this the view, in a way that can be undone.
---@param view profsh.BrowserView
---@param tab? profsh.Tab
function Browser:change_view(view, tab)
  local before = self.view
  self:show(tab or self.tab.ignores_view and self:tab_named("Tree") or self.tab, view)
  table.insert(self.history, before)
  self.undone = {}
end

local function step_between(browser, from, to, complaint)
  local before = browser.view
  if #from == 0 then
    return browser:say(complaint)
  end
  browser:show(browser.tab, from[#from])
  table.remove(from)
  table.insert(to, before)
end

function Browser:undo()
  step_between(self, self.history, self.undone, "There is nothing to undo.")
end

function Browser:redo()
  step_between(self, self.undone, self.history, "There is nothing to redo.")
end

--- The row of the chosen function in a view, or else of the costliest.
---@param view profsh.BrowserView
---@return table?
function Browser:function_in(view)
  local rows = view:functions()
  return rows[subjects.position(rows, self.subject) or 1]
end

---@param text string
---@param style? string
function Browser:say(text, style)
  self.message = { text = text, style = style or "title" }
end

--- Adds a warning or a note to those that `!` shows, unless it is there already.
---@param note string
function Browser:remember(note)
  for _, known in ipairs(self.notes) do
    if known == note then
      return
    end
  end
  table.insert(self.notes, note)
end

--- Asks for a line of text.
---@param label string
---@param accept fun(text: string)
---@param text? string what is there to begin with
function Browser:ask(label, accept, text)
  self.question = { label = label, text = text or "", accept = accept }
end

--- Shows a text until it is closed.
---@param title string
---@param text string
function Browser:tell(title, text)
  local page = List.of_text(text)
  page.title, page.hint = title, "Esc back"
  function page.actions.enter()
    self.overlay = nil
  end
  self.overlay = page
end

--- Shows a menu of the rows of a table.
---@param title string
---@param rows profsh.Table
---@param choose fun(row: table)
function Browser:offer(title, rows, choose)
  local page = List.new({ sections.of_table(rows) })
  page.title, page.hint = title, "Enter choose  Esc back"
  function page.actions.enter(row)
    self.overlay = nil
    if #rows > 0 then
      choose(row)
    end
  end
  self.overlay = page
end

--- Shows a menu of words.
---@param title string
---@param heading string
---@param words string[]
---@param choose fun(word: string)
function Browser:offer_words(title, heading, words, choose)
  local rows = {}
  for index, word in ipairs(words) do
    rows[index] = { word }
  end
  local menu = require("profsh").table({ columns = { { heading, "text" } }, rows = rows })
  self:offer(title, menu, function(row)
    choose(row[heading])
  end)
end

return Browser
