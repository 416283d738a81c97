--- Checks a trace against budgets, for CI. The exit status is 3 when one is exceeded.
-- A matcher's cost is the sum over all stacks that contain it. A matcher that matches nothing fails
-- too, so that a renamed function cannot escape its budget. With several runs, the median is used.
-- A run that is empty, damaged or unlike the others fails, as does a view option that matches
-- nothing.
-- @option --max BUDGET...   MATCHER=LIMIT, a share or an amount: 'parse=20%', 'parse=150ms'
-- @option --max-total AMOUNT   A limit for the whole trace
-- @option --max-growth PERCENT   How much the whole, and each --max matcher, may grow
-- @option --before RUNS...   A run, or a folder of runs, to measure growth against
-- @option --after RUNS...   A run to check, or a folder of them; the same as a TRACE
-- @traces 0+
-- @checks
local format = profsh.format
local runs = require("profsh.scripts.common.runs")

if #opts.max == 0 and not opts.max_total and not opts.max_growth then
  profsh.usage("check needs a budget: --max, --max-total or --max-growth")
elseif (opts.max_growth ~= nil) ~= (#opts.before > 0) then
  profsh.usage("--max-growth and --before go together")
end

local before, after = runs.sides(opts, traces)
if #after == 0 or #before > 0 and #opts.before == 0 then
  profsh.usage("check takes the runs to check either as TRACE words or with --after")
end

local all = runs.join(before, after)
-- These doubts fail every script that calls `check`, and are reported when it ends.
local has_evidence = #profsh.doubts(all) == 0
all = profsh.align(all)
before, after = table.move(all, 1, #before, 1, {}), table.move(all, #before + 1, #all, 1, {})
for _, stranger in ipairs(runs.join(runs.strangers(before), runs.strangers(after))) do
  has_evidence = check(false, runs.name(stranger) .. " shares no function with the other runs")
end
local info = after[1]:info()

local function cost_of(run, matcher)
  if not matcher then
    return run:total()
  end
  return #run:frames(matcher) > 0 and run:include(matcher):total() or 0
end

--- Returns the median, over one side's runs, of the matcher's cost or its share of the total.
--- Without a matcher, returns the median of the total.
local function median(side, matcher, as_share)
  local values = {}
  for index, run in ipairs(side) do
    local cost = cost_of(run, matcher)
    values[index] = as_share and cost ~= 0 and cost / run:total() or cost
  end
  table.sort(values)
  local low, high = values[(#values + 1) // 2], values[#values // 2 + 1]
  return low == high and low or (low + high) / 2
end

local rows = {}

--- Adds a row that has `name`, `limit` and `unit`, and `value` unless its matcher matches nothing.
local function judge(row)
  row.actual, row.budget = format.value(row.value, row.unit), format.value(row.limit, row.unit)
  if not row.value then
    row.result = "no match"
    check(false, row.name .. " matches nothing")
  elseif
    not check(
      row.value <= row.limit,
      ("%s: %s is over %s"):format(row.name, row.actual, row.budget)
    )
  then
    row.result = "over"
  else
    row.result = has_evidence and "ok" or "no evidence"
  end
  if not opts.for_people then
    row.old_runs, row.new_runs = runs.names(before), runs.names(after)
  end
  table.insert(rows, row)
end

local function judge_growth(name, matcher)
  local old, new = median(before, matcher), median(after, matcher)
  local growth = new == old and 0 or (new - old) / math.abs(old)
  judge({
    name = "growth of " .. name,
    value = growth,
    limit = opts.max_growth,
    unit = "ratio",
    old = old,
    new = new,
  })
end

local function parse_limit(text)
  local limit, unit = profsh.parse_amount(text)
  if not limit or unit and unit ~= "ratio" and unit ~= info.unit then
    profsh.usage(
      ("'%s' is no share, and no amount of %s (%s)"):format(text, info.metric, info.unit)
    )
  end
  return limit, unit or info.unit
end

local function occurs(matcher)
  for _, run in ipairs(after) do
    if #run:frames(matcher) > 0 then
      return true
    end
  end
  return false
end

for _, budget in ipairs(opts.max) do
  local matcher, text = budget:match("^(.+)=([^=]+)$")
  if not matcher then
    profsh.usage(("--max takes MATCHER=LIMIT, such as 'parse=20%%', not '%s'"):format(budget))
  end
  local limit, unit = parse_limit(text)
  local value = occurs(matcher) and median(after, matcher, unit == "ratio") or nil
  judge({ name = matcher, value = value, limit = limit, unit = unit })
  if value and opts.max_growth then
    judge_growth(matcher, matcher)
  end
end
if opts.max_total then
  local limit, unit = parse_limit(opts.max_total)
  if unit == "ratio" then
    profsh.usage("--max-total takes an amount: the total is always 100% of itself")
  end
  judge({ name = "the total", value = median(after), limit = limit, unit = unit })
end
if opts.max_growth then
  judge_growth("the total")
end

local columns = {
  "result",
  "actual",
  "budget",
  "name",
  { "value", detail = true },
  { "limit", detail = true },
  { "unit", detail = true },
  { "old", info.unit },
  { "new", info.unit },
  { "old_runs", "text", detail = true },
  { "new_runs", "text", detail = true },
}
local title = "Budgets for " .. (opts.for_people and info.quantity or info.metric)
show(profsh.table({ columns = columns, rows = rows }), title)
if opts.for_people and #all > 1 then
  show(runs.table(before, after, info.unit), "Runs")
end
