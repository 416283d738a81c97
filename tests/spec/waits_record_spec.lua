-- Records tracepoints with the real perf, and holds the result against perf's own tools.
local costs = require("costs")
local support = require("support")

local RECORD = "perf record -N --no-bpf-event "

describe("a fresh recording of tracepoints", function()
  support.need("perf")
  support.need("cc")
  local folder = support.temp_folder()
  local function run(command)
    return support.run(
      { "sh", "-c", command },
      { cwd = folder, env = { HOME = folder, DEBUGINFOD_URLS = "", LC_ALL = "C" } }
    )
  end
  local function output(command)
    local result = run(command)
    support.equal(result.status, 0, result.stderr)
    return result.stdout, result.stderr
  end
  if run(RECORD .. "-a -e sched:sched_switch true").status ~= 0 then
    support.skip("the kernel forbids recording tracepoints")
  end
  output("cc -o naps " .. support.quote(support.data("perf/src/naps.c")))

  local function open(name, kind)
    return costs.open(folder .. "/" .. name):kind(kind):thread("naps")
  end

  local function nanoseconds(milliseconds)
    return tonumber(milliseconds) * 1e6
  end

  it("has the waits and runs of perf sched timehist", function()
    output(RECORD .. "-a -m 1024 -o sched -e sched:sched_switch -e sched:sched_waking ./naps")
    local rows = {}
    local pattern = "naps%[%d+%] +([%d.]+) +([%d.]+) +([%d.]+) +(%S+)"
    for wait, delay, ran, state in output("perf sched -i sched timehist --state"):gmatch(pattern) do
      table.insert(rows, { wait = wait, delay = delay, ran = ran, state = state })
    end
    local waits =
      open("sched", "off_cpu"):rows("time", "duration", "run_delay", "state"):sort("time")
    local runs = open("sched", "on_cpu"):rows("time", "duration"):sort("time")
    -- Each of perf's rows is a run, with the wait before it. It cuts times to microseconds.
    local sleeps = 0
    for index = 2, math.min(#rows, #waits) do
      local wait = waits[index - 1]
      support.near(wait.duration, nanoseconds(rows[index].wait), 1001, "wait")
      support.near(runs[index].duration, nanoseconds(rows[index].ran), 1001, "run")
      if rows[index - 1].state == "S" then
        sleeps = sleeps + 1
        support.equal(wait.state, "S")
        support.near(wait.run_delay or 0, nanoseconds(rows[index].delay), 1001, "delay")
      end
    end
    assert(sleeps >= 8, "too few sleeps were compared")
  end)

  it("has the calls of perf trace -s, and so does its text", function()
    output(RECORD .. "-o calls -e raw_syscalls:sys_enter,raw_syscalls:sys_exit ./naps")
    output("perf script --ns --header -i calls >text")
    local stdout, stderr = output("perf trace -i calls -s")
    for _, name in ipairs({ "calls", "text" }) do
      for _, call in ipairs({ "clock_nanosleep", "openat", "mmap" }) do
        local count, errors, total = (stdout .. stderr):match(
          "\n +" .. call .. " +(%d+) +(%d+) +([%d.]+)"
        )
        local view = open(name, "syscalls"):where(("syscall == '%s'"):format(call))
        support.equal(view:info().events, tonumber(count), call)
        support.equal(view:where("result < 0"):info().events, tonumber(errors), call)
        support.near(view:total(), nanoseconds(total), 1001, call)
      end
    end
  end)

  it("pairs nothing if only some of the events were sampled", function()
    output(RECORD .. "-c 3 -o few -e raw_syscalls:sys_enter,raw_syscalls:sys_exit ./naps")
    local trace, said = costs.open(folder .. "/few")
    support.equal(trace:has("syscall_time"), false)
    support.contains(said, "record them without -F and -c")
  end)
end)
