-- The picture "flame", in each of its forms.
local layout = require("profsh.pictures.layout")

local flame = {}

--- A tenth of a pixel.
local LEAST_SVG_SHARE = 1 / 12000
local SVG_BOXES, PIPE_COLUMNS = 15000, 120

local function oriented(spec)
  return spec.options.bottom_up and spec.trace:invert() or spec.trace
end

function flame.plain(spec)
  return oriented(spec):tree()
end

function flame.html(spec)
  return require("profsh.pictures.flame_html").of_trace(spec.trace, spec.options)
end

function flame.svg(spec, title)
  local limit = spec.options.limit
  local placed = layout.of_trace(oriented(spec), limit or SVG_BOXES, limit and 0 or LEAST_SVG_SHARE)
  return require("profsh.pictures.flame_svg")(placed, title, spec.trace:info())
end

--- Gives the lines, and their caption.
function flame.terminal(spec, output)
  local columns = output.columns or PIPE_COLUMNS
  local placed = layout.of_trace(oriented(spec), spec.options.limit or 0, 1 / columns)
  local lines = require("profsh.pictures.flame_text")(placed, columns, output.colour)
  return lines, layout.caption(placed)
end

return flame
