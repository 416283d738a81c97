-- The outer join of two tables.
local arguments = require("profsh.arguments")

local IS_AMOUNT = { bytes = true, count = true, ns = true, ratio = true }
local IS_KEY = { text = true, stack = true }
-- These describe a function and may be known on one side only, so they do not pair rows.
local DESCRIBES = { class = true, file = true, unknown = true }

local function by_name(columns)
  local map = {}
  for _, column in ipairs(columns) do
    map[column.name] = column
  end
  return map
end

local function default_keys(left, right_columns)
  local keys = {}
  for _, column in ipairs(left.columns) do
    local describes = column.detail and DESCRIBES[column.name]
    if IS_KEY[column.unit] and right_columns[column.name] and not describes then
      table.insert(keys, column.name)
    end
  end
  if #keys == 0 then
    arguments.fail("join: the tables share no text column; name the columns to join on")
  end
  return keys
end

local function key_of(row, keys)
  local parts = {}
  for index, key in ipairs(keys) do
    local value = row[key]
    value = type(value) == "number" and math.tointeger(value) or value
    parts[index] = value == nil and "" or type(value):sub(1, 1) .. tostring(value)
  end
  return table.concat(parts, "\0")
end

--- The joined columns, and the new name of each of the right table's.
local function join_columns(left, right, keys)
  local columns, names, taken, is_key = {}, {}, by_name(left.columns), {}
  table.move(left.columns, 1, #left.columns, 1, columns)
  for _, key in ipairs(keys) do
    is_key[key] = true
  end
  local differs = left.facts and right.facts and left.facts.metric ~= right.facts.metric
  local prefix = (differs and right.facts.metric or "other") .. "_"
  for _, column in ipairs(right.columns) do
    local name = column.name
    if not (is_key[name] or column.detail and taken[name]) then
      while taken[name] do
        name = prefix .. name
      end
      taken[name] =
        { name = name, unit = column.unit, share = column.share, detail = column.detail }
      table.insert(columns, taken[name])
    end
    names[column.name] = name
  end
  return columns, names, is_key
end

local function with_partner(row, partner, names)
  local joined = {}
  for name, value in pairs(partner) do
    joined[names[name]] = value
  end
  for name, value in pairs(row) do
    joined[name] = value
  end
  return joined
end

local function zeros(columns, is_key)
  local row = {}
  for _, column in ipairs(columns) do
    local is_number = IS_AMOUNT[column.unit] or column.unit == "number"
    row[column.name] = is_number and not is_key[column.name] and 0 or nil
  end
  return row
end

--- Left rows come first, in their order. A key that repeats pairs its rows off in order, so no
--- amount is counted twice.
---@param left profsh.Table
---@param right profsh.Table
---@param keys string[]
---@return table spec for profsh.table
return function(left, right, keys)
  keys = #keys > 0 and keys or default_keys(left, by_name(right.columns))
  local columns, names, is_key = join_columns(left, right, keys)
  local right_rows, waiting, rows = {}, {}, {}
  for index = #right, 1, -1 do
    right_rows[index] = right[index]
    local key = key_of(right_rows[index], keys)
    waiting[key] = waiting[key] or {}
    table.insert(waiting[key], index)
  end
  local no_left, no_right = zeros(left.columns, is_key), zeros(right.columns, is_key)
  for _, row in ipairs(left) do
    local index = table.remove(waiting[key_of(row, keys)] or {})
    rows[#rows + 1] = with_partner(row, right_rows[index] or no_right, names)
    right_rows[index or 0] = nil
  end
  for index = 1, #right do
    rows[#rows + 1] = right_rows[index] and with_partner(no_left, right_rows[index], names)
  end
  return { columns = columns, rows = rows, facts = left.facts or nil }
end
