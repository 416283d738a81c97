-- The objects of a heap. They are documented in types/heap.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local tables = require("profsh.table")

local objects, methods, properties = {}, {}, {}

local CLASS_OBJECTS = 1 -- the class that every class object has
local Object = { __name = "profsh.Object" }
--- Each object's private state: {heap, number, class, described}.
local states = setmetatable({}, { __mode = "k" })

---@return table
local function state_of(object)
  if not states[object] then
    arguments.fail("an object's methods are called with a colon: object:refs()")
  end
  return states[object]
end

--- Returns the Lua value for an object. It is always the same value, so that objects compare equal
--- and serve as keys.
---@param heap table
---@param number? integer
---@return any # the object; nil without a number
function objects.get(heap, number)
  if not number or heap.known[number] then
    return heap.known[number]
  end
  local class, id, size, described = core.heap_object(heap.handle, number)
  local name = class == CLASS_OBJECTS and "java.lang.Class" or heap.class_list[class].name
  local object = setmetatable({ class = name, id = id, size = size }, Object)
  states[object] = { heap = heap, number = number, class = class, described = described }
  heap.known[number] = object
  return object
end

--- The number of an object of this heap; nil for any other value.
---@param heap table
---@param value any
---@return integer?
function objects.number_in(heap, value)
  local state = states[value]
  return state and state.heap == heap and state.number or nil
end

--- Returns the objects that an object directly dominates; without `number`, those that the root
--- does.
---@param heap table
---@param number? integer
---@param count? integer
---@return profsh.Object[]
function objects.children(heap, number, count)
  count = count and arguments.whole(count, 0, "the number of objects") or math.maxinteger
  local children = core.heap_children(heap.handle, number, count)
  for index, child in ipairs(children) do
    children[index] = objects.get(heap, child)
  end
  return children
end

