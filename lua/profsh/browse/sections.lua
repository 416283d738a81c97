-- The parts of a scrolling list: tables and lines of text. Only the rows on the screen are made.
local escape = require("profsh.escape")
local fit = require("profsh.present.fit")
local format = require("profsh.format")
local grid = require("profsh.present.grid")

local sections = {}

---@class profsh.Section
---@field title? string
---@field has_heading? boolean
---@field count integer its number of rows
---@field row fun(index: integer): table
---@field text fun(index: integer): string what a search looks at
---@field lines fun(first: integer, last: integer, width: integer): table<integer, profsh.Span[]>
---@field caption? string what the percentages are shares of; `lines` sets it
---@field rows? profsh.Table if it can be sorted
---@field press? fun(action: string, index: integer): integer? gives the row to select next

--- The first rows are laid out along with the visible ones. They have the widest numbers, so the
--- columns keep their places while the table scrolls.
local MEASURED_ROWS = 8

local function spans_of(columns, index)
  local spans = {}
  for _, column in ipairs(columns) do
    local cell = column.cells[index] or column.name
    local style = index == 0 and "faint" or column.style or column.styles and column.styles[index]
    local branch = column.branches and column.branches[index] or ""
    if column.is_text then
      branch, cell = fit.cell(branch, cell, column.width)
    end
    local width = column.width - format.width(branch)
    if not (column.is_text or column.is_bar) then
      width = -width
    end
    table.insert(spans, { branch, "faint" })
    table.insert(spans, { format.pad(cell, width) .. fit.GAP, style })
  end
  return spans
end

--- Puts each row's `branch` before its first text.
local function add_branches(cells, window)
  for _, column in ipairs(cells.columns) do
    if column.is_text then
      column.branches = {}
      for index, row in ipairs(window) do
        column.branches[index] = row[sections.BRANCH] or ""
      end
      return
    end
  end
end

--- The key under which a row holds the lines to draw before its name. No column can have it.
sections.BRANCH = {}

--- A table whose rows are made on demand.
---@param shape {columns: profsh.Column[], facts: profsh.Facts|false|nil}
---@param count integer
---@param row fun(index: integer): table
---@return profsh.Section
function sections.of_rows(shape, count, row)
  local section = { has_heading = true, count = count, row = row }

  function section.text(index)
    local values, texts = section.row(index), {}
    for _, column in ipairs(shape.columns) do
      local is_text = column.unit == "text" and not column.detail or column.unit == "stack"
      if is_text and values[column.name] ~= nil then
        table.insert(texts, format.value(values[column.name], column.unit))
      end
    end
    return table.concat(texts, " ")
  end

  function section.lines(first, last, width)
    local window = { columns = shape.columns, facts = shape.facts }
    for index = first, last do
      table.insert(window, section.row(index))
    end
    for index = 1, math.min(MEASURED_ROWS, section.count) do
      table.insert(window, section.row(index))
    end
    local cells = grid.of_table({ rows = window, count = #window }, "")
    add_branches(cells, window)
    section.caption = cells.caption
    if section.count == 0 then
      return { [0] = { { cells.footer, "faint" } } }
    end
    local columns = fit.columns(cells, width)
    local lines = { [0] = spans_of(columns, 0) }
    for index = first, last do
      lines[index] = spans_of(columns, index - first + 1)
    end
    return lines
  end

  return section
end

--- A result of the API, or a script's table.
---@param rows profsh.Table
---@param shape? table its columns and facts, if not all are to be shown
---@return profsh.Section
function sections.of_table(rows, shape)
  local section
  section = sections.of_rows(shape or rows, #rows, function(index)
    return section.rows[index]
  end)
  section.rows = rows
  return section
end

local function wrapped(text, width)
  local lines = {}
  for line in escape.lines(text):gsub("\t", "    "):gsub("\n?$", "\n", 1):gmatch("(.-)\n") do
    local current = ""
    for word in line:gmatch(" *[^ ]+") do
      if current ~= "" and format.width(current .. word) > width then
        table.insert(lines, current)
        current = "  " .. word:gsub("^ +", "")
      else
        current = current .. word
      end
    end
    table.insert(lines, current)
  end
  return lines
end

--- Text, with its long lines broken between words.
---@param text string
---@param width integer
---@return profsh.Section
function sections.of_text(text, width)
  local lines = wrapped(text, width)
  local section = { count = #lines }
  function section.row()
    return {}
  end
  function section.text(index)
    return lines[index]
  end
  function section.lines(first, last)
    local spans = {}
    for index = first, last do
      spans[index] = { { lines[index] } }
    end
    return spans
  end
  return section
end

return sections
