-- Callers and callees, and the call tree.
local listing = require("gprofng.listing")
local sheet = require("gprofng.sheet")

local callgraph = {}

local TOTAL = "<Total>"
--- The collector records no deeper stack. Past it, indenting would grow quadratically.
local DEEPEST_INDENT = 2048

--- gprofng attributes a stack to a function's innermost frame, which is its outermost once the
--- stack is inverted. There, too, an edge leads from the callee to the caller.
local function add_attributions(view, add)
  local function relate(role, own, other, value)
    local row = add(table.concat({ role, own, other }, "\0"), value)
    row.role, row.own, row.name = role, own, other
  end
  view = listing.named(view)
  for _, edge in ipairs(view:invert():edges({ recursion = true })) do
    relate("callers", edge.caller, edge.callee, edge.caller_recursive and 0 or edge.total)
    relate("callees", edge.callee, edge.caller, edge.callee_recursive and 0 or edge.total)
    relate("callers", edge.caller, TOTAL, edge.caller_recursive and 0 or -edge.total)
  end
  for _, row in ipairs(view:functions()) do
    relate("self", row.name, row.name, row.self)
    relate("whole", row.name, row.name, row.total)
    relate("callers", row.name, TOTAL, row.total)
  end
  for _, outermost in ipairs(view:tree().children) do
    relate("callees", TOTAL, outermost.name, outermost.total)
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
    own.mark, rows[#rows + 1] = "*", own
    table.move(costs:sort(block.callees), 1, #block.callees, #rows + 1, rows)
    costs:write(rows, index > 0 and block.whole[1] or nil)
  end
end

--- The children of a row's nodes, one node for each series, paired by name.
local function children_of(costs, row)
  local children = {}
  for index, node in pairs(row.nodes) do
    for _, child in ipairs(node.children) do
      local paired = children[child.name] or costs:row(child.name)
      children[#children + 1] = not paired.nodes and paired or nil
      children[child.name], paired.nodes = paired, paired.nodes or {}
      paired[index], paired.nodes[index] = child.total, child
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
    row.name, row.nodes, rows[#rows + 1] = row.indent .. "+-" .. row.name, nil, row
  end
  state:write("Functions Call Tree. Metric: Attributed ", state.sort.metric.title, "\n\n")
  costs:write(rows)
end

return callgraph
