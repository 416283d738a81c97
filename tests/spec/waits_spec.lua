-- The kinds off_cpu, on_cpu and syscalls, and the scripts that show them.
local costs = require("costs")
local perf = require("perf_writer")
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains

--- The values of these fields for each event, in time order; "-" stands for nil.
local function listed(trace, kind, fields)
  local found = {}
  trace = trace:kind(kind)
  for event in trace:events() do
    local words = {}
    for field in fields:gmatch("%S+") do
      table.insert(words, tostring(trace:has(field) and event[field] or "-"))
    end
    table.insert(found, table.concat(words, " "))
  end
  return found
end

local function line(thread, tid, time, text)
  return ("%16s %5d [000] 1.%09d: %s\n"):format(thread, tid, time, text)
end

local function switch(time, thread, tid, state, next_id, host_id)
  local text = "sched:sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
    .. "next_comm=any next_pid=%d next_prio=120"
  return line(thread, tid, time, text:format(thread, host_id or tid, state, next_id))
end

local function wake(time, thread, woken, ...)
  local text = ("sched:sched_waking: comm=a b pid=%d prio=120 target_cpu=000"):format(woken)
  local lines = { line(thread, 9, time, text) }
  for _, name in ipairs({ ... }) do
    table.insert(lines, ("\tffffffff81000010 %s+0x1 ([kernel.kallsyms])\n"):format(name))
  end
  return table.concat(lines) .. "\n"
end

local function open_text(lines, options)
  return costs.open(support.temp_file("text", table.concat(lines)), options)
end

describe("waits in perf script text", function()
  it("put their delay into the last steps of a timeline", function()
    local trace = open_text({
      switch(0, "a", 1, "S", 0),
      wake(35, "waker", 1, "try_to_wake_up"),
      switch(92, "swapper", 0, "R", 1),
    })
    local delays = {}
    for index, row in ipairs(trace:kind("off_cpu"):metric("run_delay"):timeline(10)) do
      delays[index] = row.total
    end
    equal(delays, { 0, 0, 0, 5, 10, 10, 10, 10, 10, 2 })
  end)

  it("run from a switch away to the next switch back, with the first wake-up", function()
    local trace, said = open_text({
      switch(0, "a b", 1, "S", 2),
      wake(30, "waker", 1, "try_to_wake_up"),
      wake(35, "late", 1, "try_to_wake_up"),
      switch(40, "b", 2, "R+", 1),
      switch(50, "a b", 1, "D", 0),
      wake(60, "bystander", 1, "try_to_wake_up", "asm_sysvec_apic_timer_interrupt"),
      switch(65, "swapper", 0, "R", 1),
      switch(70, "a b", -1, "X", 2, 1),
      switch(90, "b", 2, "S", 0),
    })
    equal(listed(trace, "off_cpu", "time duration thread state run_delay waker"), {
      "0 40 a b S 10 waker",
      "40 30 b R 30 -",
      "50 15 a b D 5 -",
    })
    equal(
      listed(trace, "on_cpu", "time duration tid"),
      { "0 40 2", "40 10 1", "65 5 1", "70 20 2" }
    )
    contains(said, "no recorded end (1 in all)")
  end)

  it("have no waker where an interrupt cannot be ruled out", function()
    local trace, said = open_text({
      switch(0, "a", 1, "S", 0),
      wake(5, "maybe", 1),
      switch(9, "swapper", 0, "R", 1),
    })
    equal(listed(trace, "off_cpu", "run_delay waker"), { "4 -" })
    contains(said, "no known waker")
  end)

  it("end at a switch record, which has the id of perf's PID namespace", function()
    local trace = open_text({
      switch(0, "a", 2, "S", 777, 900),
      line("a", 2, 1, "PERF_RECORD_SWITCH OUT"),
      line("a", 2, 20, "PERF_RECORD_SWITCH IN"),
      switch(30, "a", 2, "S", 777, 900),
      switch(40, "b", 3, "S", 900, 901),
      line("a", 2, 42, "PERF_RECORD_SWITCH IN"),
      line("a", 2, 47, "PERF_RECORD_EXIT(2:2):(1:1)"),
    })
    equal(listed(trace, "off_cpu", "duration tid"), { "20 2", "10 2" })
    equal(listed(trace, "on_cpu", "time duration"), { "20 10", "40 7" })
  end)

  it("are read as libtraceevent's plugin prints them", function()
    local trace = open_text({
      line("w/0:1", 1, 0, "sched:sched_switch: w/0:1:1 [120] D ==> swapper/0:0 [120]"),
      line("b", 2, 3, "sched:sched_wakeup: w/0:1:1 [120] CPU:000"),
      line("swapper", 0, 7, "sched:sched_switch: swapper/0:0 [120] R ==> w/0:1:1 [120]"),
    })
    equal(listed(trace, "off_cpu", "duration state run_delay"), { "7 D 4" })
  end)

  it("are not joined across lost records", function()
    local trace = open_text({
      switch(0, "a", 1, "S", 0),
      line("a", 1, 10, "PERF_RECORD_LOST lost 5"),
      switch(20, "swapper", 0, "R", 1),
      switch(30, "a", 1, "S", 0),
      switch(34, "swapper", 0, "R", 1),
    })
    equal(listed(trace, "off_cpu", "duration"), { "4" })
  end)

  it("get a note if the recording cannot show their ends", function()
    local _, said = open_text({ switch(0, "a", 1, "S", 0), switch(9, "a", 1, "S", 0) })
    contains(said, "record with --switch-events or -a")
  end)

  it("do not depend on the number of workers", function()
    local lines = {}
    for turn = 0, 2999 do
      table.insert(lines, switch(turn * 10, "t" .. turn % 7, turn % 7 + 1, "S", (turn + 1) % 7 + 1))
    end
    table.insert(lines, line("t", 1, 40000, "1 cycles:"))
    for _, jobs in ipairs({ 5, 1 }) do
      local trace = open_text(lines, { jobs = jobs })
      equal(trace:metric("off_cpu"):total(), 2994 * 60)
      equal(trace:info().kinds[3].name, "off_cpu")
    end
  end)
end)

