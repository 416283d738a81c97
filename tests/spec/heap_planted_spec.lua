-- Dumps of a real JVM that runs tests/data/hprof/Planted.java.
local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

describe("a heap with known contents", function()
  support.need("javac")
  local folder =
    support.temp_folder({ ["Planted.java"] = support.read("tests/data/hprof/Planted.java") })
  equal(support.run({ "javac", "Planted.java" }, { cwd = folder }).status, 0)
  local run = support.run({ "java", "-Xmx200m", "-cp", ".", "Planted" }, { cwd = folder })
  assert(run.status == 0, run.stdout .. run.stderr)
  local new, old = folder .. "/new.hprof", folder .. "/old.hprof"
  local heap = costs.open(new):heap()
  local planted = heap:class("Planted")

  local function csv(script, ...)
    return (support.output({ script, "--format", "csv", new, ... }):gsub("\r", ""))
  end

  local function text(value)
    if type(value) ~= "table" then
      return value and tostring(value) or "null"
    end
    return tostring(value.class == "Planted$Clash" and value:get("n") or value:value())
  end

  local function sorted(listing)
    local items = {}
    for item in listing:gmatch("=?([^,]+)") do
      table.insert(items, (item:gsub("^%d+=", "")))
    end
    table.sort(items)
    return items
  end

  it("gives the entries of each collection as the JVM iterates over them", function()
    local checked = 0
    for key, collection in planted:get("cases"):entries() do
      local name, items = key:value(), {}
      for first, second in collection:entries() do
        table.insert(items, text(first) .. "=" .. text(second))
      end
      local expected =
        support.matches(run.stdout, "case " .. name:gsub("%p", "%%%0") .. ":([^\n]*)")
      -- These shuffle their order, or iterate backwards.
      if name:find("Immutable.*%$[SM]") or name:find("Hashtable") or name:find("WeakHashMap") then
        equal(sorted(table.concat(items, ",")), sorted(expected), name)
      else
        equal(table.concat(items, ","), expected, name)
      end
      checked = checked + 1
    end
    equal(checked, select(2, run.stdout:gsub("case %d", "")))
    support.raises(function()
      planted:get("sample"):entries()
    end, "Planted$Sample is not a collection")
  end)

  it("shows strings, boxes and enums as values, and still holds them as objects", function()
    local sample = planted:get("sample")
    local values = { text = "café", number = 7, off = false, colour = "GREEN" }
    values.array = sample:get("array")
    equal(sample:fields({ values = true }), values)
    equal({ sample:fields().text:value(), sample:fields().number.size }, { "café", 16 })
    local code = 'trace:heap():class("Planted"):get("sample"):fields()'
    contains(support.output({ "-e", code, new }), 'colour = "GREEN"')
    contains(support.output({ "-e", code, "--format", "json", new }), '"number":7')
  end)

  it("finds objects with or without subclasses, and says what is odd about a name", function()
    local function count(...)
      local found = 0
      for _ in heap:objects(...) do
        found = found + 1
      end
      return found
    end
    equal({ count("Planted$Colour"), count("Planted$Colour", { subclasses = false }) }, { 3, 2 })
    local function said(name)
      return select(2, support.output({ "-e", ("trace:heap():objects(%q)()"):format(name), new }))
    end
    contains(said("Planted$Evnt"), "did you mean 'Planted$Event'")
    contains(said("java.util.List"), "looks like an interface")
    contains(said("Planted$Plugin"), "6 class loaders define")
    equal(said("java.util.AbstractList") .. said("Planted$Event"), "")
  end)

  it("has the JVM's sizes of threads, loaders and modules", function()
    local sizes = {}
    for _, row in ipairs(heap:classes()) do
      sizes[row.name] = row.shallow_bytes // row.count
    end
    for _, name in ipairs({ "java.lang.Thread", "java.net.URLClassLoader", "java.lang.Module" }) do
      local count, bytes = support.matches(run.stdout, "(%d+) +(%d+) +" .. name .. " ")
      equal(sizes[name], bytes // count, name)
    end
  end)

  it("suspects a large object, many small ones, and class loaders", function()
    local rows = csv("suspects")
    support.matches(rows, "\n4002032,0x%x+,Planted%$Shelf,static Planted.shelf,1\n")
    contains(rows, ("\n%d,,Planted$Event,Planted$Worker.events,60000\n"):format(60000 * 40))
    contains(rows, ",,java.net.URLClassLoader,static Planted.plugins,6\n")
    contains(support.output({ "suspects", new }), "Planted$Shelf.boxes")
  end)

  it("ranks suspects by growth, leaving out what stayed the same", function()
    local rows = csv("suspects", "--base", old)
    contains(rows, ("count\n%d,%d,,Planted$Event,"):format(30000 * 40, 60000 * 40))
    support.matches(rows, "\n400%d%d%d,%d+,0x%x+,java.util.ArrayList,static Planted.log,1\n")
    assert(not rows:find("Shelf"), rows)
    equal(csv("suspects", "--base", new), "growth_bytes,retained_bytes,id,name,held_by,count\n")
  end)

  it("adds up wasteful collections by their owners", function()
    local rows = csv("collections"):gsub("0x%x+,", "")
    contains(rows, 1000 * 99 * 4 .. ",1000,sparse,java.util.ArrayList,Planted$Cart.lines\n")
    contains(rows, 1000 * (24 + 56) .. ",1000,empty,java.util.ArrayList,Planted$Cart.coupons\n")
    contains(rows, 1000 * (16 + 48) .. ",1000,empty,java.util.HashSet,Planted$Cart.tags\n")
    assert(not rows:find("Cart.notes"), rows)
  end)
end)
