-- Result tables. A table consists of columns, a reader function for each column that returns its
-- value in a stored row, and a list of the stored rows in display order. So sort, head, filter and
-- select copy no cells, and the cells of a query's result stay in C.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local tables = {}

local UNITS =
  { "address", "boolean", "bytes", "count", "date", "ns", "number", "ratio", "stack", "text" }

---@class profsh.TableState
---@field readers (fun(stored: integer): any)[] by column; stored rows count from 0
---@field names? string[] of the columns
---@field count integer
---@field order? string stored rows, packed as "I4"; nil if they are in order
---@field cells? userdata
---@field native table<function, integer> the column of `cells` that a reader reads

---@type table<profsh.Table, profsh.TableState>
local states = setmetatable({}, { __mode = "k" })
local methods = {}
local Table = { __name = "profsh.Table" }

---@return profsh.Table
local function new(columns, facts, state)
  local made = setmetatable({ columns = columns, facts = facts or false }, Table)
  states[made] = state
  return made
end

local function state_of(rows)
  return states[rows] or arguments.fail("a table's methods are called with a colon: rows:head(5)")
end

local function copy_of(map)
  local copy = {}
  for key, value in pairs(map) do
    copy[key] = value
  end
  return copy
end

--- Returns a copy of `rows` with `changes` applied to its state. It has its own columns and facts,
--- so that a script can change those without changing `rows`.
local function derive(rows, changes, columns)
  for key, value in pairs(state_of(rows)) do
    if changes[key] == nil and key ~= "names" then
      changes[key] = value
    end
  end
  local own_columns = {}
  for index, column in ipairs(columns or rows.columns) do
    own_columns[index] = copy_of(column)
  end
  return new(own_columns, rows.facts and copy_of(rows.facts), changes)
end

local function stored_row(state, index)
  return state.order and string.unpack("I4", state.order, index * 4 - 3) or index - 1
end

