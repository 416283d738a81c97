-- Collections that Debian's JDK does not have, written here field by field.
local costs = require("costs")
local support = require("support")
local writer = require("hprof_writer")

local equal = support.equal
local A, B, MARKER, SUBJECT = 0x3000, 0x3100, 0x3200, 0x1000

--- The entries of the object SUBJECT, as text. `fill` adds it to the dump.
local function listing(fill)
  local dump = writer.jdk17()
  dump:text(A, "a")
  dump:text(B, "b")
  dump:instance(MARKER, writer.OBJECT, {})
  fill(dump)
  local heap, items = costs.open(support.temp_file("t.hprof", dump:end_dump())):heap(), {}
  local function text(value)
    return type(value) == "table" and value:value() or tostring(value)
  end
  for key, value in heap:object(SUBJECT):entries() do
    table.insert(items, text(key) .. "=" .. text(value))
  end
  return table.concat(items, " ")
end

describe("entries", function()
  it("reads Android's ArrayMap as far as its size", function()
    local function fill(dump)
      local fields = { { "mArray", "object" }, { "mSize", "int" } }
      dump:class(0x100, "android.util.ArrayMap", { fields = fields })
      dump:instance(SUBJECT, 0x100, { mArray = 0x2000, mSize = 2 })
      dump:array(0x2000, writer.ARRAY, { 0, A, B, 0, A, A })
    end
    equal(listing(fill), "false=a b=false")
  end)

  it("reads Dalvik's WeakHashMap, with its null key and without the cleared ones", function()
    local function fill(dump)
      dump:class(0x100, "java.util.WeakHashMap", { fields = { { "elementData", "object" } } })
      local fields = { { "value", "object" }, { "next", "object" }, { "isNull", "boolean" } }
      dump:class(0x108, "java.util.WeakHashMap$Entry", { super = writer.WEAK, fields = fields })
      dump:instance(SUBJECT, 0x100, { elementData = 0x2000 })
      dump:array(0x2000, writer.ARRAY, { 0x2100, 0, 0x2200 })
      dump:instance(0x2100, 0x108, { value = A, isNull = 1 })
      dump:instance(0x2200, 0x108, { value = A, next = 0x2300 })
      dump:instance(0x2300, 0x108, { referent = A, value = B })
    end
    equal(listing(fill), "false=a a=b")
  end)

  it("skips what was deleted from a SparseArray", function()
    local function fill(dump)
      dump:class(0x100, "android.util.SparseArray", {
        fields = { { "mKeys", "object" }, { "mValues", "object" }, { "mSize", "int" } },
        statics = { { "DELETED", "object", MARKER } },
      })
      dump:instance(SUBJECT, 0x100, { mKeys = 0x2000, mValues = 0x2100, mSize = 3 })
      dump:array(0x2000, "int", { -5, 0, 7, 9 })
      dump:array(0x2100, writer.ARRAY, { A, MARKER, B, A })
    end
    equal(listing(fill), "-5=a 7=b")
  end)

  it("follows a ConcurrentHashMap into the table that it is growing into", function()
    local function fill(dump)
      local name = "java/util/concurrent/ConcurrentHashMap"
      local fields = { { "key", "object" }, { "val", "object" }, { "next", "object" } }
      dump:class(0x100, name, { fields = { { "table", "object" } } })
      dump:class(0x108, name .. "$Node", { fields = fields })
      dump:class(0x110, name .. "$ForwardingNode", { fields = { { "nextTable", "object" } } })
      dump:instance(SUBJECT, 0x100, { table = 0x2000 })
      dump:array(0x2000, writer.ARRAY, { 0x4000, 0x4100 })
      dump:array(0x2100, writer.ARRAY, { 0x4000, 0, 0, 0x4200 })
      dump:instance(0x4000, 0x108, { key = A, val = B })
      dump:instance(0x4100, 0x110, { nextTable = 0x2100 })
      dump:instance(0x4200, 0x108, { key = B, val = A })
    end
    equal(listing(fill), "a=b b=a")
  end)

  it("refuses links that form a cycle", function()
    support.raises(function()
      listing(function(dump)
        dump:class(0x100, "java/util/LinkedList", { fields = { { "first", "object" } } })
        dump:class(0x108, "Node", { fields = { { "item", "object" }, { "next", "object" } } })
        dump:instance(SUBJECT, 0x100, { first = 0x2000 })
        dump:instance(0x2000, 0x108, { item = A, next = 0x2000 })
      end)
    end, "form a cycle")
  end)
end)
