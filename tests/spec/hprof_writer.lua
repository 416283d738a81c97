-- Writes binary HPROF files.
local writer = {}
writer.__index = writer

local TYPES = {
  object = 2,
  boolean = 4,
  char = 5,
  float = 6,
  double = 7,
  byte = 8,
  short = 9,
  int = 10,
  long = 11,
}
local FORMATS = {
  boolean = "B",
  char = "I2",
  float = "f",
  double = "d",
  byte = "b",
  short = "i2",
  int = "i4",
  long = "i8",
}

--- `version` is the last digit of 1.0.N.
function writer.new(id_size, version)
  local header = ("JAVA PROFILE 1.0.%d\0"):format(version or 2) .. (">I4I8"):pack(id_size, 0)
  local self =
    { id = "I" .. id_size, records = { header }, dump = {}, strings = {}, classes = {}, serial = 0 }
  return setmetatable(self, writer)
end

--- As string.pack, big-endian, with @ for an id.
function writer:pack(format, ...)
  return (">" .. format:gsub("@", self.id)):pack(...)
end

function writer:record(tag, body)
  table.insert(self.records, (">BI4s4"):pack(tag, 0, body))
end

function writer:string(text)
  if not self.strings[text] then
    self.strings[text] = #self.records
    self:record(0x01, self:pack("@", #self.records) .. text)
  end
  return self.strings[text]
end

--- Gives the class's serial.
function writer:load_class(id, name)
  self.serial = self.serial + 1
  self:record(0x02, self:pack("I4@I4@", self.serial, id, 0, self:string(name)))
  return self.serial
end

--- Frames are {class serial, method, line}, innermost first.
function writer:trace(serial, thread, frames)
  local body = self:pack("I4I4I4", serial, thread, #frames)
  for _, frame in ipairs(frames) do
    local names = { self:string(frame[2]), self:string("()V"), self:string("A.java") }
    body = body .. self:pack("@", #self.records)
    self:record(
      0x04,
      self:pack("@@@@I4i4", #self.records, names[1], names[2], names[3], frame[1], frame[3])
    )
  end
  self:record(0x05, body)
end

function writer:value(type, value)
  return self:pack(FORMATS[type] or "@", value or 0)
end

function writer:add(format, ...)
  table.insert(self.dump, self:pack(format, ...))
end

--- `spec` has super, fields as {name, type} and statics as {name, type, value}. Gives its serial.
function writer:class(id, name, spec)
  local statics, fields = spec.statics or {}, spec.fields or {}
  local body = self:pack(
    "B@I4@@@@@@I4I2I2",
    0x20,
    id,
    0,
    spec.super or 0,
    0,
    0,
    0,
    0,
    0,
    spec.size or 0,
    0,
    #statics
  )
  for _, static in ipairs(statics) do
    body = body
      .. self:pack("@B", self:string(static[1]), TYPES[static[2]])
      .. self:value(static[2], static[3])
  end
  body = body .. self:pack("I2", #fields)
  for _, field in ipairs(fields) do
    body = body .. self:pack("@B", self:string(field[1]), TYPES[field[2]])
  end
  self.classes[id] = spec
  table.insert(self.dump, body)
  return self:load_class(id, name)
end

function writer:instance(id, class, values)
  local body, level = "", self.classes[class]
  while level do
    for _, field in ipairs(level.fields or {}) do
      body = body .. self:value(field[2], values[field[1]])
    end
    level = self.classes[level.super]
  end
  self:add("B@I4@s4", 0x21, id, 0, class, body)
end

--- `type` is a primitive type's name, or the id of an array class.
function writer:array(id, type, items)
  local parts = {}
  for index, item in ipairs(items) do
    parts[index] = self:value(type, item)
  end
  local head = TYPES[type] and self:pack("B@I4I4B", 0x23, id, 0, #items, TYPES[type])
    or self:pack("B@I4I4@", 0x22, id, 0, #items, type)
  table.insert(self.dump, head .. table.concat(parts))
end

function writer:root(id)
  self:add("B@", 0xff, id)
end

--- Ends a heap dump, in segments of this many bytes whatever lies at their edges.
function writer:end_dump(segment_size)
  local body = table.concat(self.dump)
  segment_size, self.dump = segment_size or #body, {}
  for first = 1, #body, segment_size do
    self:record(0x1c, body:sub(first, first + segment_size - 1))
  end
  self:record(0x2c, "")
  return self:bytes()
end

function writer:bytes()
  return table.concat(self.records)
end

writer.OBJECT, writer.STRING, writer.ARRAY, writer.WEAK = 0x10, 0x18, 0x20, 0x30

--- A dump of JDK 17 with compressed references, so far with only these classes.
function writer.jdk17()
  local dump = writer.new(8)
  dump:class(writer.OBJECT, "java/lang/Object", {})
  dump:class(
    writer.STRING,
    "java/lang/String",
    { fields = { { "value", "object" }, { "coder", "byte" } } }
  )
  dump:class(writer.ARRAY, "[Ljava/lang/Object;", {})
  dump:class(0x28, "java/lang/ref/Reference", { fields = { { "referent", "object" } } })
  dump:class(writer.WEAK, "java/lang/ref/WeakReference", { super = 0x28 })
  dump:class(0x38, "java/lang/Class", { fields = { { "classData", "object" } } })
  local layout =
    { { "ARRAY_OBJECT_INDEX_SCALE", "int", 4 }, { "ARRAY_INT_BASE_OFFSET", "int", 16 } }
  dump:class(0x40, "jdk/internal/misc/Unsafe", { statics = layout })
  return dump
end

--- A String at `id`, with its array 8 further on.
function writer:text(id, bytes, coder)
  self:instance(id, writer.STRING, { value = id + 8, coder = coder })
  self:array(id + 8, "byte", table.move({ (("b"):rep(#bytes)):unpack(bytes) }, 1, #bytes, 1, {}))
end

--- A text profile with a table of each sort. The decimal mark is a point.
writer.TEXT = [[
JAVA PROFILE 1.0.1, created Fri Dec 25 16:04:11 2026

TRACE 300001: prose that looks like data
SITES BEGIN

--------

THREAD START (obj=50, id = 200001, name="a "b", id = 9", group="main")
TRACE 300001: (thread=200001)
	demo.A.leaf(A.java:7)
	demo.A.main(A.java:3)
TRACE 300002: (thread=200002)
	<empty>
MONITOR DUMP BEGIN
    THREAD 200001, trace 300001, status: intr|MW
    THREAD 200002, trace 300002, status: MW
    THREAD 200003, trace 300002, status: MW
    MONITOR Ldemo/A;
	owner: thread 200001, entry count: 1
	waiting to enter: thread 200003, thread 200002
    MONITOR [I
	owner: thread 200002, entry count: 1
	waiting to enter: thread 200001
MONITOR DUMP END
MONITOR TIME BEGIN (total = 8 ms) Fri Dec 25 16:04:11 2026
rank   self  accum   count trace monitor
   1 100.00% 100.00%     5 300001 demo.A (Java)
MONITOR TIME END
HEAP DUMP BEGIN (9 objects, 9 bytes) Fri Dec 25 16:04:11 2026
ROOT a0 (kind=<system class>, name=demo.A)
CLS 90 (name=demo.Base, trace=300001)
CLS a0 (name=demo.A, trace=300001)
	super		90
	static ALL	c0
OBJ b0 (sz=24, trace=300001, class=demo.A@a0)
	data	d0
ARR c0 (sz=32, trace=300001, nelems=3, elem type=demo.A[]@a8)
	[2]		b0
ARR d0 (sz=120, trace=300001, nelems=100, elem type=byte[])
HEAP DUMP END
SITES BEGIN (ordered by live bytes) Fri Dec 25 16:04:11 2026
          percent          live          alloc'ed  stack class
 rank   self  accum     bytes objs     bytes  objs trace name
    1 100.00% 100.00%     120    1       360     3 300001 byte[]
SITES END
CPU SAMPLES BEGIN (total = 10) Fri Dec 25 16:04:11 2026
rank   self  accum   count trace method
   1 60.00% 60.00%       6 300001 demo.A.leaf
   2 20.00% 80.00%       2 300002 <empty trace>
CPU SAMPLES END
SITES BEGIN (ordered by live bytes) Fri Dec 25 16:04:12 2026
    1 100.00% 100.00%     240    2       600     5 300001 byte[]
SITES END
CPU SAMPLES BEGIN (total = 10) Fri Dec 25 16:04:12 2026
   1 100.00% 100.00%    10 300001 demo.A.leaf
CPU SAMPLES END
]]

return writer
