-- Stacks 100,000 deep and calls 50,000 wide, which cost time and space only in proportion.
local art = require("art_writer")
local every_script = require("every_script")
local support = require("support")

local equal, contains = support.equal, support.contains

local DEPTH = 100000

--- A method trace that goes `depth` calls down, and on the way calls a leaf from each if asked to.
local function descent(depth, has_leaves)
  local records = {}
  local function add(op, method)
    records[#records + 1] = { 1, op, method, #records, #records }
  end
  for _ = 1, depth do
    add(0, 1)
    for op = 0, has_leaves and 1 or -1 do
      add(op, 2)
    end
  end
  for _ = 1, depth do
    add(1, 1)
  end
  return support.temp_file("deep.trace", art.classic(3, records))
end

local function output(words)
  local result = support.capped(words, 500)
  equal(result.status, 0, result.stderr)
  return result.stdout
end

describe("a deep stack", function()
  it("works in every bundled script", function()
    every_script.run(
      support.temp_file("deep", ("a;b;"):rep(DEPTH // 2) .. "leaf 7\n"),
      "no-lines",
      0
    )
  end)

  it("works in every bundled script, as entries and exits", function()
    every_script.run(descent(DEPTH), "threads times entries no-lines", 1)
  end)

  it("is refused where the output would hold every depth in full", function()
    local trace = descent(DEPTH)
    for message, words in pairs({
      ["cannot be shown whole"] = { "tree", "--bottom-up", "--limit", "0", trace },
      ["limit of 20,000,000 frames"] = { "-e", "show(trace:stacks())", trace },
    }) do
      local result = support.capped(words, 700)
      equal(result.status, 1, message)
      contains(result.stderr, message)
    end
  end)

  it("is turned over in little memory, though each depth is a stack", function()
    contains(output({ "tree", "--bottom-up", descent(DEPTH) }), "calls deeper")
    contains(output({ "gprofng", "-callers-callees", descent(DEPTH) }), "*app.Part.m1")
  end)

  it("is exported in proportion, though each depth is a stack", function()
    local path, snapshot = descent(DEPTH, true), support.temp_folder() .. "/deep.pb.gz"
    output({ "export", path, "-o", snapshot })
    local size = support.run({ "sh", "-c", 'gzip -dc "$0" | wc -c', snapshot }).stdout
    assert(tonumber(size) < 400 * DEPTH, size)
    local function costs_of(trace)
      return output({
        "-e",
        "trace:functions():select('name', 'self', 'total')",
        "--format",
        "csv",
        trace,
      })
    end
    equal(costs_of(snapshot), costs_of(path))
  end)

  it("is indented only so far", function()
    local tree = output({ "tree", "--limit", "0", descent(300, true) })
    contains(tree, ("│ "):rep(99) .. "└ app.Part.m2\n")
    contains(tree, "  (depth 301) app.Part.m2\n")
    contains(output({ "gprofng", "-calltree", descent(2100) }), " (depth 2100) +-app.Part.m1\n")
    local lines = support.run({
      "sh",
      "-c",
      '"$0" dmtracedump -o "$1" | grep "(depth"',
      support.binary,
      descent(9999),
    })
    equal(select(2, lines.stdout:gsub("%(depth 10001%) app.Part.m1", "")), 2)
  end)
end)

describe("a tree", function()
  it("is listed whole when one function has very many callees", function()
    local lines = {}
    for index = 1, 20000 do
      lines[index] = ("main;f%d 1\n"):format(index)
    end
    local wide = support.temp_file("wide", table.concat(lines))
    equal(select(2, output({ "tree", "-n", "0", "--format", "csv", wide }):gsub("f%d+", "")), 20000)
  end)

  it("of a difference keeps the largest change, though it is a saving", function()
    local cwd = support.temp_folder({ old = "main;saved 90\n", new = "main;a 2\nmain;b 1\nc 1\n" })
    local tree = support.output({ "tree", "new", "--base", "old", "-n", "2" }, { cwd = cwd })
    support.matches(tree, "%-87 +└ main\n +%-90 +%-90 +└ saved\n")
    local report = support.output({ "report", "new", "--base", "old" }, { cwd = cwd })
    support.matches(report, "Hottest path.*main\n[^\n]*saved\n$")
  end)
end)
