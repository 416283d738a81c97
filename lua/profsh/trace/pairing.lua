-- Renames the functions of traces that are to be compared, so that a function has the same identity
-- in all of them. Functions are matched by name, signature and module. If one trace lacks modules
-- or signatures, functions are matched without them.
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")

---@alias profsh.DetailDropper fun(traces: profsh.Trace[]): profsh.Trace[]

local PARAMETERS = "%b()[%a &]*$"

--- Counts in how many of the traces each trait occurs. `add_traits` adds those of a frame to a set.
local function count_traits(traces, add_traits)
  local counts = {}
  for _, trace in ipairs(traces) do
    local traits = {}
    for _, frame in ipairs(core.function_frames(trace)) do
      add_traits(traits, frame)
    end
    for trait in pairs(traits) do
      counts[trait] = (counts[trait] or 0) + 1
    end
  end
  return counts
end

--- Gives functions the names that `new_name` returns, if any. This is not a step that users see.
local function rename(traces, new_name, keeps_module)
  local renamed = {}
  for index, trace in ipairs(traces) do
    local names = {}
    for _, frame in ipairs(core.function_frames(trace)) do
      names[frame] = new_name(frame)
    end
    renamed[index] = trace
    if next(names) then
      renamed[index] = trace_state.inherit(core.rename(trace, names, keeps_module, true), trace)
    end
  end
  return renamed
end

--- The signature of a function without a name is its address, which differs between builds.
local function drop_addresses(traces)
  return rename(traces, function(frame)
    if frame.unknown and frame.signature then
      return frame.name
    end
  end, true)
end

--- A name that some trace lacks becomes its stable name, if another name has the same stable name.
local function pair_names(traces)
  local first_spellings, has_variants = {}, {}
  local counts = count_traits(traces, function(traits, frame)
    local name, stable = frame.name, frame.stable_name
    traits[name] = true
    first_spellings[stable] = first_spellings[stable] or name
    has_variants[stable] = has_variants[stable] or first_spellings[stable] ~= name
  end)
  return rename(traces, function(frame)
    local stable = counts[frame.name] < #traces and frame.stable_name
    if has_variants[stable] and stable ~= frame.name then
      return stable
    end
  end, true)
end

--- Returns a function that drops, from a list of traces, the modules, signatures and C++ parameter
--- lists that only some of these traces have.
local function detail_dropper(traces)
  local counts = count_traits(traces, function(traits, frame)
    traits["module " .. (frame.module or "")] = true
    traits.signature = traits.signature or frame.signature
    traits.parameters = traits.parameters or frame.name:find(PARAMETERS)
  end)
  local trace_count = #traces
  local function is_partial(trait)
    return counts[trait] and counts[trait] < trace_count
  end
  local function new_name(frame)
    if is_partial("parameters") then
      return (frame.name:gsub("(.)" .. PARAMETERS, "%1"))
    elseif is_partial("signature") or is_partial("module " .. (frame.module or "")) then
      return frame.name
    end
  end
  return function(list)
    return rename(list, new_name, false)
  end
end

--- The second result treats functions that appear later, such as inlined ones, in the same way.
---@param traces profsh.Trace[]
---@return profsh.Trace[] paired, profsh.DetailDropper
return function(traces)
  local named = pair_names(drop_addresses(traces))
  local drop_details = detail_dropper(named)
  return drop_details(named), drop_details
end