function Object:__index(name)
  if properties[name] then
    return properties[name](states[self])
  elseif methods[name] then
    return methods[name]
  end
  local known = { "class", "id", "size", table.unpack(arguments.keys(properties)) }
  table.move(arguments.keys(methods), 1, #arguments.keys(methods), #known + 1, known)
  arguments.unknown("get() reads an object's fields; the object itself has no", name, known)
end

function Object:__tostring()
  return ("%s 0x%x"):format(self.describes and "class " .. self.describes or self.class, self.id)
end

function properties.describes(state)
  return state.described and state.heap.class_list[state.described].name
end

function properties.loader(state)
  local id = state.heap.class_list[state.described or state.class].loader
  return id and state.heap:object(id)
end

function properties.is_container(state)
  return require("profsh.heap.ownership").is_container(state.heap, state.class)
end

function properties.retained(state)
  return (core.heap_retained(state.heap.handle, state.number))
end

function properties.reachable(state)
  return core.heap_holder(state.heap.handle, state.number) ~= nil
end

function properties.dominator(state)
  return objects.get(state.heap, (select(3, core.heap_retained(state.heap.handle, state.number))))
end

function properties.length(state)
  return (select(2, core.heap_values(state.heap.handle, state.number, 0, 0)))
end

local function value_of(heap, entry)
  return entry.object and objects.get(heap, entry.object) or entry.value
end

function methods:get(key)
  local state = state_of(self)
  local heap, index = state.heap, type(key) == "number" and math.tointeger(key)
  local entries, length =
    core.heap_values(heap.handle, state.number, index or 0, index and 1 or nil, false, nil)
  if length and not (index and index >= 0 and index < length) then
    arguments.fail("%s has the indexes from 0 to below %d, not %s", self, length, key)
  end
  local names = {}
  for position, entry in ipairs(entries) do
    if entry.key == key then
      return value_of(heap, entry)
    end
    names[position] = tostring(entry.key)
  end
  if heap.layout.has_values and not length then -- a text dump omits null references
    arguments.unknown(tostring(self) .. " has no field", key, names)
  end
end

local function raw_fields(object)
  local state, fields = state_of(object), {}
  local entries = core.heap_values(state.heap.handle, state.number)
  for position = #entries, 1, -1 do -- a class's own field hides an inherited one
    fields[entries[position].key or ""] = value_of(state.heap, entries[position])
  end
  return fields
end

--- A copy of some fields in which strings, boxed primitives and enums are their values.
local function with_values(fields)
  local values = {}
  for key, field in pairs(fields) do
    local state = states[field]
    values[key] = field
    if
      state
      and state.heap.layout.has_values
      and not state.heap.class_list[state.class].element
    then
      local value = field:value()
      if value ~= nil then
        values[key] = value
      end
    end
  end
  return values
end

local Fields = { __shown = with_values }

function methods:fields(options)
  if arguments.options(options, { "values" }, "fields").values then
    return with_values(raw_fields(self))
  end
  return setmetatable(raw_fields(self), Fields)
end

function methods:entries()
  local state = state_of(self)
  if not state.heap.layout.has_values then
    arguments.fail("a text dump holds only references, no values; record with format=b")
  end
  local iterate = require("profsh.heap.entries").iterate
  local iterator, unknown = iterate(state.heap, state.number, function(number)
    return number and objects.get(state.heap, number) or false
  end)
  if not iterator then
    local advice = self.length and "value() lists an array" or "fields() and refs() show its parts"
    arguments.fail("%s is not a collection that profsh can read; %s", unknown, advice)
  end
  return iterator
end

function methods:value(limit)
  local state = state_of(self)
  if not state.heap.layout.has_values then
    arguments.fail("a text dump holds only references, no values; record with format=b")
  end
  limit = limit and arguments.whole(limit, 0, "value") or 1 << 32
  return require("profsh.heap.contents")(self, limit, function(object)
    return states[object]
  end)
end

--- "Cache.sessions", "static Cache.ALL" or "[3]".
local function reference_name(holder, entry)
  if type(entry.key) == "number" then
    return ("[%d]"):format(entry.key)
  end
  local prefix = entry.is_static and "static " or ""
  return ("%s%s.%s"):format(prefix, holder.describes or holder.class, entry.key)
end

local REFERENCE_COLUMNS = { { "reference", "text" }, { "object", "text" } }

local function references_of(object, limit, target)
  local state = state_of(object)
  return (core.heap_values(state.heap.handle, state.number, 0, limit, true, target))
end

function methods:refs()
  local rows = {}
  for index, entry in ipairs(references_of(self)) do
    rows[index] = { reference_name(self, entry), objects.get(states[self].heap, entry.object) }
  end
  return tables.build({ columns = REFERENCE_COLUMNS, rows = rows })
end

function methods:referrers()
  local state, rows = state_of(self), {}
  for _, number in ipairs(core.heap_referrers(state.heap.handle, state.number)) do
    local referrer = objects.get(state.heap, number)
    for _, entry in ipairs(references_of(referrer, nil, state.number)) do
      table.insert(rows, { reference_name(referrer, entry), referrer })
    end
  end
  return tables.build({ columns = REFERENCE_COLUMNS, rows = rows })
end

local function root_name(heap, number)
  if not rawget(heap, "root_kinds") then
    heap.root_kinds = {}
    for _, root in ipairs(core.heap_roots(heap.handle)) do
      heap.root_kinds[root.object or 0] = heap.root_kinds[root.object or 0] or root.kind
    end
  end
  return "root: " .. heap.root_kinds[number]
end

--- An array is indexed after this many searches, which have by then cost as much as the index.
local SEARCHES_BEFORE_INDEX, PAGE = 64, 4096

--- The first index of each object in an array, by the object's number.
local function index_array(array)
  local state, indexes, first = states[array], {}, 0
  repeat
    local page = core.heap_values(state.heap.handle, state.number, first, PAGE, true)
    for _, entry in ipairs(page) do
      indexes[entry.object], first = indexes[entry.object] or entry.key, entry.key + 1
    end
  until #page < PAGE
  return indexes
end

--- The first reference from `holder` to an object; nil if it is only that to the holder's class.
local function first_reference(holder, number)
  local state = states[holder]
  state.searches = (state.searches or 0) + 1
  if state.searches == SEARCHES_BEFORE_INDEX and holder.length then
    state.indexes = index_array(holder)
  end
  if state.indexes then
    return state.indexes[number] and { key = state.indexes[number] }
  end
  return references_of(holder, 1, number)[1]
end

function methods:held_by()
  local heap, number = state_of(self).heap, states[self].number
  local held_by = core.heap_holder(heap.handle, number)
  if not held_by then
    return nil
  elseif held_by == true then
    return root_name(heap, number)
  end
  local holder = objects.get(heap, held_by)
  return reference_name(holder, first_reference(holder, number) or { key = "<class>" }), holder
end

function methods:path()
  local climbed, object = {}, self
  repeat
    local reference, holder = methods.held_by(object)
    if not reference then
      return nil
    end
    table.insert(climbed, { reference, object })
    object = holder
  until not object
  local rows = {}
  for index = 1, #climbed do
    rows[index] = climbed[#climbed + 1 - index]
  end
  return tables.build({ columns = REFERENCE_COLUMNS, rows = rows })
end

function methods:dominated(count)
  return objects.children(state_of(self).heap, states[self].number, count)
end

function methods:retained_classes()
  local state, rows = state_of(self), {}
  local sums, total = core.heap_sums(state.heap.handle, state.number), self.retained
  for number, class in ipairs(state.heap.class_list) do
    rows[#rows + 1] = sums[number] and { sums[number].bytes, sums[number].count, class.name }
  end
  local columns =
    { { "shallow_bytes", "bytes", share = total }, { "count", "count" }, { "name", "text" } }
  local facts = { metric = "retained_bytes", unit = "bytes", total = total }
  return tables
    .build({ columns = columns, rows = rows, facts = facts })
    :sort("-shallow_bytes", "name")
end

return objects
