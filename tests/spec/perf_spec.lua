local costs = require("costs")
local perf = require("perf_writer")
local support = require("support")

local equal, contains = support.equal, support.contains
local KERNEL, USER, PID = perf.KERNEL, perf.USER, perf.PID

local function recorded(name)
  return costs.open(support.data("perf/" .. name), { symbols = { support.data("perf/bin") } })
end

describe("perf.data, as perf wrote it,", function()
  it("agrees with perf report", function()
    local trace, said = recorded("fp.data.gz")
    support.lacks(said, "warning")
    equal({ trace:info().kind, trace:info().metric }, { "cpu-clock:u", "period" })
    costs.expect(trace, 318250000, { descend = { 36000000, 70250000 } })
    equal(trace:metric("cpu"):total(), 318250000)
    local samples = trace:metric("samples")
    costs.expect(samples:thread("miller 1"), 366, { stone_grind = { 48, 149 } })
    costs.expect(
      samples:thread(22658),
      311,
      { after_fork = { 100, 127 }, after_exec = { 103, 183 } }
    )
    -- Two plug-ins were loaded at one address, one after the other.
    costs.expect(samples, 1273, { rye_work = { 73, 73 }, oat_work = { 77, 77 } })
  end)

  it("may be piped and compressed", function()
    costs.expect(recorded("pipe-zstd.data"):metric("samples"), 1014, { descend = { 102, 185 } })
  end)

  it("is unwound from copies of the stack", function()
    local expected = { blend = { 98, 98 }, pong = { 32, 38 }, descend = { 25, 75 } }
    costs.expect(recorded("dwarf.data.gz"):metric("samples"), 237, expected)
  end)

  it("is unwound on 32-bit x86", function()
    -- The counts are addr2line's, for the sampled addresses; the callers are by construction.
    local trace, said = recorded("i386.data.gz")
    equal(said, "")
    equal(costs.stacks(trace:metric("samples")), {
      ["_start;plain"] = 1,
      ["_start;plain;realigned"] = 2,
      ["_start;plain;realigned;variable"] = 2,
      ["_start;plain;realigned;variable;leaf"] = 139,
    })
  end)

  it("weighs the members of a group by their counters", function()
    local trace = recorded("group-read.data.gz"):kind("cpu-clock")
    costs.expect(trace, 125590061, { pong = { 9497991, 14008508 } })
  end)

  it("names generated code from its map", function()
    local expected = { ["JS:*hot loop app.js:7"] = { 332, 332 }, run_generated = { 0, 502 } }
    costs.expect(recorded("jit.data.gz"):metric("samples"), 524, expected)
  end)

  it("is read as far as it goes when perf was killed or the file is cut", function()
    local killed, said = recorded("killed.data.gz")
    contains(said, "perf was killed")
    costs.expect(killed:metric("samples"), 1543, { pong = { 297, 476 } })
    local whole = costs.unpacked("perf/fp.data.gz")
    local cut, warning = costs.open(support.temp_file("cut", whole:sub(1, 70001)))
    contains(warning, "offset 70001: the file is cut short")
    equal(cut:metric("samples"):total(), 656)
    support.raises(function()
      costs.open(support.temp_file("cut", whole:sub(1, 60)))
    end, "offset 60: the file ends within its header")
  end)

  it("gives the same bytes with any number of workers", function()
    local function events(jobs)
      local bin, data = support.data("perf/bin"), support.data("perf/fp.data.gz")
      local trace, said = costs.open(data, { symbols = { bin }, jobs = jobs })
      return { said, costs.events(trace, "time", "thread", "process", "period", "stack") }
    end
    equal(events(3), events(1))
  end)
end)

