-- Each method's callers and callees. A large trace has hundreds of thousands, so they are kept in
-- flat lists indexed by edge number. A method is identified by its position in alphabetical order.

--- One direction of the call graph: callers or callees, here called relatives. Each method has two
--- linked lists of edges, one for its outermost frames and one for its recursive (inner) frames.
---@class profsh.DmSide
---@field first table<"outer"|"inner", integer[]> by method
---@field next integer[] by edge: the next edge in its list, or 0
---@field relatives integer[] by edge: the method at its other end

---@class profsh.DmEdges
---@field parents profsh.DmSide
---@field children profsh.DmSide
---@field outer_exclusive integer[] by method: the time in its outermost frames
---@field times integer[] by method: its time in the latest result of `relatives`
---@field calls integer[] by method: its calls in that result
---@field package lists integer how many lists `relatives` has returned
---@field package seen integer[] by method: the latest list that has it
---@field package edge_times integer[] in ns
---@field package edge_calls integer[]
local Edges = {}
Edges.__index = Edges

local function zeros(count)
  local list = {}
  for index = 1, count do
    list[index] = 0
  end
  return list
end

local function places_by_name(profile)
  local places = {}
  for place, method in ipairs(profile.alphabetical) do
    places[method.name] = places[method.name] or {}
    places[method.name][method.signature] = place
  end
  return places
end

--- The method at one end of each edge: "caller" or "callee".
local function ends_of(rows, role, places, toplevel)
  local ends, signatures = rows:values(role), rows:values(role .. "_signature")
  for edge = 1, #rows do
    local name = ends[edge]
    ends[edge] = name and places[name][signatures[edge] or ""] or toplevel
  end
  return ends
end

--- Links the edges of each method in `owners`. The list `is_inner` is overwritten with the links,
--- which saves allocating another large list.
---@return profsh.DmSide
local function side_of(owners, is_inner, relatives, method_count)
  local outer, inner, following = zeros(method_count), zeros(method_count), is_inner
  for edge = #owners, 1, -1 do
    local first, owner = is_inner[edge] and inner or outer, owners[edge]
    following[edge], first[owner] = first[owner], edge
  end
  return { first = { outer = outer, inner = inner }, next = following, relatives = relatives }
end

local function sum_outer_exclusive(rows, callees, method_count)
  local sums, own, is_inner =
    zeros(method_count), rows:values("self"), rows:values("callee_recursive")
  for edge = 1, #callees do
    if not is_inner[edge] then
      sums[callees[edge]] = sums[callees[edge]] + own[edge] // 1000
    end
  end
  return sums
end

--- Returns a method's relatives, the largest time first. Until the next call, `self.times` and
--- `self.calls` hold each relative's numbers.
---@param side profsh.DmSide
---@param frames "outer"|"inner"
---@param method integer
---@return integer[]? relatives nil if there are none
function Edges:relatives(side, frames, method)
  local edge = side.first[frames][method]
  if edge == 0 then
    return nil
  end
  local edge_times, edge_calls, times, calls =
    self.edge_times, self.edge_calls, self.times, self.calls
  local following, relatives, seen = side.next, side.relatives, self.seen
  local found, count = {}, 0
  local list = self.lists + 1
  self.lists = list
  repeat -- a relative has two edges if it has both outermost and inner frames
    local relative, time = relatives[edge], edge_times[edge] // 1000
    if seen[relative] == list then
      times[relative], calls[relative] = times[relative] + time, calls[relative] + edge_calls[edge]
    else
      count = count + 1
      found[count], seen[relative] = relative, list
      times[relative], calls[relative] = time, edge_calls[edge]
    end
    edge = following[edge]
  until edge == 0
  if count == 1 then
    return found
  end
  -- Sorting plain integers is several times faster than calling a function to compare, so each
  -- method is packed with its negated time into one integer, and unpacked after the sort.
  local places = #times + 1
  for index = 1, count do
    found[index] = found[index] - times[found[index]] * places
  end
  table.sort(found)
  for index = 1, count do
    found[index] = found[index] % places
  end
  return found
end

---@param profile profsh.DmProfile
---@return profsh.DmEdges
return function(profile)
  local rows = profile.trace:edges({ recursion = true, roots = true })
  local places, count, toplevel = places_by_name(profile), #profile.ranked, profile.toplevel
  local callers = ends_of(rows, "caller", places, toplevel.alphabetical)
  local callees = ends_of(rows, "callee", places)
  local outer_exclusive = sum_outer_exclusive(rows, callees, count)
  outer_exclusive[toplevel.alphabetical] = toplevel.exclusive
  return setmetatable({
    parents = side_of(callees, rows:values("callee_recursive"), callers, count),
    children = side_of(callers, rows:values("caller_recursive"), callees, count),
    outer_exclusive = outer_exclusive,
    times = zeros(count),
    calls = zeros(count),
    lists = 0,
    seen = zeros(count),
    edge_times = rows:values("every"),
    edge_calls = rows:values("calls"),
  }, Edges)
end
