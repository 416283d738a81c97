-- The methods of a heap. They are documented in types/heap.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local matchers = require("profsh.trace.matchers")
local objects = require("profsh.heap.object")
local ownership = require("profsh.heap.ownership")
local tables = require("profsh.table")

local heaps, methods = {}, {}

local Heap = { __name = "profsh.Heap" }

function Heap.__index(_, name)
  if not methods[name] then
    require("profsh.missing_members").record("a heap has no method", name, methods)
  end
  return methods[name]
end

function Heap:__tostring()
  return ("heap of %s: %d objects"):format(self.path, self.count)
end

---@param handle userdata
---@param dump {path: string, section: integer}
---@param warnings string[] about damage within the dump
---@param strict? boolean
---@return profsh.Heap
function heaps.new(handle, dump, warnings, strict)
  local heap = { handle = handle, path = dump.path, section = dump.section, count = 0, bytes = 0 }
  heap.strict, heap.layout, heap.known = strict or false, core.heap_layout(handle), {}
  heap.class_list, heap.warnings = core.heap_classes(handle), warnings
  for _, class in ipairs(heap.class_list) do
    heap.count, heap.bytes = heap.count + class.count, heap.bytes + class.shallow_bytes
  end
  setmetatable(heap.known, { __mode = "v" })
  return setmetatable(heap, Heap)
end

--- Returns a trace whose frames are the class names, so that any matcher can be applied to them.
local function names_as_trace(heap)
  if not rawget(heap, "names") then
    local builder = require("profsh.trace.builder").new({ metrics = { classes = "count" } })
    for _, class in ipairs(heap.class_list) do
      builder:add({ class.name }, { classes = 1 })
    end
    heap.names = builder:finish()
  end
  return heap.names
end

local function report_unmatched(heap, matcher)
  local names = {}
  for index, class in ipairs(heap.class_list) do
    names[index] = class.name
  end
  local nearest = require("profsh.suggest")(matcher, names)
  for _, name in ipairs(nearest and {} or names) do
    nearest = name:match("[^.$]*$") == matcher and name or nearest
  end
  local hint = nearest and ("; did you mean '%s'?"):format(nearest) or ""
  local text = ("'%s' matches no class%s"):format(matcher, hint)
  if heap.strict then
    error(text, 0)
  end
  require("profsh.messages").note_on_command(text)
end

--- Whether each class's name matches, by name.
local function matching_names(heap, verb, ...)
  local matched = {}
  for _, matcher in ipairs(matchers.list(verb, ...)) do
    matcher = type(matcher) == "table" and matcher.name or matcher
    local frames = names_as_trace(heap):frames(matcher)
    for _, frame in ipairs(frames) do
      matched[frame.name] = true
    end
    if #frames == 0 and type(matcher) == "string" then
      report_unmatched(heap, matcher)
    end
  end
  return matched
end

local function report_several_loaders(heap, name)
  local loaders, count = {}, 0
  for _, class in ipairs(heap.class_list) do
    if class.name == name and not loaders[class.loader or 0] then
      loaders[class.loader or 0], count = true, count + 1
    end
  end
  if count > 1 then
    local text = "%d class loaders define %s, and all count; `object.loader` tells them apart"
    require("profsh.messages").report("note", text:format(count, name))
  end
end

--- A dump neither marks interfaces nor lists those of a class. An interface looks like a class
--- that extends Object and has no fields, no instances and no subclasses.
local function report_interface(heap, name)
  local number
  for index, class in ipairs(heap.class_list) do
    local super = heap.class_list[class.super]
    if class.name == name and (class.count > 0 or super and super.name ~= "java.lang.Object") then
      return
    elseif super and super.name == name then
      return
    end
    number = class.name == name and index or number
  end
  if number and not next(core.heap_class_fields(heap.handle, number)) then
    local text = "%s has no instances and looks like an interface; a dump does not say which "
      .. "classes implement one, so name them or their superclass"
    require("profsh.messages").report("note", text:format(name))
  end
end

--- One byte for each class, set for those with one of these names, and perhaps their subclasses.
local function set_of_names(heap, names, with_subclasses)
  local classes, bytes = heap.class_list, { "\0" }
  for index, class in ipairs(classes) do
    while with_subclasses and classes[class.super] and not names[class.name] do
      class = classes[class.super]
    end
    bytes[index + 1] = names[class.name] and "\1" or "\0"
  end
  return table.concat(bytes)
end

