-- Folded stacks.
local costs = require("costs")
local support = require("support")

local equal = support.equal

local function open(text, options)
  return costs.open(support.temp_file("t.folded", text), options)
end

describe("folded stacks", function()
  local text = "main;a b, c 3\nmain;a 2\nmain;a;é_[k] 5000000000\nmain;a 4\n"
  local expected = { ["main;a b, c"] = 3, ["main;a"] = 6, ["main;a;é"] = 5000000000 }

  it("read the same however they were saved", function()
    local utf16 = "\255\254"
    for _, code in utf8.codes(text) do
      utf16 = utf16 .. ("<I2"):pack(code)
    end
    for name, saved in pairs({
      plain = text,
      crlf = text:gsub("\n", "\r\n"),
      marked = "\239\187\191" .. text,
      utf16 = utf16,
      unended = text:sub(1, -2),
      spaced = "# interval: 100\n\n" .. text:gsub(" (%d+)\n", "\t %1 \n\n"),
    }) do
      local trace, said = open(saved)
      equal({ costs.stacks(trace), said }, { expected, "" }, name)
    end
  end)

  it("skip a line without a count, and say where", function()
    local trace, said = open("$ cat t.folded\n" .. text)
    equal(costs.stacks(trace), expected)
    support.matches(said, "^warning: .*line 1: no count")
  end)

  it("are differential only if every line has two counts", function()
    local trace = open("a;b 1 30\na 2 5\n")
    equal({ trace:total(), trace:metric("before"):total() }, { 35, 3 })
    equal(costs.stacks(open("pool;worker 1 30\npool 5\n")), { ["pool;worker 1"] = 30, pool = 5 })
  end)

  it("round fractions, and refuse a count past 64 bits", function()
    equal(costs.stacks(open("a;b 2.5\na;c 6.\n")), { ["a;b"] = 3, ["a;c"] = 6 })
    support.raises(function()
      open("a;b 99999999999999999999\n")
    end, "overflows 64 bits")
  end)

  it("take a decimal comma, but not one that may part thousands", function()
    local trace, said = open("a;b 2,5\na;c 1,234\na;d 1,234,567\na;e 1.234,5\n")
    equal(costs.stacks(trace), { ["a;b"] = 3 })
    support.matches(said, "line 2: [^\n]*ambiguous[^\n]*; 3 such skipped")
  end)

  it("add up the same with any number of workers", function()
    local random, lines, totals = support.generator(3), {}, {}
    for index = 1, 20000 do
      local frames = {}
      for depth = 1, random(6) do
        frames[depth] = random({ "a", "ab", "a_longer_name" })
      end
      local stack, count = table.concat(frames, ";"), random(99)
      lines[index], totals[stack] = stack .. " " .. count, (totals[stack] or 0) + count
    end
    for _, jobs in ipairs({ 1, 4 }) do
      equal(costs.stacks(open(table.concat(lines, "\n"), { jobs = jobs })), totals, jobs .. " jobs")
    end
  end)
end)
