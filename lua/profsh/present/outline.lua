-- Prunes a call tree to a budget of lines. Nodes are taken heaviest first, so what is left out is
-- never heavier than a leaf that is shown. Nothing here recurses.
local outline = {}

--- What the formats for programs show of each line.
outline.COLUMNS = { { name = "depth" }, { name = "name" }, { name = "self" }, { name = "total" } }

--- A folded run of calls keeps this many lines at its start and at its end.
local RUN_HEAD, RUN_TAIL = 1, 2
--- Up to this depth each call is indented; in a deeper tree only branches are.
local SHALLOW = 12
--- Past this many branches a line gives its depth instead, or the output would grow quadratically.
local DEEPEST_INDENT = 100
--- Expanding a node of an inverted tree takes a pass over its stacks, so the search for runs
--- expands only this many.
local INVERTED_STEPS = 1000

---@class profsh.OutlineLine
---@field node? profsh.Node nil for a line that stands for the calls of a long run
---@field name string
---@field depth integer
---@field total? integer
---@field self? integer
---@field parent? profsh.OutlineLine
---@field children profsh.OutlineLine[] those that are shown
---@field candidates profsh.Node[] all of the node's children, which are costly to list
---@field branch string the lines to draw before the name

--- A heap of offers {line, index, weight, order}, the heaviest first.
local function precedes(a, b)
  return a.weight > b.weight or a.weight == b.weight and a.order < b.order
end

local function push(heap, offer)
  local index = #heap + 1
  while index > 1 and precedes(offer, heap[index // 2]) do
    heap[index], index = heap[index // 2], index // 2
  end
  heap[index] = offer
end

local function pop(heap)
  local first, last, index = heap[1], table.remove(heap), 1
  while #heap > 0 do
    local child = index * 2
    child = heap[child + 1] and precedes(heap[child + 1], heap[child]) and child + 1 or child
    if not heap[child] or precedes(last, heap[child]) then
      heap[index] = last
      break
    end
    heap[index], index = heap[child], child
  end
  return first
end

local function attach(parent, line)
  line.parent, line.children = parent, {}
  table.insert(parent.children, line)
  return line
end

local function line_of(node, depth)
  return { node = node, name = node.name, depth = depth, total = node.total, self = node.self }
end

--- The node, and up to `steps` heaviest children that follow it with nearly all of its weight.
local function run_from(node, whole, steps)
  local run, child = { node }, node.children[1]
  while
    child
    and #run <= steps
    and math.abs(node.total - child.total) <= math.min(math.abs(node.total) * 0.2, whole * 0.02)
  do
    run[#run + 1], node, child = child, child, child.children[1]
  end
  return run
end

--- Adds the lines of a run under `line`, with its middle folded, and returns them.
local function attach_run(line, run)
  local lines, depth, folded = {}, line.depth, #run - RUN_HEAD - RUN_TAIL
  for index, node in ipairs(run) do
    if index <= RUN_HEAD or index > RUN_HEAD + folded then
      lines[#lines + 1] = attach(lines[#lines] or line, line_of(node, depth + index))
    elseif index == RUN_HEAD + 1 then
      local name = ("⋯ %d calls deeper"):format(folded)
      lines[#lines + 1] = attach(lines[#lines], { name = name, depth = depth + index })
    end
  end
  return lines
end

--- Returns the line of the root, and whether anything was left out.
local function prune(root, budget, fold)
  local heap, offers, whole = {}, 0, math.abs(root.total)
  local steps = root.facts.inverted and INVERTED_STEPS or math.huge
  local function offer(line, index)
    line.candidates = line.candidates or line.node and line.node.children or {}
    local child = line.candidates[index]
    if child then
      offers = offers + 1
      push(heap, { line = line, index = index, weight = math.abs(child.total), order = offers })
    end
  end
  local top = attach({ children = {} }, line_of(root, 0))
  offer(top, 1)
  while heap[1] and budget > 0 do
    local best = pop(heap)
    local node = best.line.candidates[best.index]
    local run = fold and budget > RUN_HEAD + RUN_TAIL and run_from(node, whole, steps) or {}
    local lines = attach_run(best.line, #run > RUN_HEAD + RUN_TAIL + 2 and run or { node })
    budget, steps = budget - #lines, steps - #run
    offer(best.line, best.index + 1)
    for index, line in ipairs(lines) do
      offer(line, index < #lines and 2 or 1)
    end
  end
  return top, heap[1] ~= nil
end

--- The lines in reading order, the root's first.
---@param root profsh.Node
---@param limit integer 0 keeps everything
---@param fold? boolean if the tree does not fit, shorten long runs of calls that hardly branch
---@return profsh.OutlineLine[] lines, boolean pruned
function outline.lines(root, limit, fold)
  if limit == 0 then
    require("profsh.trace.state").check_whole_tree(root)
  end
  local top, pruned = prune(root, limit > 0 and limit or math.huge)
  top = pruned and fold and prune(root, limit, true) or top
  local lines, pending = {}, { top }
  top.parent = nil
  while pending[1] do
    local line = table.remove(pending)
    lines[#lines + 1] = line
    for index = #line.children, 1, -1 do
      pending[#pending + 1] = line.children[index]
    end
  end
  return lines, pruned
end

--- Sets each line's `branch`.
---@param lines profsh.OutlineLine[]
function outline.draw_branches(lines)
  local levels, deepest = {}, 0
  for _, line in ipairs(lines) do
    levels[line] = line.parent and levels[line.parent] + 1 or 0
    deepest = math.max(deepest, levels[line])
  end
  local indents, branches = {}, {}
  for _, line in ipairs(lines) do
    local indent, siblings = indents[line.parent] or "", line.parent and line.parent.children or {}
    local is_straight = #siblings == 0 or #siblings == 1 and deepest > SHALLOW
    branches[line] = (branches[line.parent] or 0) + (is_straight and 0 or 1)
    if branches[line] > DEEPEST_INDENT then
      line.branch = ("(depth %d) "):format(line.depth)
    elseif is_straight then
      line.branch, indents[line] = indent, indent
    elseif line == siblings[#siblings] then
      line.branch, indents[line] = indent .. "└ ", indent .. "  "
    else
      line.branch, indents[line] = indent .. "├ ", indent .. "│ "
    end
  end
end

return outline
