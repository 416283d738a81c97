-- The trace behind a tree, which is what a page needs to draw it.
local layout = require("profsh.present.flame_layout")
local trace_state = require("profsh.trace.state")

local MOST_NODES = 30000

--- A node that is not the root of an open trace's tree gets a trace of its own, made of the widest
--- nodes beneath it.
---@param root profsh.Node
---@return profsh.Trace
return function(root)
  local whole = trace_state.trace_of_tree(root)
  if whole then
    return whole
  end
  local flame = layout.of_trees(root, nil, MOST_NODES, 0)
  local metric = flame.facts.metric
  local builder = require("profsh").builder({ metrics = { { metric, flame.facts.unit } } })
  local stack, first_depth = {}, root.frame and 0 or 1
  for _, box in ipairs(flame.boxes) do
    local depth, frame = box.depth + 1 - first_depth, box.frame
    for deeper = #stack, depth + 1, -1 do
      stack[deeper] = nil
    end
    if frame then
      stack[depth] = { name = frame.name, signature = frame.signature, module = frame.module }
    end
    if box.self ~= 0 then
      builder:add(stack, { [metric] = box.self })
    end
    local left_out = box.total - box.self
    for _, child in ipairs(box.children) do
      left_out = left_out - child.total
    end
    if left_out ~= 0 then
      stack[depth + 1] = "(lighter calls)"
      builder:add(stack, { [metric] = left_out })
    end
  end
  return builder:finish()
end
