-- Callers and callees, and the call tree.
local listing = require("profsh.scripts.gprofng.listing")
local sheet = require("profsh.scripts.gprofng.sheet")

local callgraph = {}

local TOTAL = "<Total>"
--- The collector's limit on stack depth. Beyond it, indenting would grow quadratically.
local DEEPEST_INDENT = 2048

local function add_to(sums, own, other, value)
  local relatives = sums[own] or {}
  sums[own] = relatives
  relatives[other] = (relatives[other] or 0) + value
end

--- Returns the cost that each function gets from each caller and passes to each callee. When a
--- function recurs, gprofng attributes the stack only to its innermost frame. So a recursive node
--- subtracts its total from the caller and callee of the function's previous frame.
local function attributions(root)
  local callers, callees = {}, {}
  local path, height = { [0] = TOTAL }, 0 -- the names from the root to the current node
  local innermost = {} -- by name: the greatest depth at which the path has it
  local displaced = {} -- by depth: the previous value of `innermost`, to restore on the way back
  for node, depth in root:walk() do
    for left = height, depth, -1 do
      innermost[path[left]] = displaced[left]
    end
    local name, total = node.name, node.total
    local outer = innermost[name]
    height = depth
    path[depth] = name
    displaced[depth] = outer
    innermost[name] = depth
    add_to(callers, name, path[depth - 1], total)
    add_to(callees, path[depth - 1], name, total)
    if outer then
      add_to(callers, name, path[outer - 1], -total)
      add_to(callees, name, path[outer + 1], -total)
    end
  end
  add_to(callers, "(no stack)", TOTAL, root.self)
  return { callers = callers, callees = callees }
end

local function add_attributions(view, add)
  local function relate(role, own, other, value)
    local row = add(role .. "\0" .. own .. "\0" .. other, value)
    row.role, row.own, row.name = role, own, other
  end
  view = listing.named(view)
  for role, sums in pairs(attributions(view:tree())) do
    for own, relatives in pairs(sums) do
      for other, value in pairs(relatives) do
        relate(role, own, other, value)
      end
    end
  end
  for _, row in ipairs(view:functions():select("name", "self", "total")) do
    relate("self", row.name, row.name, row.self)
    relate("whole", row.name, row.name, row.total)
  end
end

local function is_zero(row)
  return math.max(0, table.unpack(row)) == 0
end

---@param state gprofng.State
function callgraph.callers_callees(state)
  local costs, blocks = sheet.new(state, "Attr."), {}
  for _, row in ipairs(costs:collect(add_attributions)) do
    local block = blocks[row.own] or { callers = {}, callees = {}, self = {}, whole = {} }
    blocks[row.own] = block
    if row.name ~= TOTAL or not is_zero(row) then
      table.insert(block[row.role], row)
    end
  end
  local order = sheet.new(state)
  local functions = order:sort(order:collect(function(view, add, flavour)
    listing.add_functions(listing.named(view), add, flavour)
  end))
  state:write("Callers and callees sorted by metric: Attributed ", state.sort.metric.title, "\n\n")
  for index = 0, state:limited(#functions + 1) - 1 do
    local block = blocks[index == 0 and TOTAL or functions[index].name]
      or { callers = {}, callees = {} }
    local own, rows = index == 0 and costs:totals() or block.self[1], costs:sort(block.callers)
    own.mark = "*"
    table.insert(rows, own)
    table.move(costs:sort(block.callees), 1, #block.callees, #rows + 1, rows)
    costs:write(rows, index > 0 and block.whole[1] or nil)
  end
end

--- The children of a row's nodes, one node for each series, paired by name.
local function children_of(costs, row)
  local children = {}
  for index, node in pairs(row.nodes) do
    for _, child in ipairs(node.children) do
      local paired = children[child.name]
      if not paired then
        paired = costs:row(child.name)
        paired.nodes = {}
        children[child.name] = paired
        table.insert(children, paired)
      end
      paired[index] = child.total
      paired.nodes[index] = child
    end
  end
  return costs:sort(children)
end

---@param state gprofng.State
function callgraph.tree(state)
  local costs, rows = sheet.new(state, "Attr."), {}
  local root = costs:totals()
  root.nodes, root.depth, root.indent, root.is_last = {}, 0, "", true
  for index, series in ipairs(costs.series) do
    root.nodes[index] = series.view and listing.named(series.view):tree()
  end
  local waiting = { root }
  while #waiting > 0 and state:limited(#rows + 1) > #rows do
    local row = table.remove(waiting)
    local children = children_of(costs, row)
    local indent = row.depth < DEEPEST_INDENT and row.indent .. (row.is_last and "  " or "|  ")
      or ("(depth %d) "):format(row.depth + 1)
    for index = #children, 1, -1 do
      children[index].depth, children[index].indent = row.depth + 1, indent
      children[index].is_last = index == #children
      table.insert(waiting, children[index])
    end
    row.name = row.indent .. "+-" .. row.name
    row.nodes = nil
    table.insert(rows, row)
  end
  state:write("Functions Call Tree. Metric: Attributed ", state.sort.metric.title, "\n\n")
  costs:write(rows)
end

return callgraph
