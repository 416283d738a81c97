-- The search for what holds a heap: leaked class loaders, then single objects, then classes whose
-- many instances add up in what is left.
local leaked_loaders = require("profsh.scripts.suspects.loaders")
local paths = require("profsh.scripts.suspects.paths")

local search = {}

--- Memory is followed down the dominator tree while what is below holds this much of it.
local MOST = 0.8
--- It is followed for at most this many steps.
local DEEPEST = 1000
--- A class that occurs this often on the way down is taken to be a chain, such as a linked list.
local SHORTEST_CHAIN = 6
--- With this many instances a class is what accumulates, rather than what holds that.
local MANY = 100
--- They need be only this much of it, since a collection's nodes may outweigh small objects.
local AMID_OVERHEAD = 0.25
--- No more than this many suspects of a kind are sought.
local MOST_SUSPECTS = 100

---@class profsh.Suspect
---@field kind "object"|"instances"|"loaders"
---@field retained integer
---@field name string of a class
---@field count integer
---@field held_by string
---@field object? profsh.Object of a single object: where the memory accumulates
---@field example profsh.Object that object, or one of the many
---@field owners? profsh.Table of instances
---@field earlier_classes? string[] of instances: the suspects whose memory they leave out
---@field members? profsh.Object[] of loaders: them and their classes
---@field closed? integer of loaders
---@field classes? integer of loaders
---@field growth? integer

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

local function at_least(objects, least)
  local large, bytes = {}, 0
  for _, object in ipairs(objects) do
    if object.retained >= least then
      table.insert(large, object)
      bytes = bytes + object.retained
    end
  end
  return large, bytes
end

--- The parts of an object that are suspects in their own right, if they make up most of it. The
--- classes of a loader and the statics of a class are unrelated, so those are always taken apart.
local function separate_parts(point, least, loaders)
  if point.is_container then
    return nil
  end
  local parts, bytes = at_least(point:dominated(MOST_SUSPECTS), least)
  for _, part in ipairs(parts) do
    if part.class == point.class and not part.describes then -- a tree, or a chain
      return nil
    end
  end
  if loaders[point] or point.describes and #parts > 0 then
    return parts
  end
  return #parts > 1 and bytes >= MOST * point.retained and parts or nil
end

local function is_within(object, members)
  for _, step in ipairs(assert(object:path())) do
    if members[step.object] then
      return true
    end
  end
  return false
end

--- A loader's list of its classes says nothing of who uses the memory: the classes do.
local function classes_listed(object, least)
  local array = object.class == "java.lang.Object[]" and object or object:dominated(1)[1]
  local largest = array and array.length and array:dominated(1)[1]
  return largest and largest.describes and at_least(array:dominated(MOST_SUSPECTS), least)
end

local function find_objects(heap, least, in_loaders, found)
  local loaders, pending = {}, at_least(heap:largest(MOST_SUSPECTS), least)
  for _, row in ipairs(heap:loaders()) do
    loaders[row.object] = true
  end
  for _, object in ipairs(pending) do
    local point = accumulation_point(object)
    local parts = point.is_container and classes_listed(point, least)
      or separate_parts(point, least, loaders)
    if parts then
      table.move(parts, 1, #parts, #pending + 1, pending)
    elseif not is_within(point, in_loaders) then
      table.insert(found, {
        kind = "object",
        retained = point.retained,
        name = point.describes and "class " .. point.describes or point.class,
        count = 1,
        object = point,
        example = point,
        held_by = paths.anchor(assert(point:path())),
      })
    end
  end
end

--- Arrays, collections and strings are in everything, and so say little about a leak.
local function is_generic(row)
  return row.is_container or row.name == "java.lang.String"
end

--- The class that best describes some memory: the one that retains most, preferably not a generic
--- one. If that has few instances and holds many of another class, it is the latter.
---@param classes profsh.Table from `retained_classes`
---@param least number
---@return table? # its row
function search.main_class(classes, least)
  local specific, generic = {}, {}
  for _, row in ipairs(classes) do
    if row.retained_bytes >= least and row.count > 1 and row.name ~= "(class objects)" then
      table.insert(is_generic(row) and generic or specific, row)
    end
  end
  local candidates = #specific > 0 and specific or generic
  for _, row in ipairs(candidates) do
    if row.count >= MANY and row.retained_bytes >= candidates[1].retained_bytes * AMID_OVERHEAD then
      return row
    end
  end
  return candidates[1]
end

local function find_instances(heap, least, without, found)
  local names = {}
  for _ = 1, MOST_SUSPECTS do
    local class = search.main_class(heap:retained_classes({ without = without }), least)
    if not class then
      return
    end
    local owners = heap:owners({ class.name }, { without = without })
    table.insert(found, {
      kind = "instances",
      retained = class.retained_bytes,
      name = class.name,
      count = class.count,
      example = heap:object(owners[1].id),
      held_by = owners[1].owner,
      owners = owners,
      earlier_classes = { table.unpack(names) },
    })
    table.insert(names, class.name)
    table.insert(without, class.name)
  end
end

--- Sorts by a key, largest first.
---@param found profsh.Suspect[]
---@param key string
function search.rank(found, key)
  table.sort(found, function(a, b)
    if a[key] ~= b[key] then
      return a[key] > b[key]
    end
    return a.kind .. a.example.id < b.kind .. b.example.id
  end)
end

--- The suspects that retain at least so many bytes, largest first.
---@param heap profsh.Heap
---@param least number
---@return profsh.Suspect[]
function search.find(heap, least)
  least = math.max(least, 1)
  local found, in_loaders, without = leaked_loaders(heap, least), {}, {}
  for _, suspect in ipairs(found) do
    for _, member in ipairs(suspect.members) do
      in_loaders[member] = true
      table.insert(without, member)
    end
  end
  find_objects(heap, least, in_loaders, found)
  for _, suspect in ipairs(found) do
    table.insert(without, suspect.example)
  end
  find_instances(heap, least, without, found)
  search.rank(found, "retained")
  return found
end

return search
