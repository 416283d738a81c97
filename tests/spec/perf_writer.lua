-- Writes perf.data, for what no recording at hand has. A writer collects events and records.
local support = require("support")

local Writer = {}
Writer.__index = Writer

local perf = { KERNEL = -128, USER = -512, DEFERRED = -640 }
--- Above any real process id, so that no JIT map in /tmp is mistaken for the specs' own.
perf.PID = 5000000

local IDENTIFIER, IP, TID, TIME, CHAIN, PERIOD = 1 << 16, 1, 2, 4, 1 << 5, 1 << 8
perf.RAW, perf.BRANCHES, perf.UNWIND = 1 << 10, 1 << 11, 3 << 12

--- `order` is "<" or ">"; `word_size` is that of the recording machine.
function perf.writer(order, word_size)
  local self = { order = order or "<", word_size = word_size or 8 }
  self.events, self.records, self.features = {}, {}, {}
  return setmetatable(self, Writer):feature(3, "box")
end

function Writer:pack(format, ...)
  return string.pack(self.order .. format, ...)
end

function Writer:words(list)
  return self:pack(("i8"):rep(#list), table.unpack(list))
end

local function padded(text)
  return text .. ("\0"):rep(8 - #text % 8)
end

function Writer:feature(number, text, is_raw)
  self.features[number] = is_raw and text or self:pack("s4", padded(text))
  return self
end

--- Describes the tracepoints of one system. Each format is the text of its file in tracefs.
function Writer:tracepoints(system, formats)
  local data = "\x17\x08\x44tracing0.6\0\0\8\0\16\0\0"
    .. self:pack("zs8zs8", "header_page", "", "header_event", "")
    .. self:pack("I4I4zI4", 0, 1, system, #formats)
  for _, format in ipairs(formats) do
    data = data .. self:pack("s8", format)
  end
  return self:feature(1, data, true)
end

--- Events get the ids 1, 2 ... By default one is cpu-clock.
function Writer:event(event)
  event = event or {}
  local fields = IDENTIFIER | IP | TID | TIME | CHAIN | PERIOD | (event.fields or 0)
  local tags_records = 1 << (self.order == "<" and 18 or 63 - 18)
  local attribute = self:pack("I4I4", event.type or 1, 96)
    .. self:words({ event.config or 0, 0, fields, 0, tags_records, 0, 0, 0 })
    .. self:words({ event.branch_type or 0, event.registers or 0, 0 })
  table.insert(self.events, attribute)
  return self
end

function Writer:record(type, misc, body)
  table.insert(self.records, self:pack("I4I2I2", type, misc, #body + 8) .. body)
  return self
end

--- A record other than a sample, which ends with its time.
function Writer:timed(type, misc, time, body)
  return self:record(type, misc, body .. self:words({ 0, time, 1 }))
end

function Writer:name(time, tid, name)
  return self:timed(3, 2, time, self:pack("i4i4", tid, tid) .. padded(name))
end

function Writer:fork(time, pid, tid, parent)
  return self:timed(7, 2, time, self:pack("i4i4i4i4i8", pid, parent, tid, parent, time))
end

--- `map`: start, size, path, and optionally offset, pid (the kernel's is -1), time, flags,
--- protection and build_id.
function Writer:map(map)
  local pid, id =
    map.pid or perf.PID, (map.build_id or ""):gsub("..", function(digits)
      return string.char(tonumber(digits, 16))
    end)
  local body = self:pack("i4i4i8i8i8", pid, pid, map.start, map.size, map.offset or 0)
    .. self:pack("Bxxxc20I4I4", #id, id, map.protection or 5, map.flags or 2)
    .. padded(map.path)
  return self:timed(10, (pid == -1 and 1 or 2) | (#id > 0 and 0x4000 or 0), map.time or 0, body)
end

--- `sample` lists its chain. It may set ip, event, pid, tid, time, period, and `rest` (bytes).
function Writer:sample(sample)
  local ip = sample.ip or (sample[1] < 0 and sample[1] > -4096 and sample[2] or sample[1])
  local pid = sample.pid or perf.PID
  local body = self:pack("i8i8i4i4", sample.event or 1, ip, pid, sample.tid or pid)
    .. self:words({ sample.time or #self.records + 1, sample.period or 1, #sample })
    .. self:words(sample)
  return self:record(9, ip < 0 and 1 or 2, body .. (sample.rest or ""))
end

function Writer:magic()
  return self.order == "<" and "PERFILE2" or "2ELIFREP"
end

--- As `perf record -o -` writes it.
function Writer:piped()
  local head = perf.writer(self.order)
  for id, attribute in ipairs(self.events) do
    head:record(64, 0, attribute .. self:words({ id }))
  end
  return self:magic()
    .. self:words({ 16 })
    .. table.concat(head.records)
    .. table.concat(self.records)
end

function Writer:bytes()
  local ids, entries, data = "", "", table.concat(self.records)
  for id, attribute in ipairs(self.events) do
    entries = entries .. attribute .. self:words({ 104 + #ids, 8 })
    ids = ids .. self:words({ id })
  end
  local bits, simpleperf_bits, present = 0, 0, {}
  for number = 1, 191 do
    if self.features[number] then
      bits = bits | 1 << number
      simpleperf_bits = simpleperf_bits | (number >= 128 and 1 << number - 128 or 0)
      table.insert(present, self.features[number])
    end
  end
  local start = 104 + #ids + #entries
  local spans, offset = "", start + #data + 16 * #present
  for _, feature in ipairs(present) do
    spans, offset = spans .. self:words({ offset, #feature }), offset + #feature
  end
  local header = self:words({ 104, 96 + 16, 104 + #ids, #entries, start, #data, 0, 0 })
  local words = self.word_size == 8 and self:words({ bits })
    or self:pack("I4I4", bits & 0xffffffff, bits >> 32)
  local bitmap = string.pack("<c16i8i8", words, simpleperf_bits, 0)
  return table.concat({
    self:magic(),
    header,
    bitmap,
    ids,
    entries,
    data,
    spans,
    table.concat(present),
  })
end

--- Writes the recording into a new folder, beside `files`, and gives its path.
function Writer:save(files)
  return support.write(support.temp_folder(files) .. "/perf.data", self:bytes())
end

return perf
