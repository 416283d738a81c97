-- How the collections of the JDK and of Android keep their entries.
--
-- Each walker calls `emit(key, value)` for a map, or `emit(value)` for a list or a set. Objects are
-- numbers here, and null is false. A walker that has two layouts tells them apart by their fields.
local core = require("profsh.core")

local entries = {}

local ELEMENTS_AT_ONCE = 4096

---@class profsh.EntryReader
---@field heap table
---@field steps integer nodes that were read, to notice a cycle
local Reader = {}
Reader.__index = Reader

--- The named fields of an object; nil for each that it lacks.
function Reader:fields(object, ...)
  self.steps = self.steps + 1
  if self.steps > 4 * self.heap.count then
    error(("%s: a collection's links form a cycle"):format(self.heap.path), 0)
  elseif not object then
    return nil
  end
  return core.heap_fields(self.heap.handle, object, ...)
end

--- The first of these fields that is not null.
function Reader:either(object, ...)
  local values = table.pack(self:fields(object, ...))
  for index = 1, values.n do
    if values[index] then
      return values[index]
    end
  end
  return false
end

function Reader:class_name(object)
  return object and self.heap.class_list[core.heap_object(self.heap.handle, object)].name
end

--- The object in a static field, such as a marker that stands for null.
function Reader:static(class_name, field)
  local class = self.heap:class(class_name)
  return class and self:fields(core.heap_find(self.heap.handle, class.id), field)
end

function Reader:length(array)
  return array and select(2, core.heap_values(self.heap.handle, array, 0, 0)) or 0
end

--- Iterates over an array's elements, from index `first` on.
function Reader:elements(array, first, count)
  local index, block, position = first or 0, {}, 0
  local stop = count and index + count or math.maxinteger
  return function()
    if position == #block and array and index < stop then
      local wanted = math.min(ELEMENTS_AT_ONCE, stop - index)
      block, position = core.heap_elements(self.heap.handle, array, index, wanted), 0
    end
    if position < #block then
      index, position = index + 1, position + 1
      return block[position]
    end
  end
end

--- Iterates over an array in which keys and values alternate.
function Reader:pairs(array, count)
  local next_element = self:elements(array, 0, count and 2 * count)
  return function()
    return next_element(), next_element()
  end
end

local function unless(value, marker)
  return value ~= marker and value
end

-- Maps

local function walk_chain(read, node, link, emit)
  while node do
    local key, value, next_node = read:fields(node, "key", "value", link)
    emit(key, value)
    node = next_node
  end
end

local function hash_map(read, map, emit)
  local buckets, null_entry = read:fields(map, "table", "entryForNullKey")
  walk_chain(read, null_entry, "next", emit)
  for node in read:elements(buckets) do
    walk_chain(read, node, "next", emit)
  end
end

local function linked_hash_map(read, map, emit)
  local head, header = read:fields(map, "head", "header")
  walk_chain(read, head, "after", emit)
  local node = read:either(header, "after", "nxt") -- a ring, before JDK 8
  while node and node ~= header do
    emit(read:fields(node, "key", "value"))
    node = read:either(node, "after", "nxt")
  end
end

--- A weak entry's own `next`, which hides the one that it inherits from Reference. ThreadLocal's
--- entries have none.
local function next_weak_entry(read, node)
  local handle = read.heap.handle
  if core.heap_class_fields(handle, (core.heap_object(handle, node))).next then
    for _, field in ipairs(core.heap_values(handle, node)) do
      if field.key == "next" then
        return field.object
      end
    end
  end
end

--- Entries whose keys are weak references. Those that have been cleared are skipped.
--- Android before version 7 has `elementData`, and marks the key null with `isNull`.
local function weak_map(read, map, emit)
  local null_key = read:static("java.util.WeakHashMap", "NULL_KEY")
  for first in read:elements(read:either(map, "table", "elementData")) do
    local node = first
    while node do
      local key, value, is_null = read:fields(node, "referent", "value", "isNull")
      if key or is_null then
        emit(unless(key, null_key), value)
      end
      node = next_weak_entry(read, node)
    end
  end
end

local function concurrent_bin(read, node, index, length, emit)
  local first, next_table = read:fields(node, "first", "nextTable")
  if next_table then -- the map is growing, and this bin has been split in two
    for _, moved in ipairs({ index, index + length }) do
      concurrent_bin(read, read:elements(next_table, moved, 1)(), moved, 2 * length, emit)
    end
    return
  end
  node = first or node
  while node do
    local key, value, next_node = read:fields(node, "key", "val", "next")
    if key then
      emit(key, value)
    end
    node = next_node
  end
