-- simpleperf's two formats. The inputs are built here, so the right answers follow from them.
local costs = require("costs")
local perf = require("perf_writer")
local support = require("support")

local equal, contains = support.equal, support.contains

local function varint(value)
  local bytes = {}
  while value & ~0x7f ~= 0 do
    table.insert(bytes, value & 0x7f | 0x80)
    value = value >> 7
  end
  table.insert(bytes, value)
  return string.char(table.unpack(bytes))
end

--- A protobuf message, from alternating field numbers and values.
local function message(...)
  local items, bytes = { ... }, ""
  for index = 1, #items, 2 do
    local number, value = items[index], items[index + 1]
    if type(value) == "string" then
      bytes = bytes .. varint(number << 3 | 2) .. varint(#value) .. value
    else
      bytes = bytes .. varint(number << 3) .. varint(value)
    end
  end
  return bytes
end

-- Each file has a path, a type, and functions of 16 bytes from the address `first` on.
local FILES = {
  {
    "/system/lib64/libc.so",
    2,
    first = 0x5000,
    offset = 0x1000,
    "start",
    "_Z4restv",
    "__dl__Z4loadv",
  },
  {
    "/apex/lib64/libart.so",
    2,
    first = 0,
    offset = 0,
    "Invoke",
    "Execute",
    "art_jni_trampoline",
    "Native",
  },
  { "/data/app/base.apk!/classes.dex", 3, first = 0x100, "a.a.main", "a.a.b" },
  { "perf.data_jit_app_cache:1-2", 2, first = 0x40000, "void a.a.b(int)", "a.c.fresh" },
  { "[kernel.kallsyms]", 0, first = -0x1000, "schedule" },
}
local START, REST, LOAD = 0x10000, 0x10010, 0x10020
local INVOKE, EXECUTE, TRAMPOLINE, NATIVE = 0x20000, 0x20010, 0x20020, 0x20030
local MAIN, DEX_B, JIT_B, FRESH = 0x30000, 0x30010, 0x40000, 0x40010

local function plain_entry(file)
  local entry = ("<zI4i8I4"):pack(file[1], file[2], file.first, #file - 2)
  for index = 3, #file do
    entry = entry .. ("<i8I4z"):pack(file.first + 16 * (index - 3), 16, file[index])
  end
  return entry .. (file.offset and ("<i8"):pack(file.offset) or "")
end

local function protobuf_entry(file)
  local entry = message(1, file[1], 2, file[2], 3, file.first)
  for index = 3, #file do
    entry = entry .. message(4, message(1, file.first + 16 * (index - 3), 2, 16, 3, file[index]))
  end
  return entry .. (file.offset and message(6, message(1, file.offset)) or "")
end

local function recording(is_protobuf)
  local writer = perf.writer():event():event({ type = 2, config = 91 })
  local entries = ""
  for _, file in ipairs(FILES) do
    entries = entries .. ("<s4"):pack((is_protobuf and protobuf_entry or plain_entry)(file))
  end
  writer:feature(is_protobuf and 132 or 128, entries, true)
  local events = "cpu-clock,1,0\nsched:sched_switch,2,91"
  writer:feature(129, ("zzzz"):pack("event_type_info", events, "trace_offcpu", "true"), true)
  writer:name(0, perf.PID, "com.example.a.long.name")
  writer:map({ start = START, size = 0x1000, offset = 0x1000, path = FILES[1][1] })
  writer:map({ start = INVOKE, size = 0x1000, path = FILES[2][1] })
  writer:map({ start = MAIN, size = 0x1000, offset = 0x100, path = FILES[3][1] })
  return writer:map({ start = JIT_B, size = 0x20, path = FILES[4][1], protection = 0x4005 })
end

local function switch_in(writer, time)
  return writer:record(14, 0, writer:pack("i4i4i8i8", perf.PID, perf.PID, time, 1))
end

local function whole_recording(is_protobuf)
  local writer = recording(is_protobuf)
  writer:sample({ EXECUTE, JIT_B, EXECUTE, DEX_B, EXECUTE, MAIN, INVOKE, START, time = 1000 })
  writer:sample({ NATIVE, TRAMPOLINE, FRESH, MAIN, START, time = 2000, period = 2 })
  writer:sample({ LOAD, INVOKE, START, time = 3000, period = 4 })
  writer:sample({ perf.KERNEL, -0x1000, perf.USER, REST, MAIN, event = 2, time = 4000 })
  switch_in(writer, 4700)
  writer:sample({ REST, START, event = 2, time = 5000 })
  writer:sample({ START + 0x800, time = 5090, period = 8 })
  return writer:sample({ REST, START, event = 2, time = 6000 })
end

local STACKS = {
  ["start;a.a.main;a.a.b"] = 1,
  ["start;a.a.main;a.c.fresh;Native"] = 2,
  ["start;Invoke;[linker]load()"] = 4,
  ["[libc.so]"] = 8,
}

local function entry(number, ...)
  return ("<s4"):pack(message(number, message(...)))
end

local function sample(time, event, period, symbol)
  local leaf, root = message(2, 1, 3, symbol), message(1, 64)
  return entry(1, 1, time, 2, 8, 3, leaf, 3, root, 4, period, 5, event)
end

local function report(more)
  return table.concat({
    "SIMPLEPERF\1\0",
    entry(5, 1, "task-clock", 1, "sched:sched_switch", 2, "com.example", 6, 1),
    sample(900, 0, 5, 0),
    sample(200, 1, 1, 1),
    entry(6, 1, 1, 2, 450, 3, 8),
    sample(100, 0, 7, -1),
    more or "",
    entry(3, 2, "/system/lib64/libc.so", 3, "start"),
    entry(3, 1, 1, 2, "/data/app/base.apk", 3, "a.a.main", 3, "a.a.b"),
    entry(4, 1, 8, 2, 7, 3, "worker"),
    entry(4, 1, 7, 2, 7, 3, "com.example"),
    "\0\0\0\0",
  })
end

local function open(bytes, options)
  return costs.open(support.temp_file("app.trace", bytes), options)
end

describe("simpleperf's perf.data", function()
  it("is named from its own symbols, in both layouts, without the interpreter", function()
    for _, is_protobuf in ipairs({ false, true }) do
      local trace = open(whole_recording(is_protobuf):bytes())
      equal(trace:info().format, "simpleperf")
      equal(costs.stacks(trace), STACKS)
      equal(trace:thread("com.example.a.long.name"):metric("cpu"):total(), 15)
    end
  end)

  it("keeps the interpreter on request", function()
    local words =
      { "export", "--as", "folded", "--interpreter-frames", support.data("simpleperf/made.data") }
    contains(support.output(words), "start;Invoke;a.a.main;Execute;a.a.b;Execute;a.a.b;Execute 1\n")
  end)

  it("gives compiled code the module of its dex file, and keeps its recursion", function()
    local trace = open(recording():sample({ JIT_B, JIT_B, DEX_B, FRESH }):bytes())
    local function with_module(frame)
      return frame.name .. "@" .. frame.module
    end
    equal(
      costs.stacks(trace, with_module),
      { ["a.c.fresh@[JIT cache];a.a.b@classes.dex;a.a.b@classes.dex"] = 1 }
    )
  end)

  it("ends a wait at the next switch or sample, and counts those without an end", function()
    local trace, messages = open(whole_recording():bytes())
    local waits = trace:metric("off_cpu")
    equal(waits:info().kind, "off_cpu")
    equal(costs.stacks(waits), { ["a.a.main;rest();schedule"] = 700, ["start;rest()"] = 90 })
    equal(costs.events(waits, "time", "duration"), { { 3000, 700 }, { 4000, 90 } })
    contains(messages, "had not ended when the recording did (1 in all)")
  end)

  it(
    "steps over a record of more than 64 KiB, and reads the kernel's symbols from a split one",
    function()
      local writer = perf.writer():event():feature(128, "", true)
      table.insert(writer.records, ("<I4I2I2"):pack(32775, 1, 8) .. ("\9"):rep(1 << 16))
      local symbols = ("<I4I4s4"):pack(
        32769,
        0,
        "ffffffffffffe010 t second\nffffffffffffe000 T first\n"
      )
      writer
        :record(32772, 0, symbols:sub(1, 24))
        :record(32772, 0, symbols:sub(25))
        :record(32773, 0, "")
      writer:sample({ perf.KERNEL, -0x1ff0, -0x1ff1 })
      equal(costs.stacks(open(writer:bytes())), { ["first;second"] = 1 })
    end
  )

  it("gives the samples by module when it is cut short", function()
    local writer = whole_recording()
    local bytes = writer:bytes()
    local trace, messages = open(bytes:sub(1, bytes:find(writer.records[#writer.records], 1, true)))
    equal(trace:kind("cpu-clock"):total(), 15)
    contains(messages, "the names of functions are lost")
  end)

  it("warns of a damaged list of symbols", function()
    local writer = whole_recording()
    local trace, messages =
      open(writer:feature(128, writer.features[128] .. "\9\0\0\0x", true):bytes())
    equal(costs.stacks(trace), STACKS)
    support.matches(messages, "offset %d+: the list of files and symbols is damaged")
  end)
end)

describe("simpleperf's report", function()
  it("has stacks, threads and waits, though its samples are out of order", function()
    local trace = open(report())
    equal(costs.stacks(trace:metric("cpu")), { ["start;a.a.main"] = 5, ["start;[base.apk]"] = 7 })
    equal(
      costs.events(trace, "time", "thread", "pid", "process")[1],
      { 800, "worker", 7, "com.example" }
    )
    equal(costs.stacks(trace:metric("off_cpu")), { ["start;a.a.b"] = 250 })
  end)

  it("gives the same with any number of workers", function()
    local bytes = report(sample(1000, 0, 1, 1):rep(20000) .. sample(1, 9, 1, 0))
    for _, jobs in ipairs({ 1, 3 }) do
      local trace, messages = open(bytes, { jobs = jobs })
      equal(costs.stacks(trace)["start;a.a.b"], 20000)
      contains(messages, "an entry is damaged")
    end
  end)

  it("warns when it is cut among its names, and is refused when it is cut before them", function()
    local trace, messages = open(report():sub(1, -10))
    equal(trace:total(), 12)
    support.matches(messages, "offset %d+: the report is cut short")
    support.raises(function()
      open(report():sub(1, 90))
    end, "its samples have no names")
    support.raises(function()
      open("SIMPLEPERF\2\0\0\0\0\0")
    end, "version 2")
  end)
end)

describe("both formats of simpleperf", function()
  it("take --mapping", function()
    local mapping = support.temp_file("mapping.txt", "shop.Till -> a.a:\n    void add(int) -> b\n")
    for _, bytes in ipairs({ whole_recording():bytes(), report(sample(1000, 0, 1, 1)) }) do
      equal(open(bytes, { mapping = mapping }):include("shop.Till.add"):total(), 1)
    end
  end)

  it("have samples in tests/data that were built here", function()
    for name, bytes in pairs({ data = whole_recording(true):bytes(), trace = report() }) do
      local path = "tests/data/simpleperf/made." .. name
      if os.getenv("PROFSH_UPDATE") then
        support.write(path, bytes)
      end
      equal(support.read(path), bytes)
    end
  end)
end)
