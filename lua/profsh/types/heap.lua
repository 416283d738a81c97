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
--- matcher, over every object.
---@param ... profsh.Matcher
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
local Object = {}

--- A field, a static of a class object, or an element by its index from 0: a number, a boolean, an
--- object, or nil for null.
---@param key string|integer
---@return any
function Object:get(key) end

--- Every value that `get` can return, by key.
---@return table<string|integer, any>
function Object:fields() end

--- The contents: the text of a String or a char[], the bytes of a byte[] as a string, the number in
--- a boxed primitive, or any other array as a list, with false for null. Nil for other objects.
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

--- The objects that it directly dominates, by retained size, largest first.
---@param count? integer All by default.
---@return profsh.Object[]
function Object:dominated(count) end

--- What it retains, itself included, by class: `shallow_bytes`, `count` and `name`.
---@return profsh.Table
function Object:retained_classes() end
