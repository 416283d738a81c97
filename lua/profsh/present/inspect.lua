-- Any Lua value as text: tables as Lua would write them, with sorted keys.
local escape = require("profsh.escape")

local DEPTH_LIMIT, LINE_WIDTH = 8, 80

local function key_order(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a < b
  end
  return type(a) .. tostring(a) < type(b) .. tostring(b)
end

local function inspect(value, indent, open)
  local metatable = debug.getmetatable(value)
  if type(value) == "string" then
    return '"' .. escape.terminal((value:gsub('["\\]', "\\%0"))) .. '"'
  elseif type(value) ~= "table" or metatable and metatable.__tostring then
    return escape.terminal(tostring(value))
  elseif open[value] or #indent >= DEPTH_LIMIT * 2 then
    return "{…}"
  end
  if metatable and metatable.__shown then -- a table that has a plainer form for people
    value = metatable.__shown(value)
  end
  open[value] = true
  local keys, parts, inner = {}, {}, indent .. "  "
  for index, item in ipairs(value) do
    parts[index] = inspect(item, inner, open)
  end
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > #parts then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, key_order)
  for _, key in ipairs(keys) do
    local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$")
    local label = is_name and key or "[" .. inspect(key, inner, open) .. "]"
    parts[#parts + 1] = label .. " = " .. inspect(value[key], inner, open)
  end
  open[value] = nil
  local flat = table.concat(parts, ", ")
  if #indent + #flat <= LINE_WIDTH and not flat:find("\n") then
    return "{" .. flat .. "}"
  end
  return ("{\n%s%s,\n%s}"):format(inner, table.concat(parts, ",\n" .. inner), indent)
end

---@param value any
---@return string
return function(value)
  return inspect(value, "", {})
end
