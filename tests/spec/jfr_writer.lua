-- Writes small JFR chunks. A JVM's own begin with 100 KB of types, too much for a fuzz seed.
local jfr_writer = {}

local HEADER_SIZE = 68
local METADATA, CHECKPOINT = 0, 1
local PRIMITIVES = { "long", "int", "boolean", "double", "java.lang.String" }

local function varint(number)
  if number < 0x80 then
    return string.char(number)
  end
  return string.char(number & 0x7f | 0x80) .. varint(number >> 7)
end

--- Encodes numbers as varints, strings as UTF-8, and a list as its items in turn.
local function encode(value)
  if type(value) == "number" then
    return varint(value)
  elseif type(value) == "string" then
    return "\3" .. varint(#value) .. value
  end
  local parts = {}
  for index, item in ipairs(value) do
    parts[index] = encode(item)
  end
  return table.concat(parts)
end

--- A record's size counts itself, so it is padded to four bytes, as the JVM does.
local function record(values)
  local body = encode(values)
  local size = #body + 4
  local low, middle, high = size & 0x7f | 0x80, size >> 7 & 0x7f | 0x80, size >> 14 & 0x7f | 0x80
  return string.char(low, middle, high, size >> 21) .. body
end

local function metadata(types, ids)
  local strings, positions = {}, {}
  local function element(tag, attributes, children)
    local words = { tag, table.unpack(attributes) }
    for index, word in ipairs(words) do
      if not positions[word] then
        positions[word] = #strings
        table.insert(strings, tostring(word))
      end
      words[index] = positions[word]
    end
    table.insert(words, 2, #attributes // 2)
    return { words, #children, children }
  end
  local function field(text)
    local name, mark, type_name, annotation = text:match("^(%w+):([*#]?)([%w.]+)@?(.*)")
    local attributes = { "name", name, "class", ids[type_name] }
    table.move({ "constantPool", tostring(mark == "*") }, 1, 2, 5, attributes)
    table.move({ "dimension", mark == "#" and 1 or 0 }, 1, 2, 7, attributes)
    local annotations = {}
    if annotation ~= "" then
      annotations[1] = element("annotation", { "class", ids[annotation], "value", "TICKS" }, {})
    end
    return element("field", attributes, annotations)
  end
  local classes = {}
  for index, description in ipairs(types) do
    local name, fields = description:match("%S+"), {}
    for text in description:gmatch("%S+:%S+") do
      table.insert(fields, field(text))
    end
    classes[index] = element("class", { "name", name, "id", ids[name] }, fields)
  end
  local root = element("root", {}, { element("metadata", {}, classes) })
  return record({ METADATA, 0, 0, 1, #strings, strings, root })
end

--- A chunk whose clock ticks in nanoseconds.
--- A type is "NAME FIELD:TYPE...". `*TYPE` is a key of that type's pool, `#TYPE` an array, and
--- `TYPE@NAME` has an annotation. A constant is {type, key, values...}, an event {type, values...}.
function jfr_writer.chunk(own_types, constants, events)
  local types, ids = { table.unpack(PRIMITIVES) }, {}
  table.move(own_types, 1, #own_types, #types + 1, types)
  for index, description in ipairs(types) do
    ids[description:match("%S+")] = CHECKPOINT + index
  end
  local pools, records = {}, {}
  for index, constant in ipairs(constants) do
    pools[index] = { ids[constant[1]], 1, table.unpack(constant, 2) }
  end
  for index, event in ipairs(events) do
    records[index] = record({ ids[event[1]], table.unpack(event, 2) })
  end
  local body = record({ CHECKPOINT, 0, 0, 0, 0, #pools, pools }) .. table.concat(records)
  local described = metadata(types, ids)
  local types_at = HEADER_SIZE + #body
  local places = (">I8I8I8"):pack(types_at + #described, HEADER_SIZE, types_at)
  local clock = (">I8I8I8I8"):pack(1700000000000000000, 1000000, 0, 1000000000)
  return "FLR\0\0\2\0\1" .. places .. clock .. "\0\0\0\1" .. body .. described
end

local START = " startTime:long@jdk.jfr.Timestamp eventThread:*java.lang.Thread"
  .. " stackTrace:*jdk.types.StackTrace"
local LASTING = START .. " duration:long@jdk.jfr.Timespan"
--- The fields with which an event begins, without and with a duration.
jfr_writer.START, jfr_writer.LASTING = START, LASTING

--- The types of samples, locks, socket reads and mallocs, with those that they use, and one more.
function jfr_writer.jdk_types(own_type)
  return {
    "jdk.jfr.Timestamp",
    "jdk.jfr.Timespan",
    "java.lang.Class name:java.lang.String",
    "java.lang.Thread javaName:java.lang.String osThreadId:long",
    "jdk.types.Method type:*java.lang.Class name:java.lang.String descriptor:java.lang.String",
    "jdk.types.StackFrame method:*jdk.types.Method lineNumber:int",
    "jdk.types.StackTrace truncated:boolean frames:#jdk.types.StackFrame",
    "jdk.ExecutionSample" .. START,
    "jdk.JavaMonitorEnter" .. LASTING .. " monitorClass:*java.lang.Class address:long",
    "jdk.SocketRead" .. LASTING .. " address:java.lang.String port:int bytesRead:long",
    "profiler.Malloc" .. START .. " address:long size:long",
    "profiler.Free" .. START .. " address:long",
    own_type,
  }
end

return jfr_writer
