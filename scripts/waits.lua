--- Why threads did not run: their time by state, where they blocked, who woke them, longest waits.
-- A runnable thread only lacks a free core. A blocked one waits for something else, which may just
-- be more work. Try --thread NAME, or --where 'duration > 10ms'.
-- @needs off_cpu|wait
-- @hint To record them, run as root: perf record -m 1024 --call-graph dwarf --switch-events
--   -e sched:sched_switch -e sched:sched_waking/call-graph=no/ PROGRAM
local blocking = require("profsh.scripts.common.blocking")
local has_metric = require("profsh.scripts.common.has_metric")
local note_clipped = require("profsh.scripts.common.note_clipped")
local waits = require("profsh.scripts.report.waits")

--- The kinds of event that hold waits. The scheduler's view of them already includes all others.
local function find_kinds()
  local found = {}
  for _, kind in ipairs(trace:info({ events = false }).kinds) do
    if kind.name == "off_cpu" and has_metric(kind, "off_cpu") then
      return { { name = kind.name, metric = "off_cpu" } }
    end
    for _, metric in ipairs({ "off_cpu", "wait" }) do
      if has_metric(kind, metric) then
        table.insert(found, { name = kind.name, metric = metric })
      end
    end
  end
  return found
end

--- Each thread's time on a core, unless the view chooses events by what only waits have.
local function running_times(keys)
  local rows = trace:has("on_cpu")
    and profsh.if_applicable(function()
      return trace:kind("on_cpu"):metric("on_cpu"):group(keys)
    end)
  if rows and #rows > 0 then
    return rows:select({ running = "total" }, table.unpack(keys))
  end
end

local function thread_states(view, keys)
  -- As a metric, run_delay counts only its part that is within a range of time.
  local rows = (view:has("run_delay") and view:metric("off_cpu", "run_delay") or view):group(keys)
  rows = rows:add("runnable", function(row)
    return row.run_delay_total or 0
  end, "ns")
  rows = rows:add("blocked", function(row)
    return row.total - row.runnable
  end, "ns")
  rows = rows:select("runnable", "blocked", { waits = "events" }, table.unpack(keys))
  local running = running_times(keys)
  if not running then
    return rows
  end
  rows = running:join(rows, table.unpack(keys))
  return rows:select("running", "runnable", "blocked", "waits", table.unpack(keys))
end

local function name_waker(row)
  if row.waker then
    return row.waker
  end
  return row.is_recorded and "(an interrupt, or unknown)" or "(not recorded)"
end

local function show_wakers(blocked)
  local rows = blocked:has("run_delay")
    and blocked:group(
      blocking.fields(blocked, "thread", "waker"),
      { is_recorded = "run_delay ~= nil" }
    )
  if not rows or #rows:where("is_recorded") == 0 then
    return profsh.note(
      "no wake-up of these threads was recorded; that takes -a -e sched:sched_waking"
    )
  end
  rows = rows:add("waker", name_waker, "text")
  local keys = blocking.fields(blocked, "thread")
  table.insert(keys, "waker")
  rows = rows:select({ off_cpu = "total" }, { waits = "events" }, table.unpack(keys))
  show(rows, "Who woke them", { limit = 10 })
end

local function show_waits(view, suffix)
  local blocked = waits.blocked(view)
  local keys = blocking.fields(view, "input", "pid", "tid", "thread")
  -- A snapshot keeps the states of waits, but not the single waits.
  local has_single_waits = view:has("duration")
  note_clipped(view, "waits")
  if view:has("state") and has_single_waits then
    show(thread_states(view, keys), "Threads", { limit = 15 })
  elseif view:has("tid") then
    show(waits.by(view, keys), "Threads" .. suffix, { limit = 15 })
  end
  local call = view:has("op") and "op" or "call"
  local places = waits.by(blocked, { call, "caller" })
  blocking.note_missing_callers(places)
  show(places, "Where they blocked" .. suffix, { limit = 15 })
  if view:has("state") and has_single_waits then
    show_wakers(blocked)
  end
  if has_single_waits then
    local fields = { "input", "tid", "thread", "state", "waker", "owner", call, "caller" }
    blocking.show_longest(blocked, "Longest" .. suffix, table.unpack(fields))
  end
end

local kinds = find_kinds()
for _, kind in ipairs(kinds) do
  blocking.refuse_difference(trace, kind.metric)
  local suffix = #kinds > 1 and (" (%s)"):format(kind.name) or ""
  show_waits(trace:kind(kind.name):metric(kind.metric), suffix)
end