local function pack_order(stored)
  local parts = {}
  for first = 1, #stored, 200 do
    local last = math.min(first + 199, #stored)
    parts[#parts + 1] = (("I4"):rep(last - first + 1)):pack(table.unpack(stored, first, last))
  end
  return table.concat(parts)
end

local function names_of(columns)
  local names = {}
  for index, column in ipairs(columns) do
    names[index] = column.name
  end
  return names
end

local function find_column(rows, name)
  for index, column in ipairs(rows.columns) do
    if column.name == name then
      return index
    end
  end
end

local function column_index(rows, name)
  return find_column(rows, name)
    or arguments.unknown("the table has no column", name, names_of(rows.columns))
end

function Table:__len()
  return states[self].count
end

function Table:__index(key)
  if type(key) ~= "number" then
    if not methods[key] then
      require("profsh.missing_members").record("a table has no method", key, methods)
    end
    return methods[key]
  end
  local state, index = states[self], math.tointeger(key)
  if not index or index < 1 or index > state.count then
    return nil
  end
  state.names = state.names or names_of(self.columns)
  return core.make_row(state.names, state.readers, stored_row(state, index))
end

function Table:__pairs()
  return ipairs(self)
end

function Table:__tostring()
  return ("table of %d rows: %s"):format(#self, table.concat(names_of(self.columns), ", "))
end

--- Returns the key that a value sorts by: false before true, numbers before text, addresses
--- unsigned.
local function comparable(value, unit)
  if type(value) == "boolean" then
    return value and 1 or 0
  elseif type(value) == "number" then
    return value == value and (unit == "address" and value ~ math.mininteger or value) or nil
  end
  return value ~= nil and tostring(value) or nil
end

local function sort_in_lua(rows, state, keys)
  local stored, positions, values = {}, {}, {}
  for index = 1, state.count do
    stored[index], positions[index] = stored_row(state, index), index
  end
  for rank, key in ipairs(keys) do
    local read, unit = state.readers[math.abs(key)], rows.columns[math.abs(key)].unit
    values[rank] = {}
    for index, row in ipairs(stored) do
      values[rank][index] = comparable(read(row), unit)
    end
  end
  table.sort(positions, function(left, right)
    for rank = 1, #keys do
      local a, b = values[rank][left], values[rank][right]
      if a ~= b then
        if a == nil or b == nil then
          return b == nil
        elseif type(a) ~= type(b) then
          return type(a) == "number"
        end
        return (a < b) == (keys[rank] > 0)
      end
    end
    return left < right
  end)
  for index, position in ipairs(positions) do
    positions[index] = stored[position]
  end
  return pack_order(positions)
end

function methods:sort(...)
  local state, keys, native_keys = state_of(self), {}, {}
  for rank, word in ipairs({ ... }) do
    local sign, name = arguments.expect(word, "string", "a column to sort by"):match("^([+-]?)(.*)")
    local index, direction = column_index(self, name), sign == "-" and -1 or 1
    local native = self.columns[index].unit ~= "stack" and state.native[state.readers[index]]
    keys[rank] = index * direction
    if native then
      table.insert(native_keys, native * direction)
    end
  end
  if #keys == 0 then
    arguments.fail('sort takes a column, as in sort("-self")')
  end
  local order = #native_keys == #keys
      and core.sort_table(state.cells, state.order, state.count, native_keys)
    or sort_in_lua(self, state, keys)
  return derive(self, { order = order })
end

function methods:values(name)
  local state = state_of(self)
  local read, values = state.readers[column_index(self, name)], {}
  if state.native[read] then
    return core.read_column(state.cells, state.order, state.count, state.native[read])
  end
  for index = 1, state.count do
    values[index] = read(stored_row(state, index))
  end
  return values
end

--- The rows at these positions, in this order.
local function rows_at(rows, positions)
  local state, stored = state_of(rows), {}
  for index, position in ipairs(positions) do
    stored[index] = stored_row(state, position)
  end
  return derive(rows, { order = pack_order(stored), count = #stored })
end

function methods:head(count, ...)
  count = arguments.whole(count, 0, "head")
  if select("#", ...) == 0 then
    return derive(self, { count = math.min(count, state_of(self).count) })
  end
  local keys, seen, positions = {}, {}, {}
  for index, name in ipairs({ ... }) do
    keys[index] = self:values(name)
  end
  for position = 1, #self do
    local key = ""
    for _, values in ipairs(keys) do
      key = ("%s\0%s %s"):format(key, type(values[position]), values[position])
    end
    seen[key] = (seen[key] or 0) + 1
    if seen[key] <= count then
      table.insert(positions, position)
    end
  end
  return rows_at(self, positions)
end

function methods:where(expression)
  state_of(self)
  return rows_at(self, require("profsh.table.queries").positions_where(self, expression))
end

function methods:sum(name)
  local sum = 0
  for _, value in pairs(self:values(name)) do
    if type(value) ~= "number" then
      arguments.fail("the column '%s' holds something other than numbers", name)
    end
    local next_sum = sum + value
    if (value > 0 and next_sum < sum) or (value < 0 and next_sum > sum) then
      arguments.fail("the sum of '%s' does not fit in 64 bits", name)
    end
    sum = next_sum
  end
  return sum
end

function methods:group(...)
  state_of(self)
  return require("profsh.table.queries").group(self, { ... })
end

function methods:pivot(down, across, value)
  state_of(self)
  for _, name in ipairs({ down or false, across or false, value or false }) do
    arguments.expect(name, "string", "each of pivot's three arguments")
  end
  return tables.build(require("profsh.table.queries").pivot(self, down, across, value))
end

function methods:filter(keeps)
  arguments.expect(keeps, "function", "a filter")
  local state, kept = state_of(self), {}
  for index, row in ipairs(self) do
    if keeps(row) then
      table.insert(kept, stored_row(state, index))
    end
  end
  return derive(self, { order = pack_order(kept), count = #kept })
end

--- A column from {name, unit}, {name = ..., unit = ...} or a bare name.
local function column_from(spec)
  spec = type(spec) == "table" and spec or { spec }
  local name, unit = spec.name or spec[1], spec.unit or spec[2]
  if unit ~= nil then
    arguments.one_of(unit, UNITS, "there is no unit")
  end
  arguments.expect(name, "string", "a column's name")
  return { name = name, unit = unit, share = spec.share, detail = spec.detail }
end

local function check_distinct(columns)
  local seen = {}
  for _, column in ipairs(columns) do
    if seen[column.name] then
      arguments.fail("the table would have two columns called '%s'", column.name)
    end
    seen[column.name] = true
  end
  return columns
end

function methods:select(...)
  local state, columns, readers = state_of(self), {}, {}
  for position, wanted in ipairs({ ... }) do
    local renamed, name = wanted, wanted
    if type(wanted) == "table" then
      renamed, name = next(wanted)
    end
    local index = column_index(self, name)
    columns[position], readers[position] = column_from(self.columns[index]), state.readers[index]
    columns[position].name, columns[position].detail = renamed, nil
  end
  return derive(self, { readers = readers }, check_distinct(columns))
end

--- Returns the column's reader. If the column has no unit, it is inferred from the values.
local function reader_of(column, values)
  if not column.unit then
    local _, sample = next(values)
    local by_type = { number = "number", boolean = "boolean", table = "stack" }
    local metatable = debug.getmetatable(sample)
    local is_heap_object = metatable and metatable.__name == "profsh.Object"
    column.unit = not is_heap_object and by_type[type(sample)] or "text"
  end
  return function(stored)
    return values[stored]
  end
end

function methods:add(name, compute, unit)
  arguments.expect(compute, "function", "the second argument of add")
  local state, column, values = state_of(self), column_from({ name, unit }), {}
  for index, row in ipairs(self) do
    values[stored_row(state, index)] = compute(row, index)
  end
  local columns = table.move(self.columns, 1, #self.columns, 1, {})
  local readers = table.move(state.readers, 1, #columns, 1, {})
  local position = find_column(self, name) or #columns + 1
  columns[position], readers[position] = column, reader_of(column, values)
  return derive(self, { readers = readers }, columns)
end

--- profsh.table
---@param spec {columns: table[], rows?: table[], facts?: table}
---@return profsh.Table
function tables.build(spec)
  spec = arguments.options(spec, { "columns", "facts", "rows" }, "profsh.table")
  local columns, readers, rows = {}, {}, {}
  for index, row in ipairs(arguments.expect(spec.rows or {}, "table", "rows")) do
    rows[index] = arguments.expect(row, "table", "a row")
  end
  for position, given in ipairs(arguments.expect(spec.columns, "table", "columns")) do
    local column, values = column_from(given), {}
    for index, row in ipairs(rows) do
      local value = row[column.name]
      if value == nil then
        value = row[position]
      end
      values[index - 1] = value
    end
    columns[position], readers[position] = column, reader_of(column, values)
  end
  return new(check_distinct(columns), spec.facts, { readers = readers, count = #rows, native = {} })
end

function methods:join(other, ...)
  state_of(self)
  if not states[other] then
    arguments.fail("join takes another table first")
  end
  for _, key in ipairs({ ... }) do
    column_index(self, key)
    column_index(other, key)
  end
  return tables.build(require("profsh.table.join")(self, other, { ... }))
end

--- Makes a table from the cells that a query returned.
---@param cells userdata
---@param without_shares? boolean
---@return profsh.Table
function tables.wrap(cells, without_shares)
  local columns, readers, count, order, facts = core.unpack_table(cells)
  local native = {}
  for index, reader in ipairs(readers) do
    native[reader] = index
    columns[index].share = not without_shares and columns[index].share or nil
  end
  local state = { readers = readers, count = count, order = order, cells = cells, native = native }
  return new(columns, facts, state)
end

---@param value any
---@return boolean
function tables.is_table(value)
  return states[value] ~= nil
end

return tables
