-- The report's section on a heap dump, and the table of suspects, which `suspects` shares.
local format = profsh.format
local paths = require("profsh.scripts.suspects.paths")
local search = require("profsh.scripts.suspects.search")

local suspects = { anchor = paths.anchor }

local LEAST_SHARE = 0.1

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

--- Every field is shown, but the links of a chain are one row.
---@param path profsh.Table
---@param title string
function suspects.show_path(path, title)
  local rows, previous, repeats = {}, nil, 0
  for _, step in ipairs(path) do
    repeats = step.reference == previous and repeats + 1 or 1
    if repeats == 1 then
      table.insert(rows, {})
    end
    local times = repeats > 1 and (" (%s times)"):format(format.count(repeats)) or ""
    rows[#rows], previous = { step.reference .. times, step.object }, step.reference
  end
  local columns = { "reference", { "object", "text" } }
  show(profsh.table({ columns = columns, rows = rows }), title, { limit = 0 })
end

---@param heap profsh.Heap
function suspects.show_classes(heap)
  show(heap:classes(), ("Heap dump: %s objects"):format(format.count(heap.count)), { limit = 8 })
end

--- The suspects, and the path from a root to each.
---@param heap profsh.Heap
function suspects.show_with_paths(heap)
  local found, total = suspects.find(heap, LEAST_SHARE)
  if #found == 0 then
    return show(("Nothing holds %s of the heap."):format(format.percent(LEAST_SHARE)), "Suspects")
  end
  show(suspects.table(found, total), "Suspects: what holds most of the heap")
  for index, suspect in ipairs(found) do
    local title = ("Suspect %d: the path from a root to %s"):format(index, suspect.name)
    suspects.show_path(assert(suspect.example:path()), title)
  end
end

---@param trace profsh.Trace
function suspects.show(trace)
  local heap = trace:heap()
  suspects.show_classes(heap)
  local found, total = suspects.find(heap, LEAST_SHARE)
  if #found > 0 then
    show(suspects.table(found, total), "What holds the heap; `profsh suspects` says more")
  end
end

return suspects
