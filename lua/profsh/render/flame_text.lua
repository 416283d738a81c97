-- A flame graph in characters. Each box begins with a bar; without colour, dots fill it.
local colours = require("profsh.present.flame_colours")
local escape = require("profsh.escape")
local format = require("profsh.format")
local layout = require("profsh.present.flame_layout")

local function label_of(box, flame, room)
  local name, change = escape.terminal(box.name), box.total - box.before
  local amount = format.percent(box.width / flame.boxes[1].width)
  if flame.is_difference then
    amount = (change > 0 and "+" or "") .. format.value(change, flame.facts.unit)
  end
  local full = name .. " " .. amount
  if format.width(full) <= room then
    return full
  elseif room >= 3 then
    return format.shorten(layout.label(name, room), room)
  end
  return ""
end

local function draw_box(box, flame, width, has_colour)
  local label = label_of(box, flame, width - 1)
  local rest = width - 1 - format.width(label)
  if not has_colour then
    return "|" .. label .. (rest > 1 and " " .. ("·"):rep(rest - 1) or (" "):rep(rest))
  end
  local colour = colours.palette_index(colours.of(box, flame.is_difference))
  return ("\27[38;5;16;48;5;%dm▏%s%s\27[0m"):format(colour, label, (" "):rep(rest))
end

---@param flame profsh.Layout
---@param columns integer
---@param has_colour boolean
---@return string
return function(flame, columns, has_colour)
  local rows, whole = {}, flame.boxes[1].width
  for _, box in ipairs(whole > 0 and flame.boxes or {}) do
    local first = math.floor(box.start / whole * columns + 0.5)
    local after = math.floor((box.start + box.width) / whole * columns + 0.5)
    if after > first then
      local row = rows[box.depth + 1] or { used = 0 }
      row[#row + 1] = (" "):rep(first - row.used) .. draw_box(box, flame, after - first, has_colour)
      rows[box.depth + 1], row.used = row, after
    end
  end
  for index, row in ipairs(rows) do
    rows[index] = table.concat(row):gsub(" $", "") .. "\n"
  end
  return table.concat(rows) .. (flame.left_out and escape.terminal(flame.left_out) .. "\n" or "")
end
