--- Compares two traces, or two sets of runs, function by function.
-- `profsh diff OLD NEW` shows each function's cost side by side; either may be a folder of runs.
-- With two runs or more on each side it shows their means, and marks the changes that stand out
-- from the noise: by a moderated t-test, with the Benjamini-Hochberg correction.
-- @traces 0+
-- @compares
-- @option --before RUNS...   A run before the change, or a folder of runs
-- @option --after RUNS...   A run after the change, or a folder of runs
-- @flag --significant   Show only the changes that stand out
-- @flag --normalize   Scale every run to the same total first, so that shares are compared
-- @flag --total   Compare total cost instead of self cost
-- @flag --allow-damaged   Compare the runs even if data was lost from some
-- @option --false-rate PERCENT = 5%   The share of marked changes that may be chance
local run_lists = require("profsh.scripts.common.runs")
local significance = require("profsh.scripts.diff.significance")
local statistics = require("profsh.scripts.diff.statistics")

-- Every run's table is kept to the end, and marking them again and again would take longest.
collectgarbage("incremental", 400)

--- Returns the list of old runs and the list of new runs.
local function sides()
  if #opts.before > 0 or #opts.after > 0 then
    return run_lists.sides(opts, traces)
  elseif #arg ~= 2 and #traces ~= 2 then
    return {}, {}
  end
  local old_count = #arg == 2 and #profsh.list_traces(arg[1]) or 1
  return table.move(traces, 1, old_count, 1, {}), table.move(traces, old_count + 1, #traces, 1, {})
end

local before, after = sides()
local is_tested = #before > 1 and #after > 1
if #before == 0 or #after == 0 then
  profsh.usage("diff takes OLD NEW, which may be folders, or runs after --before and --after")
elseif opts.significant and not is_tested then
  profsh.usage("--significant takes at least two runs on each side")
end

local aligned = profsh.align(run_lists.join(before, after))
if not opts.allow_damaged then
  run_lists.refuse_damaged(run_lists.join(before, after))
end

if #before + #after > 2 then
  for _, run in ipairs(run_lists.join(before, after)) do
    local about = run:info()
    if about.events == 0 and #about.view == 0 then
      error(run_lists.name(run) .. " has no events, and would falsify the mean of its side", 0)
    end
  end
end

local runs = profsh.pair_functions(aligned)
local info, part = runs[#runs]:info(), opts.total and "total" or "self"
local facts = { metric = info.metric, unit = info.unit, total = runs[#runs]:total() }

--- One row for each function, with its `runs` and its `costs` there. The whole trace is `overall`.
local rows, by_key, overall = {}, {}, { name = "(all)", runs = {}, costs = {} }
for index, run in ipairs(runs) do
  local scale = opts.normalize and run:total() ~= 0 and facts.total / run:total() or 1
  overall.runs[index], overall.costs[index] = index, run:total() * scale
  for _, row in ipairs(run:functions()) do
    local key = profsh.function_key(row.name, row.signature, row.module)
    if not by_key[key] then
      row.key, row.runs, row.costs = key, {}, {}
      by_key[key] = row
      table.insert(rows, row)
    end
    if not row[part] then
      error("this trace has no total cost", 0)
    end
    table.insert(by_key[key].runs, index)
    table.insert(by_key[key].costs, row[part] * scale)
  end
end

--- The mean cost in so many runs, as an integer. `costs` lacks the runs without the function.
local function mean_of(costs, run_count)
  local mean = run_count == 1 and costs[1] or statistics.moments(costs, run_count)
  return math.tointeger(mean) or math.floor(mean + 0.5)
end

--- Fills in the row's old and new cost. Returns whether it has a cost on either side.
local function compare(row)
  local old_costs, new_costs = significance.split(row, #before)
  local old, new = mean_of(old_costs, #before), mean_of(new_costs, #after)
  row.old, row.new = old, new
  row.change = new - old
  if old ~= 0 then
    row.ratio = new / old
  end
  if #new_costs == 0 then
    row.only_in = "old"
  elseif #old_costs == 0 then
    row.only_in = "new"
  end
  return old ~= 0 or new ~= 0
end

--- Returns the largest cost per sample of any run, or 1 if the runs do not count samples.
local function sample_cost()
  local most = 1
  for index, run in ipairs(runs) do
    local samples = run:info({ events = false }).units.samples and run:metric("samples"):total()
      or 0
    if samples > 0 then
      most = math.max(most, overall.costs[index] / samples)
    end
  end
  return most
end

--- Tests every function, including those too cheap to be shown, because the correction for multiple
--- tests must count them all.
local function test_rows()
  local q_values, p_of_total = significance.test(rows, {
    old_count = #before,
    new_count = #after,
    totals = overall,
    sample_cost = sample_cost(),
  })
  for index, row in ipairs(rows) do
    row.q, row.stands_out = q_values[index], q_values[index] <= opts.false_rate
  end
  overall.p = p_of_total
end

local compared = {}
for _, row in ipairs(rows) do
  if compare(row) then
    table.insert(compared, row)
  end
end
compare(overall)
if is_tested then
  test_rows()
end
table.sort(compared, function(a, b)
  if a.stands_out ~= b.stands_out then
    return a.stands_out
  elseif math.abs(a.change) ~= math.abs(b.change) then
    return math.abs(a.change) > math.abs(b.change)
  end
  return a.key < b.key
end)

local shown, standing_out = {}, 0
for _, row in ipairs(compared) do
  standing_out = standing_out + (row.stands_out and 1 or 0)
  if row.stands_out or not opts.significant then
    table.insert(shown, row)
  end
end

local function rounded(value, digits)
  return value and tonumber(("%." .. digits .. "g"):format(value))
end

if opts.for_people then
  for _, row in ipairs(shown) do
    row.ratio, row.q = rounded(row.ratio, 3), rounded(row.q, 2)
    row.only_in, row.stands_out = row.only_in or "", row.stands_out and "yes" or ""
  end
end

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
  opts.for_people and info.quantity or info.metric,
  opts.normalize and ", normalized" or "",
  profsh.format.value(overall.old, unit),
  profsh.format.value(overall.new, unit)
)
local method
if is_tested then
  table.insert(columns, { "q", "number" })
  table.insert(columns, { "stands_out", opts.for_people and "text" or "boolean" })
  title = title .. (" (p = %.2g), means of %d and %d runs"):format(overall.p, #before, #after)
  local template =
    "Functions that stand out: %d of %d (moderated t-test, Benjamini-Hochberg q ≤ %g)"
  method = template:format(standing_out, #compared, opts.false_rate)
elseif #runs > 2 then
  method = "Testing the changes takes two runs on each side"
end
if method and not opts.for_people then
  title = title .. ". " .. method
end
facts.total = overall.change
show(profsh.table({ columns = columns, rows = shown, facts = facts }), title, { limit = 25 })
if method and opts.for_people then
  show(method .. ".")
end
