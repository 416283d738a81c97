-- The methods of a trace that describe it. They are documented in types/trace.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")
local tables = require("profsh.table")

local info = {}

local MODULE_COLUMNS = { "name", "state", "path", "build_id", "file", "debug_file", "searched" }

local function append_new(list, seen, name)
  if not seen[name] then
    seen[name] = true
    table.insert(list, name)
  end
end

--- The names of the fields, labels included; those and the metrics; and the unit of each.
local function columns_of(trace, kind)
  local names, seen, units = {}, {}, {}
  for _, field in ipairs(kind.fields) do
    append_new(names, seen, field.name)
    units[field.name], units[field.alias or field.name] = field.unit, field.unit
  end
  for _, label in ipairs(core.labels(trace)) do
    append_new(names, seen, label)
    units[label] = "text"
  end
  for _, input in ipairs(units.time and not units.date and core.inputs(trace) or {}) do
    if input.start_date then
      units.date = "date"
    end
  end
  local fields = table.move(names, 1, #names, 1, {})
  for _, metric in ipairs(kind.metrics) do
    append_new(names, seen, metric.name)
    units[metric.name], units[metric.alias or metric.name] = metric.unit, metric.unit
  end
  return fields, names, units
end

local function add_measure(about, trace, may_be_unlike)
  about.fields, about.columns, about.units = {}, {}, {}
  if #about.kinds == 0 then
    return
  end
  local kind, metrics, unit, quantity, are_alike = core.measure(trace, may_be_unlike)
  if are_alike then
    about.kind, about.metric, about.unit, about.quantity = kind.name, metrics[1], unit, quantity
    about.stacks, about.snapshot, about.entries = kind.stacks, kind.snapshot, kind.entries
    about.aggregated = kind.aggregated
    about.fields, about.columns, about.units = columns_of(trace, kind)
  end
end

--- Inputs that recorded a kind in different ways leave it stored twice, but it is listed once.
local function kinds_of(trace)
  local kinds, by_name = {}, {}
  for _, kind in ipairs(core.kinds(trace)) do
    local first = by_name[kind.name]
    if first then
      first.events, first.inputs = first.events + kind.events, first.inputs + kind.inputs
    else
      by_name[kind.name] = kind
      table.insert(kinds, kind)
    end
  end
  return kinds
end

local function modules_of(trace)
  local modules = core.modules(trace)
  table.sort(modules, function(a, b)
    return (a.path or "") .. "\0" .. (a.build_id or "")
      < (b.path or "") .. "\0" .. (b.build_id or "")
  end)
  return tables.build({ columns = MODULE_COLUMNS, rows = modules })
end

--- Damage within a heap dump comes to light only when the dump is opened, which is after loading.
local function warnings_of(trace)
  local warnings, of_heaps = core.messages(trace, true), {}
  for _, heap in pairs(core.state(trace).heaps or {}) do
    table.move(heap.warnings, 1, #heap.warnings, #of_heaps + 1, of_heaps)
  end
  table.sort(of_heaps)
  return table.move(of_heaps, 1, #of_heaps, #warnings + 1, warnings)
end

function info:info(options)
  local reads_events = arguments.options(options, { "events" }, "info").events ~= false
  local steps = core.state(self).steps or {}
  local about = {
    inputs = core.inputs(self),
    kinds = kinds_of(self),
    metrics = {},
    modules = modules_of(self),
    facts = core.facts(self),
    warnings = warnings_of(self),
    notes = core.messages(self, false),
    view = table.move(steps, 1, #steps, 1, {}),
    difference = core.state(self).is_difference or false,
    time_filtered = core.state(self).is_time_filtered or false,
  }
  add_measure(about, self, not reads_events)
  if reads_events and about.metric then
    about.events, about.first_time, about.last_time = trace_state.extent(self)
  elseif reads_events then
    about.events = 0
  end
  local formats, seen_formats, seen_metrics = {}, {}, {}
  for _, input in ipairs(about.inputs) do
    append_new(formats, seen_formats, input.format)
    about.duration = input.duration and math.max(input.duration, about.duration or 0)
      or about.duration
  end
  for _, kind in ipairs(about.kinds) do
    for _, metric in ipairs(kind.metrics) do
      append_new(about.metrics, seen_metrics, metric.name)
    end
  end
  about.format, about.duration = table.concat(formats, ", "), about.duration or about.last_time
  return about
end

function info:has(name)
  for _, input in ipairs(name == "heap_dump" and core.inputs(self) or {}) do
    if input.heap_dump then
      return true
    end
  end
  local kinds = core.kinds(self)
  for _, kind in ipairs(kinds) do
    for _, metric in ipairs(kind.metrics) do
      if metric.name == name or metric.alias == name then
        return true
      end
    end
  end
  if #kinds == 0 then
    return false
  end
  local _, _, units = columns_of(self, (core.measure(self, true)))
  return units[name] ~= nil
end

return info
