--- The call graph, as DOT; with -o x.svg, x.png, x.pdf or x.html, drawn by Graphviz.
-- A box's size shows the function's self cost, and its shade the total cost. --limit sets the
-- maximum number of functions to draw, 80 by default. JSON, CSV and Markdown list the boxes and
-- arrows.
-- @option --min-node PERCENT = 0.5%   Leave out functions whose total is less
-- @option --min-edge PERCENT = 0.1%   Leave out calls whose cost is less
-- @option --as dot|svg|png|pdf   What to write; default: from -o's extension
local dot = require("profsh.scripts.graph.dot")

local DRAWN = { svg = "svg", png = "png", pdf = "pdf" }
local format = opts.as or DRAWN[(opts.output or ""):lower():match("%.(%w+)$")] or "dot"

local functions, edges = trace:functions(), trace:edges()
local graph = { facts = functions.facts, function_count = #functions, nodes = {}, edges = {} }

--- In a trace of caller-callee arcs, a function in a cycle has no total. The sum of the calls into
--- it, without its calls to itself, is used instead.
local inflow = {}
if trace:info().stacks == "arcs" then
  for _, edge in ipairs(edges) do
    local callee = profsh.function_key(edge.callee, edge.callee_signature, edge.callee_module)
    if callee ~= profsh.function_key(edge.caller, edge.caller_signature, edge.caller_module) then
      inflow[callee] = (inflow[callee] or 0) + edge.total
    end
  end
end

--- `graph.whole` is the scale for sizes and thresholds. In a difference, a single function may cost
--- far more than the total, and then sets the scale.
graph.whole = math.max(math.abs(graph.facts.total), 1)
local rows = {}
for index, row in ipairs(functions) do
  row.key, row.order = profsh.function_key(row.name, row.signature, row.module), index
  row.weight = math.max(math.abs(row.total or inflow[row.key] or 0), math.abs(row.self))
  rows[index] = row
  if row.total then
    graph.whole = math.max(graph.whole, row.weight)
  end
end
table.sort(rows, function(a, b)
  return a.weight > b.weight or a.weight == b.weight and a.order < b.order
end)

local limit, by_key = opts.limit or 80, {}
for index, row in ipairs(rows) do
  if row.weight >= opts.min_node * graph.whole and (limit == 0 or index <= limit) then
    row.id = index
    by_key[row.key] = row
    graph.nodes[index] = row
  end
end
for _, edge in ipairs(edges) do
  if math.abs(edge.total) >= opts.min_edge * graph.whole then
    edge.from = by_key[profsh.function_key(edge.caller, edge.caller_signature, edge.caller_module)]
    edge.to = by_key[profsh.function_key(edge.callee, edge.callee_signature, edge.callee_module)]
    if edge.from and edge.to then
      table.insert(graph.edges, edge)
    end
  end
end
graph.min_edge, graph.has_shares = opts.min_edge, not trace:info().difference

local function show_tables()
  show(
    profsh.table({ columns = functions.columns, rows = graph.nodes, facts = graph.facts }),
    "Functions"
  )
  show(profsh.table({ columns = edges.columns, rows = graph.edges, facts = graph.facts }), "Calls")
end

if opts.format == "html" and not opts.as then
  local svg = dot.draw(dot.source(graph), "svg"):match("<svg.*")
  show(profsh.html('<div class="drawing">' .. svg .. "</div>"), "Call graph")
elseif opts.format ~= "text" and format == "dot" and not opts.as then
  show_tables()
else
  io.write(format == "dot" and dot.source(graph) or dot.draw(dot.source(graph), format))
end
