-- gprofng's metrics, and its syntax for choosing them: e.%totalcpu:i+syncn:name.
local metrics = {}

---@class gprofng.Metric
---@field name string gprofng's
---@field title string
---@field metric string profsh's
---@field unit string "ns" or "count"
---@field where? string which events count
---@field kind? string
---@field default? string how it is listed at the start

---@class gprofng.Column
---@field metric gprofng.Metric
---@field flavour "e"|"i"
---@field has_value boolean
---@field has_percent boolean
---@field is_reversed? boolean of a sort

local OK = " and failed == 0"

---@type gprofng.Metric[]
local KNOWN = {}
for index, entry in ipairs({
  { "totalcpu", "Total CPU Time", "cpu", "ns", default = "ei.%" },
  { "total", "Total Thread Time", "wall", "ns" },
  { "sync", "Sync Wait Time", "wait", "ns", default = "i." },
  { "syncn", "Sync Wait Count", "wait_count", "count", default = "i." },
  { "heapleakbytes", "Bytes Leaked", "live_bytes", "count", default = "i." },
  { "heapleakcnt", "Leaks", "live_count", "count", default = "i." },
  { "heapallocbytes", "Bytes Allocated", "alloc_bytes", "count", default = "i." },
  { "heapalloccnt", "Allocations", "alloc_count", "count", default = "i." },
  { "ioreadtime", "Read Time", "io_time", "ns", "op == 'read'" .. OK, default = "i." },
  { "iowritetime", "Write Time", "io_time", "ns", "op == 'write'" .. OK, default = "i." },
  {
    "ioothertime",
    "Other I/O Time",
    "io_time",
    "ns",
    "op ~= 'read' and op ~= 'write'" .. OK,
    default = "i.",
  },
  { "ioerrortime", "I/O Error Time", "io_time", "ns", "failed ~= 0", default = "i." },
  { "ioreadbytes", "Read Bytes", "read_bytes", "count" },
  { "iowritebytes", "Write Bytes", "write_bytes", "count" },
  { "ioreadcnt", "Read Count", "io_count", "count", "op == 'read'" .. OK },
  { "iowritecnt", "Write Count", "io_count", "count", "op == 'write'" .. OK },
}) do
  local name, title, metric, unit, where = table.unpack(entry)
  KNOWN[index] = { name = name, title = title, metric = metric, unit = unit, where = where }
  KNOWN[index].default = entry.default
end

---@param trace profsh.Trace
---@param metric gprofng.Metric
---@return profsh.Trace?
function metrics.view(trace, metric)
  -- gprofng shows the time that its collector booked, not the true time.
  local name = metric.metric == "cpu" and trace:has("booked_cpu") and "booked_cpu" or metric.metric
  for _, kind in ipairs(trace:info().kinds) do
    for _, column in ipairs((metric.kind or kind.name) == kind.name and kind.metrics or {}) do
      if (column.name == name or column.alias == name) and kind.events > 0 then
        local view = trace:kind(kind.name):metric(name)
        if not metric.where then
          return view
        end
        -- Another profiler's events may lack the field that gprofng's metric is defined by.
        local chosen = profsh.if_applicable(view.where, view, metric.where)
        return chosen and profsh.if_applicable(chosen.total, chosen) and chosen or nil
      end
    end
  end
end

--- Returns the metrics that the trace has. A hardware counter goes by its own name.
---@param trace profsh.Trace
---@return gprofng.Metric[]
local function available_in(trace)
  local available, info = {}, trace:info()
  for _, metric in ipairs(KNOWN) do
    available[#available + 1] = metrics.view(trace, metric) and metric
  end
  for _, kind in ipairs(info.kinds) do
    local counter = { name = kind.name, title = kind.name, metric = "period", unit = "count" }
    counter.kind, counter.default = kind.name, "ei.%"
    available[#available + 1] = metrics.view(trace, counter) and counter
  end
  if #available == 0 and info.metric then
    local unit = info.unit == "ns" and "ns" or "count"
    available[1] = { name = info.metric, title = info.metric, metric = info.metric, unit = unit }
  end
  return available
end

local function add_columns(columns, metric, flavours, marks)
  for flavour in flavours:gmatch("[ei]") do
    local column = columns[flavour .. metric.name]
      or { metric = metric, flavour = flavour, has_value = false, has_percent = false }
    column.has_value = column.has_value or marks:find("[.+]") ~= nil
    column.has_percent = column.has_percent or marks:find("%%") ~= nil
    if not columns[flavour .. metric.name] and not marks:find("!") then
      columns[flavour .. metric.name] = column
      table.insert(columns, column)
    end
  end
end

---@param trace profsh.Trace
---@return gprofng.Column[]
function metrics.defaults(trace)
  local columns, available = {}, available_in(trace)
  for _, metric in ipairs(available) do
    add_columns(columns, metric, (metric.default or ""):match("^(%a*)(.*)$"))
  end
  if #columns == 0 and available[1] then
    add_columns(columns, available[1], "ei", ".%")
  end
  return columns
end

local function parse(state, text)
  local columns, available, names = {}, available_in(state.whole), {}
  for index, metric in ipairs(available) do
    names[index] = metric.name
  end
  for word in text:gmatch("[^:]+") do
    local flavours, marks, name = word:match("^([eia]+)([.+%%!]+)(.+)$")
    local is_known = word == "name"
    for _, metric in ipairs(available) do
      if name == metric.name or name == "all" or name == "any" then
        add_columns(columns, metric, flavours:gsub("a", "e"), marks)
        is_known = true
      end
    end
    if not is_known then
      local template = "'%s' is no metric of this experiment; write e or i, . or %%, and one of: %s"
      profsh.usage(template:format(word, table.concat(names, ", ")))
    end
  end
  return columns
end

local function spell(column)
  local marks = (column.has_value and "." or "") .. (column.has_percent and "%" or "")
  return column.flavour .. marks .. column.metric.name
end

--- The command `metrics`.
---@param state gprofng.State
---@param text string
function metrics.choose(state, text)
  local columns = text == "default" and metrics.defaults(state.whole) or parse(state, text)
  local spelt, sort = {}, state.sort
  for index, column in ipairs(columns) do
    spelt[index] = spell(column)
  end
  if #columns == 0 then
    profsh.usage("metrics needs one besides name")
  end
  state.columns = columns
  state.sort = columns[sort.flavour .. sort.metric.name] and sort or columns[1]
  state:write("Current metrics: ", table.concat(spelt, ":"), ":name\n")
  state:write("Current Sort Metric: ", spell(state.sort), "\n")
end

--- The command `sort`.
---@param state gprofng.State
---@param text string
function metrics.sort(state, text)
  local minus, wanted = text:match("^(%-?)(.*)$")
  state.sorts_by_name = wanted == "name"
  local column = wanted == "default" and state.columns[1] or parse(state, wanted)[1] or state.sort
  state.sort = setmetatable({ is_reversed = minus ~= "" }, { __index = column })
  state:write("Current Sort Metric: ", state.sorts_by_name and "name" or spell(column), "\n")
end

return metrics