end

local function concurrent_hash_map(read, map, emit)
  local bins, segments = read:fields(map, "table", "segments")
  for segment in read:elements(segments) do -- before JDK 8
    hash_map(read, segment, emit)
  end
  local index, length = 0, read:length(bins)
  for node in read:elements(bins) do
    if node then
      concurrent_bin(read, node, index, length, emit)
    end
    index = index + 1
  end
end

local function tree_map(read, map, emit)
  local node, above = read:fields(map, "root"), {}
  while node or #above > 0 do
    if node then
      table.insert(above, node)
      node = read:fields(node, "left")
    else
      local key, value, right = read:fields(table.remove(above), "key", "value", "right")
      emit(key, value)
      node = right
    end
  end
end

local function skip_list_map(read, map, emit)
  local node = read:fields(read:fields(map, "head"), "node")
  while node do
    local key, value, old_value, next_node = read:fields(node, "key", "val", "value", "next")
    if key and (value or old_value) then
      emit(key, value or old_value)
    end
    node = next_node
  end
end

--- A table in which keys and values alternate, and a null key is a free place.
local function probing_map(read, map, emit)
  local null_key = read:static("java.util.IdentityHashMap", "NULL_KEY")
  for key, value in read:pairs((read:fields(map, "table"))) do
    if key then
      emit(unless(key, null_key), value)
    end
  end
end

local function enum_map(read, map, emit)
  local keys, values = read:fields(map, "keyUniverse", "vals")
  local next_key, null = read:elements(keys), read:static("java.util.EnumMap", "NULL")
  for value in read:elements(values) do
    local key = next_key()
    if value then
      emit(key, unless(value, null))
    end
  end
end

local function array_map(read, map, emit)
  local array, size = read:either(map, "mArray", "array"), read:either(map, "mSize", "size")
  for key, value in read:pairs(array, size or 0) do
    emit(key, value)
  end
end

local function sparse_array(read, map, emit, class_name)
  local keys, values = read:either(map, "mKeys", "keys"), read:either(map, "mValues", "values")
  local deleted = read:static(class_name, "DELETED") or read:static(class_name .. "Kt", "DELETED")
  local next_value = read:elements(values)
  for key in read:elements(keys, 0, read:either(map, "mSize", "size") or 0) do
    local value = next_value()
    if not deleted or value ~= deleted then
      emit(key, value)
    end
  end
end

-- Lists, queues and sets

--- A walker for the first elements of an array. Without a size they all count.
local function array_of(arrays, sizes)
  return function(read, list, emit)
    local size = sizes and (read:either(list, table.unpack(sizes)) or 0)
    for element in read:elements(read:either(list, table.unpack(arrays)), 0, size) do
      emit(element)
    end
  end
end

--- A walker for a circular array in which free places are null.
local function ring_of(array_field, head_field)
  return function(read, queue, emit)
    local array, head = read:fields(queue, array_field, head_field)
    for _, part in ipairs({ read:elements(array, head), read:elements(array, 0, head or 0) }) do
      for element in part do
        if element then
          emit(element)
        end
      end
    end
  end
end

local function linked_list(read, list, emit)
  local first, ring = read:fields(list, "first"), read:either(list, "header", "voidLink")
  local node = first or read:fields(ring, "next")
  while node and node ~= ring do
    emit(read:either(node, "item", "element", "data"))
    node = read:fields(node, "next")
  end
end

--- Nodes without an item are dummies, or have been removed. The latter may link to themselves.
local function linked_queue(read, queue, emit)
  local node = read:either(queue, "head", "first")
  while node do
    local item, next_node = read:fields(node, "item", "next")
    if item then
      emit(item)
    end
    node = unless(next_node, node)
  end
end

local function probing_set(read, set, emit)
  for element in read:elements((read:fields(set, "elements"))) do
    if element then
      emit(element)
    end
  end
end

--- List.of and Set.of with up to two elements. A missing second one is null, or a marker.
local function one_or_two(read, list, emit)
  local marker = read:static("java.util.ImmutableCollections", "EMPTY")
  for _, element in ipairs({ read:fields(list, "e0", "e1") }) do
    if unless(element, marker) then
      emit(element)
    end
  end
end

local function enum_set(read, set, emit, class_name)
  local universe, bits = read:fields(set, "universe", "elements")
  local is_array = class_name == "java.util.JumboEnumSet"
  local next_word, ordinal, word = read:elements(is_array and bits), 0, bits
  for constant in read:elements(universe) do
    if is_array and ordinal % 64 == 0 then
      word = next_word() or 0
    end
    if word >> ordinal % 64 & 1 == 1 then
      emit(constant)
    end
    ordinal = ordinal + 1
  end
