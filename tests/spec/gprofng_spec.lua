-- gprofng experiments that are written here, so that every number is known by construction.
local costs = require("costs")
local support = require("support")
local writer = require("gprofng_writer")

local equal, contains = support.equal, support.contains
local MS, SECOND = 1000000, 1000000000
local RUNNING = 10
local MALLOC, FREE, REALLOC, MMAP, MUNMAP = 0, 1, 2, 3, 4

local function experiment(spec, files)
  return support.temp_folder(writer.add(files or {}, "t.er", spec)) .. "/t.er"
end

local function open(spec, files)
  return costs.open(experiment(spec, files))
end

local function tick(time, stack)
  return { time, stack, RUNNING, 1 }
end

describe("a gprofng clock profile", function()
  it("reads in either word size and byte order", function()
    for _, spec in ipairs({
      {},
      { word = 4 },
      { big_endian = true },
      { word = 4, big_endian = true },
    }) do
      spec.profile = { tick(5, { 1, 2, 3 }), { 6, { 1, 2 }, RUNNING, 3 }, tick(7, { -2, 4 }) }
      local trace, said = open(spec)
      equal(
        costs.stacks(trace),
        { ["f1;f2;f3"] = MS, ["f1;f2"] = 3 * MS, ["<Truncated-stack>;f4"] = MS }
      )
      equal({ trace:info().stacks, said }, { "cut", "" })
      equal(costs.events(trace, "time", "pid", "tid", "process", "core")[1], { 5, 7, 7, "prog", 1 })
    end
  end)

  it("counts sleep as wall time on Solaris", function()
    local trace = open({ states = 10, profile = { { 1, { 1 }, 0, 2 }, { 2, { 2 }, 7, 5 } } })
    equal(
      costs.events(trace, "cpu", "wall", "state"),
      { { 2 * MS, 2 * MS, "user" }, { 0, 5 * MS, "sleep" } }
    )
  end)

  it("counts a kernel profile's samples as CPU time", function()
    local trace = open({ states = 3, profile = { { 1, { 1 }, 11, 2 } } })
    equal({ trace:total(), trace:has("wall") }, { 2 * MS, false })
  end)

  it("makes an event of each state that an old clock packet counts", function()
    local names = "UCPU SCPU TRAP TFLT DFLT KFLT ULCK TSLP WCPU TSTP"
    local log, offset = '<profpckt kind="1">\n<field name="FRINFO" offset="4" type="INT64"/>\n', 12
    for name in names:gmatch("%S+") do
      log = log .. ('<field name="%s" offset="%d" type="INT32">\n'):format(name, offset)
      log, offset = log .. '<state value="0" name="none"/>\n</field>\n', offset + 4
    end
    local path = experiment({ states = 10, profile = { tick(5, { 1, 2 }) }, log = log })
    local format = "<I2I2I8" .. ("I4"):rep(10)
    support.write(path .. "/profile", format:pack(52, 1, 1, 1, 2, 3, 4, 0, 6, 7, 8, 9, 10))
    local trace = costs.open(path)
    equal(costs.events(trace, "samples", "state"), {
      { 1, "user" },
      { 2, "system" },
      { 3, "trap" },
      { 4, "text fault" },
      { 6, "kernel fault" },
      { 7, "lock" },
      { 8, "sleep" },
      { 9, "run queue" },
      { 10, "stopped" },
    })
    equal(
      { costs.stacks(trace), trace:metric("wall"):total() },
      { { ["f1;f2"] = 6 * MS }, 50 * MS }
    )
  end)

  it("puts native frames under a native Java method, in either byte order", function()
    local program =
      '<event kind="map" object="function" tstamp="0.0" vaddr="0xA000" size="16" name="[n]"/>'
    for _, order in ipairs({ "<", ">" }) do
      local path = experiment({
        big_endian = order == ">",
        profile = { tick(5, { 1 }) },
        log = '<profile name="jprofile"/>\n',
        map = program,
      })
      local native = (order .. "I4I4I8I8"):pack(24, 1, 1, 0xa000)
      local java = (order .. "I4I4I8i4I4I8"):pack(32, 2, 2, -3, 0xdead, 0x77)
      support.write(
        path .. "/data.frameinfo",
        (order .. "I2I2I4I8"):pack(72, 11, 16, 1) .. native .. java
      )
      equal(costs.stacks(costs.open(path)), { ["[unknown Java method 0x77];[n]"] = MS }, order)
    end
  end)

  it("names an address by what lay there at the time", function()
    local map = '<event kind="unmap" tstamp="1.0" vaddr="0x1000"/>\n'
      .. '<event kind="map" object="function" tstamp="2.0" vaddr="0x1000"'
      .. ' size="8" name="a "new" one"/>'
    local ticks =
      { tick(5, { 1 }), tick(SECOND + 5, { 1 }), tick(2 * SECOND + 5, { 1 }), tick(5, { 20 }) }
    equal(
      costs.stacks(open({ profile = ticks, map = map })),
      { f1 = MS, ['a "new" one'] = 2 * MS, ["[unknown]"] = MS }
    )
  end)

  it("takes names from Studio 12.3's archive of a library", function()
    local map = '<event kind="map" object="segment" tstamp="0.0" vaddr="0xA000" size="4096"'
      .. ' foffset="+0x2000" modes="0x005" name="/usr/lib/x86_64-linux-gnu/libold.so"/>'
    local archive = ("<I2I2I4I2I2I4I4I4c8"):pack(0x100, 8, 0, 0x500, 24, 0x2000, 9, 0, "_Z3oldi")
    local files = { ["t.er/archives/libold.so.dnWuQRcLhw9"] = archive }
    equal(
      costs.stacks(open({ profile = { tick(5, { 10 }) }, map = map }, files)),
      { ["old(int)"] = MS }
    )
  end)

  it("has sections and labels", function()
    local log =
      '<event kind="sample" tstamp="0.0" id="0"/>\n<event kind="sample" tstamp="1.5" id="1"/>\n'
    local labels = '<id name="warm" cmd="start" lbl_ts="0.5" relative="0"/>\n'
      .. '<id name="warm" cmd="stop" tstamp="102.0" lbl_ts="-0.25" relative="2"/>\n'
    local ticks =
      { tick(5, { 1 }), tick(SECOND, { 1 }), tick(1600 * MS, { 1 }), tick(1800 * MS, { 1 }) }
    local trace = open({ profile = ticks, log = log }, { ["t.er/labels.xml"] = labels })
    equal(
      costs.events(trace, "section", "label"),
      { { 0, false }, { 0, "warm" }, { 1, "warm" }, { 1, false } }
    )
  end)

  local LOST_TIMER = '<event kind="cwarn" id="207">1000 -> 0</event>\n'

  --- Ticks of 1 ms on the main thread (f1) and another (f2), in a run that used `used_ms` of CPU.
  local function open_ticks(main, other, used_ms, log)
    local function usage(ms)
      return ("\0"):rep(72) .. ("<i8i8"):pack(ms // 1000, ms % 1000 * MS) .. ("\0"):rep(416)
    end
    local ticks = { { 5, { 1 }, RUNNING, main }, { 6, { 2 }, RUNNING, other, tid = 8 } }
    local files = { ["t.er/overview"] = usage(20) .. usage(20 + used_ms) }
    return open({ profile = ticks, log = log }, files)
  end

  it("weighs the main thread's samples by 100 ms where it lost its timer", function()
    for _, log in ipairs({ LOST_TIMER, "" }) do -- a run that was killed lacks the warning
      local trace, said = open_ticks(20, 500, 2550, log)
      equal({ costs.stacks(trace), said }, { { f1 = 2000 * MS, f2 = 500 * MS }, "" })
      equal(costs.stacks(trace:metric("booked_cpu")), { f1 = 20 * MS, f2 = 500 * MS })
    end
  end)

  it("weighs samples by the kernel's tick where that is longer than their interval", function()
    equal(costs.stacks((open_ticks(2, 500, 2200, LOST_TIMER))), { f1 = 200 * MS, f2 = 2000 * MS })
    equal(costs.stacks((open_ticks(300, 200, 2000))), { f1 = 1200 * MS, f2 = 800 * MS })
  end)

  it("leaves samples alone that agree with the system's count", function()
    equal(costs.stacks((open_ticks(300, 200, 520))), { f1 = 300 * MS, f2 = 200 * MS })
  end)

  it("says when the samples fall short of the CPU time even so", function()
    local _, said = open_ticks(1, 0, 2000, LOST_TIMER)
    contains(said, "add up to 100 ms, but the system counted 2000 ms")
  end)
end)

describe("gprofng's other kinds", function()
  it("replays allocations in time order, not in that of the file", function()
    local trace, said = open({
      heaptrace = {
        { 20, { 1 }, FREE, 0x100 },
        { 30, { 2 }, MALLOC, 0x100, 7 },
        { 10, { 1 }, MALLOC, 0x100, 5 },
        { 40, { 3 }, REALLOC, 0x200, 9, 0x100 },
        { 50, { 4 }, MALLOC, 0x200, 11 },
        { 60, { 5 }, MALLOC, 0, 1 << 60 },
        { 70, { 5 }, FREE, 0x999 },
      },
    })
    equal(costs.events(trace, "time", "freed", "alloc_bytes", "live_bytes"), {
      { 30, 40, 7, 0 },
      { 10, 20, 5, 0 },
      { 40, 50, 9, 0 },
      { 50, false, 11, 11 },
    })
    equal({ said, trace:at(45):total() }, { "", 9 })
  end)

  it("frees mappings byte by byte, as a plain model does", function()
    local random, events, owners, levels = support.generator(4), {}, {}, {}
    for time = 1, 200 do
      local start, size, is_mapping = random(60), random(12), random(2) == 1
      events[time], levels[time] = { time, { 1 }, is_mapping and MMAP or MUNMAP, start, size }, 0
      for byte = start, start + size - 1 do
        owners[byte] = is_mapping or nil
      end
      for _ in pairs(owners) do
        levels[time] = levels[time] + 1
      end
    end
    local trace = open({ heaptrace = events })
    for time, level in ipairs(levels) do
      equal(trace:at(time):total(), level, "at " .. time)
    end
    equal(trace:metric("live_bytes"):total(), levels[200])
  end)

  it("names files through descriptors", function()
    local trace = open({
      iotrace = {
        { 30, { 1 }, 1, 4, 100, writer.START + 25 },
        { 10, { 1 }, 2, 3, 0, 0, 0, "a.txt" },
        { 20, { 1 }, 2, 4, 0, 0, 3 },
        { 40, { 1 }, 3, 3 },
        { 50, { 1 }, 5, 3, -1 },
        { 60, { 1 }, 2, 4 },
        { 70, { 1 }, 0, 4, 8 },
        { 80, { 1 }, 1, 1, 2 },
      },
    })
    equal(
      costs.events(
        trace:where("op == 'read' or op == 'write'"),
        "time",
        "file",
        "size",
        "failed",
        "io_time"
      ),
      {
        { 25, "a.txt", 100, 0, 5 },
        { 50, "[fd 3]", 0, 1, 0 },
        { 70, "[pipe or socket]", 8, 0, 0 },
        { 80, "[stdout]", 2, 0, 0 },
      }
    )
  end)

  it("has waits and hardware counters", function()
    local trace = open({
      synctrace = { { 90, { 1 }, writer.START + 20, 0xabc } },
      hwcounters = {
        { 1, { 1 }, 1, 5000 },
        { 2, { 1 }, 2, 70 },
        { 3, { 1 }, 1, math.mininteger + 9 },
      },
    })
    equal(costs.events(trace, "time", "wait", "lock"), { { 20, 70, 0xabc } })
    equal(trace:kind("cycles"):total(), 5000)
  end)

  it("has counters that the log names after their packets, as the collector does", function()
    local log = '<profdata fname="hwcounters"/>\n'
    for _, kind in ipairs({ 3, 7 }) do
      log = log
        .. ('<profpckt kind="%d">\n'):format(kind)
        .. '<field name="HWCTAG" offset="48" type="INT32"/>\n'
        .. '<field name="HWCINT" offset="56" type="INT64"/>\n</profpckt>\n'
    end
    log = log
      .. '<profile name="hwcounter" hwcname="insts" interval="9" tag="0" memop="0"/>\n'
      .. '<profile name="hwcounter" hwcname="llm" interval="9" tag="1" memop="0"/>\n'
    local function packet(kind, tag, count)
      return ("<I2I2c44I4xxxxI8"):pack(64, kind, "", tag, count)
    end
    local packets = packet(3, 0, 1 << 33) .. packet(7, 1, 20) .. packet(3, 1, 3)
    local trace = open({ log = log }, { ["t.er/hwcounters"] = packets })
    equal({ trace:kind("insts"):total(), trace:kind("llm"):total() }, { 1 << 33, 23 })
  end)
end)

describe("several gprofng experiments", function()
  it("count time from the first process, and skip a descendant without a log", function()
    local child = { pid = 8, start = writer.START + SECOND, profile = { tick(5, { 2 }) } }
    local files = writer.add({ ["t.er/_f2.er/profile"] = "" }, "t.er/_f1.er", child)
    local trace, said = open({ profile = { tick(5, { 1 }) } }, files)
    equal(
      costs.events(trace, "time", "pid", "experiment"),
      { { 5, 7, "t.er" }, { SECOND + 5, 8, "_f1.er" } }
    )
    support.matches(said, "^warning: .*_f2.er/log.xml: it is missing.*skipped")
  end)

  it("add up in a group, however its file was saved", function()
    local group = "#analyzer experiment group\n# two\na.er extra\n\nmore/b.erg"
    for _, text in ipairs({ group, "\239\187\191" .. group:gsub("\n", "\r\n") }) do
      local files = { ["g.erg"] = text, ["more/b.erg"] = "#analyzer experiment group\nb.er\n" }
      writer.add(files, "a.er", { profile = { tick(5, { 1 }) } })
      writer.add(files, "more/b.er", { states = 10, profile = { { 5, { 1 }, 0, 2 } } })
      local trace, said = costs.open(support.temp_folder(files) .. "/g.erg")
      equal({ costs.stacks(trace), said }, { { f1 = 3 * MS }, "" })
    end
  end)

  it("are refused when a group holds itself", function()
    support.raises(function()
      costs.open(support.temp_file("g.erg", "#analyzer experiment group\ng.erg\ng.erg\n"))
    end, "past the limit of 8 levels")
  end)
end)

describe("a damaged gprofng experiment", function()
  local spec = { profile = { tick(1, { 1 }), tick(2, { 2 }) } }

  it("keeps its whole events", function()
    local path = experiment(spec)
    support.write(path .. "/profile", support.read(path .. "/profile"):sub(1, 60))
    os.remove(path .. "/data.frameinfo")
    local trace, said = costs.open(path)
    equal(costs.stacks(trace), { [""] = MS })
    contains(said, "profile: offset 52: an event is cut short")
    contains(said, "data.frameinfo is missing")
  end)

  it("is noticed when it was cut between events or in a block's padding", function()
    for _, size in ipairs({ 52, 1000 }) do
      local path = experiment(spec)
      support.write(path .. "/profile", support.read(path .. "/profile"):sub(1, size))
      support.matches(select(2, costs.open(path)), "^warning: .*ends inside a block")
    end
  end)

  it("is refused without a usable log", function()
    for problem, log in pairs({
      ["too old"] = '<experiment version="10.1">',
      ["no 'run' event"] = "",
    }) do
      local path = experiment(spec)
      support.write(path .. "/log.xml", log)
      support.raises(function()
        costs.open(path)
      end, problem)
    end
  end)
end)

describe("the reports on memory, locks and I/O", function()
  local path = experiment({
    heaptrace = {
      { 1 * SECOND, { 1, 2 }, MALLOC, 0x100, 1000 },
      { 2 * SECOND, { 1, 3 }, MALLOC, 0x900, 10 },
      { 2500 * MS, { 1 }, FREE, 0x100 },
    },
    synctrace = {
      { 90, { 1, 2 }, writer.START + 20, 0xa },
      { 200, { 1, 3 }, writer.START + 190, 0xa },
    },
    iotrace = {
      { 10, { 1 }, 2, 3, 0, 0, 0, "a.txt" },
      { 30, { 2 }, 1, 3, 100, writer.START + 25 },
    },
  })

  local function run(script, ...)
    return (support.output({ script, "--format", "csv", path, ... }):gsub('[\r"]', ""))
  end

  it("give the sums that were written", function()
    contains(run("allocs"), "\n1000,1,f2,")
    contains(run("allocs"), "\n10,1,16\n1000,1,1024\n")
    contains(run("leaks"), "stack\n10,1,f1;f3\n")
    contains(run("leaks", "--at", "peak"), "stack\n1000,1,f1;f2\n10,1,f1;f3\n")
    contains(run("locks"), "lock\n80,2,0xa\n")
    contains(run("locks"), "caller\n70,20,7,0xa,f2\n10,190,7,0xa,f3\n")
    contains(run("io"), "file\n5,2,0,100,0,a.txt\n")
    contains(
      run("timeline", "--metric", "live_bytes", "--step", "1s"),
      "total\n0,0\n1000000000,1000\n2000000000,10\n"
    )
    contains(run("timeline", "--by-thread", "--step", "2s"), "7,,0,1000\n7,,2000000000,10\n")
  end)

  it("show what realloc may have moved apart from certain leaks", function()
    local moved = experiment({
      heaptrace = {
        { 10, { 1 }, MALLOC, 0x100, 10 },
        { 20, { 2 }, MALLOC, 0x200, 500 },
        { 30, { 3 }, REALLOC, 0x900, 20 },
        { 40, { 4 }, REALLOC, 0xa00, 40 },
        { 50, { 5 }, MALLOC, 0xb00, 7 },
      },
    })
    local csv = support.output({ "leaks", "--format", "csv", moved }):gsub('[\r"]', "")
    contains(csv, "stack\n500,1,f2\n40,1,f4\n7,1,f5\n\n")
    contains(csv, "stack\n20,1,f3\n10,1,f1\n")
  end)

  it("charge the callers of the profiler's wrappers, but keep its clock samples", function()
    local map = '<event kind="map" object="segment" tstamp="0.0" vaddr="0xA000" size="4096"'
      .. ' foffset="+0x0" modes="0x005" name="/nowhere/libgp-heap.so"/>'
    local wrapped = experiment({
      map = map,
      profile = { tick(5, { 1, 10 }) },
      heaptrace = { { 10, { 1, 10, 2, 10 }, MALLOC, 0x100, 8 } },
      synctrace = { { 90, { 3, 10 }, writer.START + 20, 0xa } },
    })
    local trace = costs.open({ wrapped })
    equal(costs.stacks(trace:metric("alloc_bytes")), { ["f1;f2"] = 8 })
    equal(costs.stacks(trace:metric("wait")), { f3 = 70 })
    equal(costs.stacks(trace), { ["f1;[libgp-heap.so]"] = MS })

    local kept = costs.open(wrapped, { profiler_frames = true }):metric("wait")
    equal(costs.stacks(kept), { ["f3;[libgp-heap.so]"] = 70 })
    local snapshot = support.temp_file("kept.pb.gz", "")
    support.messages(function()
      kept:save(snapshot)
    end)
    equal(costs.stacks(costs.open({ snapshot, wrapped }):metric("wait")), { f3 = 140 })
    contains(support.output({ "top", "--metric", "wait", "--profiler-frames", wrapped }), "libgp-")
  end)

  it("each have a section in the report, and name what a trace lacks", function()
    local report = support.output({ "report", path })
    for _, title in ipairs({ "\nAllocations ", "\nNot freed ", "\nWaits for locks ", "\nI/O " }) do
      contains(report, title)
    end
    local result = support.profsh({ "leaks", experiment({ profile = { tick(1, { 1 }) } }) })
    equal(result.status, 1)
    contains(result.stderr, "needs live_bytes")
  end)
end)