describe("perf.data", function()
  local files = {
    [("perf-%d.map"):format(PID)] = "1000 100 main\n1100 100 work\n1200 100 leaf\n",
    kallsyms = "ffffffff81000000 T _stext\nffffffff81000100 T sys_read\nffffffff81000200 T _etext",
  }
  local MAIN, WORK, LEAF, SYS_READ = 0x1010, 0x1110, 0x1210, 0xffffffff81000110

  local function with_code(writer)
    return writer:map({ start = 0x1000, size = 0x1000, path = "//anon" })
  end

  local function open(writer)
    local path = writer:save(files)
    return costs.open(path, { kallsyms = path:gsub("perf%.data$", "kallsyms") })
  end

  it("is read in either byte order and word size, and from a pipe", function()
    for _, machine in ipairs({ { "<", 8 }, { "<", 4 }, { ">", 8 }, { ">", 4 } }) do
      local writer = perf.writer(table.unpack(machine)):event():feature(6, "s390x")
      writer:feature(machine[2] == 8 and 35 or 33, "of a later perf")
      writer:sample({ USER, LEAF, MAIN, time = 30, period = 7, tid = 9 })
      with_code(writer):name(10, 9, "early"):name(40, 9, "late")
      local piped = support.write(support.temp_folder(files) .. "/piped", writer:piped())
      for _, trace in ipairs({ open(writer), (costs.open(piped)) }) do
        equal(
          costs.events(trace, "period", "pid", "thread", "stack"),
          { { 7, PID, "early", "main;leaf" } }
        )
      end
      equal(open(writer):info().facts[2].value, "s390x")
    end
  end)

  it("keeps events apart, and defaults to the first that has samples", function()
    local writer = perf.writer():event({ config = 9 }):event({ type = 0 }):event({ config = 2 })
    with_code(writer:event()):sample({ MAIN, event = 4, period = 5 })
    local trace = open(writer:sample({ WORK, event = 3, period = 2 }))
    equal({ trace:info().kind, trace:info().unit }, { "page-faults", "count" })
    equal(costs.stacks(trace), { work = 2 })
    equal(costs.stacks(trace:metric("cpu")), { main = 5 })
  end)

  it("counts time from the earliest sample", function()
    local writer = with_code(perf.writer():event())
    writer:sample({ MAIN, time = 9000000250 }):sample({ MAIN, time = 9000000000 })
    equal(costs.events(open(writer), "time"), { { 250 }, { 0 } })
  end)

  it("gives a child its parent's name and mappings as they were at the fork", function()
    local writer = with_code(perf.writer():event()):name(0, PID, "parent"):fork(10, 7, 7, PID)
    writer:map({ start = 0x1000, size = 0x1000, path = "/none/libnew.so", time = 20 })
    writer
      :sample({ WORK, pid = 7, time = 30 })
      :sample({ WORK, time = 30 })
      :sample({ WORK, time = 5 })
    equal(costs.events(open(writer), "pid", "process", "stack"), {
      { 7, "parent", "work" },
      { PID, "parent", "[libnew.so]" },
      { PID, "parent", "work" },
    })
  end)

  it("looks a return address up in the call before it", function()
    local writer = with_code(perf.writer():event()):sample({ USER, 0x1200, 0x1200, 0x1100 })
    equal(costs.stacks(open(writer)), { ["main;work;leaf"] = 1 })
  end)

  it("joins the kernel's frames to the program's, also when those are deferred", function()
    local writer = with_code(perf.writer():event())
    writer:sample({ KERNEL, SYS_READ, USER, WORK, MAIN })
    writer
      :sample({ KERNEL, SYS_READ, perf.DEFERRED, 77 })
      :sample({ KERNEL, SYS_READ, perf.DEFERRED, 78 })
    local trace, said = open(writer:timed(22, 2, 9, writer:words({ 77, 2, LEAF, MAIN })))
    equal(
      costs.stacks(trace),
      { ["main;work;sys_read"] = 1, ["main;leaf;sys_read"] = 1, sys_read = 1 }
    )
    contains(said, "1 of 3 stacks lack outer frames")
  end)

  it("charges a precise event to its ip, not to where the interrupt arrived", function()
    local writer =
      with_code(perf.writer():event()):sample({ KERNEL, SYS_READ, USER, WORK, MAIN, ip = LEAF })
    equal(costs.stacks(open(writer)), { ["main;leaf"] = 1 })
  end)

  it("takes calls from branch records", function()
    local writer = with_code(perf.writer():event({ fields = perf.BRANCHES, branch_type = 1 << 11 }))
    writer:sample({ ip = LEAF, rest = writer:words({ 2, WORK, 0x1200, 0, MAIN, 0x1100, 0 }) })
    equal(costs.stacks(open(writer)), { ["main;work;leaf"] = 1 })
  end)

  it("says when the calls fill the processor's branch records", function()
    local writer = with_code(perf.writer():event({ fields = perf.BRANCHES, branch_type = 1 << 11 }))
    writer:feature(28, writer:pack("I4s4s4", 1, "branches\0", "2\0"), true)
    writer:sample({ ip = WORK, rest = writer:words({ 1, MAIN, 0x1100, 0 }) })
    writer:sample({ ip = LEAF, rest = writer:words({ 2, WORK, 0x1200, 0, MAIN, 0x1100, 0 }) })
    contains(select(2, open(writer)), "1 of 2 stacks lack outer frames: they fill the processor's")
  end)

  it("takes a sample without branches, whose index the kernel leaves out", function()
    local writer = with_code(perf.writer():event({ fields = perf.BRANCHES, branch_type = 1 << 17 }))
    local trace, said = open(writer:sample({ LEAF, MAIN, rest = writer:words({ 0 }) }))
    equal({ costs.stacks(trace), said }, { { ["main;leaf"] = 1 }, "" })
  end)

  it("has the time off the CPU, as sums without a moment or as single waits", function()
    local function off_cpu(fields)
      local writer = with_code(perf.writer():event({ config = 10, fields = fields }))
      return writer:record(78, 0, writer:words({ 2, 1 }) .. "offcpu-time\0\0\0\0\0")
    end
    local sums = off_cpu():sample({ USER, WORK, MAIN, time = ~0 << 32, period = 700 })
    local trace = open(sums):metric("off_cpu")
    equal({ trace:info().unit, costs.stacks(trace) }, { "ns", { ["main;work"] = 700 } })
    equal(costs.events(trace, "time"), { { false } })
    local waits = off_cpu(perf.RAW)
    local wait = waits:pack("i4i4", PID, 9)
      .. waits:words({ 800, 3, USER, LEAF, MAIN, 0 })
      .. "pad "
    waits:sample({ ip = SYS_READ, pid = 1, rest = waits:pack("s4", wait) })
    equal(costs.events(open(waits), "tid", "period", "stack"), { { 9, 800, "main;leaf" } })
  end)

  it("names code in huge pages from the JIT map", function()
    local map = { start = 0x1000, size = 0x1000, path = "/mnt/huge/code", flags = 0x40002 }
    equal(costs.stacks(open(perf.writer():event():map(map):sample({ WORK }))), { work = 1 })
  end)

  it("keeps the vDSO of a 32-bit process apart", function()
    local writer = perf.writer():event():feature(6, "x86_64")
    for pid, start in ipairs({ 0xf7f00000, 0x7ffc00000000 }) do
      writer:map({ pid = pid, start = start, size = 0x2000, path = "[vdso]" })
      writer:sample({ start + 8, pid = pid, period = pid })
    end
    equal(costs.stacks(open(writer)), { ["[vdso32]"] = 1, ["[vdso]"] = 2 })
  end)

  it("says when stacks reach the kernel's limit", function()
    local chain = { USER }
    for depth = 1, 127 do
      chain[depth + 1] = WORK
    end
    local trace, said = open(with_code(perf.writer():event()):sample(chain))
    equal(trace:info().stacks, "cut")
    contains(said, "perf_event_max_stack")
  end)

  it("reports lost samples and leaves them out of the total", function()
    local writer = with_code(perf.writer():event()):sample({ MAIN })
    local trace, said = open(writer:timed(2, 0, 5, writer:words({ 1, 40 })))
    equal(trace:total(), 1)
    support.matches(said, "warning: .* 40 samples were lost")
  end)

  it("skips a sample that is shorter than it claims", function()
    local writer = with_code(perf.writer():event()):sample({ MAIN })
    local trace, said = open(writer:record(9, 2, writer:words({ 1, MAIN, 0, 0, 1, 1 << 60 })))
    equal(trace:total(), 1)
    contains(said, "a sample is damaged")
  end)

  it("gives a tracepoint its name and fields", function()
    local format = "name: wake\nID: 42\nformat:\n"
      .. "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
      .. "\tfield:short pid;\toffset:2;\tsize:2;\tsigned:1;\n"
      .. "\tfield:__data_loc char[] comm;\toffset:4;\tsize:4;\tsigned:0;\n"
    local writer = with_code(perf.writer():event({ type = 2, config = 42, fields = perf.RAW }))
    writer:tracepoints("sched", { format })
    writer:sample({ MAIN, rest = writer:pack("s4", writer:pack("I2i2I2I2z", 42, -3, 8, 4, "cat")) })
    local trace = open(writer)
    equal(trace:info().kind, "sched:wake")
    equal(costs.events(trace, "arg_pid", "comm"), { { -3, "cat" } })
  end)

  it("shows a tracepoint's addresses as addresses", function()
    local format = "name: kfree\nID: 42\nformat:\n"
      .. "\tfield:unsigned long call_site;\toffset:0;\tsize:8;\tsigned:0;\n"
      .. "\tfield:u64 arg1;\toffset:8;\tsize:8;\tsigned:0;\n"
      .. "\tfield:long ret;\toffset:16;\tsize:8;\tsigned:1;\n"
    local writer = with_code(perf.writer():event({ type = 2, config = 42, fields = perf.RAW }))
    writer:tracepoints("kmem", { format })
    local values = writer:pack("i8i8i8i4", 0x401000, 0xffffffff81645b10, -22, 0)
    writer:sample({ MAIN, rest = writer:pack("s4", values) })
    local listed = support.output({ "events", "--format", "csv", writer:save(files) })
    contains(listed, "0x401000,0xffffffff81645b10,-22")
  end)

  it("is read from the folder that --threads writes", function()
    local path = with_code(perf.writer():event()):save(files)
    local folder = path:match("^(.*)/")
    assert(os.rename(path, folder .. "/data"))
    support.write(folder .. "/data.0", "")
    support.write(folder .. "/data.1", table.concat(perf.writer():sample({ LEAF, MAIN }).records))
    equal(costs.stacks(costs.open(folder, { symbols = { folder } })), { ["main;leaf"] = 1 })
  end)

  it("names simpleperf's reader when it meets one of its features", function()
    local writer = perf.writer():event()
    support.raises(function()
      open(writer:record(80, 0, writer:words({ 129 })))
    end, "it is a simpleperf recording")
  end)

  it("is refused past the limit of events", function()
    local writer = perf.writer()
    for _ = 1, 4097 do
      writer:event()
    end
    support.raises(function()
      open(writer)
    end, "past the limit of 4096 events")
  end)

  local BASE, SP, START, MIDDLE, LEAF_START = 0x7f0000000000, 0x7ffc0000, 0x39c, 0x3a4, 0x3b4

  it("takes the caller of an AArch64 leaf from the link register, where that holds it", function()
    local writer =
      perf.writer():feature(6, "aarch64"):event({ fields = 1 << 12, registers = 1 << 30 })
    writer:map({ start = BASE, size = 0x1000, path = support.data("symbols/arm64.so") })
    local link, outermost = writer:words({ 2, BASE + MIDDLE + 12 }), BASE + START + 4
    writer:sample({ USER, BASE + LEAF_START, outermost, rest = link })
    writer:sample({ USER, BASE + LEAF_START, BASE + MIDDLE + 12, outermost, rest = link })
    writer:sample({ USER, BASE + MIDDLE + 12, outermost, rest = link })
    equal(costs.stacks(open(writer)), { ["start;middle;leaf"] = 2, ["start;middle"] = 1 })
  end)

  it("is unwound on AArch64", function()
    local writer =
      perf.writer():feature(6, "aarch64"):event({ fields = perf.UNWIND, registers = 7 << 30 })
    writer:map({ start = BASE, size = 0x1000, path = support.data("symbols/arm64.so") })
    local signed_return = 0x5a << 48 | BASE + START + 4
    local registers = writer:words({ 2, BASE + MIDDLE + 12, SP, BASE + LEAF_START })
    for _, used in ipairs({ 48, 16 }) do
      local stack = writer:words({ 48, 0, 0, 0, 0, signed_return, 0, used })
      writer:sample({ ip = BASE + LEAF_START, rest = registers .. stack })
    end
    local trace, said = open(writer)
    equal(costs.stacks(trace), { ["start;middle;leaf"] = 1, ["middle;leaf"] = 1 })
    contains(said, "1 of 2 stacks lack outer frames: they are larger than their copy")
  end)
end)

