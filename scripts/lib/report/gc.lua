-- The report's section on garbage collection, and what the script `gc` shares with it.
local note_clipped = require("profsh.scripts.common.note_clipped")

local gc = {}

local STATISTICS = {
  { "pauses", "count" },
  { "median", "ns" },
  { "p99", "ns" },
  { "longest", "ns" },
}

local function key_of(row)
  return ("%s\0%s"):format(row.input, row.gcId)
end

--- The collections, by `key_of`. They are recorded apart from their pauses.
local function collections_of(trace)
  local rows = profsh.if_applicable(function()
    local view = trace:kind("jdk.GarbageCollection"):metric("event_count")
    return view:rows("input", "gcId", "cause", "name")
  end)
  local collections = {}
  for _, row in ipairs(rows or {}) do
    collections[key_of(row)] = row
  end
  return collections
end

--- One row for each pause, with the cause and the collector of the collection that it is part of.
--- `gc_time` is the part of its `duration` that lies in the view's range of time.
---@param trace profsh.Trace
---@return profsh.Table
function gc.pauses(trace)
  if trace:info({ events = false }).difference then
    error("pauses cannot be subtracted; run gc on each recording, or diff --metric gc_time", 0)
  end
  local collections = collections_of(trace)
  local view = trace:metric("gc_time")
  note_clipped(view, "pauses")
  local length = view:has("duration") and "duration" or "gc_time"
  local rows = view:rows("time", { duration = length }, "gc_time", "gcId", "input")
  local function from_collection(field)
    return function(row)
      return (collections[key_of(row)] or {})[field] or "(not recorded)"
    end
  end
  rows = rows:add("cause", from_collection("cause"), "text")
  return rows:add("collector", from_collection("name"), "text")
end

--- A row with the statistics of these pauses. A quantile is the nearest rank.
local function statistics_of(pauses)
  local total, durations = 0, {}
  for index, pause in ipairs(pauses) do
    total, durations[index] = total + pause.gc_time, pause.duration
  end
  table.sort(durations)
  return {
    total = total,
    pauses = #durations,
    median = durations[math.ceil(#durations * 0.5)],
    p99 = durations[math.ceil(#durations * 0.99)],
    longest = durations[#durations],
  }
end

--- The time that all inputs cover. Nil under any view option, since a filter such as --from narrows
--- the pauses but not the length of the run.
local function length_of_run(trace)
  local info, length = trace:info({ events = false }), 0
  if #info.view > 0 then
    return nil
  end
  for _, input in ipairs(info.inputs) do
    length = length + (input.duration or 0)
  end
  return length > 0 and length or nil
end

--- One row: the pauses' total, their share of the run, and their statistics.
---@param trace profsh.Trace
---@param pauses profsh.Table
---@return profsh.Table
function gc.overview(trace, pauses)
  local row, length = statistics_of(pauses), length_of_run(trace)
  row.share_of_run = length and row.total / length
  local columns = { { "total", "ns" }, { "share_of_run", "ratio" }, table.unpack(STATISTICS) }
  return profsh.table({ columns = columns, rows = { row } })
end

---@param pauses profsh.Table
---@return profsh.Table
function gc.by_cause(pauses)
  local groups, members = {}, {}
  for _, pause in ipairs(pauses) do
    local key = pause.cause .. "\0" .. pause.collector
    if not members[key] then
      members[key] = {}
      table.insert(groups, { key = key, cause = pause.cause, collector = pause.collector })
    end
    table.insert(members[key], pause)
  end
  local rows = {}
  for index, group in ipairs(groups) do
    rows[index] = statistics_of(members[group.key])
    rows[index].cause, rows[index].collector = group.cause, group.collector
  end
  local columns = { { name = "total", unit = "ns", share = true }, table.unpack(STATISTICS) }
  table.insert(columns, { "cause", "text" })
  table.insert(columns, { "collector", "text" })
  local facts = { metric = "gc_time", unit = "ns", total = pauses.facts.total }
  local by_cause = profsh.table({ columns = columns, rows = rows, facts = facts })
  return by_cause:sort("-total", "cause", "collector")
end

---@param trace profsh.Trace
function gc.show(trace)
  if not trace:has("gc_time") or trace:info({ events = false }).difference then
    return
  end
  -- A view of one thread, or of another kind, has no pauses.
  local pauses = profsh.if_applicable(gc.pauses, trace)
  if pauses and #pauses > 0 then
    show(gc.overview(trace, pauses), "Pauses for garbage collection")
  end
end

return gc
