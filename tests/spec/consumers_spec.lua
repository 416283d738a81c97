-- Other people's tools read our exports, and arrive at the totals that the traces were built with.
local pictured = require("pictured")
local support = require("support")
local equal, contains, saved = support.equal, support.contains, pictured.saved

local example = support.data("perf/mill.perf.txt.gz")

--- Self and total milliseconds in the shop.
local SHOP =
  { main = { 6, 96 }, parse = { 10, 60 }, scan = { 30, 30 }, draw = { 0, 30 }, copy = { 50, 50 } }

--- The tool must succeed without a complaint.
local function output_of(argv, input)
  support.need(argv[1])
  local result = support.run(argv, { input = input, env = { GOTOOLCHAIN = "local" } })
  equal({ result.status, result.stderr }, { 0, "" })
  return result.stdout
end

describe("go tool pprof", function()
  local function pprof(trace, ...)
    local argv = { "go", "tool", "pprof", "-symbolize=none", "-nodefraction=0", ... }
    table.insert(argv, saved(trace, "x.pb.gz"))
    return output_of(argv)
  end

  it("has the same self and total for each function", function()
    local report, costs = pprof(pictured.shop(), "-top", "-unit=ms"), {}
    for self, total, name in report:gmatch("\n *(%d+)m?s? +%S+%% +%S+%% +(%d+)ms +%S+%% +(%w+)") do
      costs[name] = { tonumber(self), tonumber(total) }
    end
    equal(costs, SHOP)
    contains(report, "of 100ms total")
    contains(report, "scan (inline)")
  end)

  it("has the other metrics, the lines and the threads", function()
    contains(pprof(pictured.shop(), "-top", "-sample_index=samples"), "of 7 total")
    support.matches(pprof(pictured.shop(), "-top", "-lines"), "30ms[^\n]* scan scan.h:7")
    contains(pprof(pictured.shop(), "-top", "-tagfocus=thread=reader"), "accounting for 66ms")
  end)

  it("has the total of a recorded trace", function()
    contains(pprof(profsh.open(example), "-top", "-unit=us"), "of 318250us total")
  end)
end)

describe("callgrind_annotate", function()
  local function annotate(trace, inclusive)
    local options =
      { "--auto=no", "--threshold=100", "--show-percs=no", "--inclusive=" .. inclusive }
    table.insert(options, saved(trace, "callgrind.out.1"))
    return (output_of({ "callgrind_annotate", table.unpack(options) }):gsub(",", ""))
  end

  it("has the same self and total for each function, despite recursion", function()
    for index, inclusive in ipairs({ "no", "yes" }) do
      local report = annotate(pictured.shop(), inclusive)
      support.matches(report, "\n100000000 +7 +PROGRAM TOTALS")
      for name, costs in pairs(SHOP) do
        local cost = support.matches(report, "\n *([%d.]+) +[%d.]+ +%S+:" .. name .. "%f[%s]")
        equal(tonumber(cost) or 0, costs[index] * 1000000, name)
      end
    end
  end)

  it("reads a recorded trace, and awkward names", function()
    support.matches(annotate(profsh.open(example), "yes"), "\n318250000 +1273 +%?%?%?:%(all%)")
    support.matches(annotate(pictured.awkward(), "no"), "\n *7 +%?%?%?:two\\x0alines;x")
  end)
end)

describe("speedscope's schema", function()
  it("passes samples, entries and exits, and awkward names", function()
    support.npm_packages()
    for _, trace in ipairs({ profsh.open(example), pictured.calls(), pictured.awkward() }) do
      output_of({ "node", "tests/consumers/speedscope.cjs", saved(trace, "x.speedscope.json") })
    end
    local chrome = saved(pictured.calls(), "x.json")
    equal(support.run({ "node", "tests/consumers/speedscope.cjs", chrome }).status, 1)
  end)
end)

describe("DuckDB", function()
  local function query(trace_path, columns)
    local path = support.temp_folder() .. "/events.csv"
    support.output({ "events", "--format", "csv", "-o", path, trace_path })
    local select = ("select %s from read_csv('%s')"):format(columns, path)
    return output_of({ "duckdb", "-init", "/dev/null", "-csv", "-noheader", "-c", select })
  end

  it("sums the events as CSV", function()
    equal(query(example, "count(*), sum(period), sum(samples)"), "1273,318250000,1273\n")
  end)

  it("finds one row for each awkward name, and no formula", function()
    local formulas = "count(*) filter (regexp_matches(thread, '^[=+@-]'))"
    equal(
      query(saved(pictured.awkward(), "x.pb.gz"), "count(*), sum(cpu), " .. formulas),
      "9,45,0\n"
    )
  end)
end)

describe("dot", function()
  local function laid_out(trace, ...)
    local source = support.output({ "graph", saved(trace, "x.pb.gz"), ... })
    return profsh.json.decode(output_of({ "dot", "-Tjson" }, source))
  end

  local function lines_of(object)
    local lines = {}
    for _, operation in ipairs(object._ldraw_) do
      lines[#lines + 1] = operation.text
    end
    return lines
  end

  it("draws each function and call with its cost", function()
    local graph, nodes, edges = laid_out(pictured.shop()), {}, {}
    for _, node in ipairs(graph.objects) do
      nodes[lines_of(node)[1]] = table.concat(lines_of(node), "|", 2)
    end
    for _, edge in ipairs(graph.edges) do
      local ends = lines_of(graph.objects[edge.tail + 1])[1]
        .. ">"
        .. lines_of(graph.objects[edge.head + 1])[1]
      edges[ends] = lines_of(edge)[1]
    end
    equal(nodes.parse, "shop|self 10.0 ms (10.0%)|total 60.0 ms (60.0%)")
    equal(edges, {
      ["main>parse"] = " 60.0 ms",
      ["main>draw"] = " 30.0 ms",
      ["parse>parse"] = " 20.0 ms",
      ["parse>scan"] = " 30.0 ms",
      ["parse>copy"] = " 20.0 ms",
      ["draw>copy"] = " 30.0 ms",
    })
  end)

  it("draws only what passes the thresholds, and says so", function()
    local graph = laid_out(pictured.shop(), "--min-node", "40%", "--min-edge", "25%")
    equal({ #graph.objects, #graph.edges }, { 3, 1 })
    contains(graph.label, "3 of 6 functions")
  end)

  it("draws awkward names as they are", function()
    local drawn = {}
    for _, node in ipairs(laid_out(pictured.awkward()).objects) do
      drawn[lines_of(node)[1]] = true
    end
    for _, name in ipairs(pictured.AWKWARD) do
      assert(drawn[profsh.escape.terminal(name)], name)
    end
  end)
end)