describe("system calls in perf script text", function()
  local function enter(time, tid, number)
    return line(
      "a",
      tid,
      time,
      ("raw_syscalls:sys_enter: NR %d (3, ff, 0, 0, 0, 6)"):format(number)
    )
  end
  local function leave(time, tid, number, result)
    return line("a", tid, time, ("raw_syscalls:sys_exit: NR %d = %d"):format(number, result))
  end

  it("pair by thread and number", function()
    local trace, said = open_text({
      "# arch : x86_64\n",
      leave(0, 1, 59, 0),
      enter(1, 1, 0),
      enter(2, 2, 15),
      leave(5, 2, -1, 0),
      leave(9, 1, 0, -11),
      enter(10, 1, 1),
      leave(11, 1, 2, 0),
      leave(12, 1, 1, 0),
    })
    equal(
      listed(trace, "syscalls", "duration syscall result arg1 arg5"),
      { "8 read -11 255 6", "3 rt_sigreturn 0 255 6" }
    )
    contains(said, "no recorded return (1 in all)")
  end)

  it("are named for the recording's architecture", function()
    local expected = {
      x86_64 = "uname clone3 syscall_999",
      aarch64 = "read clone3 syscall_999",
      i686 = "dup2 clone3 syscall_999",
      armv7l = "dup2 clone3 syscall_999",
      s390x = "syscall_63 syscall_435 syscall_999",
    }
    for architecture, names in pairs(expected) do
      local lines = { "# arch : " .. architecture .. "\n" }
      for _, number in ipairs({ 63, 435, 999 }) do
        table.insert(lines, enter(number, 1, number) .. leave(number + 1, 1, number, 0))
      end
      equal(table.concat(listed(open_text(lines), "syscalls", "syscall"), " "), names)
    end
  end)

  it("keep the arguments that newer kernels print as numbers", function()
    local trace = open_text({
      line("a", 1, 1, 'syscalls:sys_enter_open: name: 0x10 "a: 0x5", flags: O_RDONLY, x: 0x07'),
      line("a", 1, 2, "syscalls:sys_exit_open: 0x3"),
      line(
        "a",
        1,
        3,
        "syscalls:sys_enter_w: [FAILED TO PARSE] __syscall_nr=1 a=10 b=0x10 __v=c d=4"
      ),
      line("a", 1, 4, "syscalls:sys_exit_w: 0x3"),
    })
    equal(listed(trace, "syscalls", "arg0 arg1 arg2 arg3"), { "16 - 7 -", "10 16 - -" })
  end)

  it("come from the named tracepoints only if the raw ones are missing", function()
    local named = {
      line("a", 1, 1, "syscalls:sys_enter_newfstat: fd: 0x00000003, statbuf: 0x10"),
      line("a", 1, 4, "syscalls:sys_exit_newfstat: 0xfffffffffffffffe"),
    }
    equal(
      listed(open_text(named), "syscalls", "duration syscall result arg1 arg2"),
      { "3 fstat -2 16 -" }
    )
    local both = open_text({ enter(0, 1, 5), named[1], named[2], leave(6, 1, 5, -2) })
    equal(listed(both, "syscalls", "duration"), { "6" })
  end)
end)

