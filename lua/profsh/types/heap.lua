---@meta

--- A Java heap dump, from `trace:heap()`. Opening it reads the dump once and keeps only sums. The
--- graph of objects, their dominators and their paths are each built when first needed.
---@class profsh.Heap
---@field count integer The number of objects, reachable or not.
---@field bytes integer The sum of their shallow sizes.
---@field layout profsh.HeapLayout
local Heap = {}

--- How the JVM laid objects out, as worked out from the dump.
---@class profsh.HeapLayout
---@field header_bytes integer
---@field reference_bytes integer
---@field alignment integer
---@field has_values boolean False for a text dump, which holds only sizes and references.

--- The histogram: `shallow_bytes`, `count` and `name` of every class with objects, reachable or
--- not. `{retained = true}` adds `garbage_bytes` and `garbage_count`, for the unreachable ones, and
--- `retained_bytes`: what the instances retain that no other instance of the class retains.
---@param options? {retained?: boolean}
---@return profsh.Table
function Heap:classes(options) end

--- Iterates over the instances of these classes and of their subclasses, in order of id; without a
--- matcher, over every object. `{subclasses = false}` as the last argument leaves subclasses out. A
--- note says when a name matches nothing, looks like an interface, or belongs to several loaders.
---@param ... profsh.Matcher|{subclasses: boolean}
---@return fun(): profsh.Object?
function Heap:objects(...) end

--- The object with this id, which may be hex text.
---@param id integer|string
---@return profsh.Object?
function Heap:object(id) end

--- The class object of this name, whose fields are the class's statics.
---@param name string
---@return profsh.Object?
function Heap:class(name) end

--- The GC roots: `kind`, `tid` and `object`.
---@return profsh.Table
function Heap:roots() end

--- The objects that no other object dominates, by retained size, largest first.
---@param count? integer All by default.
---@return profsh.Object[]
function Heap:largest(count) end

--- The sum of the shallow sizes of the objects that a root reaches.
---@return integer
function Heap:reachable_bytes() end

--- A part of the reachable heap; by default, all of it. What retains an object that is left out,
--- or is retained by one, is left out too.
---@class profsh.HeapScope
---@field within? profsh.Object Only this object and what it retains.
---@field without? (profsh.Object|string)[] Objects, and exact names of classes, to leave out.

--- The reachable objects by class: `retained_bytes`, `shallow_bytes`, `count`, `is_container` and
--- `name`.
---@param scope? profsh.HeapScope
---@return profsh.Table
function Heap:retained_classes(scope) end

--- The fields that own the reachable instances of some classes: `retained_bytes`, `count`, the `id`
--- of the largest, `name` and `owner`. An owner is the last field on an object's shortest path that
--- is not inside a collection and does not link two objects of one class.
---@param classes string|string[] A matcher, which includes subclasses, or a list of exact names.
---@param scope? profsh.HeapScope
---@return profsh.Table
function Heap:owners(classes, scope) end

--- The reachable collections that are empty, or use less than a third of their array:
--- `wasted_bytes`, `count`, the `id` of one, `state` (`empty` or `sparse`), `name` and `owner`.
---@return profsh.Table
function Heap:collection_waste() end

--- The class loaders, as `object`, with the number of their `classes` and of those classes'
--- `instances`, and the `retained_bytes` of all three together.
---@return profsh.Table
function Heap:loaders() end

--- The dominator tree as a trace of `live_bytes` and `live_count`. Frames are classes, with
--- consecutive objects of one class folded into one frame; so `self` is shallow size and `total` is
--- retained size.
---@return profsh.Trace
function Heap:dominators() end

--- The shortest paths from the roots to one object, or to the instances of these classes, as a
--- trace of their `live_bytes` and `live_count`. Frames are references, with repeats folded into
--- one.
---@param ... profsh.Matcher|profsh.Object
---@return profsh.Trace
function Heap:paths(...) end

--- The threads' stacks as a trace, with the fields `tid`, `thread` and `object`, an id.
---@return profsh.Trace
function Heap:threads() end

--- The reachable strings that occur more than once: `wasted_bytes`, `count`, the `id` of one copy,
--- and the first 200 characters of its `text`.
---@param count? integer The maximum number of rows; all by default.
---@return profsh.Table
function Heap:duplicate_strings(count) end

--- An instance, an array or a class in a heap. Objects can be compared, and used as keys.
---@class profsh.Object
---@field class string The name of its class.
---@field id integer
---@field size integer Its shallow size in bytes.
---@field retained integer The bytes that would be freed with it; 0 if it is unreachable.
---@field dominator? profsh.Object The nearest object on every path to it from the roots.
---@field reachable boolean
---@field length? integer For an array, its number of elements.
---@field describes? string For a class object, the name of the class that it represents.
---@field loader? profsh.Object The loader of its class, or of the class that it represents.
---@field is_container boolean Whether it is an array, a collection or a part of one.
local Object = {}

--- A field, a static of a class object, or an element by its index from 0: a number, a boolean, an
--- object, or nil for null.
---@param key string|integer
---@return any
function Object:get(key) end

--- Every value that `get` can return, by key. When the table is shown, strings, boxed primitives
--- and enums appear as their values; with `{values = true}` it holds those instead of the objects.
---@param options? {values?: boolean}
---@return table<string|integer, any>
function Object:fields(options) end

--- Iterates over a collection of the JDK or Android: a map's keys and values, or the index from 0
--- and the element of a list, queue or set. Null is false. Any other object is an error.
---@return fun(): any, any
function Object:entries() end

--- The contents: the text of a String or a char[], the bytes of a byte[] as a string, the number in
--- a boxed primitive, the name of an enum constant, or any other array as a list, with false for
--- null. Nil for other objects.
---@param limit? integer The maximum number of characters or elements.
---@return any
function Object:value(limit) end

--- The references from this object: `reference`, such as `Cache.sessions` or `[3]`, and `object`.
---@return profsh.Table
function Object:refs() end

--- The references to this object, with the same columns as `refs`.
---@return profsh.Table
function Object:referrers() end

--- The shortest path from a root, each row a `reference` and the `object` that it leads to; nil if
--- there is none. It goes through a weak, soft or phantom reference only if no other path exists.
---@return profsh.Table?
function Object:path() end

--- The last step of `path`: the name of the reference, and the object that has it. A root has only
--- the name, and garbage has neither.
---@return string?, profsh.Object?
function Object:held_by() end

--- The objects that it directly dominates, by retained size, largest first.
---@param count? integer All by default.
---@return profsh.Object[]
function Object:dominated(count) end

--- What it retains, itself included, by class: `shallow_bytes`, `count` and `name`.
---@return profsh.Table
function Object:retained_classes() end
