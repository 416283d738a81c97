-- Who owns what in a heap: the fields that hold objects, the waste of collections, and class
-- loaders.
local core = require("profsh.core")
local entries = require("profsh.heap.entries")
local objects = require("profsh.heap.object")
local tables = require("profsh.table")

local ownership = {}

--- Classes that only pass objects on, besides those whose entries can be read.
local INTERNAL_NAMES = {
  "^java%.util%.[%a.]*Map%$",
  "^java%.util%.[%a.]*Set%$",
  "^java%.util%.[%a.]*List%$",
  "^java%.util%.[%a.]*Queue%$",
  "^java%.util%.[%a.]*Deque%$",
  "^java%.util%.Hashtable%$",
  "^java%.util%.Collections%$",
  "^java%.util%.concurrent%.atomic%.AtomicReference",
  "^java%.lang%.ThreadLocal%$ThreadLocalMap",
}

--- Whether a class is an array, a collection or a part of one, so that its fields own nothing.
---@param heap table
---@param class_number integer
---@return boolean
function ownership.is_container(heap, class_number)
  local class = heap.class_list[class_number]
  for _, pattern in ipairs(INTERNAL_NAMES) do
    if class.name:find(pattern) then
      return true
    end
  end
  return class.element ~= nil or entries.layout(heap, class_number) ~= nil
end

local function containers(heap)
  if not rawget(heap, "container_set") then
    local bytes = { "\0" }
    for number in ipairs(heap.class_list) do
      bytes[number + 1] = ownership.is_container(heap, number) and "\1" or "\0"
    end
    heap.container_set = table.concat(bytes)
  end
  return heap.container_set
end

local function owner_name(heap, sum)
  if not sum.holder then
    return "root: " .. sum.key
  end
  local prefix = sum.is_static and "static " or ""
  return ("%s%s.%s"):format(prefix, heap.class_list[sum.holder].name, sum.key)
end

--- Turns the core's sums into a table. Classes of one name from several loaders share their rows.
local function owner_table(heap, sums, metric, columns, state_of)
  local rows, by_key, largest, total = {}, {}, {}, 0
  for _, sum in ipairs(sums) do
    local owner, name = owner_name(heap, sum), heap.class_list[sum.class].name
    local state = state_of and state_of(sum)
    local key = table.concat({ owner, name, state }, "\0")
    if not by_key[key] then
      by_key[key] = { [metric] = 0, count = 0, state = state, name = name, owner = owner }
      table.insert(rows, by_key[key])
    end
    local row = by_key[key]
    if sum.bytes > (largest[key] or -1) then
      largest[key], row.id = sum.bytes, objects.get(heap, sum.example).id
    end
    row[metric], row.count = row[metric] + sum.bytes, row.count + sum.count
    total = total + sum.bytes
  end
  table.insert(columns, 1, { metric, "bytes", share = total })
  table.insert(columns, 2, { "count", "count" })
  table.insert(columns, 3, { "id", "address" })
  local facts = { metric = metric, unit = "bytes", total = total }
  return tables
    .build({ columns = columns, rows = rows, facts = facts })
    :sort("-" .. metric, "owner", "name")
end

--- heap:owners(). The last arguments are a scope, as the core takes it.
---@param heap table
---@param class_set string
---@return profsh.Table
function ownership.owners(heap, class_set, ...)
  local sums = core.heap_owners(heap.handle, containers(heap), class_set, ...)
  return owner_table(heap, sums, "retained_bytes", { { "name", "text" }, { "owner", "text" } })
end

--- The first of these names that the class has as a field, its own or inherited.
local function field_among(heap, class_number, names)
  for _, name in ipairs(names or {}) do
    local number = class_number
    while number do
      if core.heap_class_fields(heap.handle, number)[name] then
        return name
      end
      number = heap.class_list[number].super
    end
  end
end

local function shape_of(heap, number)
  local layout = heap.class_list[number].count > 0 and entries.layout(heap, number)
  return layout
    and {
      size = field_among(heap, number, layout.sizes),
      array = field_among(heap, number, layout.arrays),
      pairs = layout.pairs,
      is_wrapper = layout.inner and true,
    }
end

--- heap:collection_waste()
---@param heap table
---@return profsh.Table
function ownership.waste(heap)
  local shapes = {}
  for number in ipairs(heap.class_list) do
    shapes[number] = shape_of(heap, number)
  end
  local sums = core.heap_waste(heap.handle, containers(heap), shapes)
  local columns = { { "state", "text" }, { "name", "text" }, { "owner", "text" } }
  return owner_table(heap, sums, "wasted_bytes", columns, function(sum)
    return sum.is_sparse and "sparse" or "empty"
  end)
end

--- heap:loaders()
---@param heap table
---@return profsh.Table
function ownership.loaders(heap)
  local rows, groups, by_id = {}, {}, {}
  for number, class in ipairs(heap.class_list) do
    local loader = class.loader and heap:object(class.loader)
    if loader and not by_id[class.loader] then
      table.insert(rows, { retained_bytes = 0, instances = 0, classes = 0, object = loader })
      by_id[class.loader] = #rows
    end
    if loader then
      groups[number] = by_id[class.loader]
      local row = rows[groups[number]]
      row.instances = row.instances + class.count
      row.classes = row.classes + (class.name:find("%[%]$") and 0 or 1)
    end
  end
  for group, sum in pairs(core.heap_loader_sums(heap.handle, groups)) do
    rows[group].retained_bytes = sum.retained
  end
  local columns = {
    { "retained_bytes", "bytes", share = heap.bytes },
    { "classes", "count" },
    { "instances", "count" },
    { "object", "text" },
  }
  return tables.build({ columns = columns, rows = rows })
end

return ownership
