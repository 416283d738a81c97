local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

local LIST = [[
import pstats, sys
for (file, line, name), (_, calls, own, total, _) in pstats.Stats(sys.argv[1]).stats.items():
    place = "" if file == "~" else "%s:%d" % (file, line)
    print(name + place, calls, round(own * 1e9), round(total * 1e9), sep="\t")
]]

describe("cProfile's data", function()
  local path = support.data("pstats/oven.prof")

  it("keeps functions of one name apart, and has their calls", function()
    local trace, calls = costs.open(path), {}
    for _, row in ipairs(trace:functions()) do
      calls[row.signature or row.name] = row.calls
    end
    equal({ calls["oven.py:9"], calls["oven.py:14"], calls["oven.py:4"] }, { 10, 2, 1000 })
    equal({ trace:callers("bake")[1].name, trace:callers("bake")[1].calls }, { "<module>", 2 })
    contains(support.output({ "graph", path }), "->")
  end)

  it("is refused wherever it is cut", function()
    local bytes = support.read(path)
    for size = 8, #bytes - 1, 37 do
      support.raises(function()
        costs.open(support.temp_file("cut", bytes:sub(1, size)))
      end, "cut short")
    end
  end)

  it("names a built-in alike in every run", function()
    support.need("python3")
    local program = "for _ in range(7): tuple.__new__(tuple)\nfor _ in range(2): int.__new__(int)"
    local fresh = support.temp_folder() .. "/out"
    support.run({ "python3", "-m", "cProfile", "-o", fresh, support.temp_file("new.py", program) })
    local calls = {}
    for _, row in ipairs(costs.open(fresh):functions()) do
      calls[row.name] = row.calls
    end
    equal(calls["<built-in method __new__ of type object>"], 9)
  end)

  it("agrees with pstats on a fresh recording", function()
    support.need("python3")
    local fresh = support.temp_folder() .. "/out"
    support.run({ "python3", "-m", "cProfile", "-o", fresh, support.data("pstats/oven.py") })
    local rows, checked = {}, 0
    for _, row in ipairs(costs.open(fresh):functions()) do
      rows[row.name .. (row.signature or "")] = row
    end
    local listing = support.run({ "python3", "-c", LIST, fresh }).stdout
    for key, calls, own, total in listing:gmatch("([^\t\n]+)\t(%d+)\t(%d+)\t(%d+)") do
      local row = rows[key]
      equal({ row.calls, row.self }, { tonumber(calls), tonumber(own) }, key)
      if row.name == "fold" then
        equal(row.total, nil, "it is recursive")
      else
        assert(math.abs(row.total - total) <= 5, key) -- each arc is rounded
      end
      checked = checked + 1
    end
    assert(checked >= 9, listing)
  end)
end)
