-- The methods of a table that take expressions: where, group and pivot. They run on a temporary
-- trace with an event for each row, so the expressions mean exactly what they do for a trace.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local queries = {}

local IS_AMOUNT = { bytes = true, count = true, ns = true }
local IS_AGGREGATE = { max = true, mean = true, min = true, quantile = true, sum = true }
local POSITION = "(position)"

local function field(name)
  return ("field(%q)"):format(name)
end

--- A column as the core can hold it: stacks as text, and any fraction as a ratio.
local function stored_column(rows, column)
  local values, unit = rows:values(column.name), column.unit
  for _, value in pairs(values) do
    if type(value) ~= "number" and unit ~= "boolean" then
      unit = "text"
    elseif math.type(value) == "float" and unit ~= "text" then
      unit = "ratio"
    end
  end
  if unit == "text" or unit == "stack" then
    for index, value in pairs(values) do
      values[index] = tostring(value)
    end
    unit = "text"
  end
  return { name = column.name, unit = unit, values = values }
end

--- Only the columns whose names occur in the expressions are copied, unless `all` is set.
local function as_trace(rows, expressions, all)
  local positions, text = {}, table.concat(expressions, " ")
  for index = 1, #rows do
    positions[index] = index
  end
  local columns = { { name = POSITION, unit = "number", values = positions } }
  for _, column in ipairs(rows.columns) do
    if all or text:find(column.name, 1, true) or column.name:find("[^%w_.]") then
      table.insert(columns, stored_column(rows, column))
    end
  end
  return core.rows_as_trace(columns, #rows)
end

--- Runs a query on the rows. If it names a column that there is not, it runs again with every
--- column, so that the error can list them.
local function run(rows, expressions, query)
  local if_applicable = require("profsh.error_kinds").if_applicable
  local few <close> = as_trace(rows, expressions)
  local result = if_applicable(query, few)
  if result then
    return result
  end
  local all <close> = as_trace(rows, expressions, true)
  return query(all)
end

--- The positions of the rows for which the expression holds.
---@param rows profsh.Table
---@param expression string
---@return integer[]
function queries.positions_where(rows, expression)
  arguments.expect(expression, "string", "an expression")
  return run(rows, { expression }, function(trace)
    return trace:where(expression):rows({ position = field(POSITION) }):values("position")
  end)
end

local function column_named(rows, name)
  for _, column in ipairs(rows.columns) do
    if column.name == name then
      return column
    end
  end
end

--- Appends {name, expression} to `keys` or `aggregates` for each one given. Named ones come last,
--- in order of name.
local function sort_out(rows, given, keys, aggregates)
  local function add(name, expression)
    arguments.expect(expression, "string", "an expression")
    local original = column_named(rows, expression)
    local list = IS_AGGREGATE[expression:match("^%s*(%l+)%s*%(")] and aggregates or keys
    table.insert(list, { name = name, expression = original and field(expression) or expression })
    list[#list].unit = original and original.unit ~= "stack" and original.unit or nil
  end
  for _, item in ipairs(given) do
    if type(item) == "table" then
      sort_out(rows, item, keys, aggregates)
    else
      add(item, item)
    end
  end
  for _, name in ipairs(arguments.keys(given)) do
    add(name, given[name])
  end
end

--- Whether the sum of a column means anything. A `total` that has a `self` beside it includes
--- callees, so the totals of a caller and its callee overlap.
local function adds_up(rows, column)
  local prefix = column.name:match("^(.*)total$")
  local overlaps = prefix and column_named(rows, prefix .. "self")
  return IS_AMOUNT[column.unit] and column.name ~= "time" and not overlaps
end

local function default_aggregates(rows, keys)
  local is_key, sums = {}, {}
  for _, key in ipairs(keys) do
    is_key[key.name] = true
  end
  for _, column in ipairs(rows.columns) do
    if adds_up(rows, column) and not is_key[column.name] then
      local expression = ("sum(%s)"):format(field(column.name))
      table.insert(sums, {
        name = column.name,
        expression = expression,
        unit = column.unit,
        share = column.share,
      })
    end
  end
  return sums
end

--- Groups come in order of their first rows.
---@param rows profsh.Table
---@param given table keys and aggregates, as for a trace's `group`
---@return profsh.Table
function queries.group(rows, given)
  local keys, aggregates = {}, {}
  sort_out(rows, given, keys, aggregates)
  if #aggregates == 0 then
    aggregates = default_aggregates(rows, keys)
  end
  local wanted = table.move(aggregates, 1, #aggregates, #keys + 1, keys)
  -- The trace's own columns are `total` and `events`, so the wanted ones get their names
  -- afterwards.
  local numbered, expressions, selected =
    { { first = ("min(%s)"):format(field(POSITION)) } }, {}, {}
  for index, column in ipairs(wanted) do
    expressions[index] = column.expression
    table.insert(numbered, { ["column " .. index] = column.expression })
    selected[index] = { [column.name] = "column " .. index }
  end
  if not column_named({ columns = wanted }, "rows") then
    table.insert(selected, { rows = "events" })
  end
  local grouped = run(rows, expressions, function(trace)
    return trace:group(numbered):sort("first"):select(table.unpack(selected))
  end)
  for index, column in ipairs(wanted) do
    grouped.columns[index].unit = column.unit or grouped.columns[index].unit
    grouped.columns[index].share = column.share
  end
  grouped.facts = rows.facts
  return grouped
end

local function value_before(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  end
  return type(a) == "number" and a < b or type(a) ~= "number" and tostring(a) < tostring(b)
end

local NONE = "(none)"

--- Returns the description of the table for profsh.table.
---@param rows profsh.Table
---@param down string
---@param across string
---@param value string
---@return table
function queries.pivot(rows, down, across, value)
  local summed = column_named(rows, value)
  local cell = summed and ("sum(%s)"):format(field(value)) or value
  local cells = queries.group(rows, { { down = down }, { across = across }, { cell = cell } })
  local heads, is_head, lines, line_of = {}, {}, {}, {}
  for _, row in ipairs(cells) do
    local head, key = row.across == nil and NONE or row.across, row.down == nil and NONE or row.down
    if not is_head[head] then
      is_head[head] = true
      table.insert(heads, head)
    end
    if not line_of[key] then
      line_of[key] = { key = row.down, cells = {} }
      table.insert(lines, line_of[key])
    end
    line_of[key].cells[head] = row.cell
  end
  table.sort(heads, value_before)
  local columns, unit = { { down, cells.columns[1].unit } }, (summed or cells.columns[3]).unit
  for _, head in ipairs(heads) do
    table.insert(columns, { tostring(head), unit })
  end
  for index, line in ipairs(lines) do
    lines[index] = { line.key }
    for position, head in ipairs(heads) do
      lines[index][position + 1] = line.cells[head]
    end
  end
  return { columns = columns, rows = lines }
end

return queries
