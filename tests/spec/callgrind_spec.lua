-- Callgrind's format, against Valgrind's own tools and by construction.
local mill = require("mill")
local support = require("support")

local equal = support.equal

local function column(trace, name)
  local values = {}
  for _, row in ipairs(trace:functions()) do
    values[row.name] = row[name] ~= 0 and row[name] or nil
  end
  return values
end

local function open(text)
  return profsh.open(support.temp_file("costs", text))
end

describe("a run that Valgrind has just made", function()
  support.need("valgrind")
  local folder = mill.build()

  local function record(tool, ...)
    local path = support.temp_folder() .. "/out"
    local words =
      { "valgrind", "-q", "--tool=" .. tool, ("--%s-out-file=%s"):format(tool, path), ... }
    table.insert(words, "./mill")
    equal(support.run(words, { cwd = folder }).status, 0)
    return path
  end

  --- The tool's sum over the rows of a function, in every file and at every depth of recursion.
  local function annotated(report, name)
    local sum = 0
    for count, label in report:gmatch("\n *([%d,]+) %b() +([^\n]+)") do
      if label:find(name, 1, true) then
        sum = sum + tonumber((count:gsub(",", "")))
      end
    end
    assert(sum > 0, name)
    return sum
  end

  local plain = record("callgrind")
  local function report(...)
    return support.run({ "callgrind_annotate", "--auto=no", "--threshold=100", ... }).stdout
  end

  it("has callgrind_annotate's self costs", function()
    local trace, own = profsh.open(plain), report(plain)
    equal(trace:total(), annotated(own, "PROGRAM TOTALS"))
    for _, name in ipairs({ "mill::grind(unsigned int)", "mill::turn(int)" }) do
      equal(column(trace, "self")[name], annotated(own, name), name)
    end
  end)

  it("has callgrind_annotate's inclusive cost for a function outside any cycle", function()
    local name = "mill::grind(unsigned int)"
    local inclusive = annotated(report("--inclusive=yes", plain), ":" .. name .. " [")
    equal(column(profsh.open(plain), "total")[name], inclusive)
  end)

  it("has stacks under --separate-callers", function()
    local stacked = profsh.open(record("callgrind", "--separate-callers=60"))
    local grinding = column(profsh.open(plain), "self")["mill::grind(unsigned int)"]
    equal(column(stacked, "total")["mill::grind(unsigned int)"], grinding)
    assert(stacked:sequence("main", "mill::turn", "mill::grind"):total() > 0)
  end)

  it("may be cachegrind's", function()
    local path = record("cachegrind")
    equal(profsh.open(path):total(), tonumber(support.read(path):match("summary: (%d+)")))
  end)
end)

describe("a file in callgrind's format", function()
  local TEXT = [[
events: Ir Dr
positions: instr line
ob=(7) /lib/libx.so
fl=(1) a.c
fn=(3) main
0x10 5 100 1
+4 * 20
cfn=(9) (below main)
calls=3 0x900 70
+2 +1 40 2
fi=(2) b.h
* -3 6
jump=1 +8 *
* *
fl=(1)
fn=(9)
0x900 70 40 2
]]

  it("has compressed names, relative positions and calls", function()
    local trace = open(TEXT)
    equal(column(trace, "self"), { main = 126, ["(below main)"] = 40 })
    equal(column(trace:metric("calls"), "self"), { ["(below main)"] = 3 })
    equal(column(trace:by("line"), "self"), {
      ["(below main) (a.c:70)"] = 40,
      ["main (a.c:5)"] = 120,
      ["main (b.h:3)"] = 6,
    })
    local edge = trace:metric("Dr"):edges()[1]
    equal({ edge.caller, edge.callee_module, edge.total }, { "main", "libx.so", 2 })
  end)

  it("has Xdebug's times, in which a quote is part of a name", function()
    local trace = open([[
creator: xdebug 3.2.0 (PHP 8.2.7)
events: Time_(10ns) Memory_(bytes)
fl=(1) a.php
fn=(1) it's
2 7 -16
fl=(1)
fn=(1)
2 1 48
summary: 99 99
]])
    equal({ column(trace, "self"), trace:metric("memory"):total() }, { { ["it's"] = 80 }, 32 })
  end)

  it("is read as far as it goes if it is cut, with a warning", function()
    for _, cut in ipairs({ TEXT:sub(1, -5), "creator: callgrind-3.19\n" .. TEXT:sub(1, -15) }) do
      local path = support.temp_file("costs", cut)
      local total, said = support.output({ "-e", "trace:total()", path })
      equal(total, "126\n")
      support.matches(said, "warning: [^\n]*cut short")
    end
  end)
end)

describe("an export in callgrind's format", function()
  it("keeps metrics apart whose names differ only in a space", function()
    local metrics = { { "a b", "ns" }, { "a_b", "bytes" }, { "a\tb", "count" } }
    local builder = profsh.builder({ metrics = metrics })
    local path = support.temp_folder() .. "/x.callgrind"
    builder:add({ "f" }, { ["a b"] = 1, a_b = 2, ["a\tb"] = 3 }):finish():save(path)
    local found = {}
    for _, name in ipairs({ "a_b_", "a_b", "a_b__" }) do
      local view = profsh.open(path):metric(name)
      table.insert(found, view:total() .. " " .. view:info().unit)
    end
    support.equal(found, { "1 ns", "2 bytes", "3 count" })
  end)

  it("reopens with the same self costs, names and unit", function()
    for _, name in ipairs({ "art/gen-streaming-v2.trace.gz", "pprof/go-cpu.pb.gz" }) do
      local trace, path = profsh.open(support.data(name)), support.temp_folder() .. "/x.callgrind"
      trace:save(path)
      local copy = profsh.open(path, { strict = true })
      equal({ copy:info().unit, column(copy, "self") }, { "ns", column(trace, "self") }, name)
    end
  end)
end)

describe("the names of events", function()
  local COSTS = "\nfn=main\n1 50\ncfn=f\ncalls=3 1\n1 7\nfn=f\n1 7\n"

  it("do not mix a cost named calls with the counts of calls", function()
    local trace = profsh.open(support.temp_file("costs", "events: calls" .. COSTS))
    equal({ trace:metric("event_calls"):total(), trace:metric("calls"):total() }, { 57, 3 })
  end)

  it("may not repeat, as one cost would replace the other", function()
    support.raises(function()
      profsh.open(support.temp_file("costs", "events: Ir Ir" .. COSTS))
    end, "line 1: an event is listed twice")
  end)
end)