end

--- A walker for a collection whose only entry, if any, is in these fields.
local function single(...)
  local names = { ... }
  return function(read, collection, emit)
    if #names > 0 then
      emit(read:fields(collection, table.unpack(names)))
    end
  end
end

-- The table of classes

---@class profsh.CollectionLayout
---@field walk? fun(read: profsh.EntryReader, object: integer, emit: function, class_name: string)
---@field inner? string[] the fields that may hold another collection, which has the entries
---@field is_map? boolean
---@field primitive_keys? boolean
---@field primitive_values? boolean
---@field sizes? string[] the names that the field with its size has had
---@field arrays? string[] and those of the field with its array
---@field pairs? boolean whether an entry takes two places in that array

---@type table<string, profsh.CollectionLayout>
local LAYOUTS = {}

local function define(package, names, layout)
  for name in names:gmatch("%S+") do
    LAYOUTS[package .. "." .. name] = layout
  end
end

local function define_array(package, names, arrays, sizes)
  define(package, names, { walk = array_of(arrays, sizes), arrays = arrays, sizes = sizes })
end

local function define_hash(package, names, walk, ...)
  define(package, names, { walk = walk, is_map = true, arrays = { "table" }, sizes = { ... } })
end

local function define_ring(package, names, array, head)
  define(package, names, { walk = ring_of(array, head), arrays = { array } })
end

local UTIL, CONCURRENT = "java.util", "java.util.concurrent"

define_hash(UTIL, "HashMap", hash_map, "size")
define_hash(UTIL, "LinkedHashMap", linked_hash_map, "size")
define_hash(UTIL, "Hashtable", hash_map, "count", "size")
define(UTIL, "WeakHashMap", {
  walk = weak_map,
  is_map = true,
  arrays = { "table", "elementData" },
  sizes = { "size", "elementCount" },
})
define_hash("java.lang", "ThreadLocal$ThreadLocalMap", weak_map, "size")
define(CONCURRENT, "ConcurrentHashMap", {
  walk = concurrent_hash_map,
  is_map = true,
  arrays = { "table" },
})
define(UTIL, "IdentityHashMap", {
  walk = probing_map,
  is_map = true,
  arrays = { "table" },
  sizes = { "size" },
  pairs = true,
})
define(UTIL, "TreeMap", { walk = tree_map, is_map = true, sizes = { "size" } })
define(UTIL, "EnumMap", { walk = enum_map, is_map = true })
define(CONCURRENT, "ConcurrentSkipListMap", { walk = skip_list_map, is_map = true })
-- Since JDK 9 it leaves the table of its superclass unused.
define(UTIL, "Properties", { inner = { "map" }, walk = hash_map, is_map = true })

define_array(UTIL, "ArrayList", { "elementData", "array" }, { "size" })
define_array(UTIL, "Vector", { "elementData" }, { "elementCount" })
define_array(UTIL, "PriorityQueue", { "queue", "elements" }, { "size" })
define_array(CONCURRENT, "PriorityBlockingQueue", { "queue" }, { "size" })
define_array(CONCURRENT, "ScheduledThreadPoolExecutor$DelayedWorkQueue", { "queue" }, { "size" })
define(UTIL, "Arrays$ArrayList", { walk = array_of({ "a" }) })
define(CONCURRENT, "CopyOnWriteArrayList", { walk = array_of({ "array", "elements" }) })
define_ring(UTIL, "ArrayDeque", "elements", "head")
define_ring(CONCURRENT, "ArrayBlockingQueue", "items", "takeIndex")
define(UTIL, "LinkedList", { walk = linked_list, sizes = { "size" } })
define(CONCURRENT, "LinkedBlockingQueue LinkedBlockingDeque", { walk = linked_queue })
define(CONCURRENT, "ConcurrentLinkedQueue ConcurrentLinkedDeque", { walk = linked_queue })
define(CONCURRENT, "DelayQueue", { inner = { "q" } })

define(UTIL, "HashSet TreeSet", { inner = { "map", "m", "backingMap" } })
define(CONCURRENT, "ConcurrentHashMap$KeySetView", { inner = { "map" } })
define(CONCURRENT, "ConcurrentSkipListSet CopyOnWriteArraySet", { inner = { "m", "al" } })
for _, map in ipairs({ "HashMap", "Hashtable", "WeakHashMap", "IdentityHashMap" }) do
  define(UTIL, map .. "$KeySet", { inner = { "this$0" } })
