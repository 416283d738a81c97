-- The colours of a flame graph. All are light enough for black text, and nothing rests on telling
-- red from green: the hues follow Okabe and Ito's palette, and a difference is blue against orange.
local colours = {}

--- Three shades of each hue.
local HUES = {
  { 0xf6b44b, 0xf9c673, 0xfbd69b }, -- orange
  { 0xf19a72, 0xf5b091, 0xf8c6af }, -- vermilion
  { 0xe9d95c, 0xefe382, 0xf4eca8 }, -- yellow
  { 0x7fc4ec, 0x9dd2f1, 0xbbe0f5 }, -- sky blue
  { 0x72cdb0, 0x95d9c3, 0xb5e5d5 }, -- bluish green
  { 0xdea5c5, 0xe6bbd3, 0xeed0e1 }, -- reddish purple
}
local WARM_HUES = 3
local NEUTRAL = 0xdcdad5
local FELL = { 0xc3dcef, 0x9cc8e8, 0x74b2de, 0x549fd6 }
local GREW = { 0xfadcb8, 0xf9c184, 0xf5a353, 0xee8832 }

--- FNV-1a, which unlike Lua's own hash is the same in every run.
local function hash(text)
  local value = 0x811c9dc5
  for index = math.max(#text - 47, 1), #text do
    value = (value ~ text:byte(index)) * 0x01000193 & 0xffffffff
  end
  return value >> 8
end

--- A module's outermost namespace has one hue: `std`, `net/http`, or the first two parts in Java.
local function of_function(frame)
  local class = frame.class or ""
  local namespace = class:match("^(%l+%.%l+)%.") or class:match("^[%w_/]+")
  local scope = (frame.module or namespace) and (frame.module or "") .. (namespace or "")
  local name = hash(frame.name)
  local hue = scope and hash(scope) % #HUES or name // 3 % WARM_HUES
  return frame.unknown and NEUTRAL or HUES[hue + 1][name % 3 + 1]
end

local by_frame = setmetatable({}, { __mode = "k" })

--- 0xRRGGBB. It depends only on the function, or in a difference on how far the cost changed.
---@param box profsh.Box|{frame: profsh.Frame}|{total: integer, before: integer}
---@param is_difference boolean
---@return integer
function colours.of(box, is_difference)
  if is_difference then
    local change = (box.total - box.before) / math.max(box.total, box.before, 1)
    local shades = change < 0 and FELL or GREW
    return math.abs(change) < 0.02 and NEUTRAL or shades[math.ceil(math.abs(change) * #shades)]
  elseif box.frame and not by_frame[box.frame] then
    by_frame[box.frame] = of_function(box.frame)
  end
  return by_frame[box.frame] or NEUTRAL
end

--- The nearest of the 216 colours that every colour terminal has.
---@param colour integer 0xRRGGBB
---@return integer
function colours.palette_index(colour)
  local index = 0
  for shift = 16, 0, -8 do
    index = index * 6 + math.max(((colour >> shift & 0xff) - 35) // 40, 0)
  end
  return 16 + index
end

return colours
