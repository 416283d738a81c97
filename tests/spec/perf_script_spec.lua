local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

local function open(text, options)
  return costs.open(support.temp_file("out.txt", text), options)
end

local CHAIN = "\t    11a0 leaf+0x10 (/bin/app)\n\t    1100 main+0x2 (/bin/app)\n\n"

describe("perf script text", function()
  local text = costs.unpacked("perf/fp.perf.txt.gz")

  it("agrees with perf report", function()
    local trace, said = open(text)
    equal({ said, trace:info().format, trace:info().kind }, { "", "perf-script", "cpu-clock:u" })
    costs.expect(trace:metric("cpu"), 318250000, { descend = { 36000000, 70250000 } })
    costs.expect(trace:metric("samples"):thread("miller 1"), 366, { stone_grind = { 48, 149 } })
    equal(trace:info().facts[1].name, "host")
  end)

  it("has one line for a sample without a call graph", function()
    local trace = costs.open(support.data("perf/flat.perf.txt.gz"))
    costs.expect(trace:metric("samples"), 678, { descend = { 69, 69 } })
    equal(trace:info().stacks, "cut")
    equal(costs.stacks(open(("cycles:      7f4b824703da copy (/bin/dd)\n"):rep(2))), { copy = 2 })
  end)

  it("is the same however it was saved, and with any number of workers", function()
    local function events(content, jobs)
      return costs.events(
        open(content, { jobs = jobs }),
        "time",
        "tid",
        "thread",
        "period",
        "stack"
      )
    end
    local expected = events(text, 1)
    for name, variant in pairs({
      clean = text,
      windows = "\239\187\191" .. text:gsub("\n", "\r\n"),
      ["no blank lines"] = text:gsub("\n\n", "\n"),
      ["double spacing"] = text:gsub("\n", "\n\n"),
      ["tabs expanded"] = text:gsub("\t", "        "),
      ["no indentation"] = text:gsub("\n[\t ]+", "\n"),
      ["no last newline"] = text:gsub("\n+$", ""),
      ["decimal commas"] = text:gsub("(%d)%.(%d+:)", "%1,%2"),
      chatter = "$ perf script\n[ perf record: Woken up 1 times ]\nWarning:\n" .. text,
    }) do
      equal(events(variant, 3), expected, name)
    end
  end)

  it("may lack any field of the heading", function()
    local names = { "thread", "pid", "tid", "core", "period" }
    for heading, expected in pairs({
      ["pool 2 [x]  10/11  [003]  5.000001:    250 cycles:u: "] = { "pool 2 [x]", 10, 11, 3, 250 },
      ["miller 1 22560   497.735835: cycles:u: "] = { "miller 1", nil, 22560, nil, 1 },
      ["miller 1 22560 cycles:u: "] = { "miller 1", nil, 22560, nil, 1 },
      ["dd 22560     250000 cycles:u: "] = { "dd", nil, 22560, nil, 250000 },
      ["dd 7 [001] U   5.000000001: 9 cycles:u: "] = { "dd", nil, 7, 1, 9 },
      ["dd 7 KUH   2024-01-31 23:59:59.999999 5.000001: 9 cycles:u: "] = { "dd", nil, 7, nil, 9 },
      [":-1    -1 [000] 5.000001: 3 cycles:u:"] = { ":-1", nil, -1, 0, 3 },
      ["app cycles:u: "] = { "app", nil, nil, nil, 1 },
      ["cycles:u: "] = { nil, nil, nil, nil, 1 },
    }) do
      local trace, said = open((heading .. "\n" .. CHAIN):rep(2))
      equal({ said, trace:info().kind }, { "", "cycles:u" }, heading)
      for index, name in ipairs(names) do
        equal(trace:has(name) and costs.events(trace, name)[2][1] or nil, expected[index], heading)
      end
      equal(costs.stacks(trace:metric("samples")), { ["main;leaf"] = 2 }, heading)
    end
    equal(costs.stacks(open(("\n" .. CHAIN):rep(3))), { ["main;leaf"] = 3 })
  end)

  it("passes over the fields that follow a frame or a chain", function()
    for _, late in ipairs({
      " ABI:2    SP:0x7ffc5d1e0a38    IP:0x11a0 ",
      " 0x11b4/0x11a0/P/-/-/0  0x1104/0x11a0/P/-/-/0 ",
      " ilen: 2 insn: 39 c6",
      "       12f4c1a38 4K N/A",
    }) do
      local heading = "dd 1 1.000000: 1 cycles: "
      local flat = heading .. "            11a0 leaf+0x10 (/bin/app)" .. late .. "\n"
      local trace, said = open((heading .. "\n" .. CHAIN:sub(1, -2) .. late .. "\n" .. flat):rep(2))
      equal({ costs.stacks(trace), said }, { { ["main;leaf"] = 2, leaf = 2 }, "" }, late)
    end
  end)

  it("finds the frame after a tracepoint's text", function()
    local line = "dd 1 1.000000: sched:sched_wakeup: pid=7 ffffffff810b2f10 wake+0x1 ([kernel])\n"
    equal(costs.stacks(open(line)), { wake = 1 })
  end)

  it("has the time off the CPU, whose sums have no moment", function()
    local trace = open(
      "dd 1 5.000000: 1 cycles:\n"
        .. CHAIN
        .. "dd 1 18446744069.414584: 700 offcpu-time:\n"
        .. CHAIN
    ):metric("off_cpu")
    equal({ trace:info().unit, costs.stacks(trace) }, { "ns", { ["main;leaf"] = 700 } })
    equal(trace:has("time"), false)
  end)

  it("keeps odd names whole", function()
    local trace = open([[
node 1 cycles:
	1 std::map<int, f (*)(x)>::at(int) const+0x1c (/opt/my (old)/app (deleted))
	2 LazyCompile: a+b;c (/tmp/perf-1.map)
	3 _Z5alphav (/bin/app)
	4 [unknown] (/lib/libz.so)
	5 [unknown] ([unknown])
	6 bare(int)
]])
    local stack = next(costs.stacks(trace, function(frame)
      return frame.name .. " @ " .. (frame.module or "-") .. "\n"
    end))
    equal(
      stack,
      [[
bare(int) @ -
;[unknown] @ -
;[libz.so] @ libz.so
;alpha() @ app
;LazyCompile: a+b;c @ [jit]
;std::map<int, f (*)(x)>::at(int) const @ app (deleted)
]]
    )
  end)

  it("has inlined frames and source lines", function()
    local trace = open(
      "app 1 5.000001: 1 cycles:\n\t10 inner+0x1\n  mix.h:3 (inlined)\n"
        .. "\t10 outer+0x1 (inlined)\n  app.c:20\n\t10 main+0x1 (/bin/app)\n  app.c:31\n"
        .. "\t99 start (inlined)\n  libc.so.6[99]\n"
    )
    local function place(frame)
      return ("%s@%s:%s"):format(frame.name, frame.module, frame.line)
    end
    equal(
      costs.stacks(trace, place),
      { ["start@nil:nil;main@app:31;outer@app:20;inner@app:3"] = 1 }
    )
    equal(costs.stacks(trace:inlines(false)), { ["start;main"] = 1 })
  end)

  it("keeps events apart, and passes over tracepoint text and side records", function()
    local trace, said = open([[
  dd 1 [000] 1.000000: sched:sched_switch: prev_comm=dd (x) ==> next_comm=cat
|12      copy(from, to);
 ilen: 2 insn: 39 c6
  dd 1 [000] 1.000001: PERF_RECORD_MMAP2 1/1: [0x1000(0x1000) @ 0]: r-xp /bin/dd
  dd 1 [000] 1.000002: PERF_RECORD_LOST lost 12
  dd 1 [000] 1.000003:          4 page-faults:      7f0000001000             11a0 copy+0x1 (/bin/dd)
]])
    equal(costs.stacks(trace), { [""] = 1 })
    equal(
      costs.events(trace:kind("page-faults"), "time", "period", "stack"),
      { { 3000, 4, "copy" } }
    )
    contains(said, "12 samples were lost")
    support.lacks(said, "skipped")
  end)

  it("warns of lines that it skips, and of a frame that is cut off", function()
    local trace, said =
      open("a 1 1.000000: 1 c:\n" .. CHAIN .. "junk\n\na 1 2.000000: 1 c:\n" .. CHAIN:sub(1, 46))
    equal(costs.stacks(trace), { ["main;leaf"] = 1, leaf = 1 })
    contains(said, "line 5: neither a sample nor a whole frame; 2 such skipped")
  end)

  it("drops a last line that is cut, wherever that is", function()
    local trace, said = costs.open(support.data("misread/cut.perf.txt.gz"))
    equal(#trace:frames("/Grid<lon$/"), 0)
    contains(said, "line 541: neither")
    local heading = "app 1 5.000001: 250 cycles: "
    for _, sample in ipairs({
      heading .. "\n\t    11a0 leaf(int)+0x10 (/bin/app)\n",
      heading .. "            11a0 leaf(int)+0x10 (/bin/app)\n",
    }) do
      for size = 1, #sample - 2 do
        trace = open(sample .. sample:sub(1, size))
        equal(#trace:frames(), 1, size)
        equal(trace:total(), 250 * trace:metric("samples"):total(), size)
      end
    end
  end)

  it("is recognised with only ids before each frame", function()
    local expected = { grind = 2, sift = 1 }
    equal(costs.stacks(costs.open(support.data("misread/flat-tid.perf.txt"))), expected)
    for _, ids in ipairs({ "20625/20626 ", " 626 ", "[001] ", "" }) do
      local line = ids .. "     556a64200163 %s\n"
      equal(costs.stacks(open(line:rep(3):format("grind", "grind", "sift"))), expected, ids)
    end
  end)

  it("takes no part of a thread's name for the time", function()
    local trace = costs.open(support.data("misread/thread-like-time.perf.txt"))
    equal(costs.events(trace, "thread", "time"), { { "mill", 0 }, { "GC 1.5: x", 100000 } })
  end)

  it("takes no chatter for a sample", function()
    local chatter = "took 1.5: done\n\n" .. support.read(support.data("misread/perf-stat.txt"))
    local trace = open(chatter .. ("a 1 1.000000: 1 c:\n" .. CHAIN):rep(3) .. chatter)
    equal({ trace:info().kind, costs.stacks(trace) }, { "c", { ["main;leaf"] = 3 } })
    equal(#trace:info().kinds, 1)
  end)

  it("holds a stack 100,000 deep", function()
    local trace = open("a 1 1.000000: 1 c:\n" .. ("\t1 f (/a)\n"):rep(100000))
    equal(#trace:stacks()[1].stack, 100000)
  end)
end)
