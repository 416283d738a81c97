--- Python's cProfile data, as `python3 -m cProfile -o FILE` writes it.
-- @reads binary
-- @detect magic /\A[{\xfb]([(\xa8]\x03\0\0\0|[)\xa9]\x03)[stuaAzZ\xf3\xf4\xf5\xe1\xc1\xfa\xda]/

-- The file is one value in Python's marshal format:
--   {(file, line, name): (primitive calls, calls, own s, cumulative s, callers)}
-- and callers is {(file, line, name): (calls, primitive calls, own s, cumulative s)}.
local DEEPEST = 5
local IS_REFERRED_TO = 0x80
local SCALARS = { i = "<i4", I = "<i8", g = "<d" }
local LENGTHS = { z = "B", Z = "B", s = "<I4", t = "<I4", u = "<I4", a = "<I4", A = "<I4" }
local COUNTS = { [")"] = "B", ["("] = "<I4" }
local END_OF_DICT = {}

--- Decodes the file. A tuple becomes a list, and a dict a list of {key, value}.
local function unmarshal(bytes)
  local position, referred, interned = 1, {}, {}

  local function fail(problem)
    error(("offset %d: %s"):format(position - 1, problem), 0)
  end

  local function take(size)
    if size > #bytes - position + 1 then
      fail("the profile is cut short")
    end
    position = position + size
    return bytes:sub(position - size, position - 1)
  end

  local function number(format)
    return (format:unpack(take(format:packsize())))
  end

  local function value(depth)
    local code = number("B")
    local kind, slot = string.char(code & ~IS_REFERRED_TO), #referred + 1
    local result = {} ---@type any
    if code & IS_REFERRED_TO ~= 0 then
      referred[slot] = false -- values are numbered as they begin
    end
    if depth > DEEPEST then
      fail("values are nested more deeply than in a profile")
    elseif kind == "0" then
      return END_OF_DICT
    elseif kind == "{" then -- no dict is shared, so none is remembered
      for key in value, depth + 1 do
        if key == END_OF_DICT then
          return result
        end
        table.insert(result, { key, value(depth + 1) })
      end
    elseif COUNTS[kind] then
      for index = 1, number(COUNTS[kind]) do
        result[index] = value(depth + 1)
      end
    elseif SCALARS[kind] then
      result = number(SCALARS[kind])
    elseif LENGTHS[kind] then
      result = take(number(LENGTHS[kind]))
      if kind == "t" then
        table.insert(interned, result)
      end
    elseif kind == "l" then -- digits in base 2^15, least first
      result = 0
      for digit = 0, number("<I4") - 1 do
        result = result | number("<I2") << 15 * digit
      end
    elseif kind == "r" or kind == "R" then
      result = (kind == "r" and referred or interned)[number("<I4") + 1]
    else
      fail("this is no value that cProfile writes; profiles of the `profile` module are not read")
    end
    if code & IS_REFERRED_TO ~= 0 then
      referred[slot] = result
    end
    return result or fail("a reference leads nowhere")
  end

  local result = value(1)
  return position > #bytes and result or fail("something follows the profile")
end

--- Returns the items of a tuple, which must have these types.
local function expect(tuple, ...)
  for index, wanted in ipairs({ ... }) do
    if type(tuple) ~= "table" or type(tuple[index]) ~= wanted then
      error("an entry is not as cProfile writes it; the `profile` module's are not read", 0)
    end
  end
  return table.unpack(tuple, 1, select("#", ...))
end

local function frame_of(key)
  local file, line, name = expect(key, "string", "number", "string")
  if file == "~" then -- a built-in, whose name may hold an address that differs in every run
    return (name:gsub(" at 0x%x+>$", ">"))
  end
  return { name = name, file = file, line = math.tointeger(line), signature = file .. ":" .. line }
end

return function(_, input)
  local metrics = { { "wall", "ns" }, { "calls", "count" } }
  local builder = profsh.builder({ metrics = metrics, stacks = "arcs" })
  for _, entry in ipairs(expect({ unmarshal(input:read()) }, "table")) do
    local key, stats = expect(entry, "table", "table")
    local _, calls, own, _, callers = expect(stats, "number", "number", "number", "number", "table")
    local frame = frame_of(key)
    builder:add({ frame }, { wall = own * 1e9, calls = calls })
    for _, arc in ipairs(callers) do
      local caller = frame_of(expect(arc, "table"))
      local arc_calls, _, _, cumulative = expect(arc[2], "number", "number", "number", "number")
      builder:arc(caller, frame, { wall = cumulative * 1e9, calls = arc_calls })
    end
  end
  return builder:finish()
end
