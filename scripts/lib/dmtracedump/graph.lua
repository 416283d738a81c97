-- dmtracedump -g: the call graph, through Graphviz.
local DEFAULT_THRESHOLD = 20

--- Depth first from the top level: calls visit(method) once for each, and follow(caller, callee)
--- for each edge that is kept.
local function walk(profile, edges, threshold, visit, follow)
  local seen, path = {}, {}
  local function enter(method)
    local callees = edges:relatives(edges.children, "outer", method.alphabetical) or {}
    seen[method] = true
    table.insert(path, { method = method, callees = callees, taken = 0 })
    visit(method)
  end
  enter(profile.toplevel)
  while #path > 0 do
    local top = path[#path]
    top.taken = top.taken + 1
    local callee = profile.alphabetical[top.callees[top.taken]]
    if not callee then
      path[#path] = nil
    elseif 100 * callee.inclusive >= threshold * top.method.inclusive then
      follow(top.method, callee)
      if not seen[callee] then
        enter(callee)
      end
    end
  end
end

local function source_of(profile, edges, threshold)
  local nodes, arrows = {}, {}
  walk(profile, edges, threshold, function(method)
    local times = ("(%d, %d, %d)"):format(
      method.inclusive // 1000,
      method.exclusive // 1000,
      method.calls
    )
    local label = profsh.escape.dot(("[%d] %s %s"):format(method.rank, method.name, times))
    nodes[#nodes + 1] = ('node%d[label = "%s"]\n'):format(method.rank, label)
  end, function(caller, callee)
    arrows[#arrows + 1] = ("node%d -> node%d\n"):format(caller.rank, callee.rank)
  end)
  return ("digraph g {\nnode [shape = box,height=.1];\n%s%s}\n"):format(
    table.concat(nodes),
    table.concat(arrows)
  )
end

---@param profile profsh.DmProfile
---@param edges profsh.DmEdges
---@param options table
return function(profile, edges, options)
  local threshold = options.threshold or DEFAULT_THRESHOLD
  local source =
    source_of(profile, edges, threshold >= 0 and threshold < 100 and threshold or DEFAULT_THRESHOLD)
  if options.keep then
    profsh.write_file(options.graph .. ".dot", source)
  end
  local picture, status, complaint = profsh.run({ "dot", "-Tpng" }, source)
  if status ~= 0 then
    error("dot failed: " .. complaint, 0)
  end
  profsh.write_file(options.graph, picture)
end
