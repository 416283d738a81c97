-- Lanes of values over time, which assets/chart.js draws.
local escape = require("profsh.escape")
local page = require("profsh.pictures.page")

local chart = {}

local MOST_STEPS = 300
--- With fewer events in a step than this, a chart shows mostly chance.
local EVENTS_IN_A_STEP, FEWEST_STEPS = 8, 50

---@param trace profsh.Trace
---@return integer
function chart.step(trace)
  local wanted = trace:info().events // EVENTS_IN_A_STEP
  return trace:time_step(math.min(math.max(wanted, FEWEST_STEPS), MOST_STEPS))
end

--- `is_tall` lanes have a scale of their own, and the others share one.
---@param lanes {name: string, trace: profsh.Trace, is_tall?: boolean, peak?: string}[]
---@param step integer
---@param note? string
---@return string
function chart.html(lanes, step, note)
  local data = { step = step, start = 0, lanes = {}, note = note }
  for index, lane in ipairs(lanes) do
    local rows, values = lane.trace:timeline(step), {}
    for position, row in ipairs(rows) do
      values[position], data.start = row.total, position == 1 and row.time or data.start
    end
    local metric = rows.facts.metric
    data.lanes[index] = {
      name = escape.terminal(lane.name),
      values = values,
      unit = rows.facts.unit,
      peak = lane.peak,
      isTall = lane.is_tall,
      isLevel = metric == "live_bytes" or metric == "live_count",
    }
  end
  return page.widget("chart", data)
end

return chart
