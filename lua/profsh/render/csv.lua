-- Results as CSV, with exact numbers in base units. A blank line separates tables.
local escape = require("profsh.escape")
local format = require("profsh.format")
local grid = require("profsh.present.grid")
local messages = require("profsh.messages")
local outline = require("profsh.present.outline")

local function cell_of(value, unit)
  if value == nil then
    return ""
  elseif type(value) == "number" and unit ~= "address" or type(value) == "boolean" then
    return tostring(value)
  end
  return escape.csv(format.value(value, unit))
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer, separator = {}, ""

  local function write_table(columns, rows, count)
    local cells = {}
    for position, column in ipairs(columns) do
      cells[position] = escape.csv(column.name)
    end
    output:write(separator, table.concat(cells, ","), "\n")
    separator = "\n"
    for index = 1, count or #rows do
      local row = rows[index]
      for position, column in ipairs(columns) do
        cells[position] = cell_of(row[column.name], column.unit)
      end
      output:write(table.concat(cells, ","), "\n")
    end
  end

  function renderer.table(block)
    write_table(block.rows.columns, block.rows, block.count)
  end

  function renderer.tree(block)
    local lines, pruned = outline.lines(block.root, block.limit)
    write_table(outline.COLUMNS, lines)
    if pruned then
      messages.report("note", ("lighter calls are left out of the tree (%s)"):format(output.more))
    end
  end

  function renderer.trace(trace)
    local rows = {}
    for index, line in ipairs(grid.summary(trace)) do
      rows[index] = { name = line[1], value = line[2] }
    end
    write_table({ { name = "name" }, { name = "value" } }, rows)
  end

  --- Prose among the rows would spoil the file for every reader of CSV.
  function renderer.text(text, title)
    messages.note_on_command(title and title .. ": " .. text or text)
  end

  function renderer.value(value, title)
    value = type(value) == "table" and require("profsh.present.inspect")(value) or value
    write_table({ { name = title or "value" } }, { { [title or "value"] = value } })
  end

  return renderer
end
