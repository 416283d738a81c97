-- Works out the agent's tables. A row has `trace`, `cost` (what it is ranked by) and its counts.
local tables = {}

--- The agent's tables, in the order in which it writes them. `cost` is the metric that ranks the
--- rows, or `fallback` if the trace lacks it. The count is the first metric in `count` that exists.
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
    if units[count] then
      columns.count = ("sum(%s)"):format(count)
      break
    end
  end
  if form.name == "sites" then
    for _, metric in ipairs({ "alloc_bytes", "alloc_count" }) do
      if units[metric] then
        columns[metric] = ("sum(%s)"):format(metric)
      end
    end
  end
  if settings.thread == "y" and view:has("tid") then
    columns.tid = "tid"
  end
  -- The agent also tells traces apart by what it does not print, such as the place within a line.
  if view:has("trace") then
    columns.recorded = settings.as_recorded and "trace" or "min(trace)"
  end
  if form.name == "sites" or form.name == "monitor" then
    if view:has("type") then
      columns.type = "type"
    elseif view:has("lock") then
      columns.type = "lock"
    end
  end
  return columns
end

--- Assigns a TRACE number to each distinct stack and thread: the recorded one, where that is still
--- free.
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
  if trace:has(form.cost) then
    return form.cost
  elseif form.fallback and trace:has(form.fallback) then
    return form.fallback
  end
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
      row.trace = trace_of(traces, row, settings.as_recorded)
      row.cost = row.total
      row.count = row.count or row.events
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
    local is_default = is_offered and not is_asked and not settings[form.option]
    if is_wanted and not metric_for(trace, form) then
      error(
        ("%s=%s needs %s, which this trace lacks"):format(form.option, form.value, form.cost),
        0
      )
    elseif is_wanted or (is_default and metric_for(trace, form)) then
      table.insert(all, fill(trace, form, settings, all.traces))
    end
  end
  if #all == 0 then
    error("this trace has no samples, times, sites or monitors", 0)
  end
  return all
end

return tables