describe("a perf.data that the workers scan together", function()
  --- Each sample carries data that looks like records which rename its thread.
  local function with_decoys()
    local decoy = perf.writer():name(0, PID, "decoy").records[1]:rep(20)
    local writer = perf.writer():event({ fields = perf.RAW })
    for time = 1, 2000 do
      if time % 100 == 1 then
        writer:name(time, PID, "name " .. time // 100)
      end
      writer:sample({ 0x10, time = time, rest = string.pack("<s4", "\0\0\0\0" .. decoy) })
      if time == 1500 then -- a block of hardware trace follows its record
        writer:record(71, 0, writer:words({ 100 * #decoy, 0, 0, 0, 0 }))
        table.insert(writer.records, decoy:rep(100))
      end
    end
    return writer
  end

  it("has the same records wherever they guess that one begins", function()
    local writer = with_decoys()
    for _, bytes in ipairs({ writer:bytes(), writer:piped() }) do
      local path = support.temp_file("perf.data", bytes)
      for jobs = 1, 4 do
        local threads = costs.open(path, { jobs = jobs }):group("thread")
        equal(#threads, 20)
        for _, row in ipairs(threads) do
          equal({ row.thread:match("^name"), row.events }, { "name", 100 })
        end
      end
    end
  end)

  it("ends at a damaged record, though whole ones follow it", function()
    local writer = perf.writer():event()
    for time = 1, 5000 do
      writer:sample({ 0x10, time = time })
    end
    writer.records[3001] = ("\0"):rep(#writer.records[3001])
    for jobs = 1, 3 do
      local trace, said = costs.open(writer:save(), { jobs = jobs })
      equal(trace:info().events, 3000)
      contains(said, "a record is cut short or damaged")
    end
  end)
end)
