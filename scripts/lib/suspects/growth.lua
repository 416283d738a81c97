-- Ranks suspects by how much they grew since an earlier dump. Addresses change between dumps, so a
-- suspect is matched by its class and by the fields that own it.
local paths = require("profsh.scripts.suspects.paths")
local search = require("profsh.scripts.suspects.search")

--- However little the heap grew, nothing under this share of it is a suspect.
local SMALLEST_SHARE = 0.002

local function key_of(name, owner)
  return name .. "\0" .. owner
end

--- How much the retained bytes of these classes grew, by class and owner.
local function growth_by_owner(heap, base, names, without)
  local growth = {}
  for sign, dump in pairs({ [1] = heap, [-1] = base }) do
    for _, row in ipairs(dump:owners(names, { without = without })) do
      local key = key_of(row.name, row.owner)
      growth[key] = (growth[key] or 0) + sign * row.retained_bytes
    end
  end
  return growth
end

--- Objects that one field owns share its growth, the largest first.
local function growth_of_object(suspect, unclaimed)
  local path = assert(suspect.object:path())
  local key = key_of(suspect.name, paths.owner(path, #path))
  local growth = math.min(unclaimed[key] or 0, suspect.retained)
  unclaimed[key] = (unclaimed[key] or 0) - growth
  return growth
end

local function growth_of_instances(suspect, heap, base)
  local by_owner = growth_by_owner(heap, base, { suspect.name }, suspect.earlier_classes)
  local growth = 0
  for _, row in ipairs(suspect.owners) do
    growth = growth + math.min(by_owner[key_of(row.name, row.owner)] or 0, row.retained_bytes)
  end
  return growth
end

--- How much the loaders of each class grew.
local function growth_by_loader_class(heap, base)
  local growth = {}
  for sign, dump in pairs({ [1] = heap, [-1] = base }) do
    for _, row in ipairs(dump:loaders()) do
      growth[row.object.class] = (growth[row.object.class] or 0) + sign * row.retained_bytes
    end
  end
  return growth
end

--- A class has a counterpart in the base by its name alone.
local function growth_of_class(suspect, base)
  local class = base:class(suspect.example.describes)
  return suspect.retained - (class and class.retained or 0)
end

--- The suspects that grew by at least `share` of what the heap grew by, most growth first.
---@param heap profsh.Heap
---@param base profsh.Heap
---@param share number
---@return profsh.Suspect[], integer # and the growth of the reachable heap
return function(heap, base, share)
  local total = heap:reachable_bytes()
  local total_growth = total - base:reachable_bytes()
  local least = math.max(share * total_growth, math.min(share, SMALLEST_SHARE) * total, 1)
  local candidates, names = search.find(heap, least), {}
  for _, suspect in ipairs(candidates) do
    if suspect.object then
      table.insert(names, suspect.name)
    end
  end
  local unclaimed, grown = growth_by_owner(heap, base, names), {}
  local of_loaders
  for _, suspect in ipairs(candidates) do
    if suspect.kind == "instances" then
      suspect.growth = growth_of_instances(suspect, heap, base)
    elseif suspect.kind == "loaders" then
      of_loaders = of_loaders or growth_by_loader_class(heap, base)
      suspect.growth = math.min(of_loaders[suspect.name], suspect.retained)
    elseif suspect.object.describes then
      suspect.growth = growth_of_class(suspect, base)
    else
      suspect.growth = growth_of_object(suspect, unclaimed)
    end
    if suspect.growth >= (suspect.kind == "loaders" and 1 or least) then
      table.insert(grown, suspect)
    end
  end
  search.rank(grown, "growth")
  return grown, total_growth
end
