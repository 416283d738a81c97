-- A call graph in the language of Graphviz, and as Graphviz draws it.
local escape, format = profsh.escape.dot, profsh.format

local dot = {}

local LONGEST_NAME = 60
--- From light to dark: oranges, and blues for a cost that fell.
local ORANGES = { "#fff7ec", "#fee8c8", "#fdd49e", "#fdbb84", "#fc9d62" }
local BLUES = { "#f3f8fd", "#deebf7", "#c6dbef", "#9ecae1", "#7db8dc" }

local function cost(graph, label, value)
  local share = graph.has_shares and (" (%s)"):format(format.percent(value / graph.whole)) or ""
  return value and label .. " " .. format.value(value, graph.facts.unit) .. share
end

local function node_line(graph, node)
  local lines = { escape(format.shorten(node.name, LONGEST_NAME)) }
  if node.module then
    table.insert(lines, escape(format.shorten(node.module, LONGEST_NAME)))
  end
  if node.self ~= 0 then
    table.insert(lines, cost(graph, "self", node.self))
  end
  if node.total then
    table.insert(lines, cost(graph, "total", node.total))
  end
  local fills = (node.total or node.self) < 0 and BLUES or ORANGES
  local shade = math.ceil(math.sqrt(math.min(node.weight / graph.whole, 1)) * #fills)
  return ('  n%d [label="%s", tooltip="%s", fontsize=%.1f, fillcolor="%s"];'):format(
    node.id,
    table.concat(lines, "\\n"),
    escape(format.shorten(node.name .. (node.signature or ""), 1000)),
    10 + 16 * math.sqrt(math.min(math.abs(node.self) / graph.whole, 1)),
    fills[math.max(shade, 1)]
  )
end

local function edge_line(graph, edge)
  local share = math.min(math.abs(edge.total) / graph.whole, 1)
  local calls = edge.calls and ("\\n %s×"):format(format.count(edge.calls)) or ""
  return ('  n%d -> n%d [label=" %s%s", penwidth=%.1f, weight=%d];'):format(
    edge.from.id,
    edge.to.id,
    format.value(edge.total, graph.facts.unit),
    calls,
    1 + 5 * share,
    1 + math.floor(100 * share)
  )
end

---@param graph table `nodes` and `edges` to draw, and what they are parts of
---@return string
function dot.source(graph)
  local caption = ("%s; %s of %s functions; calls under %g%% are left out"):format(
    format.amount(graph.facts.total, graph.facts),
    format.count(#graph.nodes),
    format.count(graph.function_count),
    graph.min_edge * 100
  )
  local lines = {
    "digraph calls {",
    ('  graph [label="%s", labelloc=t, fontname="Helvetica"];'):format(escape(caption)),
    '  node [shape=box, style="filled,rounded", color="#8c8578", fontname="Helvetica"];',
    '  edge [color="#8c8578", fontname="Helvetica", fontsize=10];',
  }
  for _, node in ipairs(graph.nodes) do
    table.insert(lines, node_line(graph, node))
  end
  for _, edge in ipairs(graph.edges) do
    table.insert(lines, edge_line(graph, edge))
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

--- Attributes that fit an SVG to the window. A click or Enter switches to its full size, and back.
local FITTED = [[style="max-width:100%;max-height:100vh;cursor:zoom-in" tabindex="0"]]
  .. [[ onclick="this.fitted ??= this.style.cssText;]]
  .. [[ this.style.cssText = this.style.maxWidth ? 'cursor:zoom-out' : this.fitted"]]
  .. [[ onkeydown="if (event.key === 'Enter') this.onclick()"]]

---@param source string
---@param image_format string
---@return string
function dot.draw(source, image_format)
  local ran, image, status, problem = pcall(profsh.run, { "dot", "-T" .. image_format }, source)
  if not ran then
    error(("%s; install Graphviz, or write DOT with --as dot"):format(image), 0)
  end
  if status ~= 0 then
    error("dot failed: " .. problem, 0)
  end
  if image_format == "svg" then
    local _, after = image:find("<svg ", 1, true)
    return image:sub(1, after) .. FITTED .. " " .. image:sub(after + 1)
  end
  return image
end

return dot
