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

  it("stay differential when the last line is cut between its counts", function()
    local trace, said = open(("a;b 1 30\n"):rep(9) .. "a;c 2")
    equal(costs.stacks(trace), { ["a;b"] = 270 })
    support.contains(said, "line 10: no count")
  end)

  it("keep their shares when the counts have fractions", function()
    local trace = costs.open(support.data("misread/seconds.folded"))
    equal({ trace:total(), trace:include("hot"):total() }, { 40600000, 40000000 })
    equal(trace:has("samples"), false)
    equal(costs.stacks(open("a;b 2.5e-05\na;c 6.\na;d 0.4\n")), {
      ["a;b"] = 25,
      ["a;c"] = 6000000,
      ["a;d"] = 400000,
    })
    support.raises(function()
      open("a;b 0.0000004\n")
    end, "finer than a millionth")
  end)

  it("round fractions where that moves no share", function()
    local trace = open("a;b 2000.5\na;c 6.\n")
    equal(costs.stacks(trace), { ["a;b"] = 2001, ["a;c"] = 6 })
    equal(trace:metric("microsamples"):total(), 2006500000)
  end)

  it("do not count chatter that ends in a number", function()
    equal(costs.open(support.data("misread/banner.folded")):total(), 10)
    for _, chatter in ipairs({
      "exit code 1",
      "Samples: 500",
      "real 0.52",
      "Warning: lost; retrying in 5",
      "$ cd run;head -n 5",
      "\27[01;32mme@host\27[00m:~$ head -n 5",
      "Tue Dec 29 13:44:59 UTC 2026",
    }) do
      local trace, said = open(chatter .. "\n" .. text .. chatter .. "\n")
      equal(costs.stacks(trace), expected, chatter)
      support.matches(said, "line 1: .* 2 such skipped", chatter)
    end
    equal(open("a;b 1\nLast login: Tue Dec 29 13:44:59 2026\na;c 2\n"):total(), 3)
    equal(open("exit code 1\na;b 1 30\na 2 5\n"):metric("before"):total(), 3)
  end)

  it("count a lone frame with spaces in its name", function()
    local trace, said = open(
      "Web Content 1\nWeb Content;f 2\nVM Thread 4\na;b 8\noperator new(long) 16\n(no stack) 32\n"
    )
    equal({ trace:total(), said }, { 63, "" })
  end)

  it("have one function for all of the JVM's tiers", function()
    equal(
      costs.stacks(costs.open(support.data("misread/async-tiers.folded"))),
      { ["Thread.run;Fish.swim"] = 9, ["Thread.run;Fin.flap"] = 5 }
    )
  end)

  it("take the file and line out of py-spy's frames", function()
    local path = support.data("misread/py-spy.folded")
    equal(costs.open(path):include("/^enc$/"):total(), 212)
    support.matches(support.output({ "lines", path }), "116[^\n]*encoder.py[^\n]*258")
    equal(#open("f (a.py:1);g (a.py:2) 1\nf (a.py:3);g (b.py:2) 1\n"):functions(), 3)
  end)

  it("leave out the line at which compressed data was cut", function()
    local stored = "a;b 12\na;c 34"
    local header = "\31\139\8\0\0\0\0\0\0\3\1" .. ("<I2I2"):pack(99, ~99 & 0xffff)
    local trace, said = open(header .. stored)
    equal(costs.stacks(trace), { ["a;b"] = 12 })
    support.contains(said, "cut short")
  end)

  it("refuse a count past 64 bits", function()
    support.raises(function()
      open("a;b 99999999999999999999\n")
    end, "overflows 64 bits")
  end)

  it("take a decimal comma, but not one that may part thousands", function()
    local trace, said = open("a;b 2000,5\na;c 1,234\na;d 1,234,567\na;e 1.234,5\n")
    equal(costs.stacks(trace), { ["a;b"] = 2001 })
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
