-- The scripts diff, check and split.
local naive = require("naive")
local support = require("support")

local equal = support.equal

local function folded(text)
  return support.temp_file("run.folded", text)
end

local function result_of(...)
  return profsh.json.decode((support.output({ "--format", "json", ... }):match("[^\n]+")))
end

local function runs(option, costs, words)
  for _, cost in ipairs(costs) do
    local text = ("main;slow %d\nmain;noisy %d\nmain;same 50\n"):format(cost[1], cost[2])
    table.move({ option, folded(text) }, 1, 2, #words + 1, words)
  end
  return words
end

local BEFORE = { { 100, 20 }, { 102, 60 }, { 98, 35 }, { 101, 50 }, { 99, 25 } }
local AFTER = { { 120, 70 }, { 123, 20 }, { 119, 65 }, { 121, 30 }, { 117, 55 } }

describe("diff", function()
  local old, new =
    folded("main;a 10\nmain;b 10\nmain;gone 5\n"), folded("main;a 30\nmain;b 10\nmain;fresh 10\n")

  it("gives change and ratio, largest change first, and functions of one side", function()
    local rows = result_of("diff", old, new).rows
    equal(
      { rows[1].name, rows[1].old, rows[1].new, rows[1].change, rows[1].ratio },
      { "a", 10, 30, 20, 3 }
    )
    equal(
      { rows[2].name, rows[2].only_in, rows[3].name, rows[3].only_in },
      { "fresh", "new", "gone", "old" }
    )
  end)

  it("normalizes", function()
    local changes = naive.column(result_of("diff", "--normalize", old, new).rows, "name", "change")
    equal(changes, { a = 10, b = -10, gone = -10, fresh = 10 })
  end)

  it("pairs functions across formats", function()
    local script = "app 1 1.0: 1 cycles:\n\t10 a(int)+0x1 (/bin/app)\n\t20 main+0x1 (/bin/app)\n\n"
    local cycles = support.temp_file("perf.txt", script:rep(12))
    support.contains(support.profsh({ "diff", old, cycles }).stderr, "Give --metric samples")
    local rows = result_of("diff", "--metric", "samples", old, cycles).rows
    equal(naive.column(rows, "name", "change"), { a = 2, b = -10, gone = -5 })
  end)

  it("marks the change that stands out from the spread, and names the test", function()
    local result =
      result_of(table.unpack(runs("--after", AFTER, runs("--before", BEFORE, { "diff" }))))
    support.contains(result.title, "moderated t-test, Benjamini-Hochberg")
    equal(
      naive.column(result.rows, "name", "stands_out"),
      { slow = true, noisy = false, same = false }
    )
  end)

  it("needs both sides", function()
    equal(support.profsh({ "diff", old }).status, 2)
  end)
end)

describe("--base", function()
  local old, new = folded("main;a 50\nmain;b 1\n"), folded("main;a 10\nmain;b 9\n")

  it("puts the largest change first, up or down, and shows no percentages", function()
    equal(
      naive.column(result_of("top", "--base", old, "-n1", new).rows, "name", "self"),
      { a = -40 }
    )
    support.matches(support.output({ "tree", "--base", old, new }), "%-40 [^\n]* a\n[^\n]* b\n")
    for _, script in ipairs({ "top", "tree", "report" }) do
      support.lacks(support.output({ script, "--base", old, new }), "%", script)
    end
  end)
end)

describe("the statistics of diff", function()
  local statistics = dofile(support.root .. "/scripts/lib/diff/statistics.lua")

  it("agree with the closed form of Student's distribution for two degrees of freedom", function()
    for _, shift in ipairs({ 0.1, 1, 5, 300 }) do
      local t = shift / math.sqrt(2)
      support.near(
        statistics.welch({ 0, 2 }, { shift, shift + 2 }),
        1 - t / math.sqrt(2 + t * t),
        1e-9
      )
    end
  end)

  it("agree with that for one degree, which is Cauchy's, when one side has no spread", function()
    support.near(statistics.welch({ 5, 5, 5 }, { 7, 9 }), 1 - 2 * math.atan(3) / math.pi, 1e-9)
  end)

  it("agree with the tossing of coins on counts", function()
    support.near(statistics.counts(0, 6, 0.5), 2 / 64, 1e-9)
    support.near(statistics.counts(9, 1, 0.5), 2 * 11 / 1024, 1e-9)
    support.near(statistics.counts(3, 0, 0.25), 2 / 64, 1e-9)
    support.near(statistics.counts(5098, 4902, 0.5), 0.05, 1e-3)
  end)

  it("step down from the largest p-value", function()
    local rows = { { p = 0.04 }, { p = 0.01 }, { p = 0.03 }, { p = 0.5 } }
    statistics.adjust(rows)
    equal({ rows[1].q, rows[2].q, rows[3].q, rows[4].q }, { 0.04 * 4 / 3, 0.04, 0.04 * 4 / 3, 0.5 })
  end)
end)

describe("check", function()
  local trace = folded("main;parse;lex 15\nmain;parse 5\nmain;operator== 80\n")
  local function status(...)
    return support.profsh({ "check", trace, ... }).status
  end

  it("holds shares and amounts against their limits", function()
    equal({ status("--max", "parse=20%"), status("--max", "parse=19.9%") }, { 0, 3 })
    equal({ status("--max", "/^lex/=15"), status("--max", "name=lex=14") }, { 0, 3 })
    equal({ status("--max", "operator===80"), status("--max-total", "99") }, { 0, 3 })
  end)

  it("fails a matcher that matches nothing, and refuses a limit in the wrong unit", function()
    equal({ status("--max", "renamed=50%"), status("--max", "parse=2ms"), status() }, { 3, 2, 2 })
  end)

  it("measures growth against the median of earlier runs", function()
    local words =
      { "--before", folded("a 90\n"), "--before", folded("a 80\n"), "--before", folded("a 1\n") }
    equal(status("--max-growth", "25%", table.unpack(words)), 0)
    equal(status("--max-growth", "24%", table.unpack(words)), 3)
  end)
end)

describe("split", function()
  it("puts each event in the first part that matches", function()
    local trace = folded("main;gc;alloc 1\nmain;alloc 2\nmain;paint;gc 4\nmain 8\n")
    local parts =
      support.temp_file("parts", "\239\187\191# rest\r\nmemory alloc\r\n\r\ndrawing /^paint/")
    local rows = result_of("split", "--part", "collector=gc", "--parts", parts, trace).rows
    equal(naive.column(rows, "part", "total"), { collector = 5, memory = 2, ["(rest)"] = 8 })
  end)
end)
