-- Finds reasons why a check should not trust a trace: it is damaged or empty, or a filter matched
-- nothing.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")

local doubts = {}

--- Applies a view option, and lets the view remember what in it matched nothing.
---@param verb fun(trace: profsh.Trace, ...): profsh.Trace
---@param trace profsh.Trace
---@return profsh.Trace
function doubts.watch(verb, trace, ...)
  local earlier = core.state(trace).unmatched or {}
  local unmatched = table.move(earlier, 1, #earlier, 1, {})
  local _ <close> = trace_state.collect_complaints(unmatched)
  local view = verb(trace, ...)
  core.state(view).unmatched = unmatched
  return view
end

--- A difference is only as sound as the two traces that it was made of.
---@param difference profsh.Trace
---@param sources profsh.Trace[]
function doubts.inherit(difference, sources)
  core.state(difference).sources, core.state(difference).unmatched = sources, nil
end

--- One metric may well be 0, as live memory is without leaks; in an empty run all of them are.
local function is_empty(run, info)
  if info.events == 0 then
    return true
  elseif run:total() ~= 0 then
    return false
  end
  for index = #info.fields + 1, #info.columns do
    if run:metric(info.columns[index]):total() ~= 0 then
      return false
    end
  end
  return true
end

local function flaw_of(run)
  local info = run:info()
  local name = #info.inputs == 1 and info.inputs[1].path or "the merged trace"
  if info.warnings[1] then
    return "data was lost from " .. info.warnings[1] -- a warning begins with its input
  elseif is_empty(run, info) then
    local view = info.view[1] and " after " .. table.concat(info.view, ", ") or ""
    return ("nothing was measured in %s%s"):format(name, view)
  end
end

--- The complaints that every run has. A filter may miss a rare function in some of them.
local function unmatched_in_all(runs)
  local counts, shared = {}, {}
  for position, run in ipairs(runs) do
    for _, complaint in ipairs(core.state(run).unmatched or {}) do
      if (counts[complaint] or 0) == position - 1 then
        counts[complaint] = position
        if position == #runs then
          table.insert(shared, complaint)
        end
      end
    end
  end
  return shared
end

--- profsh.doubts
---@param traces profsh.Trace[]
---@return string[]
function doubts.of_runs(traces)
  local runs = {}
  for _, run in ipairs(arguments.expect(traces, "table", "the argument of doubts")) do
    if core.type_name(run) ~= "profsh.Trace" then
      arguments.fail("doubts takes a list of traces, and this one holds a %s", type(run))
    end
    table.insert(runs, run)
  end
  local found = unmatched_in_all(runs)
  for _, run in ipairs(runs) do
    local sources = core.state(run).sources
    if sources then
      local flaws = doubts.of_runs(sources)
      table.move(flaws, 1, #flaws, #found + 1, found)
    elseif not core.is_closed(run) then
      local flaw = flaw_of(run)
      if flaw then
        table.insert(found, flaw)
      end
    end
  end
  return found
end

return doubts
