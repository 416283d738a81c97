-- Lays a grid out in columns of characters, within the width of a screen.
local format = require("profsh.format")

local fit = {}

---@class profsh.FittedColumn: profsh.GridColumn
---@field width integer
---@field widths integer[] of each cell before shortening; index 0 is the heading
---@field is_bar? boolean
---@field style? string of every cell
---@field styles? table<integer, string> of single cells

local GAP, BAR_WIDTH = "  ", 8
--- In a pipe, a longer name overflows its column instead of widening every row.
local PADDING_LIMIT = 72
local NARROWEST_TEXT, NARROWEST_WITH_BAR = 12, 40
local HOT_SHARE, WARM_SHARE = 0.2, 0.05

--- What goes between two columns.
fit.GAP = GAP

--- Sets `widths`, the width of each cell with the heading's at index 0, and `width`, the largest.
local function measure(column, count)
  local widths, cells, branches = { [0] = format.width(column.name) }, column.cells, column.branches
  local widest = widths[0]
  for index = 1, count do
    local width = cells[index] == cells[index - 1] and not branches and widths[index - 1]
      or format.width(cells[index]) + (branches and format.width(branches[index]) or 0)
    widths[index], widest = width, width > widest and width or widest
  end
  column.widths, column.width = widths, widest
end

--- Lines up the digits of amounts whose units differ in length.
local function pad_units(column, count)
  local cells, units, spaces, width = {}, {}, {}, 0
  for index = 1, count do
    units[index] = column.cells[index]:match("^%S* (.*)")
    if units[index] and not spaces[units[index]] then
      spaces[units[index]], width = "", math.max(width, format.width(units[index]))
    end
  end
  for unit in pairs(spaces) do
    spaces[unit] = (" "):rep(width - format.width(unit))
  end
  for index = 1, count do
    cells[index] = column.cells[index] .. (spaces[units[index]] or "")
  end
  return { name = column.name, cells = cells }
end

local function percent_column(shares, count)
  local cells, styles = {}, {}
  for index = 1, count do
    local share = shares[index]
    local size = math.abs(share or 0)
    if not share then
      cells[index] = ""
    elseif share == shares[index - 1] then -- sorted rows often repeat a share
      cells[index] = cells[index - 1]
    else
      cells[index] = format.percent(share)
    end
    if size >= HOT_SHARE then
      styles[index] = "hot"
    elseif size >= WARM_SHARE then
      styles[index] = "warm"
    end
  end
  return { name = "%", cells = cells, styles = styles }
end

local function bar_column(shares, count)
  local cells = {}
  for index = 1, count do
    cells[index] = shares[index] == shares[index - 1] and cells[index - 1]
      or format.bar(shares[index] or 0, BAR_WIDTH)
  end
  return { name = "", cells = cells, style = "bar", is_bar = true }
end

--- The columns as drawn: each share gets a percentage, and the first a bar.
local function expand(cells)
  local columns, has_bar = {}, false
  for _, column in ipairs(cells.columns) do
    local is_scaled = column.unit == "ns" or column.unit == "bytes"
    table.insert(columns, is_scaled and pad_units(column, cells.count) or column)
    if column.shares then
      table.insert(columns, percent_column(column.shares, cells.count))
      if not has_bar then
        table.insert(columns, bar_column(column.shares, cells.count))
        has_bar = true
      end
    end
  end
  for _, column in ipairs(columns) do
    measure(column, cells.count)
  end
  return columns
end

--- Narrows the text columns, later ones most, until the table fits. Drops the bar if room is short.
local function narrow(columns, screen_width)
  local excess, text_width, bar = -screen_width - #GAP, 0, nil
  for index, column in ipairs(columns) do
    column.width = column.is_text and math.min(column.width, screen_width) or column.width
    excess = excess + column.width + #GAP
    text_width = text_width + (column.is_text and column.width or 0)
    bar = column.is_bar and index or bar
  end
  if bar and excess > 0 and text_width - excess < NARROWEST_WITH_BAR then
    excess = excess - table.remove(columns, bar).width - #GAP
  end
  for _ = 1, excess do
    local chosen, highest, weight = nil, 0, 1
    for _, column in ipairs(columns) do
      if column.is_text then
        if column.width > NARROWEST_TEXT and column.width * weight >= highest then
          chosen, highest = column, column.width * weight
        end
        weight = 2
      end
    end
    if chosen then
      chosen.width = chosen.width - 1
    end
  end
end

--- Shortens a tree's branch and the name after it to `width` columns together.
---@param branch string
---@param name string
---@param width integer
---@return string branch, string name
function fit.cell(branch, name, width)
  local cut = format.width(branch) - math.max(width - 2 * NARROWEST_TEXT, width // 3)
  if cut > 0 and format.width(branch) + format.width(name) > width then
    branch = "…" .. branch:sub(utf8.offset(branch, cut + 2) or #branch + 1)
  end
  return branch, format.shorten(name, width - format.width(branch))
end

--- The columns to draw, each with its width.
---@param cells profsh.Grid
---@param screen_width? integer nil for a pipe or a file
---@return profsh.FittedColumn[]
function fit.columns(cells, screen_width)
  local columns = expand(cells)
  if screen_width then
    narrow(columns, screen_width)
  else
    for _, column in ipairs(columns) do
      column.width = math.min(column.width, PADDING_LIMIT)
    end
  end
  return columns
end

return fit
