-- Works out the agent's tables. A row has `trace`, `cost` (what it is ranked by) and its counts.
local tables = {}

--- In the order in which the agent writes them. `count` lists metrics that may serve, in turn.
local FORMS = {
  { name = "monitor", option = "monitor", value = "y", cost = "wait", count = { "wait_count" } },
  {
    name = "sites",
    option = "heap",
    value = "sites",
    cost = "live_bytes",
    count = { "live_count" },
  },
  { name = "samples", option = "cpu", value = "samples", cost = "samples", count = {} },
  {
    name = "times",
    option = "cpu",
    value = "times",
    cost = "cpu",
    fallback = "wall",
    count = { "calls", "samples" },
  },
}
local FIRST_TRACE = 300001

local function frame_text(frame, with_line)
  local line = with_line and frame.line or "Unknown line"
  return ("%s(%s:%s)"):format(
    frame.name,
    frame.file and frame.file:match("[^/]*$") or "<Unknown>",
    line
  )
end

local function columns_of(view, form, settings)
  local columns, units = { "stack" }, view:info({ events = false }).units
  for _, count in ipairs(form.count) do
    columns.count = columns.count or units[count] and ("sum(%s)"):format(count) or nil
  end
  for _, metric in ipairs(form.name == "sites" and { "alloc_bytes", "alloc_count" } or {}) do
    columns[metric] = units[metric] and ("sum(%s)"):format(metric) or nil
  end
  columns.tid = settings.thread == "y" and view:has("tid") and "tid" or nil
  -- The agent also tells traces apart by what it does not print, such as the place within a line.
  columns.recorded = view:has("trace") and (settings.as_recorded and "trace" or "min(trace)") or nil
  if form.name == "sites" or form.name == "monitor" then
    columns.type = view:has("type") and "type" or view:has("lock") and "lock" or nil
  end
  return columns
end

--- Gives each distinct stack and thread a number: the recorded one, where that is still free.
local function trace_of(traces, row, as_recorded)
  local key = ("%s %s %s"):format(as_recorded and row.recorded, row.tid, row.stack)
  if not traces.by_key[key] then
    local number = row.recorded
    while not number or traces.by_number[number] do
      number, traces.next = traces.next, traces.next + 1
    end
    traces.by_key[key] = { number = number, stack = row.stack, tid = row.tid }
    traces.by_number[number] = true
    table.insert(traces, traces.by_key[key])
  end
  return traces.by_key[key]
end

local function metric_for(trace, form)
  return trace:has(form.cost) and form.cost
    or form.fallback and trace:has(form.fallback) and form.fallback
end

local function fill(trace, form, settings, traces)
  local view = trace:metric(metric_for(trace, form)):by(function(frame)
    return frame_text(frame, settings.lineno ~= "n")
  end)
  if settings.depth then
    view = settings.depth > 0 and view:depth(settings.depth) or view:hide("/^/")
  end
  local rows = view:group(columns_of(view, form, settings))
  local result = { name = form.name, total = rows.facts.total }
  for _, row in ipairs(view:has("trace") and rows:sort("-total", "recorded") or rows) do
    if row.total >= settings.cutoff * result.total then
      row.trace, row.cost, row.count =
        trace_of(traces, row, settings.as_recorded), row.total, row.count or row.events
      table.insert(result, row)
    end
  end
  return result
end

--- The tables that were asked for, and as `traces` the stacks that they name.
---@param trace profsh.Trace
---@param settings table
---@return table
function tables.of(trace, settings)
  local all = { traces = { by_key = {}, by_number = {}, next = FIRST_TRACE } }
  local is_asked = settings.cpu or settings.heap or settings.monitor == "y"
  for _, form in ipairs(FORMS) do
    local is_wanted = settings[form.option] == form.value
    local is_offered = form.name ~= "times" or trace:has("calls") or not trace:has("samples")
    if is_wanted and not metric_for(trace, form) then
      error(
        ("%s=%s needs %s, which this trace lacks"):format(form.option, form.value, form.cost),
        0
      )
    elseif
      is_wanted
      or not is_asked and not settings[form.option] and is_offered and metric_for(trace, form)
    then
      table.insert(all, fill(trace, form, settings, all.traces))
    end
  end
  return #all > 0 and all or error("this trace has no samples, times, sites or monitors", 0)
end

return tables
