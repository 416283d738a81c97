-- Divides a trace into the parts that a front end offers: its threads, metrics and signs.
local core = require("profsh.core")
local error_kinds = require("profsh.error_kinds")

local trace_parts = {}

local function metric_of(trace)
  local _, metrics = core.measure(trace)
  return ("field(%q)"):format(metrics[1])
end

--- Whether any event is negative, as those of a baseline are.
---@param trace profsh.Trace
---@return boolean
function trace_parts.is_signed(trace)
  return #trace:where(metric_of(trace) .. " < 0"):group() > 0
end

--- The positive events, and the negative ones.
---@param trace profsh.Trace
---@return profsh.Trace, profsh.Trace
function trace_parts.sides(trace)
  return trace:where(metric_of(trace) .. " > 0"), trace:where(metric_of(trace) .. " < 0")
end

local function only_thread(trace, row)
  if not row.tid then
    return trace:where(("thread == %q"):format(row.thread))
  end
  return row.tid >= 0 and trace:thread(row.tid) or trace:where("tid == " .. row.tid)
end

--- The busiest threads, each with `name` and `trace`, and how many there are in all. A thread that
--- changed its name is shown with the name under which it cost most.
---@param trace profsh.Trace
---@param limit integer
---@return {name: string, trace: profsh.Trace}[], integer
function trace_parts.threads(trace, limit)
  local has_name, key = trace:has("thread"), trace:has("tid") and "tid" or "thread"
  if not trace:has(key) then
    return {}, 0
  end
  local names, threads, count = {}, {}, 0
  for _, row in ipairs(key == "tid" and has_name and trace:group("tid", "thread") or {}) do
    names[row.tid or false] = names[row.tid or false] or row.thread
  end
  for _, row in ipairs(trace:group(key)) do
    if row[key] and row.total ~= 0 then
      count = count + 1
    end
    if count > #threads and count <= limit then
      local name = row.thread
        or (names[row.tid] and "%d %s" or "thread %d"):format(row.tid, names[row.tid])
      threads[count] = { name = name, trace = only_thread(trace, row) }
    end
  end
  return threads, count
end

--- Each metric that has stacks and a cost, with `name` and `trace`; the current one first.
---@param trace profsh.Trace
---@param limit integer
---@return table[]
function trace_parts.metrics(trace, limit)
  local measured, current = core.measure(trace)
  local current_kind = measured.name
  local metrics = { { name = current[1], trace = trace } }
  for _, kind in ipairs(core.kinds(trace)) do
    for _, metric in ipairs(kind.stacks ~= "arcs" and kind.metrics or {}) do
      local is_home = kind.name == current_kind
      if
        #metrics < limit
        and not (is_home and (metric.name == current[1] or metric.alias == current[1]))
      then
        local view = trace:kind(kind.name):metric(metric.name)
        local total = error_kinds.if_applicable(view.total, view) -- a filter may not suit it
        local has_cost = total and (total ~= 0 or core.state(trace).is_difference)
        local name = is_home and metric.name or ("%s (%s)"):format(metric.name, kind.name)
        metrics[#metrics + 1] = has_cost and { name = name, trace = view } or nil
      end
    end
  end
  return metrics
end

return trace_parts
