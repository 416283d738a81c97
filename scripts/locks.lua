--- Time spent waiting for locks: by lock, by stack, the longest waits, and deadlocks.
-- A wait on a condition, a semaphore or another thread's end counts too, where it was recorded.
-- @needs wait|threads
local dump = require("profsh.scripts.report.dump")
local locks = require("profsh.scripts.report.locks")
local note_clipped = require("profsh.scripts.common.note_clipped")

local GO_LOCKS = "/^sync\\.\\(\\*(RW)?Mutex\\)\\.R?Lock$/"
local GO_WAITING = { "/^(internal.)?sync\\./", "/^runtime\\.(gopark|semacquire)/" }

--- Go's dumps do not say which lock a goroutine waits for, only where.
local function show_waiting_goroutines(view)
  if #view:frames(GO_LOCKS) == 0 then
    return profsh.note("no goroutine waits for a mutex")
  end
  local waiting = locks.without_waiting_frames(view:include(GO_LOCKS), GO_WAITING)
  show(waiting:group("stack"):select({ waiting = "total" }, "stack"), "Waiting for a mutex")
end

local function show_waiting_threads()
  local latest = dump.announce_latest(trace)
  local view = #latest > 0 and latest[#latest].view or trace:metric("threads")
  if not view:has("lock") then
    return show_waiting_goroutines(view)
  end
  if opts.for_people then
    dump.show_blockers(view)
  end
  local threads = view:where("lock ~= nil")
  show(threads:rows("tid", "owner", "thread", "status", "lock"), "Waiting threads")
end

if
  trace:has("threads")
  and trace:metric("threads"):has("deadlock")
  and not dump.show_all_deadlocks(trace)
then
  profsh.note("no threads are deadlocked in the dump")
end
if not trace:has("wait") then
  return show_waiting_threads()
end

local waits = locks.of(trace)
local is_idle = waits.view:info({ events = false }).kind == "waits"
if is_idle and trace:info({ events = false }).kind ~= "waits" then
  return profsh.note("no contention for a lock was recorded; --event waits shows the idle waits")
end
note_clipped(waits.view, "waits")
if waits.view:has("lock") then
  show(waits:by("lock"), "By lock", { limit = 10 })
end
show(waits:by("stack"), "By stack", { limit = 10 })
if waits.view:has("duration") then
  local columns = { "duration" }
  for _, field in ipairs({ "time", "tid", "lock" }) do
    if waits.view:has(field) then
      table.insert(columns, field)
    end
  end
  show(waits.view:rows(columns, { caller = "leaf()" }):sort("-duration"), "Longest", { limit = 10 })
end
