-- Each method's callers and callees. A large trace has hundreds of thousands, so they are kept in
-- flat lists, in the order in which the report reads them: any other order would spend most of the
-- time waiting for memory. A method is identified by its position in alphabetical order.

--- One direction of the call graph: callers or callees, here called relatives. A method has two
--- runs of edges, one for its outermost frames and one for its recursive (inner) frames.
---@class profsh.DmSide
---@field starts integer[] by run: its first edge
---@field relatives integer[] by edge: the method at its other end
---@field times integer[] by edge
---@field calls integer[] by edge

---@class profsh.DmEdges
---@field parents profsh.DmSide
---@field children profsh.DmSide
---@field outer_exclusive integer[] by method: the time in its outermost frames
---@field times integer[] by method: its time in the latest result of `relatives`
---@field calls integer[] by method: its calls in that result
---@field package outer_runs integer[] by method: its outer run, which the inner one follows
---@field package listed_count integer how many relatives all results so far have had
---@field package listed integer[] by method: its latest position among those
local Edges = {}
Edges.__index = Edges

local function zeros(count)
  local list = {}
  for index = 1, count do
    list[index] = 0
  end
  return list
end

--- Methods by signature and then by name. There are far fewer signatures, so this takes few tables.
local function places_of(profile)
  local places = {}
  for place, method in ipairs(profile.alphabetical) do
    places[method.signature] = places[method.signature] or {}
    places[method.signature][method.name] = place
  end
  return places
end

--- The method at one end of each edge: "caller" or "callee".
local function ends_of(rows, role, places, toplevel)
  local ends, signatures = rows:values(role), rows:values(role .. "_signature")
  for edge = 1, #rows do
    local name = ends[edge]
    ends[edge] = name and places[signatures[edge] or ""][name] or toplevel
  end
  return ends
end

--- The run of each edge. The list `is_inner` is overwritten, which saves making another.
local function runs_of(owners, is_inner, outer_runs)
  for edge = 1, #owners do
    is_inner[edge] = outer_runs[owners[edge]] + (is_inner[edge] and 1 or 0)
  end
  return is_inner
end

--- Puts the edges in order of their runs, by counting.
---@return profsh.DmSide
local function side_of(runs, run_count, relatives, times, calls)
  local starts, count = zeros(run_count + 1), #runs
  for edge = 1, count do
    starts[runs[edge]] = starts[runs[edge]] + 1
  end
  local after = 1
  for run = 1, run_count + 1 do
    after = after + starts[run]
    starts[run] = after
  end
  local own_relatives, own_times, own_calls = zeros(count), zeros(count), zeros(count)
  for edge = 1, count do
    local run = runs[edge]
    local at = starts[run] - 1
    starts[run] = at
    own_relatives[at], own_times[at], own_calls[at] =
      relatives[edge], times[edge] // 1000, calls[edge]
  end
  return { starts = starts, relatives = own_relatives, times = own_times, calls = own_calls }
end

local function sum_outer_exclusive(own, callees, is_inner, method_count)
  local sums = zeros(method_count)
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
  local run = self.outer_runs[method] + (frames == "inner" and 1 or 0)
  local first, last = side.starts[run], side.starts[run + 1] - 1
  if first > last then
    return nil
  end
  local relatives, edge_times, edge_calls = side.relatives, side.times, side.calls
  local times, calls, listed = self.times, self.calls, self.listed
  -- Sorting plain integers is several times faster than calling a function to compare, so each
  -- method is packed with its negated time into one integer, and unpacked after the sort.
  local found, count, places, before = {}, 0, #times + 1, self.listed_count
  for edge = first, last do
    local relative, time = relatives[edge], edge_times[edge]
    local index = listed[relative] - before
    if index > 0 then -- it has both outermost and inner frames
      found[index], calls[relative] =
        found[index] - time * places, calls[relative] + edge_calls[edge]
    else
      count = count + 1
      found[count], calls[relative], listed[relative] =
        relative - time * places, edge_calls[edge], before + count
    end
  end
  self.listed_count = before + count
  table.sort(found)
  for index = 1, count do
    local relative = found[index] % places
    found[index], times[relative] = relative, -(found[index] // places)
  end
  return found
end

---@param profile profsh.DmProfile
---@return profsh.DmEdges
return function(profile)
  local rows = profile.trace:edges({ recursion = true, roots = true })
  local places, count, toplevel = places_of(profile), #profile.ranked, profile.toplevel
  local outer_runs = zeros(count)
  for rank, method in ipairs(profile.ranked) do
    outer_runs[method.alphabetical] = 2 * rank - 1
  end
  local callers = ends_of(rows, "caller", places, toplevel.alphabetical)
  local callees, is_inner = ends_of(rows, "callee", places), rows:values("callee_recursive")
  local outer_exclusive = sum_outer_exclusive(rows:values("self"), callees, is_inner, count)
  outer_exclusive[toplevel.alphabetical] = toplevel.exclusive
  local callee_runs = runs_of(callees, is_inner, outer_runs)
  local caller_runs = runs_of(callers, rows:values("caller_recursive"), outer_runs)
  local times, calls = rows:values("every"), rows:values("calls")
  return setmetatable({
    parents = side_of(callee_runs, 2 * count, callers, times, calls),
    children = side_of(caller_runs, 2 * count, callees, times, calls),
    outer_exclusive = outer_exclusive,
    outer_runs = outer_runs,
    times = zeros(count),
    calls = zeros(count),
    listed_count = 0,
    listed = zeros(count),
  }, Edges)
end
