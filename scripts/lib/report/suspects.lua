-- The report's section on a heap dump, and the search for suspects, which `suspects` shares.
local format = profsh.format

local suspects = {}

--- Memory is followed down the dominator tree while one child holds this much of it.
local MOST = 0.8
--- It is followed for at most this many steps.
local DEEPEST = 1000
--- A class that occurs this often on the way down is taken to be a chain, such as a linked list.
local SHORTEST_CHAIN = 6

---@class profsh.Suspect
---@field retained integer
---@field name string of a class
---@field object? profsh.Object for a single object: where the memory accumulates

--- Whether the object is an array, or of an inner class of java.util such as HashMap$Node.
local function is_plumbing(object)
  return object.length ~= nil or object.class:find("^java%.util%..*%$") ~= nil
end

--- Follows the dominator tree down from `object`, and returns the last object that still holds most
--- of its memory. It never returns a collection's internals or a link of a chain.
local function accumulation_point(object)
  local point, before_first, times_seen = object, {}, {}
  for _ = 1, DEEPEST do
    local child = object:dominated(1)[1]
    if not child or child.retained < MOST * object.retained then
      break
    end
    local class = child.describes or child.class
    before_first[class] = before_first[class] or point
    times_seen[class] = (times_seen[class] or 0) + 1
    if times_seen[class] == SHORTEST_CHAIN then
      return before_first[class]
    end
    if not is_plumbing(child) then
      point = child
    end
    object = child
  end
  return point
end

--- Single objects that retain at least this share of the reachable heap, and then classes whose
--- other undominated instances do so together. Also returns the size of that heap.
---@param heap profsh.Heap
---@param share number
---@return profsh.Suspect[], integer
function suspects.find(heap, share)
  local root, found, taken = heap:dominators():tree(), {}, {}
  local least = math.max(share * root.total, 1)
  for _, object in ipairs(heap:largest(math.ceil(1 / math.max(share, 0.001)))) do
    if object.retained >= least then
      local point = accumulation_point(object)
      local name = object.describes and "class " .. object.describes or object.class
      taken[name] = (taken[name] or 0) + object.retained
      table.insert(found, { retained = point.retained, name = point.class, object = point })
    end
  end
  for _, node in ipairs(root.children) do
    local retained = node.total - (taken[node.name] or 0)
    if retained >= least then
      table.insert(found, { retained = retained, name = node.name })
    end
  end
  table.sort(found, function(a, b)
    if a.retained ~= b.retained then
      return a.retained > b.retained
    end
    return tostring(a.object or a.name) < tostring(b.object or b.name)
  end)
  return found, root.total
end

--- The static field or the root that a developer would look at first.
---@param path profsh.Table
---@return string
function suspects.anchor(path)
  for index = #path, 1, -1 do
    if path[index].reference:find("^static ") then
      return path[index].reference
    end
  end
  return path[1].reference
end

--- One row for each suspect.
---@param found profsh.Suspect[]
---@param total integer
---@return profsh.Table
function suspects.table(found, total)
  local rows = {}
  for index, suspect in ipairs(found) do
    local object = suspect.object
    local name = object and object.describes and "class " .. object.describes or suspect.name
    local held_by = object and suspects.anchor(assert(object:path())) or "many references"
    rows[index] = { suspect.retained, object and object.id, name, held_by }
  end
  local columns =
    { { "retained_bytes", "bytes", share = total }, { "id", "address" }, "name", "held_by" }
  local facts = { metric = "live_bytes", unit = "bytes", total = total }
  return profsh.table({ columns = columns, rows = rows, facts = facts })
end

---@param trace profsh.Trace
function suspects.show(trace)
  local heap = trace:heap()
  local title = ("Heap dump: %s objects"):format(format.count(heap.count))
  show(heap:classes(), title, { limit = 8 })
  local found, total = suspects.find(heap, 0.1)
  if #found > 0 then
    show(suspects.table(found, total), "What holds the heap; `profsh suspects` says more")
  end
end

return suspects
