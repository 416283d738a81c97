-- The report's section on system calls, which `syscalls` shares.
local note_clipped = require("profsh.scripts.common.note_clipped")

local syscalls = {}

--- The kernel returns an error as a small negative number. Other negative results are addresses.
syscalls.FAILED = "result < 0 and result >= -4095"

---@param view profsh.Trace
---@return profsh.Table
function syscalls.by_call(view)
  local rows = view:group("syscall", {
    median = "quantile(duration, 0.5)",
    p99 = "quantile(duration, 0.99)",
    max = "max(duration)",
  })
  local errors = {}
  for _, row in ipairs(view:where(syscalls.FAILED):group("syscall")) do
    errors[row.syscall] = row.events
  end
  rows = rows:add("errors", function(row)
    return errors[row.syscall] or 0
  end, "count")
  return rows:select("total", { calls = "events" }, "errors", "median", "p99", "max", "syscall")
end

---@param trace profsh.Trace
function syscalls.show(trace)
  local view = trace:metric("syscall_time")
  note_clipped(view, "calls")
  show(syscalls.by_call(view), "System calls: `profsh syscalls` has more", { limit = 5 })
end

return syscalls
