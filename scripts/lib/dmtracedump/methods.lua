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

---@class profsh.DmProfile
---@field trace profsh.Trace
---@field total integer
---@field ranked profsh.DmMethod[]
---@field alphabetical profsh.DmMethod[]
---@field by_key table<string, profsh.DmMethod>
---@field toplevel profsh.DmMethod

local function key_of(name, signature)
  return signature and name .. " " .. signature or name
end

--- Sorts methods by an amount, largest first.
---@param list profsh.DmMethod[]
---@param amount "exclusive"|"inclusive"
---@return profsh.DmMethod[]
function methods.sorted(list, amount)
  local by_place, sorted, places = {}, {}, 1
  for _, item in ipairs(list) do
    by_place[item.alphabetical] = item
    places = math.max(places, item.alphabetical + 1)
  end
  -- Sorting plain integers is several times faster than calling a function to compare, so each
  -- method's alphabetical position is packed with its negated amount into one integer.
  for index, item in ipairs(list) do
    sorted[index] = item.alphabetical - item[amount] * places
  end
  table.sort(sorted)
  for index, key in ipairs(sorted) do
    sorted[index] = by_place[key % places]
  end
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
  }
end

local function sort_alphabetically(all)
  -- Plain strings sort several times faster than a function compares. The position at the end of
  -- each leads back to its method.
  local spellings, unsorted = {}, table.move(all, 1, #all, 1, {})
  for index, method in ipairs(all) do
    local name = method.class .. "\1" .. method.method .. "\1" .. method.signature
    spellings[index] = name .. "\0" .. index
  end
  table.sort(spellings)
  for place, spelling in ipairs(spellings) do
    all[place] = unsorted[tonumber(spelling:match("^.*\0(%d+)$"))]
    all[place].alphabetical = place
  end
end

local function rank(all)
  local ranked = methods.sorted(all, "inclusive")
  for place, method in ipairs(ranked) do
    method.rank = place - 1
  end
  return ranked
end

--- Whether the table counts calls. It does for an entry/exit trace, and for an export of one.
local function counts_entries(functions)
  return functions.columns[#functions.columns].name == "recursive_calls"
end

--- Like the original, this takes the trace's first clock: CPU time, where it has both.
---@param path string
---@return profsh.DmProfile
function methods.open(path)
  local trace = profsh.open(path)
  local clock = trace:has("cpu") and "cpu" or trace:has("wall") and "wall"
  trace = clock and trace:metric(clock) or trace
  local functions = trace:functions()
  if not clock or not counts_entries(functions) then
    error(path .. ": dmtracedump needs a trace of entries and exits", 0)
  end
  local toplevel = method_of({ name = "(toplevel)", total = functions.facts.total })
  -- The original keeps a rank for "(unknown)" even when it is unused.
  local by_key, all = {}, { toplevel, method_of({ name = "(unknown)" }) }
  for _, row in ipairs(functions) do
    if row.name == "(no stack)" then
      toplevel.exclusive = row.self // 1000
    else
      all[#all + 1] = method_of(row)
    end
  end
  for _, method in ipairs(all) do
    by_key[key_of(method.name, method.signature ~= "" and method.signature or nil)] = method
  end
  sort_alphabetically(all)
  return {
    trace = trace,
    total = toplevel.inclusive,
    alphabetical = all,
    ranked = rank(all),
    by_key = by_key,
    toplevel = toplevel,
  }
end

return methods
