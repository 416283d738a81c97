-- Weak references, virtual threads, and the histogram under view options.
local costs = require("costs")
local support = require("support")
local writer = require("hprof_writer")

local equal, contains = support.equal, support.contains
local OWNER, NODE, CHUNK, THREAD = 0x100, 0x108, 0x110, 0x118

--- A rooted app.Owner at 0x1000 holds an app.Node at 0x2000. Each instance takes 16 bytes.
local function owner_dump()
  local dump = writer.jdk17()
  dump:class(OWNER, "app/Owner", { fields = { { "next", "object" } } })
  dump:class(NODE, "app/Node", { fields = { { "next", "object" } } })
  dump:instance(0x1000, OWNER, { next = 0x2000 })
  dump:instance(0x2000, NODE, {})
  dump:root(0x1000)
  return dump
end

local function save(dump)
  return support.temp_file("t.hprof", dump:end_dump())
end

describe("a weak reference", function()
  it("keeps nothing alive that a strong path reaches, directly or through others", function()
    local dump = owner_dump()
    dump:instance(0x2108, NODE, { next = 0x2000 })
    for id, referent in pairs({ [0x3000] = 0x2000, [0x3100] = 0x2108 }) do
      dump:instance(id, writer.WEAK, { referent = referent })
      dump:root(id)
    end
    local heap = costs.open(save(dump)):heap()
    equal(heap:object(0x1000).retained, 32)
    equal(heap:object(0x2108).retained, 16)
    equal(heap:object(0x3100).retained, 32)
  end)
end)

describe("a virtual thread's stack", function()
  local function chunk_dump()
    local dump = owner_dump()
    local fields = { { "parent", "object" }, { "size", "int" }, { "sp", "int" } }
    dump:class(CHUNK, "jdk/internal/vm/StackChunk", { fields = fields })
    dump:instance(0x3000, CHUNK, { size = 100, sp = 7, parent = 0x4008 })
    dump:instance(0x4008, CHUNK, { size = 32 })
    dump:instance(0x5000, NODE, {})
    dump:root(0x3000)
    return dump
  end

  it("counts in its chunk's size", function()
    local heap = costs.open(save(chunk_dump())):heap()
    local first, second = 48 + 8 * (100 + 4), 48 + 8 * (32 + 1)
    equal(heap:classes()[1].shallow_bytes, first + second)
    equal({ heap:object(0x3000).size, heap:object(0x3000).retained }, { first, first + second })
  end)

  it("is said to be missing, unless the dump has such threads as roots", function()
    local dump = chunk_dump()
    contains(support.profsh({ "why", "0x5000", save(dump) }).stderr, "parked virtual threads")
    dump = chunk_dump()
    dump:class(THREAD, "java/lang/VirtualThread", {})
    dump:instance(0x6000, THREAD, {})
    dump:add("B@I4I4", 0x08, 0x6000, 1, 0)
    equal(support.profsh({ "why", "0x2000", save(dump) }).stderr, "")
  end)
end)

describe("the histogram", function()
  local path = save(owner_dump())

  local function csv(...)
    return (support.output({ "heap", "--format", "csv", path, ... }):gsub('[\r"]', ""))
  end

  it("is filtered", function()
    equal(csv("--include", "/Node/"), "shallow_bytes,count,name\n16,1,app.Node\n")
  end)

  it("is grouped, and what a group retains counts once", function()
    contains(csv("--by", "package"), "\n32,2,app\n")
    contains(csv("--by", "package", "--retained"), "\n32,32,2,0,0,app\n")
  end)

  it("and the other reports refuse view options that they cannot follow", function()
    contains(support.profsh({ "heap", "--depth", "2", path }).stderr, "does not apply")
    contains(support.profsh({ "suspects", "--include", "/Node/", path }).stderr, "does not apply")
  end)
end)

describe("held_by", function()
  it("gives the last step of a path, however often one array is asked", function()
    local dump, count, items = owner_dump(), 5000, {}
    for index = 0, count - 1 do
      dump:instance(0x10000 + 16 * index, NODE, {})
      table.move({ 0, 0x10000 + 16 * index, 0x10000 }, 1, 3, #items + 1, items)
    end
    dump:array(0x3000, writer.ARRAY, items)
    dump:root(0x3000)
    dump:instance(0x4000, NODE, {})
    local heap = costs.open(save(dump)):heap()
    for index = count - 1, 0, -49 do
      local reference, holder = heap:object(0x10000 + 16 * index):held_by()
      equal({ reference, holder.id }, { ("[%d]"):format(3 * index + 1), 0x3000 })
    end
    equal(heap:object(0x10000):held_by(), "[1]")
    equal({ heap:object(0x3000):held_by() }, { "root: unknown" })
    equal(heap:object(0x4000):held_by(), nil)
  end)
end)
