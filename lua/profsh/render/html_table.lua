-- A table as markup that is complete without assets/table.js, which adds sorting and filtering.
local escape = require("profsh.escape")
local format = require("profsh.format")
local grid = require("profsh.present.grid")

--- Text is shortened once a table's would take more than this.
local TEXT_BYTES, SHORTEST_TEXT = 500000, 120

local function text_cell(column, index, longest)
  local text = escape.html(format.shorten(column.cells[index], longest))
  return '<td class="text"><div>' .. text .. "</div></td>"
end

local function number_cell(column, index, is_signed)
  local value, share = column.values[index], column.shares and column.shares[index]
  local sort_value = type(value) == "number" and (' data-value="%s"'):format(value) or ""
  local bar = share
    and ('<span class="share" style="--part:%.3f">%s</span>'):format(
      math.min(math.abs(share), 1),
      format.percent(share)
    )
  local text = escape.html(column.cells[index])
  if is_signed and type(value) == "number" and value > 0 and not text:find("^%+") then
    text = "+" .. text
  end
  return ("<td%s>%s%s</td>"):format(sort_value, text, bar or "")
end

--- Whether a column holds changes, whose growth should have a sign as their decline does.
local function has_changes(column, count)
  for index = 1, column.name ~= "time" and count or 0 do
    local value = column.values[index]
    if type(value) == "number" and value < 0 and column.cells[index]:find("^%-") then
      return true
    end
  end
  return column.name == "change"
end

local function longest_text(cells)
  local size = 0
  for _, column in ipairs(cells.columns) do
    for index = 1, column.is_text and cells.count or 0 do
      size = size + #column.cells[index]
    end
  end
  return size > TEXT_BYTES and math.max(TEXT_BYTES // cells.count, SHORTEST_TEXT) or TEXT_BYTES
end

--- Rows past `block.shown` are there, but hidden until they are asked for.
---@param block {rows: profsh.Table, count: integer, shown: integer, footer?: string}
---@param more? string
---@return string
return function(block, more)
  local cells = grid.of_table(block --[[@as profsh.TableBlock]], more or "")
  local longest, footer = longest_text(cells), block.footer or cells.footer
  local parts = {
    ('<div class="table" data-widget="table" data-shown="%d">'):format(block.shown),
    ('<div class="toolbar"><span class="caption">%s</span></div>'):format(
      escape.html(cells.caption or "")
    ),
    '<div class="scroller"><table><thead><tr>',
  }
  local is_signed = {}
  for _, column in ipairs(cells.count > 0 and cells.columns or {}) do
    is_signed[column] = not column.is_text and has_changes(column, cells.count)
    local class = column.is_text and ' class="text"' or ""
    table.insert(parts, ("<th%s>%s</th>"):format(class, escape.html(column.name)))
  end
  table.insert(parts, "</tr></thead><tbody>\n")
  for index = 1, cells.count do
    parts[#parts + 1] = index > block.shown and "<tr hidden>" or "<tr>"
    for _, column in ipairs(cells.columns) do
      if column.is_text then
        table.insert(parts, text_cell(column, index, longest))
      else
        table.insert(parts, number_cell(column, index, is_signed[column]))
      end
    end
    parts[#parts + 1] = "</tr>\n"
  end
  table.insert(parts, "</tbody></table></div>")
  table.insert(parts, ('<p class="footer">%s</p></div>'):format(escape.html(footer or "")))
  return table.concat(parts)
end
