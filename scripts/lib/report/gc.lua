-- The report's section on garbage collection, and what the script `gc` shares with it.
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
---@param trace profsh.Trace
---@return profsh.Table
function gc.pauses(trace)
  if trace:info({ events = false }).difference then
    error("pauses cannot be subtracted; run gc on each recording, or diff --metric gc_time", 0)
  end
  local collections = collections_of(trace)
  local rows = trace:metric("gc_time"):rows("time", { duration = "gc_time" }, "gcId", "input")
  local function from_collection(field)
    return function(row)
      return (collections[key_of(row)] or {})[field] or "(not recorded)"
    end
  end
  rows = rows:add("cause", from_collection("cause"), "text")
  rows = rows:add("collector", from_collection("name"), "text")
  local columns = { "duration", "time", "gcId", "cause", "collector" }
  if #trace:info({ events = false }).inputs > 1 then
    table.insert(columns, "input")
  end
  return rows:select(table.unpack(columns))
end

--- A row with the statistics of these durations. A quantile is the nearest rank.
local function statistics_of(durations)
  table.sort(durations)
  local total = 0
  for _, duration in ipairs(durations) do
    total = total + duration
  end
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
  local row, length = statistics_of(pauses:values("duration")), length_of_run(trace)
  row.share_of_run = length and row.total / length
  local columns = { { "total", "ns" }, { "share_of_run", "ratio" }, table.unpack(STATISTICS) }
  return profsh.table({ columns = columns, rows = { row } })
end

---@param pauses profsh.Table
---@return profsh.Table
function gc.by_cause(pauses)
  local groups, durations = {}, {}
  for _, pause in ipairs(pauses) do
    local key = pause.cause .. "\0" .. pause.collector
    if not durations[key] then
      durations[key] = {}
      table.insert(groups, { key = key, cause = pause.cause, collector = pause.collector })
    end
    table.insert(durations[key], pause.duration)
  end
  local rows = {}
  for index, group in ipairs(groups) do
    rows[index] = statistics_of(durations[group.key])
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
