-- Lanes of values over time, which assets/chart.js draws.
local escape = require("profsh.escape")
local page = require("profsh.pictures.page")

local chart = {}

local MOST_STEPS = 300
--- With fewer events in a step than this, a chart shows mostly chance.
local EVENTS_IN_A_STEP, FEWEST_STEPS = 8, 50

--- The first of 1, 2, 5, 10, 20 ... ns that covers the trace in few enough steps.
---@param trace profsh.Trace
---@return integer
function chart.step(trace)
  local info, whole = trace:info(), trace:timeline(1 << 61)[1]
  local span = whole and info.last_time and info.last_time - whole.time or 0
  local wanted = math.min(math.max(info.events // EVENTS_IN_A_STEP, FEWEST_STEPS), MOST_STEPS)
  local power = 1
  while span / (5 * power) > wanted do
    power = power * 10
  end
  return span / power <= wanted and power or span / (2 * power) <= wanted and 2 * power or 5 * power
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
