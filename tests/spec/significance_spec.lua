-- The promises of diff's statistics, held against seeded simulations of sampled runs.
local support = require("support")

local significance = require("profsh.scripts.diff.significance")

local FUNCTIONS, SAMPLES, TRIALS, RATE = 80, 1500, 150, 0.05

local function uniform(random)
  return random(1 << 40) / ((1 << 40) + 1)
end

local function normal(random)
  return math.sqrt(-2 * math.log(uniform(random))) * math.cos(2 * math.pi * uniform(random))
end

local function poisson(random, mean)
  if mean > 30 then
    return math.max(math.floor(mean + math.sqrt(mean) * normal(random) + 0.5), 0)
  end
  local count, product = 0, uniform(random)
  while product > math.exp(-mean) do
    count, product = count + 1, product * uniform(random)
  end
  return count
end

--- The first function has 7% of the samples, and the others fall off by Zipf's law.
local MEANS, weight = { 0.07 * SAMPLES }, 0
for rank = 1, FUNCTIONS - 1 do
  weight = weight + rank ^ -1.3
end
for rank = 1, FUNCTIONS - 1 do
  MEANS[rank + 1] = 0.93 * SAMPLES * rank ^ -1.3 / weight
end

--- `drift` is the spread of whole runs, and `jitter` that of each function, beyond counting noise.
local function q_values(random, case)
  local costs, totals, runs = {}, {}, {}
  for run = 1, case.old + case.new do
    local speed = math.exp((case.drift or 0) * normal(random))
    totals[run], runs[run] = 0, run
    for index, mean in ipairs(MEANS) do
      local factor = index == 1 and run > case.old and case.slowdown or 1
      factor = factor * speed * math.exp((case.jitter or 0) * normal(random))
      costs[index] = costs[index] or { runs = runs, costs = {} }
      costs[index].costs[run] = poisson(random, mean * factor) * (case.period or 1)
      totals[run] = totals[run] + costs[index].costs[run]
    end
  end
  local design = { old_count = case.old, new_count = case.new, sample_cost = 1 }
  design.totals = { runs = runs, costs = totals }
  return (significance.test(costs, design))
end

local function share_of_trials(case, holds)
  local random, count = support.generator(14), 0
  for _ = 1, TRIALS do
    count = count + (holds(q_values(random, case)) and 1 or 0)
  end
  return count / TRIALS
end

describe("in simulated runs, diff", function()
  for _, case in ipairs({
    { old = 2, new = 2 },
    { old = 4, new = 4 },
    { old = 2, new = 6 },
    { old = 2, new = 2, period = 250000 },
    { old = 2, new = 2, drift = 0.1 },
    { old = 3, new = 3, drift = 0.05, jitter = 0.1 },
  }) do
    it("seldom raises an alarm for identical builds: " .. support.inspect(case), function()
      local alarms = share_of_trials(case, function(q)
        return math.min(table.unpack(q)) <= RATE
      end)
      support.near(alarms, 0, RATE)
    end)
  end

  for _, case in ipairs({
    { old = 4, new = 4, slowdown = 1.7 },
    { old = 4, new = 4, slowdown = 1.7, period = 250000, drift = 0.03 },
  }) do
    it("nearly always finds a function that slowed: " .. support.inspect(case), function()
      local found = share_of_trials(case, function(q)
        return q[1] <= RATE
      end)
      support.near(found, 1, 0.03)
    end)
  end
end)

describe("the moments of a list without its zeros", function()
  it("are those of the whole list", function()
    local moments = require("profsh.scripts.diff.statistics").moments
    support.equal({ moments({ 2, 6 }, 4) }, { 2, 8 })
    support.equal({ moments({}, 3) }, { 0, 0 })
  end)
end)
