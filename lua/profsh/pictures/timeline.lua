-- The picture "timeline": the metric over time, in all and for the busiest threads.
local chart = require("profsh.pictures.chart")
local format = require("profsh.format")
local views = require("profsh.pictures.views")

local timeline = {}

local MOST_THREADS = 12

function timeline.plain(spec)
  return spec.trace:timeline(chart.step(spec.trace))
end

function timeline.html(spec)
  local threads, count = views.threads(spec.trace, MOST_THREADS)
  local lanes = count > 1 and threads or {}
  local note = count > MOST_THREADS
    and ("%s less busy threads have no lane."):format(format.count(count - MOST_THREADS))
  table.insert(lanes, 1, { name = spec.trace:info().metric, trace = spec.trace, is_tall = true })
  return chart.html(lanes, chart.step(spec.trace), note or nil)
end

return timeline
