-- The report's section on a heap dump, and the table of suspects, which `suspects` shares.
local format = profsh.format
local paths = require("profsh.scripts.suspects.paths")
local search = require("profsh.scripts.suspects.search")

local suspects = { anchor = paths.anchor }

--- The suspects that retain at least this share of the reachable heap, and the size of that heap.
---@param heap profsh.Heap
---@param share number
---@return profsh.Suspect[], integer
function suspects.find(heap, share)
  local total = heap:reachable_bytes()
  return search.find(heap, share * total), total
end

--- One row for each suspect.
---@param found profsh.Suspect[]
---@param total integer the size of the heap
---@param growth? integer of the heap, if the suspects are ranked by theirs
---@return profsh.Table
function suspects.table(found, total, growth)
  local rows = {}
  for index, suspect in ipairs(found) do
    rows[index] = {
      growth_bytes = suspect.growth,
      retained_bytes = suspect.retained,
      id = suspect.object and suspect.object.id,
      name = suspect.name,
      held_by = suspect.held_by,
      count = suspect.count,
    }
  end
  local columns = {
    { "retained_bytes", "bytes", share = not growth and total or nil },
    { "id", "address" },
    "name",
    "held_by",
    { "count", "count" },
  }
  if growth then
    table.insert(columns, 1, { "growth_bytes", "bytes", share = growth > 0 and growth or nil })
  end
  local facts = { metric = "live_bytes", unit = "bytes", total = growth or total }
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
