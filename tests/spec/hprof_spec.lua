-- HPROF profiles that are written here, so that every number is known by construction.
local costs = require("costs")
local support = require("support")
local writer = require("hprof_writer")

local equal, contains = support.equal, support.contains
local MS, TEXT = 1000000, writer.TEXT

local function open(bytes, options)
  return costs.open(support.temp_file("t.hprof", bytes), options)
end

local function summary(trace)
  return {
    samples = costs.stacks(trace),
    first = trace:section(0):total(),
    thread = trace:thread('a "b", id = 9'):total(),
    allocated = {
      trace:metric("alloc_bytes"):total(),
      trace:metric("alloc_bytes"):section(0):total(),
    },
    waits = costs.events(trace:metric("wait"), "wait", "wait_count", "lock"),
    retained = trace:heap():class("demo.A").retained,
  }
end

local SUMMARY = {
  samples = { ["demo.A.main;demo.A.leaf"] = 16, [""] = 2 },
  first = 8,
  thread = 16,
  allocated = { 600, 360 },
  waits = { { 8 * MS, 5, "demo.A" } },
  retained = 8 + 32 + 24 + 120,
}

describe("a text profile", function()
  it("reads the same however it was saved", function()
    for name, text in pairs({
      plain = TEXT,
      crlf = TEXT:gsub("\n", "\r\n"),
      marked = "\239\187\191" .. TEXT,
      spaced = TEXT:gsub("\n", "\n\n"),
      untabbed = TEXT:gsub("\t", "    "),
      unended = TEXT:sub(1, -2),
      chatter = "$ java -agentlib:hprof\nDumping...\n" .. TEXT,
      commas = TEXT:gsub("%.(00%%)", ",%1"),
    }) do
      local trace, said = open(text)
      equal(summary(trace), SUMMARY, name)
      support.lacks(said, "warning", name)
    end
  end)

  it("reads from a pipe, and with several workers", function()
    contains(support.output({ "top", "--format", "csv", "-" }, { input = TEXT }), "demo.A.leaf")
    local padding = ("TRACE 399999:\n\tdemo.B.unused(B.java:1)\n"):rep(3000)
    local padded = TEXT:gsub("\nCPU SAMPLES BEGIN", "\n" .. padding .. "CPU SAMPLES BEGIN")
    for jobs = 2, 4 do
      equal(summary(open(padded, { jobs = jobs })), SUMMARY)
    end
  end)

  it("names the references of its heap dump", function()
    local heap = open(TEXT):heap()
    local class, data = heap:class("demo.A"), heap:object(0xd0)
    equal(
      { class:refs()[1].reference, class:get("<super>").describes },
      { "demo.A.<super>", "demo.Base" }
    )
    equal(
      { data:path()[3].reference, data:path()[4].reference, data.length },
      { "[2]", "demo.A.data", 100 }
    )
  end)

  it("says what cutoff and depth left out", function()
    local trace, said = open(TEXT)
    contains(said, "cutoff left out 10.0% of the samples")
    equal(trace:info().stacks, "full")
    trace, said = open((TEXT:gsub("A%.main", "A.middle")))
    contains(said, "stacks were cut at depth=2")
    equal(trace:info().stacks, "cut")
  end)

  it("finds the threads of a deadlock, but not those that queue behind it", function()
    equal(costs.events(open(TEXT):kind("threads"), "tid", "status", "lock", "owner", "deadlock"), {
      { 200001, "blocked", "int[]", 200002, 1 },
      { 200002, "blocked", "demo.A", 200001, 1 },
      { 200003, "blocked", "demo.A", 200001, false },
    })
    local report = support.output({ "locks", "--format", "csv", support.temp_file("t.txt", TEXT) })
    contains(report, "1,200002,200001,,demo.A,")
  end)

  it("restores times from shares, and the older agent's counts from running ones", function()
    local dump =
      "CPU TIME (ms) BEGIN (total = %d) x\n 1 33.33%% 33.33%% %d 1 a.B.c\nCPU TIME (ms) END\n"
    local text = "JAVA PROFILE 1.0.1, created x\nTRACE 1:\n\ta/B.c(B.java:Native method)\n"
    local trace = open(text .. dump:format(3000, 7) .. dump:format(30, 9))
    equal(
      costs.events(trace, "section", "cpu", "calls", "stack"),
      { { 0, 1000 * MS, 7, "a.B.c" }, { 1, 10 * MS, 2, "a.B.c" } }
    )
  end)

  it("keeps the whole rows of a table that is cut, and warns of other damage", function()
    local trace, said = open(TEXT:sub(1, TEXT:find("300002 <empty trace>", 1, true) + 3))
    equal(trace:total(), 6)
    contains(said, "CPU SAMPLES has no END")
    contains(select(2, open((TEXT:gsub("60.00%% 60", "60.00 60")))), "a damaged row was dropped")
    contains(
      select(2, open((TEXT:gsub("6 300001", "6 300009")))),
      "name a trace that the file lacks"
    )
    trace, said = open(TEXT .. TEXT)
    equal(trace:total(), 18)
    contains(said, "a second profile begins")
  end)
end)

