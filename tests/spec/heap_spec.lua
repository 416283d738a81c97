-- Heap dumps that are written here, so that every number is known by construction.
local costs = require("costs")
local support = require("support")
local writer = require("hprof_writer")

local equal, contains = support.equal, support.contains
local CACHE, ENTRY, SPECIAL = 0x100, 0x108, 0x110

local function open(bytes, options)
  local trace, said = costs.open(support.temp_file("t.hprof", bytes), options)
  return trace:heap(), said, trace
end

local function histogram(heap)
  local rows = {}
  for _, row in ipairs(heap:classes()) do
    rows[row.name] = not row.name:find("^%(") and { row.count, row.shallow_bytes } or nil
  end
  return rows
end

local function references(rows)
  local names = {}
  for index, row in ipairs(rows) do
    names[index] = row.reference
  end
  return table.concat(names, " > ")
end

--- A static array holds two entries, each with a name. The second is also held weakly, and a third
--- only so. A fourth is garbage.
local function cache_dump(names)
  local dump = writer.jdk17()
  names = names or { "app/Cache", "ALL", "app/Entry", "name" }
  dump:class(CACHE, names[1], { statics = { { names[2], "object", 0x1000 } } })
  dump:class(ENTRY, names[3], { fields = { { names[4], "object" }, { "hits", "int" } } })
  dump:class(
    SPECIAL,
    "app/Special",
    { super = ENTRY, fields = { { "ratio", "double" }, { "on", "boolean" } } }
  )
  dump:array(0x1000, writer.ARRAY, { 0, 0x2000, 0x2100, 0xdead0 })
  dump:instance(0x2000, ENTRY, { [names[4]] = 0x3000, hits = -5 })
  dump:instance(0x2100, SPECIAL, { [names[4]] = 0x3100, ratio = 0.5, on = 1 })
  dump:instance(0x2200, ENTRY, { [names[4]] = 0x3200 })
  dump:instance(0x2300, ENTRY, {})
  dump:text(0x3000, "caf\233")
  dump:text(0x3100, "caf\233")
  dump:text(0x3200, "\61\216\0\222x\0", 1)
  for index, referent in ipairs({ 0x2100, 0x2200 }) do
    dump:instance(0x4000 + index * 16, writer.WEAK, { referent = referent })
    dump:root(0x4000 + index * 16)
  end
  dump:root(CACHE)
  return dump
end

local CACHE_HISTOGRAM = {
  ["java.lang.Object[]"] = { 1, 32 },
  ["app.Entry"] = { 3, 72 },
  ["app.Special"] = { 1, 32 },
  ["java.lang.String"] = { 3, 72 },
  ["byte[]"] = { 3, 72 },
  ["java.lang.ref.WeakReference"] = { 2, 32 },
}