describe("tracepoints in perf.data", function()
  --- A recording of tracepoints with the ids 1, 2 ... Each is a name and the rest of its format.
  local function recording(system, formats)
    local writer, texts = perf.writer():feature(6, "x86_64"), {}
    for id, format in ipairs(formats) do
      writer:event({ type = 2, config = id, fields = perf.RAW })
      texts[id] = ("name: %s\nID: %d\n%s"):format(format[1], id, format[2])
    end
    return writer:tracepoints(system, texts)
  end

  local function field(declaration, offset, size)
    return ("\tfield:%s;\toffset:%d;\tsize:%d;\tsigned:1;\n"):format(declaration, offset, size)
  end

  local function add(writer, event, time, pid, values)
    writer:sample({
      0x10,
      event = event,
      time = time,
      pid = pid,
      rest = string.pack("<s4", writer:words(values) .. "\0\0\0\0"),
    })
  end

  it("have the letters of the kernel that recorded them", function()
    local format = field("pid_t prev_pid", 0, 4)
      .. field("long prev_state", 8, 8)
      .. field("pid_t next_pid", 16, 4)
      .. 'print fmt: "", __print_flags(x, "|", { 1, "S"} , { 2, "D" }, { 64, "x" }, { 128, "K" })'
    local writer = recording("sched", { { "sched_switch", format } })
    for turn, state in ipairs({ 130, 1024, 64 }) do
      add(writer, 1, turn * 10, 7, { 7, state, 0 })
      add(writer, 1, turn * 10 + 5, 0, { 0, 0, 7 })
    end
    equal(listed(costs.open(writer:save()), "off_cpu", "state"), { "D", "R" })
  end)

  it("name the calls of a 32-bit process, and of its children, from its own table", function()
    local writer = recording("raw_syscalls", {
      { "sys_enter", field("long id", 0, 8) },
      { "sys_exit", field("long id", 0, 8) .. field("long ret", 8, 8) },
    })
    writer:map({ pid = 7, start = 0xf7f00000, size = 0x2000, path = "[vdso]" }):fork(1, 8, 8, 7)
    for pid = 7, 9 do
      add(writer, 1, pid * 10, pid, { 3 })
      add(writer, 2, pid * 10 + 1, pid, { 3, 0 })
    end
    equal(listed(costs.open(writer:save()), "syscalls", "syscall"), { "read", "read", "close" })
  end)

  it("have the names and code of their own moment, in whatever order they lie", function()
    local writer = recording("x", { { "tick", field("long id", 0, 8) } })
    writer:name(0, 7, "old"):map({ pid = 7, start = 0, size = 0x100, path = "/old" })
    writer:name(50, 7, "new"):map({ pid = 7, start = 0, size = 0x100, path = "/new", time = 60 })
    writer:name(0, 71, "twin"):map({ pid = 71, start = 0, size = 0x100, path = "/twin" })
    for _, time in ipairs({ 60, 49, 48, 50, 59, 10 }) do
      add(writer, 1, time, time == 48 and 71 or 7, { 0 })
    end
    local seen = {}
    for _, row in ipairs(costs.open(writer:save()):rows("time", "thread", "leaf()"):sort("time")) do
      table.insert(seen, row.thread .. " " .. row["leaf()"])
    end
    equal(seen, { "old [old]", "twin [twin]", "old [old]", "new [old]", "new [old]", "new [new]" })
  end)

  describe("that the caller does not need", function()
    local ROUNDS = 10000

    --- One thread waits 5 ns in each round. Only the last `grab` has a kernel's address.
    local function many_switches()
      local switch_format = field("pid_t prev_pid", 0, 4)
        .. field("long prev_state", 8, 8)
        .. field("pid_t next_pid", 16, 4)
      local grab_format = "\tfield:unsigned long lock;\toffset:0;\tsize:8;\tsigned:0;\n"
      local writer =
        recording("sched", { { "sched_switch", switch_format }, { "grab", grab_format } })
      for round = 1, ROUNDS do
        add(writer, 1, round * 10, 7, { 7, 1, 0 })
        add(writer, 1, round * 10 + 5, 0, { 0, 0, 7 })
        add(writer, 2, round * 10 + 6, 7, { round < ROUNDS and round or -4096 })
      end
      add(writer, 2, 2, 8, { 0 })
      return writer:save()
    end

    it("are all there when a query asks for them", function()
      local path = many_switches()
      for jobs = 1, 2 do
        local trace = costs.open(path, { needs = "off_cpu", jobs = jobs })
        local waits = trace:metric("off_cpu")
        equal({ waits:total(), waits:info().first_time }, { 5 * ROUNDS, 8 })
        equal(trace:kind("sched:grab"):info({ events = false }).units.lock, "address")
        equal(trace:process(8):kind("sched:grab"):total(), 1)
        equal(trace:where("prev_state == 1"):total(), ROUNDS)
        equal(trace:kind("sched:grab"):total(), ROUNDS + 1)
      end
    end)

    it("are left unread until then", function()
      local path = many_switches()
      local trace = costs.open(path, { needs = { "wait", "off_cpu" } })
      os.remove(path)
      equal(trace:metric("off_cpu"):total(), 5 * ROUNDS)
      equal(pcall(trace.total, trace), false)
    end)
  end)

  it("add up as the lines of perf script do, also over several inputs", function()
    local switches, calls =
      support.data("perf/switches.data.gz"), support.data("perf/syscalls.data.gz")
    local waits = costs.open(switches):metric("off_cpu")
    equal({ waits:total(), waits:info().events }, { 1003820686, 184 })
    equal(waits:where("run_delay > 1ms"):total(), 346002054)
    equal(costs.open(calls):metric("syscall_time"):total(), 1004188303)
    equal(costs.open({ switches, switches }):metric("off_cpu"):total(), 2 * 1003820686)
  end)

  it("give the same events as their text", function()
    support.need("perf")
    local cases = {
      own = { "off_cpu", "time duration tid thread state run_delay" },
      namespace = { "on_cpu", "time duration tid" },
      named = { "syscalls", "time duration tid syscall result arg0 arg1" },
      lost = { "syscalls", "time duration syscall result arg0 arg5" },
    }
    for name, case in pairs(cases) do
      local path = support.corpus("waits/" .. name .. ".data")
      local command = "perf script -f -G --ns --header --show-switch-events "
        .. "--show-lost-events --show-task-events -i "
      local text = support.run({ "sh", "-c", command .. support.quote(path) }).stdout
      equal(
        listed(open_text({ text }), table.unpack(case)),
        listed(costs.open(path), table.unpack(case)),
        name
      )
    end
  end)
end)