describe("a binary profile", function()
  local function profile(id_size)
    local file = writer.new(id_size, 1)
    file:record(0x0e, file:pack("I4I2", 3, 8))
    local class = file:load_class(0x50, "demo/A")
    file:record(0x0a, file:pack("I4@I4@@@", 200001, 1, 0, file:string("main"), 0, 0))
    file:trace(300001, 200001, { { class, "leaf", 7 }, { class, "main", -1 } })
    file:record(
      0x06,
      file:pack("I2I4I4I4I8I8I4BI4I4I4I4I4I4", 0, 0, 120, 1, 0, 0, 1, 8, 0, 300001, 120, 1, 360, 3)
    )
    file:record(0x0d, file:pack("I4I4I4I4", 6, 1, 6, 300001))
    return file:bytes()
  end

  it("has samples and sites, with ids of either size", function()
    for _, id_size in ipairs({ 4, 8 }) do
      local trace, said = open(profile(id_size))
      equal(
        costs.events(trace, "samples", "thread", "stack"),
        { { 6, "main", "demo.A.main;demo.A.leaf" } }
      )
      equal(
        costs.events(trace:kind("heap"), "type", "live_bytes", "alloc_count"),
        { { "byte[]", 120, 3 } }
      )
      equal(said, "")
    end
  end)

  it("adds up the older agent's samples, which each dump resets", function()
    local file = writer.new(4, 1)
    file:record(0x0e, file:pack("I4I2", 2, 8))
    file:trace(1, 0, { { file:load_class(0x50, "demo/A"), "main", 7 } })
    for _, count in ipairs({ 6, 10 }) do
      file:record(0x0d, file:pack("I4I4I4I4", count, 1, count, 1))
    end
    equal(costs.events(open(file:bytes()), "section", "samples"), { { 0, 6 }, { 1, 10 } })
  end)

  it("drops a record that is cut, and refuses a bad header", function()
    local trace, said = open(profile(4):sub(1, -2))
    equal(trace:info().metric, "live_bytes")
    contains(said, "the last record is cut short")
    for problem, bytes in pairs({
      ["inside its header"] = profile(4):sub(1, 25),
      ["only 4 or 8"] = profile(3),
    }) do
      support.raises(function()
        open(bytes)
      end, problem)
    end
  end)
end)

describe("cpu=old", function()
  local rows =
    "1 a.B.main()V <unknown caller> 100\n4 a.B.f(I)V a.B.main()V 70\n9 a.B.f(I)V a.B.f(I)V 50\n"

  it("takes a method's own time from what flows in and out", function()
    for _, text in ipairs({ "count callee caller time\n" .. rows, rows }) do
      local trace = open(text)
      local top = trace:functions()
      equal(
        { top[1].name, top[1].signature, top[1].self, top[2].self },
        { "a.B.f", "(I)V", 70 * MS, 30 * MS }
      )
      equal(
        { trace:info().stacks, trace:total(), trace:metric("calls"):total() },
        { "arcs", 100 * MS, 14 }
      )
      equal({ top[1].total, top[2].total }, { nil, 100 * MS }, "f is recursive")
    end
  end)
end)

describe("the JVMTI agent's monitor time", function()
  it("is a million times longer as true_wait", function()
    local trace = profsh.open(support.corpus("hprof/jdk8-monitor-time.hprof.txt"))
    support.near(trace:metric("wait"):total(), 10 * MS, MS // 100)
    support.equal(trace:metric("true_wait"):total(), trace:metric("wait"):total() * 1000000)
  end)
end)
