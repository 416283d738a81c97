-- A trace as dmtracedump sees it: ranked methods, with times in microseconds.
local methods = {}

---@class profsh.DmMethod
---@field name string with its class
---@field class string
---@field method string
---@field signature string
---@field rank integer by inclusive time, from 0
---@field alphabetical integer its place by class, name and signature, which settles ties
---@field exclusive integer
---@field inclusive integer
---@field calls integer outermost
---@field recursive_calls integer
---@field is_listed boolean whether it belongs in the class and method tables
---@field outer_exclusive integer of its outermost frames

---@class profsh.DmProfile
---@field trace profsh.Trace
---@field total integer
---@field ranked profsh.DmMethod[]
---@field by_key table<string, profsh.DmMethod>
---@field toplevel profsh.DmMethod
---@field edges? profsh.DmEdges

local function key_of(name, signature)
  return signature and name .. " " .. signature or name
end

--- Sorts methods by an amount, largest first.
---@param list profsh.DmMethod[]
---@param amount "exclusive"|"inclusive"
---@return profsh.DmMethod[]
function methods.sorted(list, amount)
  local sorted = table.move(list, 1, #list, 1, {})
  table.sort(sorted, function(a, b)
    if a[amount] ~= b[amount] then
      return a[amount] > b[amount]
    end
    return a.alphabetical < b.alphabetical
  end)
  return sorted
end

local function method_of(row)
  local class = row.class or row.name
  return {
    name = row.name,
    class = class,
    method = row.name:sub(#class + 2),
    signature = row.signature or "",
    exclusive = (row.self or 0) // 1000,
    inclusive = (row.total or 0) // 1000,
    calls = row.calls or 0,
    recursive_calls = row.recursive_calls or 0,
    is_listed = row.class ~= nil and not row.unknown,
    outer_exclusive = 0,
  }
end

local function rank(all)
  local spellings = {}
  for _, method in ipairs(all) do
    spellings[method] = table.concat({ method.class, method.method, method.signature }, "\1")
  end
  table.sort(all, function(a, b)
    return spellings[a] < spellings[b]
  end)
  for place, method in ipairs(all) do
    method.alphabetical = place
  end
  local ranked = methods.sorted(all, "inclusive")
  for place, method in ipairs(ranked) do
    method.rank = place - 1
  end
  return ranked
end

--- Like the original, this takes the trace's first clock: CPU time, where it has both.
---@param path string
---@return profsh.DmProfile
function methods.open(path)
  local trace = profsh.open(path)
  if not trace:has("calls") or not trace:has("tid") then
    error(path .. ": dmtracedump needs a trace of entries and exits", 0)
  end
  trace = trace:metric(trace:has("cpu") and "cpu" or "wall")
  local toplevel = method_of({ name = "(toplevel)", total = trace:total() })
  -- The original keeps a rank for "(unknown)" even when it is unused.
  local by_key, all = {}, { toplevel, method_of({ name = "(unknown)" }) }
  for _, row in ipairs(trace:functions()) do
    if row.name == "(no stack)" then
      toplevel.exclusive, toplevel.outer_exclusive = row.self // 1000, row.self // 1000
    else
      all[#all + 1] = method_of(row)
    end
  end
  for _, method in ipairs(all) do
    by_key[key_of(method.name, method.signature ~= "" and method.signature or nil)] = method
  end
  local total = toplevel.inclusive
  return { trace = trace, total = total, ranked = rank(all), by_key = by_key, toplevel = toplevel }
end

--- A method's callers or callees, by falling time. Each takes three places: the method, the time
--- and the number of calls. A table for each would take most of a run.
---@alias profsh.DmRelatives any[]

--- Relatives by method. `parents[1]` are the callers of outermost frames and `parents[2]` of the
--- inner ones; `children` are split likewise, by the caller's frame.
---@class profsh.DmEdges
---@field parents table<profsh.DmMethod, profsh.DmRelatives>[]
---@field children table<profsh.DmMethod, profsh.DmRelatives>[]

local function relate(lists, method, relative, time, calls)
  local list = lists[method] or {}
  local count = #list
  lists[method], list[count + 1], list[count + 2], list[count + 3] = list, relative, time, calls
end

--- Adds up the entries of each relative, and sorts them as integers that stand for time and name.
local function sort_relatives(list, by_alphabet, times, calls)
  local keys, places = {}, #by_alphabet + 1
  for index = 1, #list, 3 do
    local place = list[index].alphabetical
    if times[place] then
      times[place], calls[place] = times[place] + list[index + 1], calls[place] + list[index + 2]
    else
      keys[#keys + 1], times[place], calls[place] = place, list[index + 1], list[index + 2]
    end
  end
  for index = 1, #keys do
    keys[index] = keys[index] - times[keys[index]] * places
  end
  table.sort(keys)
  for index = 1, #keys do
    local place, last = keys[index] % places, 3 * index
    list[last - 2], list[last - 1], list[last] = by_alphabet[place], times[place], calls[place]
    times[place] = false
  end
  table.move({}, 1, #list - 3 * #keys, 3 * #keys + 1, list)
end

local EDGE_COLUMNS = { "caller", "caller_signature", "caller_recursive", "every", "self", "calls" }
table.move({ "callee", "callee_signature", "callee_recursive" }, 1, 3, 7, EDGE_COLUMNS)

---@param profile profsh.DmProfile
function methods.add_edges(profile)
  local parents, children, by_name, by_alphabet = { {}, {} }, { {}, {} }, {}, {}
  for _, method in ipairs(profile.ranked) do
    by_name[method.name] = by_name[method.name] or {}
    by_name[method.name][method.signature], by_alphabet[method.alphabetical] = method, method
  end
  local edges = profile.trace:edges({ recursion = true, roots = true })
  for _, edge in ipairs(edges:select(table.unpack(EDGE_COLUMNS))) do
    local callee = by_name[edge.callee][edge.callee_signature or ""]
    local caller = edge.caller and by_name[edge.caller][edge.caller_signature or ""]
      or profile.toplevel
    local time = edge.every // 1000
    relate(parents[edge.callee_recursive and 2 or 1], callee, caller, time, edge.calls)
    relate(children[edge.caller_recursive and 2 or 1], caller, callee, time, edge.calls)
    if not edge.callee_recursive then
      callee.outer_exclusive = callee.outer_exclusive + edge.self // 1000
    end
  end
  local times, calls = {}, {} -- by alphabetical place, and reused
  for _, lists in ipairs({ parents[1], parents[2], children[1], children[2] }) do
    for _, list in pairs(lists) do
      sort_relatives(list, by_alphabet, times, calls)
    end
  end
  profile.edges = { parents = parents, children = children }
end

return methods