--- The set of the classes that match, or of all classes if there is no matcher.
local function class_set(heap, verb, with_subclasses, ...)
  if ... == nil then
    return "\0" .. ("\1"):rep(#heap.class_list)
  end
  local matched = matching_names(heap, verb, ...)
  for _, matcher in ipairs(matchers.list(verb, ...)) do
    if matched[matcher] then
      report_several_loaders(heap, matcher)
      report_interface(heap, matcher)
    end
  end
  return set_of_names(heap, matched, with_subclasses)
end

--- The three values by which the core knows a part of the dominator tree.
local function scope_of(heap, options, verb)
  options = arguments.options(options, { "within", "without" }, verb)
  local within, names, numbers = objects.number_in(heap, options.within), {}, {}
  if options.within and not within then
    arguments.fail("`within` is an object of this heap, not %s", tostring(options.within))
  elseif not options.without then
    return within
  end
  for _, item in ipairs(arguments.expect(options.without, "table", "`without`")) do
    local number = objects.number_in(heap, item)
    if number then
      table.insert(numbers, number)
    else
      names[arguments.expect(item, "string", "an item of `without` that is no object")] = true
    end
  end
  return within, set_of_names(heap, names, false), numbers
end

local UNSEEN_STACKS = "this JDK does not dump what parked virtual threads hold, so objects that "
  .. "only their stacks refer to look like garbage; JDK 25 does"

--- Adds a note if the dump has stacks of virtual threads, but none of those threads as a root.
function heaps.note_unseen_stacks(heap)
  local has_stacks = false
  for _, class in ipairs(heap.class_list) do
    has_stacks = has_stacks or class.name == "jdk.internal.vm.StackChunk" and class.count > 0
  end
  for _, root in ipairs(has_stacks and heap:roots() or {}) do
    if root.kind == "thread" and root.object.class == "java.lang.VirtualThread" then
      return
    end
  end
  if has_stacks then
    require("profsh.messages").report("note", ("%s: %s"):format(heap.path, UNSEEN_STACKS))
  end
end

function methods:classes(options)
  local wants_retained = arguments.options(options, { "retained" }, "classes").retained
  local sums, rows = wants_retained and core.heap_sums(self.handle), {}
  local reachable = 0
  if wants_retained then
    heaps.note_unseen_stacks(self)
  end
  for index, class in ipairs(self.class_list) do
    local row = { name = class.name, count = class.count, shallow_bytes = class.shallow_bytes }
    if sums then
      local sum = sums[index] or { count = 0, bytes = 0, retained = 0 }
      row.retained_bytes, reachable = sum.retained, reachable + sum.bytes
      row.garbage_count, row.garbage_bytes = row.count - sum.count, row.shallow_bytes - sum.bytes
    end
    if class.count > 0 then
      table.insert(rows, row)
    end
  end
  local columns = { { "shallow_bytes", "bytes", share = self.bytes }, { "count", "count" } }
  if sums then
    table.insert(columns, 1, { "retained_bytes", "bytes", share = self.bytes })
    table.move({ { "garbage_bytes", "bytes" }, { "garbage_count", "count" } }, 1, 2, 4, columns)
  end
  table.insert(columns, { "name", "text" })
  local facts = { metric = "shallow_bytes", unit = "bytes", total = self.bytes }
  return tables
    .build({ columns = columns, rows = rows, facts = facts })
    :sort("-" .. columns[1][1], "name")
end

function methods:objects(...)
  local given, options = table.pack(...), {}
  local last = given[given.n]
  if type(last) == "table" and not getmetatable(last) and last.subclasses ~= nil then
    options, given[given.n] = arguments.options(last, { "subclasses" }, "objects"), nil
  end
  local set = class_set(self, "objects", options.subclasses ~= false, table.unpack(given))
  local number ---@type any false after the last
  return function()
    number = number ~= false and core.heap_next(self.handle, number, set) or false
    return objects.get(self, number or nil)
  end
end

function methods:object(id)
  local number = math.tointeger(type(id) == "string" and tonumber((id:gsub("^0x", "")), 16) or id)
  if not number then
    arguments.fail("an object's id is an integer, or hex text such as '0x7f3a10', not '%s'", id)
  end
  return objects.get(self, core.heap_find(self.handle, number))
end

function methods:class(name)
  arguments.expect(name, "string", "a class's name")
  for index, class in ipairs(self.class_list) do
    local number = class.name == name and core.heap_class_object(self.handle, index)
    if number then
      return objects.get(self, number)
    end
  end
end

function methods:roots()
  local rows = {}
  for _, root in ipairs(core.heap_roots(self.handle)) do
    root.object = objects.get(self, root.object)
    if root.object then
      table.insert(rows, root)
    end
  end
  local columns = { { "kind", "text" }, { "tid", "number" }, { "object", "text" } }
  return tables.build({ columns = columns, rows = rows })
end

function methods:largest(count)
  heaps.note_unseen_stacks(self)
  return objects.children(self, nil, count)
end

function methods:retained_classes(options)
  heaps.note_unseen_stacks(self)
  local sums = core.heap_sums(self.handle, scope_of(self, options, "retained_classes"))
  local rows, by_name, total = {}, {}, 0
  for number, class in ipairs(self.class_list) do
    local sum, row = sums[number], by_name[class.name]
    if sum and not row then
      row = { name = class.name, retained_bytes = 0, shallow_bytes = 0, count = 0 }
      row.is_container, by_name[class.name] = ownership.is_container(self, number), row
      table.insert(rows, row)
    end
    if sum then
      row.retained_bytes = row.retained_bytes + sum.retained
      row.shallow_bytes, row.count = row.shallow_bytes + sum.bytes, row.count + sum.count
      total = total + sum.bytes
    end
  end
  local columns = {
    { "retained_bytes", "bytes", share = total },
    { "shallow_bytes", "bytes", share = total },
    { "count", "count" },
    { "is_container", "boolean" },
    { "name", "text" },
  }
  local facts = { metric = "live_bytes", unit = "bytes", total = total }
  return tables
    .build({ columns = columns, rows = rows, facts = facts })
    :sort("-retained_bytes", "name")
end

function methods:owners(names, options)
  local wanted = {}
  if type(names) == "string" then
    wanted = matching_names(self, "owners", names)
  else
    for _, name in ipairs(arguments.expect(names, "table", "the classes of owners")) do
      wanted[name] = true
    end
  end
  heaps.note_unseen_stacks(self)
  local set = set_of_names(self, wanted, type(names) == "string")
  return ownership.owners(self, set, scope_of(self, options, "owners"))
end

methods.collection_waste = ownership.waste

function methods:loaders()
  self.loader_table = rawget(self, "loader_table") or ownership.loaders(self)
  return self.loader_table:sort("-retained_bytes")
end

function methods:reachable_bytes()
  heaps.note_unseen_stacks(self)
  return (core.heap_retained(self.handle))
end

local function as_own_trace(heap, trace)
  core.state(trace).strict, core.state(trace).heaps = heap.strict, { heap }
  core.state(trace).sections = { first = heap.section, last = heap.section }
  return trace
end

function methods:dominators()
  heaps.note_unseen_stacks(self)
  return as_own_trace(self, core.heap_dominators(self.handle))
end

function methods:paths(...)
  heaps.note_unseen_stacks(self)
  local number = objects.number_in(self, (...))
  local set = not number and class_set(self, "paths", true, ...) or nil
  return as_own_trace(self, core.heap_paths(self.handle, number, set))
end

function methods:threads()
  local names = {}
  for index, root in ipairs(core.heap_roots(self.handle)) do
    local thread = root.kind == "thread"
      and self.layout.has_values
      and objects.get(self, root.object)
    local name = thread and thread:fields().name ---@type any
    local text = objects.number_in(self, name) and name:value(1000)
    names[index] = type(text) == "string" and text:gsub("%z", "") or ""
  end
  local threads = as_own_trace(self, core.heap_threads(self.handle, names))
  for _, note in ipairs(core.messages(threads, false)) do
    require("profsh.messages").note(note)
  end
  return threads
end

local LONGEST_SHOWN = 200

function methods:duplicate_strings(count)
  local found, rows, wasted = core.heap_duplicates(self.handle), {}, 0
  count = count and arguments.whole(count, 0, "duplicate_strings") or #found
  for first = 1, #found, 3 do
    wasted = wasted + found[first + 2]
    if #rows < count then
      local example = objects.get(self, found[first])
      local text = example and example:value(LONGEST_SHOWN)
      table.insert(rows, { found[first + 2], found[first + 1], example and example.id, text })
    end
  end
  local columns = {
    { "wasted_bytes", "bytes", share = wasted },
    { "count", "count" },
    { "id", "address" },
    { "text", "text" },
  }
  local facts = { metric = "wasted_bytes", unit = "bytes", total = wasted }
  return tables.build({ columns = columns, rows = rows, facts = facts })
end

return heaps
