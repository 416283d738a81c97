-- The kinds and metrics that a page's explorer offers.
local core = require("profsh.core")
local error_kinds = require("profsh.error_kinds")

local MOST_KINDS, MOST_METRICS = 16, 10

--- A kind, as one view with all the metrics to offer.
---@class profsh.KindChoice
---@field name string
---@field view profsh.Trace
---@field metrics profsh.MetricChoice[]

---@class profsh.MetricChoice
---@field name string
---@field alias? string
---@field unit string
---@field quantity string
---@field needs_kind boolean the metric alone would choose another kind

--- The view's total, or nil if a filter does not suit it or one of the inputs cannot supply it.
local function total_of(trace, ...)
  local function sum(...)
    return core.total(trace:metric(...))
  end
  return (error_kinds.catch("unlike_inputs", error_kinds.if_applicable, sum, ...))
end

local function describe(trace, view, name, kind)
  local _, _, unit, quantity = core.measure(view:metric(name, kind.main))
  local alone = error_kinds.if_applicable(core.measure, trace:metric(name), true)
  local choice = { name = name, unit = unit, quantity = quantity }
  choice.needs_kind = not alone or alone.name ~= kind.name
  for _, metric in ipairs(kind.metrics) do
    if metric.name == name or metric.alias == name then
      choice.alias = metric.name == name and metric.alias or metric.name
    end
  end
  return choice
end

--- Merged inputs may count for one metric and not for another. Two metrics can share their events
--- only if asking for both leaves each total as it is.
local function shares_events(view, main, other)
  if #core.inputs(view) == 1 then
    return true
  end
  return total_of(view, main, other) == total_of(view, main)
    and total_of(view, other, main) == total_of(view, other)
end

local function has_cost(view, metric)
  local total = total_of(view, metric)
  return total ~= nil and (total ~= 0 or core.state(view).is_difference)
end

--- `view` sums the metric `main` of the kind to offer.
---@return profsh.KindChoice
local function choice_of(trace, view, main)
  local kind = core.measure(view:metric(main))
  kind.main = main
  local names, metrics = { main }, { describe(trace, view, main, kind) }
  for _, metric in ipairs(kind.metrics) do
    if metric.name ~= main and metric.alias ~= main and #names < MOST_METRICS then
      local choice = total_of(view, metric.name, main) and describe(trace, view, metric.name, kind)
      local alone = choice and choice.needs_kind and view:kind(kind.name) or view
      if choice and has_cost(alone, metric.name) and shares_events(alone, main, metric.name) then
        table.insert(names, metric.name)
        table.insert(metrics, choice)
      end
    end
  end
  return { name = kind.name, view = view:metric(table.unpack(names)), metrics = metrics }
end

--- The first metric with any cost, if the kind is worth a place among the switches. A private kind
--- may hold secrets, and a JVM records scores of kinds that are merely counted.
local function main_metric(trace, kind)
  if kind.private or kind.events == 0 then
    return nil
  end
  for _, metric in ipairs(kind.metrics) do
    if metric.name == "event_count" then
      return nil
    elseif has_cost(trace:kind(kind.name), metric.name) then
      return metric.name
    end
  end
end

--- The trace's own kind and metric come first.
---@param trace profsh.Trace
---@return profsh.KindChoice[]
return function(trace)
  local info = trace:info({ events = false })
  local _, own_metrics = core.measure(trace)
  local choices = { choice_of(trace, trace, own_metrics[1]) }
  for _, kind in ipairs(info.kinds) do
    local main = kind.name ~= choices[1].name and #choices < MOST_KINDS and main_metric(trace, kind)
    if main then
      table.insert(choices, choice_of(trace, trace:kind(kind.name), main))
    end
  end
  return choices
end
