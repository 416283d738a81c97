local system = require("profsh.system")

--- Numbers and names as people read them.
---@class profsh.format
local format = {}

local TIME_UNITS, SIZE_UNITS = { "ns", "µs", "ms", "s" }, { "B", "KiB", "MiB", "GiB", "TiB" }

local function group_thousands(number)
  local sign, digits, rest = number:match("^(-?)(%d*)(.*)$")
  return sign .. digits:reverse():gsub("%d%d%d", "%0,"):gsub(",$", ""):reverse() .. rest
end

local function three_digits(value)
  local size = math.abs(value)
  local digits = (size < 9.995 and "%.2f" or size < 99.95 and "%.1f" or "%.0f"):format(value)
  return size < 999 and digits or group_thousands(digits)
end

local function scale(value, step, units)
  local index = 1
  while index < #units and math.abs(value + 0.0) >= step - 0.5 do
    value, index = value / step, index + 1
  end
  local whole = index == 1 and math.tointeger(value)
  return (whole and format.count(whole) or three_digits(value)) .. " " .. units[index]
end

--- A number with its thousands grouped: `1,234,567`.
---@param value number
---@return string
function format.count(value)
  local whole = math.tointeger(value)
  if not whole and math.abs(value) < 0.1 then
    return ("%.3g"):format(value)
  elseif whole and whole > -1000 and whole < 1000 then
    return tostring(whole)
  end
  return group_thousands(whole and tostring(whole) or ("%.2f"):format(value))
end

--- Nanoseconds in the unit that suits them: `1.25 ms`.
---@param ns number
---@return string
function format.duration(ns)
  return scale(ns, 1000, TIME_UNITS)
end

--- Bytes in the unit that suits them: `3.50 MiB`.
---@param bytes number
---@return string
function format.bytes(bytes)
  return scale(bytes, 1024, SIZE_UNITS)
end

--- A ratio as a percentage: 0.125 is `12.5%`.
---@param ratio number
---@return string
function format.percent(ratio)
  return ("%.1f%%"):format(ratio * 100)
end

local BY_UNIT = {
  ns = format.duration,
  bytes = format.bytes,
  count = format.count,
  ratio = format.percent,
  date = function(value)
    return require("profsh.dates").format(math.floor(value))
  end,
  address = function(value)
    return math.tointeger(value) and ("0x%x"):format(value) or tostring(value)
  end,
}

--- A value of a column with this unit. A stack is joined by semicolons, and nil is a dash.
---@param value any
---@param unit? string
---@return string
function format.value(value, unit)
  if value == nil then
    return "-"
  elseif type(value) == "number" and BY_UNIT[unit] then
    return BY_UNIT[unit](value)
  elseif math.type(value) == "float" then
    return ("%.6g"):format(value)
  elseif unit == "stack" and type(value) == "table" then
    local names = {}
    for index = 1, #value do
      names[index] = tostring(value[index])
    end
    return #names > 0 and table.concat(names, ";") or "(no stack)"
  end
  return tostring(value)
end

--- An amount with the name of its metric: `1.25 s of cpu`, `300 samples`.
---@param value number
---@param facts {metric: string, unit: string, quantity?: string} as in a table's `facts`
---@return string
function format.amount(value, facts)
  local joint = facts.unit == "count" and " " or " of "
  return format.value(value, facts.unit) .. joint .. (facts.quantity or facts.metric)
end

--- A bar of at most `width` characters, filled to the ratio's size.
---@param ratio number
---@param width integer
---@return string
function format.bar(ratio, width)
  local eighths = math.floor(math.min(math.abs(ratio), 1) * width * 8 + 0.5)
  return ("█"):rep(eighths // 8) .. (eighths % 8 > 0 and utf8.char(0x2590 - eighths % 8) or "")
end

local widths = setmetatable({}, {
  __index = function(known, code)
    known[code] = code < 128 and 1 or system.character_width(code)
    return known[code]
  end,
})

--- How many columns of a terminal the text takes.
---@param text string
---@return integer
function format.width(text)
  if (utf8.len(text) or #text) == #text then
    return #text
  end
  local width = 0
  for _, code in utf8.codes(text) do
    width = width + widths[code]
  end
  return width
end

--- The text with spaces after it, or before it if `width` is negative, to fill that width.
---@param text string
---@param width integer
---@return string
function format.pad(text, width)
  local spaces = (" "):rep(math.abs(width) - format.width(text))
  return width < 0 and spaces .. text or text .. spaces
end

--- The text within `width` columns, with an ellipsis in place of its middle if it is longer.
---@param text string
---@param width integer
---@return string
function format.shorten(text, width)
  if format.width(text) <= width or not utf8.len(text) then
    return text
  end
  local room, head_end, tail_start = width - 1, 1, #text + 1
  while room - widths[utf8.codepoint(text, head_end)] >= width * 0.6 do
    room = room - widths[utf8.codepoint(text, head_end)]
    head_end = utf8.offset(text, 2, head_end)
  end
  while widths[utf8.codepoint(text, utf8.offset(text, -1, tail_start))] <= room do
    tail_start = utf8.offset(text, -1, tail_start)
    room = room - widths[utf8.codepoint(text, tail_start)]
  end
  return text:sub(1, head_end - 1) .. "…" .. text:sub(tail_start)
end

return format
