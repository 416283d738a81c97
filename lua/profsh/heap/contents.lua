-- object:value(): a string, a box, an enum or an array as a Lua value.
local core = require("profsh.core")

local REPLACEMENT = 0xfffd
local BOXES = {
  Boolean = true,
  Byte = true,
  Character = true,
  Double = true,
  Float = true,
  Integer = true,
  Long = true,
  Short = true,
}

local function from_latin1(bytes)
  return (bytes:gsub("[\128-\255]", function(byte)
    return utf8.char(byte:byte())
  end))
end

local function is_high_surrogate(code)
  return code >= 0xd800 and code < 0xdc00
end

local function is_low_surrogate(code)
  return code >= 0xdc00 and code < 0xe000
end

--- `order` is > or <, as for string.unpack.
local function from_utf16(bytes, order)
  local characters, position, unit_format = {}, 1, order .. "I2"
  while position < #bytes do
    local code = unit_format:unpack(bytes, position)
    local low = position + 2 < #bytes and unit_format:unpack(bytes, position + 2) or 0
    if is_high_surrogate(code) and is_low_surrogate(low) then
      code = 0x10000 + (code - 0xd800) * 0x400 + (low - 0xdc00)
      position = position + 2
    elseif is_high_surrogate(code) or is_low_surrogate(code) then
      code = REPLACEMENT -- half of a pair is not a character
    end
    characters[#characters + 1] = utf8.char(code)
    position = position + 2
  end
  return table.concat(characters)
end

local function element_of(state)
  return state and state.heap.class_list[state.class].element
end

local function bytes_of(state, offset, limit)
  return core.heap_bytes(state.heap.handle, state.number, offset, limit)
end

--- Since JDK 9, UTF-16 text is stored in a byte[], in the byte order of the machine that ran the
--- JVM.
local function byte_order(heap)
  if not rawget(heap, "byte_order") then
    local class = heap:class("java.lang.StringUTF16")
    heap.byte_order = class and class:fields().HI_BYTE_SHIFT == 8 and ">" or "<"
  end
  return heap.byte_order
end

local function string_value(fields, limit, array)
  if element_of(array) == "char" then
    -- Up to JDK 6 and in Dalvik, a string is a part of its array.
    local offset = math.type(fields.offset) == "integer" and fields.offset
    local count = offset and math.type(fields.count) == "integer" and fields.count or limit
    return from_utf16(bytes_of(array, 2 * (offset or 0), 2 * math.min(count, limit)), ">")
  elseif element_of(array) ~= "byte" then
    return nil
  elseif fields.coder == 1 then
    return from_utf16(bytes_of(array, 0, 2 * limit), byte_order(array.heap))
  end
  return from_latin1(bytes_of(array, 0, limit))
end

local function array_value(state, limit)
  local element = element_of(state)
  if element == "char" then
    return from_utf16(bytes_of(state, 0, 2 * limit), ">")
  elseif element == "byte" then
    return bytes_of(state, 0, limit)
  end
  local items = core.heap_values(state.heap.handle, state.number, 0, limit)
  for index, entry in ipairs(items) do
    items[index] = require("profsh.heap.object").get(state.heap, entry.object)
      or entry.value
      or false
  end
  return items
end

local function is_enum(state)
  local classes = state.heap.class_list
  local class = classes[state.class]
  while class and class.name ~= "java.lang.Enum" do
    class = classes[class.super]
  end
  return class ~= nil
end

---@param object profsh.Object
---@param limit integer the most characters or elements
---@param state_of fun(value: any): table?
---@return any
return function(object, limit, state_of)
  if element_of(state_of(object)) then
    return array_value(state_of(object), limit)
  elseif object.class == "java.lang.String" then
    local fields = object:fields()
    return string_value(fields, limit, state_of(fields.value))
  elseif BOXES[object.class:match("^java%.lang%.(%a+)$")] then
    return object:fields().value
  elseif is_enum(state_of(object)) then
    local state = assert(state_of(object))
    -- The enum's own class may have a field of the same name.
    local number = core.heap_fields(state.heap.handle, state.number, "name")
    local name = number and require("profsh.heap.object").get(state.heap, number)
    return name and name.class == "java.lang.String" and name:value(limit) or nil
  end
end
