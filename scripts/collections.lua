--- The empty and sparse collections of a Java heap dump, by the bytes they waste and their owners.
-- An empty collection wastes itself and its array. A sparse one uses less than a third of its
-- array, and wastes the rest. `owner` is the nearest field outside any collection, and `id` is an
-- example for `profsh why`. Only reachable collections count.
-- @needs heap_dump
show(require("profsh.scripts.common.whole_heap")(trace):collection_waste(), nil, { limit = 25 })
