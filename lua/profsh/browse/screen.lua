-- Draws the whole screen. From the top: the tabs, a caption, the page, the selection in full, the
-- view as Lua, and a line for keys, messages and questions.
local canvas = require("profsh.browse.canvas")
local curses = require("profsh.curses")
local format = require("profsh.format")

local screen = {}

local ROWS_ABOVE, ROWS_BELOW = 2, 3
local FEWEST_COLUMNS, FEWEST_ROWS = 30, 8
local VERB_HINT, LAST_HINT = "f focus  d hide  x exclude  u undo  / search", "? keys  q leave"

--- The tabs' labels. If they do not fit, all but the current one are cut to the same length.
local function tab_labels(browser)
  local labels
  for longest = 20, 0, -1 do
    labels = {}
    for index, tab in ipairs(browser.tabs) do
      local name = tab.name
      if tab ~= browser.tab then
        name = name:sub(1, (utf8.offset(name, longest + 1) or #name + 1) - 1)
      end
      labels[index] = ("%d %s"):format(index, name):gsub(" ?$", " ", 1)
    end
    if format.width(table.concat(labels)) <= canvas.columns then
      break
    end
  end
  return labels
end

--- The tab whose label is in this column.
---@param browser profsh.Browser
---@param column integer
---@return profsh.Tab?
function screen.tab_at(browser, column)
  for index, label in ipairs(tab_labels(browser)) do
    column = column - format.width(label)
    if column < 0 then
      return browser.tabs[index]
    end
  end
end

local function draw_tabs(browser)
  local spans = {}
  for index, label in ipairs(tab_labels(browser)) do
    table.insert(
      spans,
      { label:sub(1, -2), browser.tabs[index] == browser.tab and "selected" or nil }
    )
    table.insert(spans, { " " })
  end
  canvas.line(0, spans)
end

local function draw_caption(browser, page)
  local caption = page:caption() or ""
  if browser.view:info().difference and not browser.overlay then
    caption = "Difference from the base. " .. caption
  end
  local count, notes = #browser.notes, ""
  if count > 0 then
    notes = ("  ! %d %s"):format(count, count == 1 and "note" or "notes")
  end
  canvas.line(1, { { canvas.fitted(caption, #notes), "title" } })
  canvas.put(1, canvas.columns - #notes, notes, "warm")
end

--- The view's code stays valid Lua where only ASCII can be shown.
local function code_line(view)
  local code = view:code()
  if canvas.is_ascii and utf8.len(code) then
    code = code:gsub("[\194-\244][\128-\191]*", function(character)
      return ("\\u{%x}"):format(utf8.codepoint(character))
    end)
  end
  return { { canvas.fitted(code), "code" } }
end

local function last_line(browser, page)
  if browser.question then
    local typed = canvas.fitted(browser.question.label .. browser.question.text, 2)
    return { { typed }, { " ", "selected" } }
  elseif browser.message then
    return { { canvas.fitted(browser.message.text), browser.message.style } }
  elseif browser.overlay then
    return { { page.hint, "faint" } }
  end
  local hints = page.hint and page.hint .. "  " .. VERB_HINT or VERB_HINT
  while #hints + #LAST_HINT + 3 > canvas.columns and hints:find("  ") do
    hints = hints:match("^(.*)  ")
  end
  return { { hints .. "  " .. LAST_HINT, "faint" } }
end

---@param browser profsh.Browser
function screen.draw(browser)
  canvas.erase()
  local page, rows = browser.overlay or browser.page, canvas.rows
  if canvas.columns < FEWEST_COLUMNS or rows < FEWEST_ROWS then
    canvas.put(0, 0, "Too small; q leaves")
    return curses.refresh()
  end
  draw_tabs(browser)
  page:draw(ROWS_ABOVE, rows - ROWS_ABOVE - ROWS_BELOW)
  draw_caption(browser, page)
  canvas.line(rows - 3, { { canvas.fitted(not browser.overlay and page:detail() or ""), "faint" } })
  canvas.line(rows - 2, code_line(browser.view))
  canvas.line(rows - 1, last_line(browser, page))
  curses.refresh()
end

--- Says that a query has begun.
function screen.draw_working()
  canvas.line(canvas.rows - 1, { { "Working; Ctrl-C stops", "faint" } })
  curses.refresh()
end

return screen
