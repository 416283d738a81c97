-- Writes gprofng experiments. Their code has no file: function N lies at 0x1000 x N, as "fN".
local writer = {}

writer.START = 100000000000

local COMMON = { "LWPID", "CPUID", "TSTAMP", "FRINFO" }
-- For each file: the profile's attributes, then the packet's own fields.
local FILES = {
  profile = { 'name="profile" ptimer="1000" numstates="%d"', "MSTATE", "NTICK" },
  heaptrace = { 'name="heaptrace"', "HTYPE", "HVADDR", "HSIZE", "HOVADDR" },
  synctrace = { 'name="synctrace" threshold="0"', "SRQST", "SOBJ" },
  iotrace = { 'name="iotrace"', "IOTYPE", "IOFD", "IONBYTE", "IORQST", "IOOFD", "IOFNAME" },
  hwcounters = { 'name="hwcounter" hwcname="cycles" tag="1"', "HWCTAG", "HWCINT" },
}
local PACKET_TYPE = 8

local function packet(order, type, body)
  body = body .. ("\0"):rep(-#body % 4)
  return (order .. "I2I2"):pack(#body + 4, type) .. body
end

--- Pads packets to a whole number of blocks, as the collector does.
function writer.blocks(packets)
  return packets .. ("\0"):rep(-#packets % 16384)
end

local function declaration(file, states)
  local attributes = FILES[file][1]:format(states)
  local lines = { ('<profile %s>\n<profdata fname="%s"/>'):format(attributes, file) }
  table.insert(lines, ('<profpckt kind="%d">'):format(PACKET_TYPE))
  local names = table.move(FILES[file], 2, #FILES[file], #COMMON + 1, { table.unpack(COMMON) })
  for index, name in ipairs(names) do
    local type = name == "IOFNAME" and "STRING" or "INT64"
    table.insert(
      lines,
      ('<field name="%s" offset="%d" type="%s"/>'):format(name, index * 8 - 4, type)
    )
  end
  return table.concat(lines, "\n") .. "\n</profpckt>\n</profile>\n"
end

--- Outer frames go in a chain of their own, which comes later in the file.
local function stack_packets(order, word, uid, frames)
  local words = {}
  for index, frame in ipairs(frames) do
    words[#frames + 1 - index] = (order .. "i" .. word):pack(frame < 0 and frame or frame * 0x1000)
  end
  local payload = words[1] .. ("<I8"):pack(uid + 1000)
  local info = (order .. "I4I4I8"):pack(16 + #payload, 0x80000001, uid) .. payload
  return packet(order, 11, (order .. "I4I8"):pack(16, uid) .. info)
    .. packet(order, 17, (order .. "I4I8"):pack(0, uid + 1000) .. table.concat(words, "", 2))
end

--- The files of an experiment. Each list of `spec` that is named like a file holds its events:
--- {ns since the start, stack (outermost first), own fields...}. Also: start, pid, word, states,
--- big_endian, log and map (more text).
function writer.files(spec)
  local order, word, start =
    spec.big_endian and ">" or "<", spec.word or 8, spec.start or writer.START
  local files, stacks = {}, {}
  local log = {
    '<experiment version="12.4">\n</experiment>\n',
    ('<system os="Linux" pagesz="4096" bigendian="%d">\n'):format(spec.big_endian and 1 or 0),
    ('<process pid="%d" wsize="%d">./prog "a>b"</process>\n'):format(spec.pid or 7, word * 8),
    ('<event kind="run" tstamp="%d.%09d"/>\n'):format(start // 1000000000, start % 1000000000),
  }
  for _, file in ipairs({ "profile", "heaptrace", "synctrace", "iotrace", "hwcounters" }) do
    local packets = {}
    for index, event in ipairs(spec[file] or {}) do
      table.insert(stacks, stack_packets(order, word, #stacks + 1, event[2]))
      local body = (order .. "i8i8i8i8"):pack(event.tid or 7, 1, start + event[1], #stacks)
      for field = 2, #FILES[file] do
        local value = event[field + 1]
        body = body
          .. (
            FILES[file][field] == "IOFNAME" and (value or "") .. "\0"
            or (order .. "i8"):pack(value or 0)
          )
      end
      packets[index] = packet(order, PACKET_TYPE, body)
    end
    files[file] = spec[file] and writer.blocks(table.concat(packets) .. packet(order, 0, ""))
    log[#log + 1] = spec[file] and declaration(file, spec.states or 1)
  end
  local map = {}
  for number = 1, 9 do
    local template =
      '<event kind="map" object="function" tstamp="0.0" vaddr="0x%X" size="16" name="f%d" />\n'
    map[number] = template:format(number * 0x1000, number)
  end
  files["log.xml"] = table.concat(log)
    .. (spec.log or "")
    .. '<event kind="exit" tstamp="3.0"/>\n\0\0\n'
  files["map.xml"] = table.concat(map) .. (spec.map or "")
  files["data.frameinfo"] = table.concat(stacks)
  return files
end

--- Adds an experiment's files to `files`, under `folder`.
function writer.add(files, folder, spec)
  for name, content in pairs(writer.files(spec)) do
    files[folder .. "/" .. name] = content
  end
  return files
end

return writer