describe("the scripts", function()
  local function tables(script, ...)
    local by_title = {}
    for text in support.output({ script, "--format", "json", ... }):gmatch("[^\n]+") do
      local part = profsh.json.decode(text)
      by_title[part.title] = part.rows
    end
    return by_title
  end

  local function frames(...)
    local lines = {}
    for _, frame in ipairs({ ... }) do
      table.insert(lines, ("\t%16x %s\n"):format(0x1000 + #lines, frame))
    end
    return table.concat(lines) .. "\n"
  end

  it("waits: splits each thread's time, and names the caller and the waker", function()
    local text = switch(0, "swapper", 0, "R", 1)
      .. switch(7, "a", 1, "D", 0)
      .. frames(
        "schedule ([kernel.kallsyms])",
        "fsync (/lib/libc.so.6)",
        "save (/app)",
        "main (/app)"
      )
      .. wake(107, "disk", 1, "try_to_wake_up")
      .. switch(110, "swapper", 0, "R", 1)
      .. switch(112, "a", 1, "R", 0)
      .. switch(132, "swapper", 0, "R", 1)
    local shown = tables("waits", support.temp_file("text", text))
    local thread, place = shown.Threads[1], shown["Where they blocked"][1]
    equal({ thread.running, thread.runnable, thread.blocked, thread.waits }, { 9, 23, 100, 2 })
    equal(
      { #shown["Where they blocked"], place.off_cpu, place.call, place.caller },
      { 1, 103, "fsync", "save" }
    )
    equal({ shown["Who woke them"][1].waker, shown.Longest[1].duration }, { "disk", 103 })
  end)

  it("waits: shows what lies in a range, also if that is inside one wait", function()
    local text = switch(0, "swapper", 0, "R", 1)
      .. switch(100, "a", 1, "S", 0)
      .. wake(500, "disk", 1, "try_to_wake_up")
      .. switch(600, "swapper", 0, "R", 1)
      .. switch(700, "a", 1, "R", 0)
      .. switch(900, "swapper", 0, "R", 1)
    local path = support.temp_file("text", text)
    for range, expected in pairs({
      [{ 200, 300 }] = { 0, 0, 100, 1 },
      [{ 50, 550 }] = { 50, 50, 400, 1 },
      [{ 520, 560 }] = { 0, 40, 0, 1 },
      [{ 450, 750 }] = { 100, 150, 50, 2 },
    }) do
      local shown = tables("waits", path, "--from", range[1] .. "ns", "--to", range[2] .. "ns")
      local thread = shown.Threads[1]
      equal({ thread.running or 0, thread.runnable, thread.blocked, thread.waits }, expected)
      equal({ shown.Longest[1].time, shown.Longest[1].duration }, { 100, 500 })
    end
    contains(support.profsh({ "waits", path, "--to", "300ns" }).stderr, "only partly in the range")
    assert(not support.profsh({ "waits", path, "--to", "650ns" }).stderr:find("only partly"))
  end)

  it("waits: gives no counts or delays for a snapshot, which has only sums", function()
    local text = switch(0, "a", 1, "R", 0)
      .. switch(10, "swapper", 0, "R", 1)
      .. switch(20, "a", 1, "R", 0)
      .. switch(30, "swapper", 0, "R", 1)
    local snapshot = support.temp_folder() .. "/waits.pb.gz"
    local path = support.temp_file("text", text)
    support.output({ "export", path, "--metric", "off_cpu", "--to", "25ns", "-o", snapshot })
    equal(tables("waits", snapshot).Threads, { { off_cpu = 15, tid = 1, thread = "a" } })
  end)

  it("syscalls: clips the total to a range, but not the length of a call", function()
    local path = support.data("perf/syscalls.data.gz")
    local call = tables("syscalls", path).Slowest[1]
    local range = { "--from", call.time + 10 .. "ns", "--to", call.time + 1010 .. "ns" }
    local row =
      tables("syscalls", path, "--thread", tostring(call.tid), table.unpack(range))["By call"][1]
    equal({ row.total, row.calls, row.median, row.max }, { 1000, 1, call.duration, call.duration })
  end)

  it("syscalls: counts calls and errors as perf trace -s does", function()
    local shown = tables("syscalls", support.data("perf/syscalls.data.gz"))
    local first = shown["By call"][1]
    equal({ first.syscall, first.calls, first.errors }, { "nanosleep", 56, 1 })
    equal(shown.Errors[3], { calls = 2, syscall = "access", error = "ENOENT" })
  end)

  it("say how to record what they need", function()
    local samples = support.data("perf/flat.perf.txt.gz")
    contains(support.profsh({ "waits", samples }).stderr, "--switch-events -e sched:sched_switch")
    contains(support.profsh({ "syscalls", samples }).stderr, "-e raw_syscalls:sys_exit")
  end)

  it("refuse a difference of two traces", function()
    for script, name in pairs({ waits = "switches", syscalls = "syscalls" }) do
      local path = support.data("perf/" .. name .. ".data.gz")
      local result = support.profsh({ script, path, "--base", path })
      equal({ result.status, result.stdout }, { 2, "" })
      contains(result.stderr, "profsh diff --metric")
    end
  end)

  it("say when no stack shows a caller", function()
    local text = switch(0, "a", 1, "S", 0) .. switch(9, "swapper", 0, "R", 1)
    local _, stderr = support.output({ "waits", support.temp_file("text", text) })
    contains(stderr, "--call-graph dwarf")
  end)

  it("are part of the report", function()
    contains(
      support.output({ "report", support.data("perf/switches.data.gz") }),
      "Where threads blocked"
    )
    contains(support.output({ "report", support.data("perf/syscalls.data.gz") }), "System calls")
  end)
end)

describe("the date of a trace", function()
  local function start_date(path)
    return costs.open(path):info().inputs[1].start_date
  end

  it("is that of perf script -F tod, if perf was given -k", function()
    equal(start_date(support.data("perf/switches.data.gz")), 1798552734709101174)
    equal(start_date(support.data("perf/syscalls.data.gz")), nil)
    local header =
      "# reference time: 2026-01-01 10:00:00.500000 = 1000.500000 (TOD) = 0.250000000 (monotonic)\n"
    equal(start_date(support.temp_file("text", header .. switch(7, "a", 1, "S", 0))), 1001250000007)
  end)

  it("is the first time in a list of Java threads", function()
    local dump = '7\n1970-01-02T00:01:02.5Z\n21\n\n#1 "main"\n      a.B.main(B.java:1)\n'
    equal(start_date(support.temp_file("dump", dump)), 86462500000000)
  end)

  it("is that of the first sample of a Firefox profile", function()
    local path = support.temp_file(
      "json",
      [[{"meta":{"version":27,"startTime":5000.5,"interval":1},"libs":[],
      "threads":[{"name":"a","tid":1,"pid":1,"stringTable":["f"],
      "frameTable":{"schema":{"location":0},"data":[[0] ]},
      "stackTable":{"schema":{"prefix":0,"frame":1},"data":[[null,0] ]},
      "samples":{"schema":{"stack":0,"time":1},"data":[[0,2] ]}}]}]]
    )
    equal(start_date(path), 5002500000)
  end)

  it("is the one that pprof or gprofng states", function()
    local trace = costs.open(support.data("pprof/go-heap-delta.pb.gz"))
    local stated
    for _, fact in ipairs(trace:info().facts) do
      stated = fact.name == "started" and fact.value or stated
    end
    equal(os.date("!%F %T UTC", trace:info().inputs[1].start_date // 10 ^ 9), stated)
    local seconds = support.read(support.data("gprofng/io.er/log.xml")):match(' time="(%d+)"')
    equal(start_date(support.data("gprofng/io.er")), tonumber(seconds) * 1000000000)
  end)
end)
