-- A flame graph as an SVG file. It is complete without its script, which adds zoom and search.
-- A box is an inner <svg>, which clips its label, placed in percent so that it follows the window.
local colours = require("profsh.present.flame_colours")
local escape = require("profsh.escape")
local format = require("profsh.format")
local layout = require("profsh.present.flame_layout")
local page = require("profsh.render.page")

local ROW, TOP, BOTTOM = 18, 84, 12
local LONGEST_NAME = 300
--- The characters that fit across a usual window, and the fewest that are worth a label.
local CHARACTERS, SHORTEST_LABEL = 180, 2

local HEAD = [[
<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%%" height="%d" style="min-width:720px">
<style>%s</style>
<rect id="paper" width="100%%" height="100%%"/>
<text id="title" x="1%%" y="26">%s</text>
<text id="caption" x="1%%" y="48">%s</text>
<text id="status" x="1%%" y="72">%s</text>
<svg id="boxes" x="1%%" y="%d" width="98%%">
]]
local BOX = '<svg x="%.6f%%" y="%d" width="%.6f%%" height="%d"><title>%s</title>'
  .. '<rect width="100%%" height="100%%" fill="#%06x"/>%s</svg>\n'

local function costs_of(box, flame)
  local unit = flame.facts.unit
  if flame.is_difference then
    return ("from %s to %s"):format(format.value(box.before, unit), format.value(box.total, unit))
  end
  return ("%s (%.2f%%)"):format(
    format.value(box.total, unit),
    box.width / flame.boxes[1].width * 100
  )
end

local function plain_name(box)
  return format.shorten(escape.terminal(box.name), LONGEST_NAME)
end

local function label_of(box, share)
  local room = share * CHARACTERS
  return room < SHORTEST_LABEL and ""
    or '<text x="4" y="13">' .. escape.html(layout.label(plain_name(box), room)) .. "</text>"
end

local function heading_of(info)
  local more = #info.inputs > 1
      and not info.difference
      and (" and %d more"):format(#info.inputs - 1)
    or ""
  return info.inputs[1].path:match("([^/]*)/*$") .. more
end

---@param flame profsh.Layout
---@param title? string
---@param info profsh.Info
---@return string
return function(flame, title, info)
  local parts, names, whole, deepest = { "" }, {}, flame.boxes[1].width, 0
  for _, box in ipairs(whole > 0 and flame.boxes or {}) do
    local name = names[box.name] or escape.html(plain_name(box))
    names[box.name], deepest = name, math.max(deepest, box.depth)
    parts[#parts + 1] = BOX:format(
      box.start / whole * 100,
      box.depth * ROW,
      box.width / whole * 100,
      ROW - 1,
      name .. "\n" .. costs_of(box, flame),
      colours.of(box, flame.is_difference),
      label_of(box, box.width / whole)
    )
  end
  local caption = table.concat({ layout.caption(flame), table.unpack(info.view) }, " · ")
  parts[1] = HEAD:format(
    TOP + (deepest + 1) * ROW + BOTTOM,
    page.asset("flame_svg.css"),
    escape.html(title or heading_of(info)),
    escape.html(caption .. (info.warnings[1] and " · data was lost: " .. info.warnings[1] or "")),
    escape.html(flame.left_out or ""),
    TOP
  )
  local script = page.script("flame_svg.js")
  return table.concat(parts)
    .. "</svg>\n<script><![CDATA[{\n"
    .. script
    .. "}]]></script>\n</svg>\n"
end
