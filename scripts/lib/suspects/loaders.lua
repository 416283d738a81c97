-- Finds class loaders that should have gone. Most of what they hold is outside the heap, so they
-- are suspects whatever their size.
local holding_fields = require("profsh.scripts.suspects.holding_fields")

--- Two copies of a library are common, so it takes this many to be suspect, unless they are large.
local FEWEST_COPIES = 3
--- A loader is a copy if other loaders of its class define this much of what it defines.
local MOSTLY = 0.8

local function group_by(rows, key_of)
  local groups, by_key = {}, {}
  for _, row in ipairs(rows) do
    local key = key_of(row)
    if not by_key[key] then
      by_key[key] = {}
      table.insert(groups, by_key[key])
    end
    table.insert(by_key[key], row)
  end
  return groups
end

--- Whether it is a URLClassLoader after close(), or Tomcat's loader of a stopped application.
local function is_closed(loader)
  local fields = loader:fields({ values = true })
  local class_path = type(fields.ucp) == "table" and fields.ucp:fields()
  local is_stopped = fields.state == "STOPPED" or fields.state == "DESTROYED"
  return is_stopped or class_path and class_path.closed == true
end

--- Adds `class_objects` to each row, and `names` for those that are not made up at run time.
local function add_classes(heap, rows)
  local by_loader = {}
  for _, row in ipairs(rows) do
    by_loader[row.object], row.class_objects, row.names = row, {}, {}
  end
  for class in heap:objects("(class objects)") do
    local row = by_loader[class.loader]
    if row then
      table.insert(row.class_objects, class)
      if not class.describes:find("%$%$Lambda") and not class.describes:find("%$Proxy%d") then
        table.insert(row.names, class.describes)
      end
    end
  end
end

local function mark_copies(rows)
  local definers = {}
  for _, row in ipairs(rows) do
    for _, name in ipairs(row.names) do
      definers[name] = (definers[name] or 0) + 1
    end
  end
  for _, row in ipairs(rows) do
    local repeated = 0
    for _, name in ipairs(row.names) do
      repeated = repeated + (definers[name] > 1 and 1 or 0)
      row.copies = math.max(row.copies or 0, definers[name])
    end
    if repeated == 0 or repeated < MOSTLY * #row.names then
      row.copies = 1
    end
  end
end

local function doubtful_loaders(rows, least)
  local doubtful = {}
  mark_copies(rows)
  for _, row in ipairs(rows) do
    local is_large = row.copies * row.retained_bytes >= least
    if row.is_closed or row.copies >= FEWEST_COPIES or row.copies > 1 and is_large then
      table.insert(doubtful, row)
    end
  end
  return doubtful
end

local function as_suspect(rows)
  local first = rows[1]
  local suspect = {
    kind = "loaders",
    name = first.object.class,
    held_by = first.field,
    example = first.object,
    count = #rows,
    retained = 0,
    closed = 0,
    classes = 0,
    members = {},
  }
  for _, row in ipairs(rows) do
    suspect.retained = suspect.retained + row.retained_bytes
    suspect.classes = suspect.classes + row.classes
    suspect.closed = suspect.closed + (row.is_closed and 1 or 0)
    table.insert(suspect.members, row.object)
    table.move(row.class_objects, 1, #row.class_objects, #suspect.members + 1, suspect.members)
  end
  return suspect
end

--- One suspect for the doubtful loaders of each class that one field holds.
---@param heap profsh.Heap
---@param least number
---@return profsh.Suspect[]
return function(heap, least)
  local rows, found = {}, {}
  for index, row in ipairs(heap:loaders()) do
    rows[index] =
      { object = row.object, retained_bytes = row.retained_bytes, classes = row.classes }
    rows[index].is_closed = is_closed(row.object)
  end
  add_classes(heap, rows)
  local function class_of(row)
    return row.object.class
  end
  local doubtful, loaders = {}, {}
  for _, alike in ipairs(group_by(rows, class_of)) do
    for _, row in ipairs(doubtful_loaders(alike, least)) do
      table.insert(doubtful, row)
      table.insert(loaders, row.object)
    end
  end
  local fields = holding_fields(loaders)
  for _, row in ipairs(doubtful) do
    row.field = fields[row.object]
  end
  local function class_and_field(row)
    return class_of(row) .. "\0" .. (row.field or "")
  end
  for _, held in ipairs(group_by(doubtful, class_and_field)) do
    -- A single open loader with a holder of its own is the one in use.
    if held[1].field and (#held > 1 or held[1].is_closed) then
      table.insert(found, as_suspect(held))
    end
  end
  return found
end
