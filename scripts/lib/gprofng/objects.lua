-- Index objects: costs grouped by an expression.
local filter = require("profsh.scripts.gprofng.filter")
local selection = require("profsh.scripts.gprofng.selection")
local sheet = require("profsh.scripts.gprofng.sheet")

local objects = {}

objects.NAMES =
  { "Threads", "CPUs", "Samples", "Seconds", "Processes", "Experiment_IDs", "Datasize", "Duration" }

local function by_number(expression, name_of)
  return function(state, view, add)
    local translated = filter.translate(state, view, expression, "number")
    for _, row in ipairs(view:group({ key = translated })) do
      local key = row.key or 0
      add(type(name_of) == "string" and name_of:format(key) or name_of(key), row.total).number = key
    end
  end
end

local function by_process(name_of, more)
  return function(state, view, add)
    for _, row in ipairs(view:group(selection.process_fields(view), more)) do
      add(name_of(selection.processes(state)[selection.key_of(row)], row), row.total)
    end
  end
end

local function scaled(value, step, units)
  local index = 1
  while value >= step and index < #units do
    value, index = value // step, index + 1
  end
  return value .. units[index]
end

--- Groups by the next power of `base`, from `least` up.
local function by_range(field, base, least, step, units)
  return function(_, view, add)
    local key = view:has(field) and ("ceil_pow(%s, %d)"):format(field, base) or "0"
    for _, row in ipairs(view:group({ key = key })) do
      local high = (row.key or 0) > 0 and math.max(row.key, least) or 0
      local low = high > least and scaled(high // base, step, units) or "0"
      add(high == 0 and "0" or ("%s < n <= %s"):format(low, scaled(high, step, units)), row.total)
    end
  end
end

local function thread_name(process, row)
  for number, tid in ipairs(process.threads) do
    if tid == row.tid then
      return ("Process %d, Thread %d"):format(process.number, number)
    end
  end
  return ("Process %d"):format(process.number)
end

local BUILT_IN = {
  threads = by_process(thread_name, "tid"),
  cpus = by_number("CPUID", "CPU %d"),
  samples = by_number("SAMPLE_MAP", "Sample %d"),
  seconds = by_number("TSTAMP/1000000000", "Second of execution %d"),
  processes = by_process(function(process)
    return ("%s, Process %3d, PID %s"):format(process.name, process.number, process.pid)
  end),
  experiment_ids = by_process(function(process)
    local template = "Base Experiment %d, Process %d, PID %s, %s"
    return template:format(process.number, process.number, process.pid, process.name)
  end),
  datasize = by_range("size", 4, 1, 1024, { "", "KB", "MB", "GB", "TB" }),
  duration = by_range("duration", 10, 1000, 1000, { "ns", "us", "ms", "s" }),
}

---@param state gprofng.State
---@param name string
function objects.show(state, name)
  local own = state.indexes[name:lower()]
  local group = BUILT_IN[name:lower()]
  if not group then
    if not own then
      profsh.usage(("there is no index object %s; see indxobj_list"):format(name))
    end
    group = by_number(own, function(key)
      return ("%s 0x%016x (%d)"):format(name, key, key)
    end)
  end
  local costs = sheet.new(state, "Excl.")
  local rows = costs:collect(function(view, add)
    group(state, view, add)
  end)
  costs:write_list("Objects", rows)
end

---@param state gprofng.State
---@param name string
---@param expression string
function objects.define(state, name, expression)
  if BUILT_IN[name:lower()] or state.indexes[name:lower()] then
    profsh.usage(("the index object %s is already defined"):format(name))
  end
  filter.translate(state, state.whole, expression, "number")
  state.indexes[name:lower()] = expression
  table.insert(state.indexes, ("%s \t%s"):format(name, profsh.escape.terminal(expression)))
end

---@param state gprofng.State
function objects.list(state)
  state:write("Index Object Types Available:\n")
  for _, names in ipairs({ objects.NAMES, state.indexes }) do
    for _, name in ipairs(names) do
      state:write("  ", name, "\n")
    end
  end
end

return objects
