-- The report's section on the hottest path: from the root, always into the heaviest callee, for as
-- long as that outweighs the caller's own cost.
local path = {}

--- A longer path is shortened to this many rows.
local LONGEST = 16
--- The path ends where less than this part of the cost that it began with is left.
local LEAST_PART = 0.1

local function key_of(frame)
  return profsh.function_key(frame.name, frame.signature, frame.module)
end

local function follow_heaviest(root)
  local rows, node = {}, root.children[1]
  while node do
    local row = { depth = #rows + 1, total = node.total, self = node.self, name = node.name }
    row.frame = node.frame
    table.insert(rows, row)
    local heaviest = node.children[1]
    local least = math.max(math.abs(node.self), math.abs(rows[1].total) * LEAST_PART)
    node = heaviest and math.abs(heaviest.total) > least and heaviest or nil
  end
  return rows
end

local function is_kernel(frame)
  local module = frame.module or ""
  return module:find("^%[kernel") or module:find("^vmlinux") or module:find("%.ko%.?%a*$")
end

--- Of each run of frames in the kernel, only the first and the last stay.
local function fold_kernel(rows)
  local kept = {}
  for index, row in ipairs(rows) do
    local is_inside = index > 1 and index < #rows
    for neighbour = index - 1, index + 1 do
      is_inside = is_inside and is_kernel(rows[neighbour].frame) ~= nil
    end
    if not is_inside then
      table.insert(kept, row)
    end
  end
  return kept
end

--- Drops rows from the outside in, but never the first or the last, until the path is short enough.
local function drop(rows, may_go)
  local kept, excess = {}, #rows - LONGEST
  for index, row in ipairs(rows) do
    if excess > 0 and index > 1 and index < #rows and may_go(row) then
      excess = excess - 1
    else
      table.insert(kept, row)
    end
  end
  return kept
end

--- The kernel's frames go first, then the runtime's, and the program's own only if they must.
local function shorten(rows, trace)
  local is_programs = {}
  for _, frame in ipairs(trace:apply("no-runtime"):frames()) do
    is_programs[key_of(frame)] = not is_kernel(frame)
  end
  rows = drop(fold_kernel(rows), function(row)
    return not is_programs[key_of(row.frame)] and not is_kernel(row.frame)
  end)
  return drop(rows, function()
    return true
  end)
end

---@param trace profsh.Trace
function path.show(trace)
  local info = trace:info()
  if info.stacks == "arcs" then
    return
  end
  local title, root = "Hottest path", trace:tree()
  local rows = follow_heaviest(root)
  if #rows > LONGEST and opts.limit ~= 0 then
    local depth = #rows
    rows = shorten(rows, trace)
    title = ("%s, %d of its %d calls"):format(title, #rows, depth)
  end
  if #rows > 0 then
    local unit = root.facts.unit
    local total = { "total", unit, share = not info.difference and root.facts.total or nil }
    local columns = { { "depth", "number" }, total, { "self", unit }, { "name", "text" } }
    show(profsh.table({ columns = columns, rows = rows, facts = root.facts }), title)
  end
end

return path
