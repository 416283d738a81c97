--- System calls: their count, errors and times by call, by caller, and the slowest ones.
-- A call's time runs from its entry to its return, so it includes any waiting.
-- Try --thread NAME, or --where 'syscall == "fsync"'.
-- @needs syscall_time
-- @hint To record them, run as root: perf record -m 1024
--   -e raw_syscalls:sys_enter/call-graph=dwarf/ -e raw_syscalls:sys_exit PROGRAM
local blocking = require("profsh.scripts.common.blocking")
local error_names = require("profsh.scripts.common.error_names")
local note_clipped = require("profsh.scripts.common.note_clipped")
local syscalls = require("profsh.scripts.report.syscalls")

blocking.refuse_difference(trace, "syscall_time")
local view = blocking.with_caller(trace:kind("syscalls"):metric("syscall_time"))

local function show_errors()
  local rows = view:where(syscalls.FAILED):group("syscall", "result"):sort("-events")
  if #rows == 0 then
    return
  end
  rows = rows:add("error", function(row)
    return error_names[-row.result] or tostring(-row.result)
  end, "text")
  show(rows:select({ calls = "events" }, "syscall", "error"), "Errors", { limit = 10 })
end

local function show_callers()
  local rows = view:group("syscall", "caller", { max = "max(duration)" })
  rows = rows:select("total", { calls = "events" }, "max", "syscall", "caller")
  blocking.note_missing_callers(rows)
  show(rows, "By caller", { limit = 15 })
end

note_clipped(view, "calls")
show(syscalls.by_call(view), "By call", { limit = 20 })
show_errors()
show_callers()
blocking.show_longest(view, "Slowest", "input", "tid", "thread", "syscall", "result", "caller")
