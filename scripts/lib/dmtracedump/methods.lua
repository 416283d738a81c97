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
---@field toplevel profsh.DmMethod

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

local function new_method(name, class, signature)
  return {
    name = name,
    class = class or name,
    method = name:sub(#(class or name) + 2),
    signature = signature or "",
    exclusive = 0,
    inclusive = 0,
    calls = 0,
    recursive_calls = 0,
    is_listed = class ~= nil,
  }
end

--- Appends a method for each row of the table of functions, but for the time without a stack, which
--- is the top level's own.
local function add_methods(all, functions, toplevel)
  local classes, signatures = functions:values("class"), functions:values("signature")
  local own, totals, is_unknown =
    functions:values("self"), functions:values("total"), functions:values("unknown")
  local calls, recursive_calls = functions:values("calls"), functions:values("recursive_calls")
  for row, name in ipairs(functions:values("name")) do
    if name == "(no stack)" then
      toplevel.exclusive = own[row] // 1000
    else
      local method = new_method(name, classes[row], signatures[row])
      method.exclusive, method.inclusive = own[row] // 1000, totals[row] // 1000
      method.calls, method.recursive_calls = calls[row], recursive_calls[row]
      method.is_listed = method.is_listed and not is_unknown[row]
      all[#all + 1] = method
    end
  end
end

local function sort_alphabetically(all)
  -- Plain strings sort several times faster than a function compares. The position at the end of
  -- each leads back to its method.
  local spellings, unsorted = {}, table.move(all, 1, #all, 1, {})
  for index, method in ipairs(all) do
    local name = method.class .. "\1" .. method.method .. "\1" .. method.signature
    spellings[index] = name .. "\0" .. (">I4"):pack(index)
  end
  table.sort(spellings)
  for place, spelling in ipairs(spellings) do
    all[place] = unsorted[(">I4"):unpack(spelling, -4)]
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
  local toplevel = new_method("(toplevel)")
  toplevel.inclusive = functions.facts.total // 1000
  -- The original keeps a rank for "(unknown)" even when it is unused.
  local all = { toplevel, new_method("(unknown)") }
  add_methods(all, functions, toplevel)
  sort_alphabetically(all)
  return {
    trace = trace,
    total = toplevel.inclusive,
    alphabetical = all,
    ranked = rank(all),
    toplevel = toplevel,
  }
end

return methods
