-- Every bundled script on every kind of trace gives a result, or the refusal that is expected of
-- it. The output formats take turns.
local every_script = require("every_script")
local support = require("support")

--- Each trace, with what it holds.
local TRACES = {
  { "art/gen-streaming-v2.trace.gz", "threads times entries no-lines" },
  { "chrome/made.json", "threads times entries no-lines" },
  { "firefox/made-raw.json", "threads times no-lines" },
  { "gprofng/heap.er", "threads times allocations" },
  { "gprofng/io.er", "threads times io nothing-for-hprof" },
  { "hprof/jdk8-sites.hprof.gz", "allocations" },
  { "hprof/made-jvmpi-monitor-times.hprof.txt", "threads locks waits" },
  { "hprof/made-jvmpi.hprof", "threads allocations heap" },
  { "jfr/jdk17.jfr.gz", "threads times allocations locks waits io gc" },
  { "jprof/shapes/jprof-log.gz", "threads times" },
  { "mill/mill.callgrind.gz", "arcs nothing-for-hprof" },
  { "mill/mill.heaptrack.gz", "times allocations" },
  { "perf/flat.perf.txt.gz", "threads times no-lines" },
  { "perf/jit.data.gz", "threads times" },
  { "pprof/go-heap-delta.pb.gz", "allocations negatives" },
  { "pprof/go-mutex.pb.gz", "locks waits" },
  { "shell/shop.txt", "threads times no-lines" },
  { "simpleperf/made.data", "threads times waits no-lines" },
  { "simpleperf/made.trace", "threads times waits no-lines" },
  { "speedscope/made.json", "threads times no-lines" },
  { "thread-dump/go-debug1.txt", "thread-counts locks" },
  { "thread-dump/go-panic.txt", "threads locks" },
  { "thread-dump/jdk17-three.log", "threads locks" },
  { "v8/busy.cpuprofile", "times" },
  { "v8/busy.heapprofile", "live-bytes" },
}

describe("every bundled script", function()
  for turn, trace in ipairs(TRACES) do
    it("answers on " .. trace[1], function()
      every_script.run(support.data(trace[1]), trace[2], turn)
    end)
  end

  it("answers on trace events that name no thread, and on none at all", function()
    local slice = '[{"ph":"X","name":"a","ts":0,"dur":5}]'
    every_script.run(support.temp_file("bare", slice), "threads times entries no-lines", 2)
    every_script.run(support.temp_file("none", '{"traceEvents":[]}'), "no-cost", 3)
  end)

  it("says why it has nothing to show", function()
    local shop = support.temp_file("shop", "main;sell 1\n")
    support.contains(support.profsh({ "group", shop }).stderr, "no threads, so give a --key")
    local annotated = support.profsh({ "annotate", "main", shop })
    support.equal(annotated.status, 1)
    support.contains(annotated.stderr, "main has no source lines; the trace records none")
    local free = support.temp_file("free", "main;work 0\n")
    support.contains(support.output({ "top", free }), "(no rows; the total of samples is 0)")
    support.contains(support.profsh({ "export", "--as", "folded", free }).stderr, "samples is 0")
    for _, option in ipairs({ "--from", "--to", "--at", "--by" }) do
      support.equal(support.profsh({ "top", option, "soon", shop }).status, 2, option)
    end
  end)

  it("lists the threads of a dump when the costs beside it name none", function()
    local path = support.corpus("hprof/jdk8-monitor-time.hprof.txt")
    local rows = profsh.json.decode((support.output({ "threads", path, "--format=json" }))).rows
    support.equal(#rows, select(2, support.read(path):gsub("\n%s*THREAD %d+, trace", "")))
  end)

  it("charts a thread whose name reads as an id", function()
    local samples =
      "42 7 1.000000: 5 cycles:\n\t10 f (/a)\n\n42 7 2.000000: 6 cycles:\n\t10 f (/a)\n"
    local words = { "timeline", "--by-thread", "--step", "1s", "--format", "csv", "-" }
    support.contains(support.output(words, { input = samples }), "7,42,0,5\n7,42,1000000000,6\n")
  end)

  it("blames the program in a report, not the profiler that wraps its calls", function()
    local report = support.output({ "report", support.data("gprofng/io.er") })
    support.matches(report, "Hottest functions[^\n]*\n[^\n]*\n[^\n]* drain_pipe")
  end)

  it("answers on a trace without events, and on one without cost", function()
    local key = "*version\n3\nclock=dual\n*threads\n1\tmain\n*methods\n*end\n"
    every_script.run(
      support.temp_file("empty", key .. ("<c4I2I2I8I2c14"):pack("SLOW", 3, 32, 0, 14, "")),
      "threads times entries no-cost",
      0
    )
    every_script.run(support.temp_file("free", "main;work 0\n"), "no-cost", 1)
  end)
end)
