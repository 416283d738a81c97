--- The functions that cost most.
-- `self` is spent in the function itself. `total` adds all that it calls, counting a recursive
-- function once for each stack. Try --sort total, or --by module.
-- @option --also METRIC...   Add the columns of another metric, or of another kind of event

--- The view for a name that is no metric of the trace's own kind.
local function other_events(name, info)
  for _, kind in ipairs(info.kinds) do
    for _, metric in ipairs(kind.metrics) do
      if metric.name == name or metric.alias == name then
        return trace:kind(kind.name):metric(name)
      end
    end
  end
  local chosen = trace:kind(name)
  if profsh.if_applicable(chosen.total, chosen) then
    return chosen
  end
  for _, kind in ipairs(info.kinds) do -- --metric has chosen one that this kind lacks
    if kind.name == name and kind.metrics[1] then
      return chosen:metric(kind.metrics[1].name)
    end
  end
  return chosen
end

local function joined(rows, name, view)
  local other = view:functions()
  other = other:select(
    "name",
    "signature",
    "module",
    { [name .. "_self"] = "self" },
    { [name .. "_total"] = "total" }
  )
  return rows:join(other, "name", "signature", "module")
end

if #opts.also == 0 then
  return show(trace:functions(), nil, { limit = 25 })
end

local info = trace:info()
local own, others = { info.metric }, {}
for _, name in ipairs(opts.also) do
  table.insert(info.units[name] and own or others, name)
end
local rows = trace:metric(table.unpack(own)):functions()
for _, name in ipairs(others) do
  rows = joined(rows, name, other_events(name, info))
end
show(rows, nil, { limit = 25 })
