-- Thread dumps of Java and Go, and the reports on them. Jam.java and hive.go say what is right.
local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

local LOG = support.data("thread-dump/jdk17-three.log")
local TRAM = 'tram "7" #2 prio=1'

local function open(text)
  return costs.open(support.temp_file("dump.txt", text))
end

--- A dump as jstack writes it. Each thread is a name, a state, and the lines of its stack.
local function jstack(threads, ending)
  local lines = { "Full thread dump OpenJDK 64-Bit Server VM:", "" }
  for id, thread in ipairs(threads) do
    table.insert(lines, ('"%s" #%d prio=5 tid=0x7f nid=0x%x x'):format(thread[1], id, 15 + id))
    table.insert(lines, "   java.lang.Thread.State: " .. thread[2])
    table.insert(lines, "\t" .. table.concat(thread, "\n\t", 3) .. "\n")
  end
  return table.concat(lines, "\n") .. "\nJNI global refs: 1\n\n" .. (ending or "")
end

local function goroutine(number, state, name)
  return ("goroutine %d [%s]:\n%s(0x1)\n\t/a b/c.go:7 +0x1b\n\n"):format(number, state, name)
end

--- Checks the deadlocks of Jam.java, and the three threads that queue behind one.
local function check_jam(trace)
  local names, holders = {}, {}
  local rows = trace:metric("threads"):rows("tid", "thread", "owner", "deadlock")
  for _, row in ipairs(rows) do
    names[row.tid] = row.thread
  end
  for _, row in ipairs(rows) do
    if row.deadlock then
      holders[row.thread] = names[row.owner]
    elseif row.thread == "car" then
      equal(names[row.owner], "lorry")
    end
  end
  equal(holders, { lorry = "bus", bus = "lorry", [TRAM] = "vélo", ["vélo"] = TRAM })
  equal(trace:metric("threads"):where("status == 'blocked'"):thread("car"):total(), 3)
end

