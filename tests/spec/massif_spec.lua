local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains
local TEXT = support.read(support.data("massif/massif.out"))
local PEAK = { ["main;wall;plank"] = 160000, ["main;roof;plank"] = 30000, ["main;nails"] = 5000 }

local function open(text)
  return costs.open(support.temp_file("out", text))
end

describe("massif's output", function()
  it("is the heap at its peak", function()
    local trace, said = open(TEXT)
    equal({ costs.stacks(trace), trace:info().metric, said }, { PEAK, "live_bytes", "" })
  end)

  it("has the largest tree if none is marked as the peak", function()
    local trace, said = open((TEXT:gsub("=peak", "=detailed")))
    equal(costs.stacks(trace), PEAK)
    contains(said, "no snapshot is marked")
  end)

  it("names libraries, unknown code and what is below the threshold", function()
    local tree = "n2: 30 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n"
      .. " n1: 20 0x57: A::f(int) const (in /lib/libx.so.4)\n"
      .. "  n0: 20 0x48: ??? (in /lib/libx.so.4)\n"
      .. " n0: 10 in 2 places, all below massif's threshold (1.00%)\n"
    local head = "desc: (none)\ncmd: a\ntime_unit: i\nsnapshot=0\nmem_heap_B=30\nheap_tree=peak\n"
    local expected = { ["[libx.so.4];A::f(int) const"] = 20, ["[below threshold]"] = 10 }
    equal(costs.stacks((open(head .. tree))), expected)
  end)

  it("is refused if it is cut within its only tree, and read with a warning after that", function()
    local within = TEXT:find("roof", 1, true)
    support.raises(function()
      open(TEXT:sub(1, within))
    end, "cut short")
    local trace, said = open(TEXT:sub(1, -20))
    equal(costs.stacks(trace), PEAK)
    contains(said, "cut short")
  end)
end)

describe("a fresh recording by massif", function()
  it("agrees with ms_print", function()
    support.need("valgrind")
    local folder = support.temp_folder()
    local program, path = folder .. "/shed", folder .. "/out"
    equal(support.run({ "cc", "-g", "-o", program, support.data("massif/shed.c") }).status, 0)
    support.run({ "valgrind", "--tool=massif", "--massif-out-file=" .. path, program })
    local report, totals = support.run({ "ms_print", "--threshold=0", path }).stdout, {}
    for bytes, name in report:gmatch("%(([%d,]+)B%) 0x%x+: (%w+)") do
      totals[name] = (totals[name] or 0) + tonumber((bytes:gsub(",", "")))
    end
    local found = {}
    for _, row in ipairs(costs.open(path):functions()) do
      found[row.name] = row.total
    end
    equal(found, totals)
    equal(found.main, 195000)
  end)
end)
