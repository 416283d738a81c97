--- What a trace holds: its metrics, fields, modules, and the profiler's own facts.
if opts.format == "json" then
  return show(trace) -- the JSON summary includes every section below
end

local info = trace:info({ events = false })
if #info.kinds == 0 and #info.inputs == 1 and trace:has("heap_dump") then
  -- Avoid the events of a heap dump: they are its dominator tree, which is slow to build.
  local heap = trace:heap()
  local rows = {
    { "input", info.inputs[1].path },
    { "format", info.format },
    { "objects", profsh.format.count(heap.count) },
    { "size", profsh.format.value(heap.bytes, "bytes") .. ", reachable or not" },
    { "metrics", "live_bytes, live_count" },
  }
  show(profsh.table({ columns = { "name", "value" }, rows = rows }))
elseif info.metric or #info.kinds == 0 then
  show(trace) -- inputs that measure unlike things have no total to show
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
