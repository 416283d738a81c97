-- Textbook tests, and the Benjamini-Hochberg correction for testing many functions at once.
local statistics = {}

---@param values number[]
---@param count? integer how many values there are, if zeros were left out of the list
---@return number mean, number variance
function statistics.moments(values, count)
  count = count or #values
  local sum, squares = 0.0, 0.0
  for _, value in ipairs(values) do
    sum = sum + value
  end
  local mean = sum / count
  for _, value in ipairs(values) do
    squares = squares + (value - mean) ^ 2
  end
  squares = squares + (count - #values) * mean ^ 2
  return mean, squares / math.max(count - 1, 1)
end

--- Stirling's series, after stepping up to where it is exact to double precision.
local function log_gamma(x)
  local product = 1.0
  while x < 15 do
    product, x = product * x, x + 1
  end
  local series = (1 / 12 - (1 / 360 - 1 / (1260 * x * x)) / (x * x)) / x
  return (x - 0.5) * math.log(x) - x + 0.5 * math.log(2 * math.pi) + series - math.log(product)
end

--- The regularised incomplete beta function, by its power series on the side where that is quick.
local function incomplete_beta(x, a, b)
  if x <= 0 then
    return 0
  elseif x > (a + 1) / (a + b + 2) then
    return 1 - incomplete_beta(1 - x, b, a)
  end
  local sum, term, n = 1.0, 1.0, 0
  while term > sum * 1e-14 do
    term = term * x * (a + b + n) / (a + 1 + n)
    sum, n = sum + term, n + 1
  end
  local log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b)
  return math.exp(a * math.log(x) + b * math.log(1 - x) - log_beta) * sum / a
end

--- The two-sided p-value of Student's t.
---@param t_squared number
---@param freedom number
---@return number
function statistics.student(t_squared, freedom)
  return incomplete_beta(freedom / (freedom + t_squared), freedom / 2, 0.5)
end

--- With more counts than this the normal approximation is as good, and its cost does not grow.
local MOST_EXACT_COUNTS = 2000

--- The two-sided p-value for equal rates of two Poisson counts, by the binomial test.
---@param before number
---@param after number
---@param share number the part of all counts that `before` should have
---@return number
function statistics.counts(before, after, share)
  local all = before + after + 0.0
  if all > MOST_EXACT_COUNTS then
    local z_squared = (before - all * share) ^ 2 / (all * share * (1 - share))
    return statistics.student(z_squared, MOST_EXACT_COUNTS)
  elseif all == 0 then
    return 1
  elseif before < all * share then
    before, after, share = after, before, 1 - share
  end
  return math.min(2 * incomplete_beta(share, before, after + 1), 1)
end

--- Welch's t-test: the two-sided p-value for equal means.
--- Each list needs at least two values.
---@param before number[]
---@param after number[]
---@return number
function statistics.welch(before, after)
  local mean_a, variance_a = statistics.moments(before)
  local mean_b, variance_b = statistics.moments(after)
  local error_a, error_b = variance_a / #before, variance_b / #after
  if error_a + error_b == 0 then
    return mean_a == mean_b and 1 or 0
  end
  local t_squared = (mean_a - mean_b) ^ 2 / (error_a + error_b)
  local freedom = (error_a + error_b) ^ 2
    / (error_a ^ 2 / (#before - 1) + error_b ^ 2 / (#after - 1))
  return statistics.student(t_squared, freedom)
end

--- Sets `q` in each row: the lowest false discovery rate at which its `p` counts as a discovery.
---@param rows {p: number, q?: number}[]
function statistics.adjust(rows)
  local sorted, least = table.move(rows, 1, #rows, 1, {}), 1
  table.sort(sorted, function(a, b)
    return a.p < b.p
  end)
  for rank = #sorted, 1, -1 do
    least = math.min(least, sorted[rank].p * #sorted / rank)
    sorted[rank].q = least
  end
end

return statistics
