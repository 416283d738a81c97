-- Tells which functions have changed by more than their noise. docs/comparing.md has the method.
--
-- A few runs say little about one function's spread, so it is moderated by the spread that all the
-- functions suggest for its cost (Smyth's empirical Bayes, as in limma). A change must also exceed
-- counting noise, and must not be explained by whole runs that happened to be slower.
local statistics = require("profsh.scripts.diff.statistics")

local significance = {}

--- With fewer functions than this, their spread says too little about the cost of one sample.
local MANY_FUNCTIONS = 10
--- The borrowed spread never weighs more than this many degrees of freedom.
local MOST_BORROWED = 30
--- The spread of fewer samples than this is too coarse to show how much functions differ in spread.
local FEWEST_SAMPLES = 5
--- Stands in for a variance of 0, which has no logarithm, as a share of the expected variance.
local LEAST_VARIANCE = 0.01

--- A function's costs in the runs that have it. With many runs, most functions may be in few.
---@class diff.Costs
---@field runs integer[] rising; the old runs come first
---@field costs number[] in each of those runs

--- Returns the costs in the old runs, and those in the new ones.
---@param series diff.Costs
---@param old_count integer
---@return number[], number[]
function significance.split(series, old_count)
  local before, after = {}, {}
  for index, run in ipairs(series.runs) do
    table.insert(run <= old_count and before or after, series.costs[index])
  end
  return before, after
end

--- A function's means and pooled variance. `dispersion` is the variance for each unit of cost.
local function summarize(series, design)
  local old_count, new_count = design.old_count, design.new_count
  local before, after = significance.split(series, old_count)
  local old, old_variance = statistics.moments(before, old_count)
  local new, new_variance = statistics.moments(after, new_count)
  local variance = (old_variance * (old_count - 1) + new_variance * (new_count - 1))
    / (old_count + new_count - 2)
  local mean = (math.abs(old) * old_count + math.abs(new) * new_count) / (old_count + new_count)
  local dispersion = mean > 0 and variance / mean or 0
  return { old = old, new = new, mean = mean, variance = variance, dispersion = dispersion }
end

--- The mean dispersion, with the largest tenth capped so that one outlier does not dominate it.
local function typical_dispersion(summaries)
  local values = {}
  for index, summary in ipairs(summaries) do
    values[index] = summary.dispersion
  end
  table.sort(values)
  local cap, sum = values[math.ceil(#values * 0.9)], 0
  for _, value in ipairs(values) do
    sum = sum + math.min(value, cap)
  end
  return sum / #values
end

--- Fits dispersion = counting + timing * mean. Counting noise shows in the cheap functions, and
--- noise in proportion to the cost shows in the expensive ones.
local function fit_trend(summaries)
  local sorted = table.move(summaries, 1, #summaries, 1, {})
  table.sort(sorted, function(a, b)
    return a.mean < b.mean or a.mean == b.mean and a.variance < b.variance
  end)
  local half = (#sorted + 1) // 2
  local counting = typical_dispersion(table.move(sorted, 1, half, 1, {}))
  local excess, cost = 0, 0
  for index = half + 1, #sorted do
    excess, cost = excess + sorted[index].dispersion - counting, cost + sorted[index].mean
  end
  return counting, cost > 0 and math.max(excess / cost, 0) or 0
end

local function trigamma(x)
  return 1 / x ^ 2 + 1 / (x + 1) + 1 / (2 * (x + 1) ^ 2) + 1 / (6 * (x + 1) ^ 3)
end

--- Returns how many degrees of freedom the trend is worth. The more the variances scatter around
--- it, beyond what chance explains, the fewer it gets.
local function borrowed_freedom(summaries, freedom, sample_cost)
  local logarithms = {}
  for _, summary in ipairs(summaries) do
    if summary.mean >= FEWEST_SAMPLES * sample_cost then
      local ratio = math.max(summary.variance / summary.expected, LEAST_VARIANCE)
      table.insert(logarithms, math.log(ratio))
    end
  end
  local most = math.min(#summaries - 1, MOST_BORROWED)
  local scatter = #logarithms > 1 and select(2, statistics.moments(logarithms)) or 0
  local excess = scatter - trigamma(freedom / 2)
  if excess <= 0 then
    return most
  end
  -- Solves trigamma(x / 2) = excess, with trigamma(y) taken as 1 / y + 1 / (2 y^2).
  return math.min((1 + math.sqrt(1 + 2 * excess)) / excess, most)
end

local function counting_test(old, new, design, sample_cost)
  local before = math.abs(old) * design.old_count / sample_cost
  local after = math.abs(new) * design.new_count / sample_cost
  return statistics.counts(before, after, design.old_count / (design.old_count + design.new_count))
end

--- Returns `p` and `q` for each function.
local function test_each(costs_by_function, design)
  local summaries = {}
  for index, series in ipairs(costs_by_function) do
    summaries[index] = summarize(series, design)
  end
  local counting, timing = fit_trend(summaries)
  local sample_cost = math.max(design.sample_cost, #summaries >= MANY_FUNCTIONS and counting or 0)
  for _, summary in ipairs(summaries) do
    local dispersion = math.max(counting, sample_cost) + timing * summary.mean
    summary.expected = dispersion * summary.mean
  end
  local freedom = design.old_count + design.new_count - 2
  local borrowed = borrowed_freedom(summaries, freedom, sample_cost)
  for _, summary in ipairs(summaries) do
    local variance = (borrowed * summary.expected + freedom * summary.variance)
      / (borrowed + freedom)
    local error_squared = variance * (1 / design.old_count + 1 / design.new_count)
    local change = summary.new - summary.old
    summary.p = change == 0 and 1
      or math.max(
        statistics.student(change ^ 2 / error_squared, borrowed + freedom),
        counting_test(summary.old, summary.new, design, sample_cost)
      )
  end
  statistics.adjust(summaries)
  return summaries
end

--- The costs as they would be if every run had the mean total.
local function levelled(costs_by_function, totals)
  local mean, result = statistics.moments(totals), {}
  for index, series in ipairs(costs_by_function) do
    local costs = {}
    for position, run in ipairs(series.runs) do
      local cost = series.costs[position]
      costs[position] = totals[run] ~= 0 and cost * (mean / totals[run]) or cost
    end
    result[index] = { runs = series.runs, costs = costs }
  end
  return result
end

---@class diff.Design
---@field old_count integer at least 2
---@field new_count integer at least 2
---@field totals diff.Costs of every run
---@field sample_cost number what one sample weighs, or 1 if that is not known

--- Returns each function's q-value, and the p-value of the change in the total.
---@param costs_by_function diff.Costs[]
---@param design diff.Design
---@return number[] q_values, number p_of_total
function significance.test(costs_by_function, design)
  local whole = summarize(design.totals, design)
  local p_of_total = math.max(
    statistics.welch(significance.split(design.totals, design.old_count)),
    counting_test(whole.old, whole.new, design, design.sample_cost)
  )
  if #costs_by_function == 0 then
    return {}, p_of_total
  end
  local q_values = {}
  for index, result in ipairs(test_each(costs_by_function, design)) do
    q_values[index] = result.q
  end
  -- A busy machine slows all functions at once, and borrowing would count that one accident many
  -- times. So the function's share, or else the total, must have changed too. Either of those two
  -- tests may pass, so the p-value is doubled.
  if #costs_by_function >= MANY_FUNCTIONS then
    local shares = levelled(costs_by_function, design.totals.costs)
    for index, share in ipairs(test_each(shares, design)) do
      q_values[index] = math.min(math.max(q_values[index], 2 * math.min(share.q, p_of_total)), 1)
    end
  end
  return q_values, p_of_total
end

return significance
