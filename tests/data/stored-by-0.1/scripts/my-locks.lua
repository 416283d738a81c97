--- Time spent waiting for locks: by lock, by stack, the longest waits, and deadlocks.
-- A wait on a condition, a semaphore or another thread's end counts too, where it was recorded.
-- @needs wait|threads
local locks = require("report.locks")

if trace:has("threads") and locks.show_deadlocks(trace) == 0 then
  profsh.note("no threads are deadlocked in the monitor dump")
end
if not trace:has("wait") then
  local threads = trace:metric("threads"):where("lock ~= nil")
  return show(threads:rows("tid", "owner", "thread", "status", "lock"), "Waiting threads")
end

local waits = locks.of(trace)
if waits.view:has("lock") then
  show(waits:by("lock"), "By lock", { limit = 10 })
end
show(waits:by("stack"), "By stack", { limit = 10 })
if waits.view:has("duration") then
  local columns = { "duration" }
  for _, field in ipairs({ "time", "tid", "lock" }) do
    columns[#columns + 1] = waits.view:has(field) and field or nil
  end
  show(waits.view:rows(columns, { caller = "leaf()" }):sort("-duration"), "Longest", { limit = 10 })
end
