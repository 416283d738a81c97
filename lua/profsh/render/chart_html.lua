-- Lanes of values over time, which assets/chart.js draws.
local escape = require("profsh.escape")
local page = require("profsh.render.page")

---@param chart profsh.Chart
---@param explorer? integer the number of the explorer whose view it follows
---@return string
return function(chart, explorer)
  local data = { step = chart.step, start = 0, lanes = {}, explorer = explorer }
  data.kind = escape.terminal(chart.kind)
  for index, lane in ipairs(chart.lanes) do
    local rows, values = lane.trace:timeline(chart.step), {}
    for position, row in ipairs(rows) do
      values[position] = row.total
    end
    if rows[1] and rows[1].time then
      data.start = rows[1].time
    end
    local metric = rows.facts.metric
    data.lanes[index] = {
      name = escape.terminal(lane.name),
      values = values,
      unit = rows.facts.unit,
      peak = lane.peak,
      isLevel = metric == "live_bytes" or metric == "live_count",
    }
  end
  return page.widget("chart", data)
end
