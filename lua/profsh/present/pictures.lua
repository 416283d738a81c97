-- What each picture shows as a table or a tree, for the formats that cannot draw it.
local charts = require("profsh.present.charts")

local pictures = {}

--- The trace of a flame graph, inverted if the graph is bottom-up.
---@param spec profsh.PictureSpec
---@return profsh.Trace
function pictures.oriented(spec)
  return spec.options.bottom_up and spec.trace:invert() or spec.trace
end

local PLAIN = {
  explorer = function(spec)
    return spec.trace:functions()
  end,
  flame = function(spec)
    return pictures.oriented(spec):tree()
  end,
  functions = function(spec)
    return spec.trace:functions()
  end,
  memory = function(spec)
    local chart = charts.memory(spec.trace)
    return chart.lanes[1].trace:timeline(chart.step)
  end,
  timeline = function(spec)
    return spec.trace:timeline(charts.step(spec.trace))
  end,
}

---@param spec profsh.PictureSpec
---@return profsh.Table|profsh.Node
function pictures.plain(spec)
  return PLAIN[spec.name](spec)
end

return pictures