describe("a Java thread dump", function()
  it("is read from a log, with a section for each dump", function()
    local trace = costs.open(LOG)
    local _, threads = support.read(LOG):gsub(" nid=", "")
    equal({ trace:info().kind, trace:total() }, { "clock", threads })
    equal(trace:metric("threads"):total(), threads // 3)
    check_jam(trace)
    local warden = trace:metric("threads"):thread("warden")
    equal(costs.events(warden, "status", "lock", "owner"), { { "waiting", "int[]", false } })
    equal(trace:include("demo.Jam$$Lambda.run"):total(), 30)
  end)

  it("is taken by the JDK's own tools", function()
    support.need("jstack")
    local script = [[
      javac -d . "$1" || exit
      java -Dfile.encoding=UTF-8 demo.Jam >log 2>&1 & pid=$!
      trap 'kill $pid' EXIT
      for try in $(seq 300); do grep -q 'junction 4' log && break; sleep 0.1; done
      jstack -l $pid >jstack.txt && jcmd $pid Thread.print >jcmd.txt]]
    local folder = support.temp_folder()
    local argv = { "sh", "-c", script, "sh", support.data("thread-dump/Jam.java") }
    local result = support.run(argv, { cwd = folder, env = { LC_ALL = "C.UTF-8" } })
    equal(result.status, 0, result.stderr)
    for _, name in ipairs({ "/jstack.txt", "/jcmd.txt" }) do
      local trace = costs.open(folder .. name)
      equal(trace:total(), select(2, support.read(folder .. name):gsub(" nid=", "")))
      check_jam(trace)
    end
    local stuck = support.output(
      { "threads", "--stuck", "jstack.txt", "jcmd.txt" },
      { cwd = folder }
    )
    contains(stuck, "lorry")
    support.lacks(stuck, "tourist")
  end)

  it("does not take a monitor that a waiting thread has released for held", function()
    local trace = open(jstack({
      { "holder", "RUNNABLE", "at a.B.work(B.java:1)", "- locked <0x10> (a a.Box)" },
      {
        "idle",
        "WAITING (on object monitor)",
        "at a.B.idle(B.java:2)",
        "- waiting on <no object reference available>",
        "- locked <0x10> (a a.Box)",
      },
      {
        "woken",
        "BLOCKED (on object monitor)",
        "at a.B.idle(B.java:2)",
        "- waiting to re-lock in wait() <0x10> (a a.Box)",
        "- locked <0x10> (a a.Box)",
      },
    }))
    equal(
      costs.events(trace, "lock", "owner"),
      { { false, false }, { "a.Box", false }, { "a.Box", 16 } }
    )
    equal(trace:where("deadlock > 0"):total(), 0)
  end)

  it("tells apart threads of one name in the JVM's report of a deadlock", function()
    local function parked(address)
      return {
        "w",
        "WAITING (parking)",
        "at a.B.c(B.java:1)",
        ("- parking to wait for  <%s> (a a.L)"):format(address),
      }
    end
    local wait = '"w":\n  waiting for ownable synchronizer %s, (a a.L),\n  which is held by "w"\n'
    local report = "Found one Java-level deadlock:\n" .. wait:format("0x20") .. wait:format("0x30")
    local trace = open(jstack({ parked("0x10"), parked("0x20"), parked("0x30") }, report))
    equal(costs.events(trace, "owner", "deadlock"), { { false, false }, { 18, 1 }, { 17, 1 } })
  end)

  it("puts a mounted virtual thread on top of its carrier", function()
    local trace = open(
      'Full thread dump X:\n\n"worker" #22 [77] daemon cpu=1,50ms tid=0x7f  [0x70]\n'
        .. "   Carrying virtual thread #21\n\tat a.Pool.run(java.base@25/Pool.java:3)\n"
        .. "   Mounted virtual thread #21\n\tat a.B.spin(B.java:9)\n\tat a.B.task(B.java:5)\n"
        .. "\nJNI global refs: 1\n"
    )
    equal(costs.stacks(trace), { ["a.Pool.run;a.B.task;a.B.spin"] = 1 })
    equal(costs.events(trace, "tid", "status", "cpu_used"), { { 77, "runnable", 1500000 } })
  end)

  it("is read as Thread.dump_to_file writes it", function()
    local header = "4711\n2026-01-31T12:00:00.123456Z\n25+36\n\n"
    local old = header
      .. '#30 "" virtual\n      java.base/a.B.park(B.java:5)\n'
      .. "      app//a.B$$Lambda/0x0001.run(Unknown Source)\n"
    equal(costs.stacks(open(old)), { ["a.B$$Lambda.run;a.B.park"] = 1 })
    local new = header
      .. '#3 "main" RUNNABLE 2026-01-31T12:00:00Z\n    at a.B.m(B.java:1)\n'
      .. "    - locked <a.Box@1f>\n\n"
      .. '#9 "v" virtual BLOCKED 2026-01-31T12:00:00Z\n    at a.B.m(B.java:1)\n'
      .. "    - waiting to lock <a.Box@1f>\n"
    equal(costs.events(open(new), "status", "lock", "owner")[2], { "blocked", "a.Box", 3 })
  end)

  it("warns of what is cut or damaged, by line", function()
    local whole = jstack({
      { "a", "RUNNABLE", "at a.B.c(B.java:1)", "at a.B.ma" },
      { "b", "NEW", "at a.B.d(B.java:1)" },
    })
    local trace, messages = open("up\n" .. whole:sub(1, whole:find("B.d", 1, true)))
    equal(costs.stacks(trace), { ["a.B.c"] = 1 })
    contains(messages, "line 2: the dump that begins here is cut short")
    contains(messages, "line 7: a line of a stack is damaged")
    trace, messages = open(whole:sub((whole:find('"b"'))))
    equal(trace:total(), 1)
    contains(messages, "line 1: the start of this dump is missing")
    support.raises(function()
      open("up\nFull thread dump OpenJDK:\n")
    end, "line 2: the thread dump is cut short")
  end)
end)

describe("a Go dump", function()
  it("has the goroutines of a panic", function()
    local trace = costs.open(support.data("thread-dump/go-panic.txt"))
    equal(trace:total(), 17)
    local filling = trace:where("status == 'chan receive' and creator == 'main.main'")
    equal(costs.stacks(filling), { ["main.(*cell[...]).fill"] = 7 })
    equal(trace:sequence("main.burrow", "<Truncated-stack>", "main.burrow"):total() > 0, true)
  end)

  it("weighs groups, reads labels, and warns if the total is not reached", function()
    equal(costs.open(support.data("thread-dump/go-debug1.txt")):total(), 17)
    local trace, messages = open(
      "goroutine profile: total 9\n2 @ 0x1\n#\t0x1\tmain.a+0x1\t\ta.go:1\n\n"
        .. '3 @ 0x2\n# labels: {"lane":"a \\"b\\"", "status":"x"}\n#\t0x2\tmain.b+0x1\tb.go:2\n'
    )
    equal(
      costs.events(trace, "threads", "lane", "label_status"),
      { { 2, false, false }, { 3, 'a "b"', "x" } }
    )
    contains(messages, "cut short")
  end)

  it("begins anew at the goroutine that wrote it", function()
    local old = goroutine(1, "select, 5 minutes, locked to thread", "main.main")
    local trace =
      open(goroutine(7, "running", "main.dump") .. old .. goroutine(9, "running", "panic") .. old)
    equal(costs.events(trace, "section", "tid"), { { 0, 7 }, { 0, 1 }, { 1, 9 }, { 1, 1 } })
    equal(costs.events(trace:thread(1), "status", "waited")[1], { "select", 300 * 10 ^ 9 // 1 })
    equal(trace:include("runtime.gopanic"):total(), 1)
  end)
end)

describe("detection of a thread dump", function()
  local dump = goroutine(1, "running", "main.main")

  it("searches a long log, also of JSON lines and through a pipe", function()
    local log = ('{"level":"info","message":"all is well"}\n'):rep(20000) .. dump
    equal(open(log):total(), 1)
    contains(support.output({ "top", "-" }, { input = log }), "main.main")
  end)

  it("reads a log that rotation has left with NULs", function()
    equal(open(("\0"):rep(100) .. "\n" .. dump):total(), 1)
  end)

  it("claims no file that only mentions one", function()
    equal(open("goroutine 1 [running]:\nmain;a 3\nmain;b 4\n"):info().format, "folded")
    for _, text in ipairs({
      "\0\1\ngoroutine 1 [running]:\n",
      'see "x" nid=5\n#1 "a"\ngoroutine 5 is slow:\n',
    }) do
      support.raises(function()
        open(text)
      end, "not a known trace format")
    end
  end)
end)

describe("the reports on thread dumps", function()
  local function dump_at(step)
    return jstack({
      { "holder", "RUNNABLE", "at a.B.read(B.java:1)", "- locked <0x10> (a a.Box)" },
      { "victim", "BLOCKED", "at a.B.enter(B.java:2)", "- waiting to lock <0x10> (a a.Box)" },
      { "mover", "RUNNABLE", ("at a.B.step%d(B.java:3)"):format(step) },
      { "pool", "WAITING", "at java.util.concurrent.ThreadPoolExecutor.getTask(T.java:4)" },
    })
  end

  it("find the stuck threads, in one file or several", function()
    local folder = support.temp_folder({
      all = dump_at(1) .. dump_at(2) .. dump_at(2),
      ['first "a"'] = dump_at(1),
      rest = dump_at(2) .. dump_at(2),
    })
    local expected = "dumps,tid,owner,thread,status,lock,at\n3,16,,holder,runnable,,a.B.read\n"
      .. "3,17,16,victim,blocked,a.Box,a.B.enter\n"
    for _, paths in ipairs({ { "all" }, { 'first "a"', "rest" } }) do
      local words = { "threads", "--stuck", "--format", "csv", table.unpack(paths) }
      equal(support.output(words, { cwd = folder }), expected)
    end
    contains(support.output({ "threads", "--stuck", "--format", "csv", LOG }), "demo.Jam.idle\n")
    local single = support.profsh({ "threads", "--stuck", 'first "a"' }, { cwd = folder })
    contains(single.stderr, "needs two or more thread dumps")
  end)

  it("say who blocks whom, and group equal stacks", function()
    local text = support.output({ "threads", LOG })
    support.matches(text, "Who blocks whom[^\n]*\n[^\n]*\n +4 [^\n]*demo.Jam$Road +lorry +blocked")
    contains(text, "3 threads, blocked: car, car, car\n  at demo.Jam.queue (Jam.java:18)\n")
    contains(
      support.output({ "threads", support.data("thread-dump/go-debug1.txt") }),
      "7 threads\n"
    )
  end)

  it("say which of several dumps they show, and refuse to mix them with samples", function()
    local path = support.temp_file("last", dump_at(1))
    for _, script in ipairs({ "threads", "locks" }) do
      contains(support.profsh({ script, LOG, path }).stderr, "the last of 4 dumps")
    end
    contains(support.output({ "threads", "--format", "csv", LOG, path }), "victim,blocked," .. path)
    local mixed = support.profsh({ "threads", path, support.data("pprof/go-mutex.pb.gz") })
    equal(mixed.status, 1)
    support.lacks(mixed.stderr, "heap dump")
  end)

  it("name deadlocks first, also those of an earlier dump", function()
    support.matches(
      support.output({ "report", LOG }),
      "Deadlocks.*Who blocks.*Stuck.*States.*Hottest"
    )
    local path = support.temp_file("log", support.read(LOG) .. dump_at(1))
    support.matches(
      support.output({ "locks", path }),
      "Deadlocks in section 2 .-lorry +demo.Jam$Bridge +bus"
    )
    contains(
      support.output({ "locks", support.data("thread-dump/go-panic.txt") }),
      "main.(*queen).visit"
    )
  end)
end)
