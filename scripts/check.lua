--- Holds a trace against budgets, for CI. The exit status is 3 when one is exceeded.
-- A matcher's cost is that of all stacks that have it. One that matches nothing fails too, so that
-- a renamed function cannot slip out of its budget. Of several traces, the median counts.
-- @option --max BUDGET...   MATCHER=LIMIT, a share or an amount: 'parse=20%', 'parse=150ms'
-- @option --max-total AMOUNT   A limit for the whole trace
-- @option --max-growth PERCENT   How much the whole, and each --max matcher, may grow
-- @option --before TRACE...   A run to measure growth against; repeat it
-- @traces 1+
local format = profsh.format
if #opts.max == 0 and not opts.max_total and not opts.max_growth then
  profsh.usage("check needs a budget: --max, --max-total or --max-growth")
elseif (opts.max_growth ~= nil) ~= (#opts.before > 0) then
  profsh.usage("--max-growth and --before go together")
end

local info = traces[1]:info()

--- The median over the runs of a matcher's cost (without one, of the total), or of its share.
local function median(runs, matcher, as_share)
  local values = {}
  for index, run in ipairs(runs) do
    run = run:metric(info.metric)
    local cost = not matcher and run:total()
      or #run:frames(matcher) > 0 and run:include(matcher):total()
      or 0
    values[index] = as_share and (cost ~= 0 and cost / run:total() or 0) or cost
  end
  table.sort(values)
  local low, high = values[(#values + 1) // 2], values[#values // 2 + 1]
  return low == high and low or (low + high) / 2
end

local rows = {}
local function judge(name, value, limit, unit)
  local ok = value ~= nil and value <= limit
  local actual, budget = format.value(value, unit), format.value(limit, unit)
  local result = ok and "ok" or value and "over" or "no match"
  table.insert(rows, { result, actual, budget, name, value, limit, unit })
  check(
    ok,
    value and ("%s: %s is over %s"):format(name, actual, budget) or name .. " matches nothing"
  )
end

local function judge_growth(name, matcher)
  local old, new = median(opts.before, matcher), median(traces, matcher)
  local growth = new == old and 0 or (new - old) / math.abs(old)
  judge("growth of " .. name, growth, opts.max_growth, "ratio")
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
  for _, run in ipairs(traces) do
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
  local is_found = occurs(matcher)
  judge(matcher, is_found and median(traces, matcher, unit == "ratio") or nil, limit, unit)
  if is_found and opts.max_growth then
    judge_growth(matcher, matcher)
  end
end
if opts.max_total then
  local limit, unit = parse_limit(opts.max_total)
  judge("the total", median(traces, nil, unit == "ratio"), limit, unit)
end
if opts.max_growth then
  judge_growth("the total")
end

local columns = { "result", "actual", "budget", "name" }
for _, name in ipairs({ "value", "limit", "unit" }) do
  table.insert(columns, { name, detail = true })
end
show(profsh.table({ columns = columns, rows = rows }), "Budgets for " .. info.metric)
