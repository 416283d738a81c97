-- Draws a flame graph as SVG and for a terminal.
local layout = require("profsh.present.flame_layout")
local oriented = require("profsh.present.pictures").oriented

local pictures = {}

--- A tenth of a pixel.
local LEAST_SVG_SHARE = 1 / 12000
local SVG_BOXES, PIPE_COLUMNS = 15000, 120

---@param spec profsh.PictureSpec
---@param title? string
---@return string
function pictures.flame_svg(spec, title)
  local limit = spec.options.limit
  local placed = layout.of_trace(oriented(spec), limit or SVG_BOXES, limit and 0 or LEAST_SVG_SHARE)
  return require("profsh.render.flame_svg")(placed, title, spec.trace:info())
end

---@param spec profsh.PictureSpec
---@param output profsh.Output
---@return string lines, string caption
function pictures.flame_text(spec, output)
  local columns = output.columns or PIPE_COLUMNS
  local placed = layout.of_trace(oriented(spec), spec.options.limit or 0, 1 / columns)
  local lines = require("profsh.render.flame_text")(placed, columns, output.colour)
  return lines, layout.caption(placed)
end

return pictures
