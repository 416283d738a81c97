-- The report's section on the hottest path: from the root, always into the heaviest callee, for as
-- long as that outweighs the caller's own cost.
local path = {}

--- If the path is longer than this, only the outermost call and the innermost ones are shown.
local LONGEST = 16
--- The path ends where less than this part of the cost that it began with is left.
local LEAST_PART = 0.1

---@param trace profsh.Trace
function path.show(trace)
  if trace:info().stacks == "arcs" then
    return
  end
  local title, root, rows = "Hottest path", trace:tree(), {}
  ---@type profsh.Node?
  local node = root.children[1]
  while node do
    table.insert(
      rows,
      { depth = #rows + 1, total = node.total, self = node.self, name = node.name }
    )
    local heaviest = node.children[1]
    local least = math.max(math.abs(node.self), math.abs(rows[1].total) * LEAST_PART)
    node = heaviest and math.abs(heaviest.total) > least and heaviest or nil
  end
  if #rows > LONGEST and opts.limit ~= 0 then
    title = ("%s, without depths 2 to %d"):format(title, #rows - LONGEST + 1)
    rows = table.move(rows, #rows - LONGEST + 2, #rows, 2, { rows[1] })
  end
  if #rows > 0 then
    local unit = root.facts.unit
    local total = { "total", unit, share = not trace:info().difference and root.facts.total or nil }
    local columns = { { "depth", "number" }, total, { "self", unit }, { "name", "text" } }
    show(profsh.table({ columns = columns, rows = rows, facts = root.facts }), title)
  end
end

return path
