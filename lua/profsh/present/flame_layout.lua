-- Chooses the boxes of a flame graph, and places them.
--
-- A trace with negative values, such as a difference, is drawn from two trees: of its positive
-- events, and of its negative ones, which are the baseline. A box is as wide as both together, so
-- that a frame which only one side has still shows.
local format = require("profsh.format")
local function_key = require("profsh.trace.function_key")
local trace_parts = require("profsh.present.trace_parts")

local layout = {}

--- Expanding a node of an inverted tree takes a pass over its stacks, so that limit is lower.
local DEEPEST, DEEPEST_INVERTED = 2000, 250

---@class profsh.Box
---@field name string
---@field frame? profsh.Frame
---@field depth integer
---@field start number
---@field width number
---@field total integer
---@field self integer in a difference, the change
---@field before integer the baseline's total
---@field package offers? table[] the nodes that may become its children, widest first
---@field children profsh.Box[] the boxes made of them so far

---@class profsh.Layout
---@field boxes profsh.Box[] depth first, from the root
---@field facts profsh.Facts
---@field is_difference boolean
---@field left_out? string what was too small or too deep to keep

local NO_NODE = { total = 0, self = 0, children = {} }

--- Stands for a node of each tree, as if it were one node whose total is the width of both.
local Pair = {}

local function pair_of(node, baseline)
  local named = node == NO_NODE and baseline or node
  return setmetatable({
    name = named.name,
    frame = named.frame or false,
    total = node.total - baseline.total,
    self = node.self + baseline.self,
    sides = { node, baseline },
  }, Pair)
end

--- Computes the field `children`, widest first.
function Pair.__index(pair)
  local found, by_function = {}, {}
  for side, node in ipairs(pair.sides) do
    for _, child in ipairs(node.children) do
      local key = function_key(child.name, child.frame.signature, child.frame.module)
      if not by_function[key] then
        by_function[key] = { NO_NODE, NO_NODE }
        table.insert(found, by_function[key])
      end
      by_function[key][side] = child
    end
  end
  for index, sides in ipairs(found) do
    found[index] = pair_of(sides[1], sides[2])
    found[index].order = index
  end
  table.sort(found, function(a, b)
    return a.total > b.total or a.total == b.total and a.order < b.order
  end)
  return found
end

local function box_of(node, width, depth, start)
  local before = getmetatable(node) == Pair and -node.sides[2].total or 0
  return {
    name = node.name,
    frame = node.frame or nil,
    depth = depth,
    start = start,
    width = width,
    total = node.total - before,
    self = node.self,
    before = before,
    offers = node.children,
    children = {},
  }
end

--- Takes the boxes that are at least `least` wide, while the budget lasts. Afterwards `growth.open`
--- has those with children left over, and `growth.widest` is the widest of these children.
local function grow(growth, least)
  local boxes = growth.open
  growth.open, growth.widest = {}, 0
  for _, box in ipairs(boxes) do -- the loop appends to this list
    local children = box.children
    for index = #children + 1, #box.offers do
      local offer, last = box.offers[index], children[index - 1]
      local width = math.abs(offer.total)
      if box.depth == growth.deepest then
        growth.is_too_deep = true
        break
      elseif growth.budget == 0 or width < least then
        growth.open[#growth.open + 1], growth.widest = box, math.max(growth.widest, width)
        break
      end
      children[index] =
        box_of(offer, width, box.depth + 1, last and last.start + last.width or box.start)
      boxes[#boxes + 1], growth.budget = children[index], growth.budget - 1
    end
  end
end

local function depth_first(root)
  local boxes, pending = {}, { root }
  while pending[1] do
    local box = table.remove(pending)
    boxes[#boxes + 1] = box
    for index = #box.children, 1, -1 do
      pending[#pending + 1] = box.children[index]
    end
    box.offers = nil -- lets the tree be freed
  end
  return boxes
end

local function left_out(growth, whole, facts)
  local parts = {}
  if growth.widest > 0 then
    local amount = format.amount(growth.widest, facts)
    parts[1] = ("of up to %s (%.2g%%)"):format(amount, growth.widest / whole * 100)
  end
  if growth.is_too_deep then
    table.insert(parts, ("over %s deep"):format(format.count(growth.deepest)))
  end
  return parts[1] and ("Calls %s are left out."):format(table.concat(parts, " or "))
end

--- The widest boxes, up to `limit` of them (0 for all) and none under `least_share` of the whole.
---@param root profsh.Node
---@param baseline? profsh.Node its costs are negative
---@param limit integer
---@param least_share number
---@return profsh.Layout
function layout.of_trees(root, baseline, limit, least_share)
  if limit == 0 and least_share == 0 then
    require("profsh.trace.state").check_whole_tree(root)
  end
  local node, facts = baseline and pair_of(root, baseline) or root, root.facts
  local top = box_of(node, math.abs(node.total), 0, 0)
  local growth = { open = { top }, widest = top.width }
  growth.deepest = facts.inverted and DEEPEST_INVERTED or DEEPEST
  growth.budget = limit > 0 and limit or math.huge
  local floor = math.max(top.width * least_share, 1)
  repeat
    grow(growth, math.max(growth.widest / 2, floor))
  until growth.budget == 0 or growth.widest < floor
  facts.total = top.total - top.before
  return {
    boxes = depth_first(top),
    facts = facts,
    is_difference = baseline ~= nil,
    left_out = left_out(growth, top.width, facts),
  }
end

--- Like `of_trees`, for the tree of a trace, or the two trees of one with negative values.
---@param trace profsh.Trace
---@param limit integer
---@param least_share number
---@return profsh.Layout
function layout.of_trace(trace, limit, least_share)
  if not trace_parts.is_signed(trace) then
    return layout.of_trees(trace:tree(), nil, limit, least_share)
  end
  local gains, losses = trace_parts.sides(trace)
  return layout.of_trees(gains:tree(), losses:tree(), limit, least_share)
end

--- Drops leading scopes from the name, such as `std::`, until it fits in `room` characters.
---@param name string
---@param room number
---@return string
function layout.label(name, room)
  local rest = #name > room and name:match("^[%w_$(*)-]+[./:]+([%a_(].*)")
  return rest and layout.label(rest, room) or name
end

--- What the widths stand for.
---@param flame profsh.Layout
---@return string
function layout.caption(flame)
  local root = flame.boxes[1]
  if not flame.is_difference then
    return "100% = " .. format.amount(root.total, flame.facts)
  end
  local before = format.value(root.before, flame.facts.unit)
  local template = "From %s to %s; width is both together, orange grew and blue fell"
  return template:format(before, format.amount(root.total, flame.facts))
end

return layout