end
define(UTIL, "LinkedHashMap$LinkedKeySet TreeMap$KeySet", { inner = { "this$0", "m" } })
define(UTIL, "RegularEnumSet JumboEnumSet", { walk = enum_set })

for _, kind in ipairs({ "Unmodifiable", "Synchronized", "Checked" }) do
  define(UTIL, "Collections$" .. kind .. "Map", { inner = { "m" }, is_map = true })
  define(UTIL, "Collections$" .. kind .. "Collection", { inner = { "c" } })
end
define(UTIL, "Collections$SetFromMap", { inner = { "m" } })
define(UTIL, "Collections$EmptyList Collections$EmptySet", { walk = single() })
define(UTIL, "Collections$EmptyMap", { walk = single(), is_map = true })
define(UTIL, "Collections$SingletonList Collections$SingletonSet", { walk = single("element") })
define(UTIL, "Collections$SingletonMap", { walk = single("k", "v"), is_map = true })

local IMMUTABLE = "ImmutableCollections$"
for _, kind in ipairs({ "List", "Set" }) do
  for _, size in ipairs({ "0", "1", "2", "12" }) do
    define(UTIL, IMMUTABLE .. kind .. size, { walk = one_or_two })
  end
end
define(UTIL, IMMUTABLE .. "ListN", { walk = array_of({ "elements" }) })
define(UTIL, IMMUTABLE .. "SetN", { walk = probing_set })
define(UTIL, IMMUTABLE .. "Map0", { walk = single(), is_map = true })
define(UTIL, IMMUTABLE .. "Map1", { walk = single("k0", "v0"), is_map = true })
define(UTIL, IMMUTABLE .. "MapN", { walk = probing_map, is_map = true })

for _, package in ipairs({ "android.util", "android.support.v4.util", "androidx.collection" }) do
  local sizes, arrays = { "mSize", "size" }, { "mArray", "array" }
  local values = { "mValues", "values" }
  local map = { walk = array_map, is_map = true, sizes = sizes, arrays = arrays, pairs = true }
  define(package, package == "android.util" and "ArrayMap" or "SimpleArrayMap", map)
  define_array(package, "ArraySet", arrays, sizes)
  define(package, "LruCache", { inner = { "map" }, is_map = true })
  define(package, "SparseArray SparseArrayCompat LongSparseArray", {
    walk = sparse_array,
    is_map = true,
    primitive_keys = true,
    sizes = sizes,
    arrays = values,
  })
  define(package, "SparseIntArray SparseLongArray SparseBooleanArray", {
    walk = sparse_array,
    is_map = true,
    primitive_keys = true,
    primitive_values = true,
  })
end

--- The layout of a class or of its nearest superclass that has one, and the name of that class.
---@param heap table
---@param class_number integer
---@return profsh.CollectionLayout?, string?
function entries.layout(heap, class_number)
  local class = heap.class_list[class_number]
  while class and not LAYOUTS[class.name] do
    class = heap.class_list[class.super]
  end
  return class and LAYOUTS[class.name], class and class.name
end

--- Follows wrappers to the collection that has the entries. Returns it, its layout and the class
--- that the layout is of.
local function unwrap(read, object)
  while true do
    local layout, name = entries.layout(read.heap, (core.heap_object(read.heap.handle, object)))
    local inner = layout and layout.inner and read:either(object, table.unpack(layout.inner))
    if not inner then
      return object, layout, name
    end
    object = inner
  end
end

--- Returns an iterator over a collection's entries, or nil and the name of the class whose layout
--- is not known.
---@param heap table
---@param number integer
---@param wrap fun(number: integer|false): any turns an object's number into what users get
---@return function?, string?
function entries.iterate(heap, number, wrap)
  local read = setmetatable({ heap = heap, steps = 0 }, Reader)
  local outer = entries.layout(heap, (core.heap_object(heap.handle, number)))
  local object, layout, class_name = unwrap(read, number)
  if not (outer and layout and layout.walk and class_name) then
    return nil, read:class_name(object)
  end
  local walk, index = assert(layout.walk), -1
  local function emit(first, second)
    index = index + 1
    if not layout.primitive_keys then
      first = wrap(first)
    end
    if not outer.is_map then
      return coroutine.yield(index, first)
    elseif not layout.primitive_values then
      second = wrap(second)
    end
    coroutine.yield(first, second)
  end
  local resume, is_over = coroutine.wrap(walk), false
  return function()
    if not is_over then
      local key, value = resume(read, object, emit, class_name)
      is_over = key == nil
      return key, value
    end
  end
end

return entries
