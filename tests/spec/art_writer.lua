-- Writes Android method traces in every layout. A record is {tid, op, method, wall, cpu}, where op
-- is 0 (entry), 1 (exit) or 2 (unroll), a method is a number from 0, and times are microseconds.
local writer = {}

writer.METHODS, writer.THREADS = 6, { "main", "pool #1", "pool #1" }

local function method_fields(number)
  return ("app/Part\tm%d\t(I)V\tPart.java\n"):format(number)
end

local function method_line(number)
  return ("%#x\t%s"):format(number * 4, method_fields(number))
end

function writer.key(version, settings, has_methods)
  local lines = { ("*version\n%d\n%s\n*threads\n"):format(version, settings) }
  for tid, name in ipairs(writer.THREADS) do
    table.insert(lines, ("%d\t%s\n"):format(tid, name))
  end
  table.insert(lines, "*methods\n")
  for number = 0, has_methods and writer.METHODS - 1 or -1 do
    table.insert(lines, method_line(number))
  end
  return table.concat(lines) .. "*end\n"
end

local function fixed_records(version, records)
  local parts = {}
  for index, record in ipairs(records) do
    local tid, op, method, wall, cpu = table.unpack(record)
    parts[index] = (version == 1 and "<I1I4" or "<I2I4"):pack(tid, method * 4 + op)
      .. (version == 3 and ("<I4"):pack(cpu & 0xffffffff) or "")
      .. ("<I4"):pack(wall & 0xffffffff)
  end
  return table.concat(parts)
end

local function header(version)
  return ("<c4I2I2I8I2c14"):pack("SLOW", version, 32, 0, version & 15 == 3 and 14 or 0, "")
end

local function clock(version)
  return version == 3 and "clock=dual" or "clock=wall"
end

--- Gives the key and the data.
function writer.halves(version, records, settings)
  return writer.key(version, settings or clock(version), true),
    header(version) .. fixed_records(version, records)
end

function writer.classic(version, records, settings)
  return table.concat({ writer.halves(version, records, settings) })
end

function writer.streaming(version, records)
  local parts = { header(0xf0 + version), ("<I2BI2s2"):pack(0, 2, 1, "main") }
  for number = 0, writer.METHODS - 1 do
    table.insert(parts, ("<I2Bs2"):pack(0, 1, method_line(number)))
  end
  table.insert(parts, fixed_records(version, records))
  return table.concat(parts) .. ("<I2Bs4"):pack(0, 3, writer.key(version, clock(version)))
end

local function leb(value, is_signed)
  local low, rest = value & 127, value // 128
  if rest == (is_signed and low >= 64 and -1 or 0) then
    return string.char(low)
  end
  return string.char(low | 128) .. leb(rest, is_signed)
end

local FIRST_TICK, TICKS_PER_US = 5000, 2

local function block(records, is_dual, is_time_first)
  local events, lead, last_method, last_wall, last_cpu = {}, 0, 0, 0, 0
  for index, record in ipairs(records) do
    local _, op, method, wall, cpu = table.unpack(record)
    local value = (is_time_first and FIRST_TICK + wall * TICKS_PER_US or method) * 4 + op
    events[index] = leb(value - lead, true)
      .. (is_time_first and "" or leb((wall - last_wall) * 1000))
      .. (is_dual and leb((cpu - last_cpu) * 1000) or "")
    if is_time_first and op == 0 then
      events[index], last_method = events[index] .. leb((method - last_method) * 4, true), method
    end
    lead, last_wall, last_cpu = value, wall, cpu
  end
  return ("<BI4I3s4"):pack(2, records[1][1], #records & 0xffff, table.concat(events))
end

function writer.packets(version, records, is_time_first)
  local frequency = is_time_first and TICKS_PER_US * 1000000 or 0
  local parts = { ("<c4I2I8I8I8I2"):pack("SLOW", version, 0, FIRST_TICK, frequency, 0) }
  local run = {}
  for index, record in ipairs(records) do
    table.insert(run, record)
    if (records[index + 1] or {})[1] ~= record[1] then
      table.insert(parts, block(run, version == 5, is_time_first))
      run = {}
    end
  end
  for tid, name in ipairs(writer.THREADS) do
    table.insert(parts, ("<BI4s2"):pack(0, tid, name))
  end
  for number = 0, writer.METHODS - 1 do
    table.insert(parts, ("<BI8s2"):pack(1, number * 4, method_fields(number)))
  end
  local summary = ("*version\n%d\n%s\nelapsed-time-nsec=1\n*end\n"):format(
    version,
    clock(version - 2)
  )
  return table.concat(parts) .. ("<Bs2"):pack(3, summary)
end

--- Well-nested records, and what each stack must get: {wall, cpu, calls} by "a;b".
function writer.random_records(random, count)
  local records, sums, threads, wall = {}, {}, {}, 0
  local function add(thread, index, amount)
    local stack = table.concat(thread, ";")
    sums[stack] = sums[stack] or { 0, 0, 0 }
    sums[stack][index] = sums[stack][index] + amount
  end
  local tid = 1
  for index = 1, count do
    tid, wall = random(8) == 1 and random(#writer.THREADS) or tid, wall + random(0, 9)
    local thread, cpu = threads[tid] or { cpu = 0 }, random(0, 3)
    if thread.wall then
      add(thread, 1, (wall - thread.wall) * 1000)
      add(thread, 2, cpu * 1000)
    end
    threads[tid], thread.wall, thread.cpu = thread, wall, thread.cpu + cpu
    if #thread == 0 or #thread < 6 and random(2) == 1 then
      local method = random(0, writer.METHODS - 1)
      table.insert(thread, "app.Part.m" .. method)
      add(thread, 3, 1)
      records[index] = { tid, 0, method, wall, thread.cpu }
    else
      records[index] = { tid, random(2), tonumber(table.remove(thread):sub(-1)), wall, thread.cpu }
    end
  end
  return records, sums
end

return writer
