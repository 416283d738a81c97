--- What a trace holds: its metrics, fields, modules, and the profiler's own facts.
local info = trace:info()
show(trace)
if opts.format == "json" then
  return -- that one object has all that follows
end

local function names_of(columns)
  local names = {}
  for index, column in ipairs(columns) do
    names[index] = column.name
  end
  return table.concat(names, ", ")
end

local metrics, fields = {}, {}
for _, kind in ipairs(info.kinds) do
  for _, metric in ipairs(kind.metrics) do
    local total = trace:kind(kind.name):metric(metric.name):total()
    local amount = profsh.format.value(total, metric.unit)
    table.insert(metrics, { kind = kind.name, metric = metric.name, total = amount })
  end
  table.insert(fields, { events = kind.events, kind = kind.name, fields = names_of(kind.fields) })
end

local function section(title, rows, ...)
  if #rows > 0 then
    show(profsh.table({ columns = { ... }, rows = rows }), title, { limit = 40 })
  end
end

section("Metrics", metrics, { "kind", "text" }, { "metric", "text" }, { "total", "text" })
if #fields > 1 then
  section("Kinds", fields, { "events", "count" }, { "kind", "text" }, { "fields", "text" })
end
if #info.inputs > 1 then
  section("Inputs", info.inputs, { "sections", "count" }, { "format", "text" }, { "path", "text" })
else
  section("Recorded by the profiler", info.facts, { "name", "text" }, { "value", "text" })
end
if #info.modules > 0 then
  show(info.modules:select("name", "state", "path"), "Modules", { limit = 40 })
end