describe("a heap's objects", function()
  local heap = open(cache_dump():end_dump())

  it("have fields, elements and text", function()
    local special = heap:object(0x2100)
    equal(
      { special.class, special.size, special:get("ratio"), special:get("on") },
      { "app.Special", 32, 0.5, true }
    )
    equal({ heap:object("0x2000"):get("hits"), special:get("name"):value() }, { -5, "café" })
    equal({ heap:object(0x3200):value(), heap:object(0x3000):value(2) }, { "😀x", "ca" })
    local all = heap:class("app.Cache"):get("ALL")
    assert(all.length == 4 and all:get(0) == nil and all:get(2) == special and all:get(3) == nil)
    equal(heap:object(0x2008), nil)
    support.raises(function()
      special:get("nmae")
    end, "did you mean 'name'")
    support.raises(function()
      all:get(4)
    end, "from 0 to below 4")
  end)

  it("are found by class, with subclasses", function()
    local ids = {}
    for object in heap:objects("app.Entry") do
      table.insert(ids, object.id)
    end
    equal(ids, { 0x2000, 0x2100, 0x2200, 0x2300 })
    equal(heap:objects("/Spec/")().id, 0x2100)
  end)

  it("have references both ways, and a path that shuns weak ones", function()
    equal(references(heap:object(0x1000):refs()), "[1] > [2]")
    equal(references(heap:object(0x2100):referrers()), "[2] > java.lang.ref.WeakReference.referent")
    equal(
      references(heap:object(0x3100):path()),
      "root: unknown > static app.Cache.ALL > [2] > app.Special.name"
    )
    equal(
      references(heap:object(0x2200):path()),
      "root: unknown > java.lang.ref.WeakReference.referent"
    )
    equal(
      { heap:object(0x2300):path(), heap:object(0x2300).reachable, heap:object(0x2300).retained },
      { nil, false, 0 }
    )
    equal(costs.stacks(heap:paths("app.Entry"):metric("live_count")), {
      ["root: unknown;static app.Cache.ALL;element of java.lang.Object[];app.Entry"] = 1,
      ["root: unknown;static app.Cache.ALL;element of java.lang.Object[];app.Special"] = 1,
      ["root: unknown;java.lang.ref.WeakReference.referent (weak);app.Entry"] = 1,
    })
  end)

  it("share duplicate strings", function()
    local rows = heap:duplicate_strings()
    equal({ #rows, rows[1] }, { 1, { wasted_bytes = 48, count = 2, id = 0x3000, text = "café" } })
  end)

  it("take their names from a mapping", function()
    local mapping = "app.Cache -> a:\n    java.lang.Object[] ALL -> x\n"
      .. "app.Entry -> b:\n    java.lang.String name -> y\n"
    local mapped = open(
      cache_dump({ "a", "x", "b", "y" }):end_dump(),
      { mapping = support.temp_file("m.txt", mapping) }
    )
    equal(histogram(mapped), CACHE_HISTOGRAM)
    equal(
      references(mapped:object(0x3000):path()),
      "root: unknown > static app.Cache.ALL > [1] > app.Entry.name"
    )
  end)
end)

describe("a heap dump", function()
  it("reads the same wherever its segments end", function()
    for _, size in ipairs({ 1, 7, 50, 100000 }) do
      local heap, said = open(cache_dump():end_dump(size))
      equal(
        { histogram(heap), said, heap:object(0x3100):value() },
        { CACHE_HISTOGRAM, "", "café" },
        "size " .. size
      )
    end
  end)

  it("keeps its whole objects when it is cut or unfinished", function()
    local dump = cache_dump()
    local body = table.concat(dump.dump)
    local unfinished = dump:bytes() .. (">BI4I4"):pack(0x1c, 0, 0) .. body
    for _, bytes in ipairs({ dump:end_dump():sub(1, -12), unfinished }) do
      local heap, said = open(bytes)
      equal(histogram(heap), CACHE_HISTOGRAM)
      contains(said, "the heap dump is cut short")
    end
  end)

  it("goes on at the next segment after an unknown record", function()
    local dump = cache_dump()
    dump:record(0x1c, "\66junk")
    local path = support.temp_file("t.hprof", dump:end_dump())
    local stdout, stderr = support.output({ "heap", "--format", "csv", path })
    contains(stdout, "72,3,app.Entry")
    contains(stderr, "an unknown record in the heap dump")
  end)

  it("sizes objects by the layout of its JVM", function()
    local function sizes(id_size, version, statics, spacing)
      local dump = writer.new(id_size, version)
      dump:class(0x10, "sun/misc/Unsafe", { statics = statics })
      dump:class(0x20, "Base", { fields = { { "a", "byte" } } })
      dump:class(
        0x30,
        "Leaf",
        { super = 0x20, size = 17, fields = { { "b", "byte" }, { "c", "object" } } }
      )
      dump:class(0x40, "[LLeaf;", {})
      dump:array(0x1000, 0x40, { 0, 0, 0, 0, 0 })
      dump:instance(0x1000 + spacing, 0x30, {})
      dump:array(0x2000, "long", { 1 })
      local rows = histogram(open(dump:end_dump()))
      return { rows.Leaf[2], rows["Leaf[]"][2], rows["long[]"][2] }
    end
    local wide_references =
      { { "ARRAY_OBJECT_INDEX_SCALE", "int", 8 }, { "ARRAY_INT_BASE_OFFSET", "int", 16 } }
    equal(sizes(4, 1, {}, 40), { 24, 32, 24 }, "32 bits")
    equal(sizes(8, 1, {}, 40), { 24, 40, 24 }, "compressed, told by a gap")
    equal(sizes(8, 1, {}, 72), { 40, 64, 32 }, "64 bits")
    equal(sizes(8, 1, {}, 48), { 32, 48, 32 }, "aligned to 16")
    equal(sizes(8, 2, wide_references, 72), { 32, 56, 24 }, "as Unsafe states")
    local function with_base(base)
      return { { "ARRAY_OBJECT_INDEX_SCALE", "int", 4 }, { "ARRAY_INT_BASE_OFFSET", "long", base } }
    end
    equal(sizes(8, 2, with_base(12), 72), { 24, 32, 24 }, "compact headers")
    equal(sizes(8, 2, with_base(20), 72), { 32, 40, 32 }, "wide class pointers, since JDK 23")
    equal(sizes(4, 3, {}, 40), { 24, 32, 24 }, "Android")
  end)

  it("has Android's sizes after hprof-conv has changed its version", function()
    local dump = writer.new(4, 2)
    local header = { { "shadow$_klass_", "object" }, { "shadow$_monitor_", "int" } }
    dump:class(0x10, "java.lang.Object", { size = 8, fields = header })
    dump:class(0x20, "Pair", { super = 0x10, size = 16, fields = { { "both", "long" } } })
    dump:instance(0x1000, 0x20, {})
    equal(histogram(open(dump:end_dump())).Pair, { 1, 16 })
  end)

  it("may hold an array of over 2 GiB", function()
    local dump, length = writer.jdk17(), 600000000
    dump:root(0x1000)
    local body = table.concat(dump.dump) .. dump:pack("B@I4I4B", 0x23, 0x1000, 0, length, 10)
    local path = support.temp_file(
      "t.hprof",
      dump:bytes() .. (">BI4I4"):pack(0x0c, 0, #body + 4 * length) .. body
    )
    local file <close> = assert(io.open(path, "r+b")) -- the rest is a hole
    assert(file:seek("end", 4 * length - 4) and file:write((">i4"):pack(42)) and file:flush())
    local array = costs.open(path):heap():object(0x1000)
    equal({ array.retained, array:get(length - 1) }, { 16 + 4 * length, 42 })
  end)

  it("is the last of the chosen sections", function()
    local dump = cache_dump()
    dump:end_dump()
    dump:array(0x1008, "int", { 1, 2 })
    dump:root(0x1008)
    local heap, _, trace = open(dump:end_dump())
    equal({ histogram(heap), trace:total() }, { { ["int[]"] = { 1, 32 } }, 32 })
    equal(histogram(trace:section(0):heap()), CACHE_HISTOGRAM)
  end)
end)

describe("dominators", function()
  --- What the roots reach without going through `removed`.
  local function reached(edges, roots, removed)
    local seen, queue = {}, { table.unpack(roots) }
    for _, node in ipairs(queue) do
      if node ~= removed and not seen[node] then
        seen[node] = true
        table.move(edges[node], 1, #edges[node], #queue + 1, queue)
      end
    end
    return seen
  end

  local function id_of(node)
    return 0x1000 + 8 * node
  end

  local function graph_heap(edges, roots, order)
    local dump = writer.jdk17()
    for _, node in ipairs(order) do
      local ids = {}
      for index, target in ipairs(edges[node]) do
        ids[index] = id_of(target)
      end
      dump:array(id_of(node), writer.ARRAY, ids)
    end
    for _, node in ipairs(roots) do
      dump:root(id_of(node))
    end
    dump:root(writer.ARRAY)
    return open(dump:end_dump())
  end

  it("are those that removing each object in turn finds, on random graphs", function()
    for seed = 1, 60 do
      local random = support.generator(seed)
      local count, edges, order = random(2, 40), {}, {}
      for node = 1, count do
        edges[node] = { random(4) > 1 and node % count + 1 or nil }
        for _ = 1, random(0, seed % 3 + 1) * random(0, 1) do
          table.insert(edges[node], random(#edges[node] + 1), random(count))
        end
        table.insert(order, random(#order + 1), node)
      end
      local roots = { 1, random(2) == 1 and random(count) or nil }
      local heap, alive, retained, nearest =
        graph_heap(edges, roots, order), reached(edges, roots), {}, {}
      for node = 1, count do
        local without, lost = reached(edges, roots, node), {}
        retained[node] = 0
        for other in pairs(alive) do
          lost[#lost + 1] = not without[other] and other or nil
          retained[node] = retained[node]
            + (without[other] and 0 or (16 + 4 * #edges[other] + 7) // 8 * 8)
        end
        for _, other in ipairs(lost) do
          if other ~= node and retained[node] < (retained[nearest[other]] or math.huge) then
            nearest[other] = node
          end
        end
      end
      for node = 1, count do
        local object = heap:object(id_of(node))
        local expected = { retained[node], nearest[node] and id_of(nearest[node]) }
        equal(
          { object.retained, object.dominator and object.dominator.id },
          expected,
          seed .. ": " .. node
        )
      end
    end
  end)

  it("of a long chain with a second way to each item are quick, and fold into one frame", function()
    local length, edges, order, items = 100000, {}, {}, {}
    for link = 1, length do
      edges[link], edges[length + link] = { link < length and link + 1 or 1, length + link }, {}
      items[link] = length + link
    end
    edges[2 * length + 1] = items
    for node = 1, #edges do
      order[node] = node
    end
    local heap, _, trace = graph_heap(edges, { 1, #edges }, order)
    equal(heap:object(id_of(1)).retained, 24 * length)
    equal(#trace:include("java.lang.Object[]"):stacks(), 1)
  end)
end)

describe("the heap reports", function()
  local path = support.temp_file("t.hprof", cache_dump():end_dump())

  local function csv(script, ...)
    return (support.output({ script, "--format", "csv", ... }):gsub("\r", ""))
  end

  it("tell garbage apart, and show what grew", function()
    contains(csv("heap", "--retained", path), "\n144,72,3,24,1,app.Entry\n")
    local grown = cache_dump()
    grown:instance(0x2400, ENTRY, {})
    local changes = csv("heap", support.temp_file("new.hprof", grown:end_dump()), "--base", path)
    equal(changes, "shallow_bytes,count,name\n24,1,app.Entry\n")
  end)

  it("say why an object lives, and which strings repeat", function()
    support.matches(
      support.output({ "why", "0x3000", path }),
      "static app.Cache.ALL.*element of.*app.Entry.name"
    )
    contains(csv("strings", path), "48,2,0x3000,café")
    contains(support.profsh({ "why", "0x8", path }).stderr, "no object 0x8")
  end)

  it("use the dominators where a trace is wanted", function()
    contains(csv("top", path, "--include", "class app.Cache"), "app.Entry")
    equal(support.output({ "-e", "trace:total()", path, "--base", path }), "0\n")
    contains(support.output({ "report", path }), "Heap dump: ")
  end)

  it("describe a dump without building its dominators", function()
    local heap, _, trace = open(cache_dump():end_dump())
    equal({ trace:has("tid"), trace:info({ events = false }).kinds }, { false, {} })
    equal({ trace:has("live_bytes"), trace:info({ events = false }).kind }, { true, "dominators" })
    contains(csv("info", path), ("\nobjects,%d\n"):format(heap.count))
  end)

  it("name what another trace lacks", function()
    local result = support.profsh({ "heap", support.temp_file("t.folded", "a;b 1\n") })
    equal(result.status, 1)
    contains(result.stderr, "needs heap_dump")
  end)
end)
