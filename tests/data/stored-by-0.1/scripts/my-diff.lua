--- Compares two traces, or two sets of runs, function by function.
-- `profsh diff OLD NEW` shows each function's cost side by side. With --before and --after it shows
-- the means of the runs, and marks the changes that stand out from their spread: by Welch's t-test,
-- with the Benjamini-Hochberg correction for the number of functions.
-- @traces 0-2
-- @option --before TRACE...   A run before the change; repeat it
-- @option --after TRACE...   A run after the change; repeat it
-- @flag --normalize   Scale every run to the same total first, so that shares are compared
-- @flag --total   Compare total cost instead of self cost
-- @option --false-rate PERCENT = 5%   The share of marked changes that may be chance
local align = require("diff.align")
local key_of = require("common.function_key")
local statistics = require("diff.statistics")

local before, after = opts.before, opts.after
for index, run in ipairs(traces) do
  table.insert(#before == 0 and (index < #traces or #after > 0) and before or after, run)
end
if #before == 0 or #after == 0 then
  profsh.usage("diff takes OLD NEW, or runs after --before and --after")
end

local runs = table.move(after, 1, #after, #before + 1, table.move(before, 1, #before, 1, {}))
runs = align.functions(align.metric(runs))
local info, part = runs[#runs]:info(), opts.total and "total" or "self"
local facts = { metric = info.metric, unit = info.unit, total = runs[#runs]:total() }

--- One row for each function, with `costs` by run; the whole trace is `overall`.
local rows, by_key, overall = {}, {}, { name = "(all)", costs = {} }
for index, run in ipairs(runs) do
  local scale = opts.normalize and run:total() ~= 0 and facts.total / run:total() or 1
  overall.costs[index] = run:total() * scale
  for _, row in ipairs(run:functions()) do
    local key = key_of(row.name, row.signature, row.module)
    if not by_key[key] then
      by_key[key], rows[#rows + 1], row.key, row.costs = row, row, key, {}
    end
    by_key[key].costs[index] = (row[part] or error("this trace has no total cost", 0)) * scale
  end
end

--- The costs of these runs, their mean as an integer, and whether any run has the function.
local function side(row, first, last)
  local costs, is_present = {}, false
  for index = first, last do
    costs[#costs + 1], is_present = row.costs[index] or 0, is_present or row.costs[index] ~= nil
  end
  local mean = first == last and costs[1] or statistics.moments(costs)
  return costs, math.tointeger(mean) or math.floor(mean + 0.5), is_present
end

local is_tested = #before > 1 and #after > 1
local function compare(row)
  local old_costs, old, in_old = side(row, 1, #before)
  local new_costs, new, in_new = side(row, #before + 1, #runs)
  row.old, row.new, row.change, row.ratio = old, new, new - old, old ~= 0 and new / old or nil
  row.only_in = not in_new and "old" or not in_old and "new" or nil
  row.p = is_tested and statistics.welch(old_costs, new_costs) or nil
  return old ~= 0 or new ~= 0
end

local compared = {}
for _, row in ipairs(rows) do
  compared[#compared + 1] = compare(row) and row or nil
end
compare(overall)
if is_tested then
  statistics.adjust(compared)
  for _, row in ipairs(compared) do
    row.stands_out = row.q <= opts.false_rate
  end
end
table.sort(compared, function(a, b)
  if a.stands_out ~= b.stands_out then
    return a.stands_out
  elseif math.abs(a.change) ~= math.abs(b.change) then
    return math.abs(a.change) > math.abs(b.change)
  end
  return a.key < b.key
end)

local unit = facts.unit
local columns = {
  { "only_in", "text" },
  { "name", "text" },
  { "signature", "text", detail = true },
  { "module", "text", detail = true },
  { "old", unit },
  { "new", unit },
  { "change", unit },
  { "ratio", "number" },
}
local title = ("%s %s%s: %s to %s"):format(
  opts.total and "Total" or "Self",
  facts.metric,
  opts.normalize and ", normalized" or "",
  profsh.format.value(overall.old, unit),
  profsh.format.value(overall.new, unit)
)
if is_tested then
  table.move({ { "q", "number" }, { "stands_out", "boolean" } }, 1, 2, #columns + 1, columns)
  local test = " (p = %.2g), means of %d and %d runs; Welch's t-test, Benjamini-Hochberg q <= %g"
  title = title .. test:format(overall.p, #before, #after, opts.false_rate)
elseif #runs > 2 then
  title = title .. "; testing the changes takes two runs on each side"
end
facts.total = overall.change
show(profsh.table({ columns = columns, rows = compared, facts = facts }), title, { limit = 25 })
