-- The report's sections on a thread dump, which `threads` and `locks` share.
local dumps = require("profsh.scripts.dumps")
local locks = require("profsh.scripts.report.locks")

local dump = {}

--- The name, status and place of each thread, by its id.
local function owners_of(view)
  local callers = locks.without_waiting_frames(view)
  local owners = {}
  for _, row in ipairs(callers:rows("tid", "thread", "status", { at = "leaf()" })) do
    if row.tid then
      owners[row.tid] = { thread = row.thread, status = row.status, at = row.at }
    end
  end
  return owners
end

--- Adds a column with one field of each row's owner, which is nil if the view leaves the owner out.
local function add_from_owner(rows, owners, column, field)
  return rows:add(column, function(row)
    return (owners[row.owner] or {})[field]
  end, "text")
end

--- Shows the threads that wait for each other. Returns how many there are.
---@param view profsh.Trace One dump.
---@param place? string Which dump that is, if there are several.
---@return integer
local function show_deadlocks(view, place)
  if not view:has("deadlock") then
    return 0
  end
  local rows =
    view:where("deadlock > 0"):rows("deadlock", "tid", "owner", "thread", "lock", "stack")
  if #rows > 0 then
    rows = add_from_owner(rows, owners_of(view), "held_by", "thread"):sort("deadlock", "tid")
    local title = "Deadlocks%s: each thread waits for a lock that `owner` holds"
    show(
      rows:select("deadlock", "tid", "owner", "thread", "lock", "held_by", "stack"),
      title:format(place and " in " .. place or "")
    )
  end
  return #rows
end

--- For each input, shows its latest dump that has deadlocks. Returns whether there were any.
---@param trace profsh.Trace
---@return boolean
function dump.show_all_deadlocks(trace)
  if not dumps.is_series(trace) then
    return show_deadlocks(trace:metric("threads")) > 0
  end
  local clock = trace:kind("clock"):metric("samples")
  if not clock:has("deadlock") then
    return false
  end
  local found = clock:where("deadlock > 0"):group("input", { last = "max(section)" }):sort("input")
  local is_only_dump = #clock:group("input", "section") == 1
  for _, row in ipairs(found) do
    local one = dumps.one(trace, row.input, row.last)
    if is_only_dump then
      show_deadlocks(one.view)
    else
      show_deadlocks(one.view, one.name)
    end
  end
  return #found > 0
end

--- Shows each lock that threads wait for, with its owner and what that is doing.
---@param view profsh.Trace One dump.
function dump.show_blockers(view)
  if not view:has("owner") then
    return
  end
  local rows = view:where("owner ~= nil"):group("owner", "lock")
  if #rows == 0 then
    return
  end
  local owners = owners_of(view)
  rows = rows:select({ waiting = "total" }, "owner", "lock")
  rows = add_from_owner(rows, owners, "held_by", "thread")
  rows = add_from_owner(rows, owners, "status", "status")
  rows = add_from_owner(rows, owners, "at", "at")
  show(
    rows:sort("-waiting", "owner"),
    "Who blocks whom: each lock, and what its owner is doing",
    { limit = 10 }
  )
end

---@param view profsh.Trace One dump.
local function show_states(view)
  if view:has("status") then
    show(view:group("status"):select({ threads = "total" }, "status"), "States", { limit = 12 })
  end
end

---@param latest profsh.Dump[]
local function show_stuck(latest)
  if #latest < 2 or not latest[#latest].view:has("tid") then
    return
  end
  local rows = dumps.stuck(latest)
  if #rows > 0 then
    show(rows, "Stuck: not idle, and in the same place in the last `dumps` dumps", { limit = 15 })
  else
    profsh.note("no thread is stuck: each is idle, or has moved between the dumps")
  end
end

--- The latest dumps, after a note on which of them the report is about.
---@param trace profsh.Trace
---@return profsh.Dump[]
function dump.announce_latest(trace)
  local latest, count = dumps.latest(trace)
  if count > 1 then
    local note = "this shows the last of %s dumps, %s; for another, give its file and --section"
    profsh.note(note:format(profsh.format.count(count), latest[#latest].name))
  end
  return latest
end

--- Shows what is wrong first, and then the states. Returns the last dump, unless the view is empty.
---@param trace profsh.Trace
---@return profsh.Dump?
function dump.show(trace)
  local latest = dump.announce_latest(trace)
  local last = latest[#latest]
  if not last then
    return nil
  end
  dump.show_all_deadlocks(trace)
  dump.show_blockers(last.view)
  show_stuck(latest)
  show_states(last.view)
  return last
end

return dump
