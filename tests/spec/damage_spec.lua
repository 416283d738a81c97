-- Cuts and byte flips in method traces, experiments, HPROF files and folded stacks. Each must end
-- in a message or in a result; under the sanitizers, also without a bad access or a leak.
local art = require("art_writer")
local gprofng = require("gprofng_writer")
local hprof = require("hprof_writer")
local profsh = require("profsh")
local support = require("support")

local ROUNDS = tonumber(os.getenv("PROFSH_DAMAGE_ROUNDS")) or 150

local function damaged(random, bytes)
  if random(5) == 1 then
    return bytes:sub(1, random(#bytes))
  end
  for _ = 1, random(4) do
    local at, width = random(#bytes), random({ 1, 1, 1, 4, 8 })
    local from = random(#bytes)
    local patch = random({ string.char(random(0, 255)), "\0", "\255", "9" }):rep(width)
    patch = random(4) == 1 and bytes:sub(from, from + width) or patch
    bytes = bytes:sub(1, at - 1) .. patch .. bytes:sub(at + #patch)
  end
  return bytes
end

local function query_heap(heap)
  heap:classes({ retained = true })
  heap:dominators():tree()
  heap:paths():stacks()
  heap:threads():stacks()
  for object in heap:objects() do
    assert(object.retained >= (object.reachable and object.size or 0))
    object:fields({ values = true })
    object:referrers()
    object:path()
    local _ = heap.layout.has_values and object:value()
  end
  local _ = heap.layout.has_values and heap:duplicate_strings()
  _ = heap.layout.has_values and heap:collection_waste()
  heap:owners("/./")
  heap:loaders()
end

local function query(path)
  local trace <close> = profsh.open(path, { records = true })
  if trace:has("heap_dump") then
    query_heap(trace:heap())
  end
  for _, kind in ipairs(trace:info().kinds) do
    trace:kind(kind.name):functions()
    local _ = kind.entries and trace:kind(kind.name):calls()
  end
end

--- A refusal names the file, or a sum that is too large. Any other error is a fault of the library.
local function survives(path, label)
  local ok, problem
  support.messages(function()
    ok, problem = pcall(query, path)
  end)
  local is_refused = not ok and (problem:sub(1, #path) == path or problem:find("overflows 64 bits"))
  assert(ok or is_refused, label .. ": " .. tostring(problem))
  return ok
end

local function try_file(name, bytes)
  local path, random = support.temp_file("damaged", bytes), support.generator(#bytes)
  assert(survives(path, name))
  for round = 1, ROUNDS do
    survives(support.write(path, damaged(random, bytes)), name .. " round " .. round)
  end
end

describe("damage", function()
  it("to a method trace does no harm", function()
    local records = art.random_records(support.generator(1), 40)
    try_file("classic", art.classic(3, records))
    try_file("streaming", art.streaming(2, records))
    try_file("packets", art.packets(5, records))
    try_file("time first", art.packets(5, records, true))
  end)

  it("to text does no harm", function()
    try_file("hprof", hprof.TEXT)
    try_file(
      "old",
      "count callee caller time\n1 a.B.c()V <unknown caller> 9\n4 a.B.f(I)V a.B.c()V 7\n"
    )
    try_file("folded", "main;a_[k];b 12 3\nmain;a 2.5 1\n# note\nmain 7 7\n")
  end)

  it("to a binary HPROF file does no harm", function()
    local dump = hprof.jdk17()
    local fields = { { "name", "object" }, { "next", "object" } }
    local class = dump:class(
      0x100,
      "Thread",
      { super = hprof.WEAK, fields = fields, statics = { { "X", "object", 0x1000 } } }
    )
    dump:trace(1, 1, { { class, "run", 3 } })
    dump:record(0x0d, dump:pack("I4I4I4I4", 6, 1, 6, 1))
    dump:record(
      0x06,
      dump:pack("I2I4I4I4I8I8I4BI4I4I4I4I4I4", 0, 0, 8, 1, 0, 0, 1, 2, class, 1, 8, 1, 8, 1)
    )
    dump:array(0x1000, hprof.ARRAY, { 0x2000, 0x3100 })
    dump:instance(0x2000, 0x100, { name = 0x3000, next = 0x1000, referent = 0x3100 })
    dump:text(0x3000, "main")
    dump:text(0x3100, "main", 1)
    dump:add("B@I4I4", 0x08, 0x2000, 1, 1)
    for _, segment_size in ipairs({ 2000, 300 }) do
      local records = table.move(dump.records, 1, #dump.records, 1, {})
      try_file(
        "heap",
        setmetatable({ records = records, dump = dump.dump }, hprof):end_dump(segment_size)
      )
    end
  end)

  it("by the loss of an experiment's events, or a FIFO in their place, is reported", function()
    local cwd = support.temp_folder()
    support.run({ "cp", "-r", support.data("gprofng/io.er"), "." }, { cwd = cwd })
    for _, command in ipairs({ "rm", "mkfifo" }) do
      support.run({ command, "io.er/iotrace" }, { cwd = cwd })
      local _, messages = support.output({ "top", "io.er" }, { cwd = cwd })
      support.contains(messages, "warning: io.er: iotrace is missing", command)
    end
  end)

  it("to any file of an experiment does no harm", function()
    local files = gprofng.files({
      log = '<event kind="sample" tstamp="1.5"/>\n<profile name="jprofile"/>\n'
        .. '<event kind="jthread_start" tstamp="100.0" name="main" tid="7"/>\n',
      map = '<event kind="unmap" tstamp="0.000000002" vaddr="0x1000"/>\n'
        .. '<event kind="map" object="jcm" tstamp="0.0" vaddr="0x1000" size="9" methodId="0x5"/>\n'
        .. '<event kind="map" object="segment" tstamp="0.0" vaddr="0x2000"'
        .. ' size="99" modes="5" name="/none"/>\n',
      profile = { { 1, { 1, 2 }, 10, 1 }, { 5, { -2, 1 }, 10, 1 } },
      heaptrace = {
        { 3, { 1 }, 0, 8, 5 },
        { 1, { 2 }, 3, 64, 9 },
        { 4, { 2 }, 4, 66, 2 },
        { 5, { 2 }, 2, 9, 2, 8 },
      },
      synctrace = { { 9, { 1 }, gprofng.START, 1 } },
      iotrace = { { 1, { 1 }, 2, 3, 0, 0, 0, "a" }, { 2, { 1 }, 1, 3, 5 } },
      hwcounters = { { 1, { 1 }, 1, 50 } },
    })
    files["labels.xml"] = '<id name="a" cmd="start" lbl_ts="0.0"/>'
      .. '<id name="a" cmd="stop" lbl_ts="1.0" relative="2" tstamp="100.0"/>'
    files.jclasses = ("<I2I2I4I8I8c8c8I2I2I4I8I8c4c4"):pack(
      40,
      0xa03,
      0,
      1,
      0,
      "La/B;",
      "B.java",
      32,
      0xb03,
      0,
      1,
      5,
      "f",
      "()V"
    )
    files.overview = ("\1"):rep(1008)
    local folder = support.temp_folder(files)
    assert(survives(folder, "whole"))
    for name, bytes in pairs(files) do
      local random = support.generator(#bytes)
      for round = 1, ROUNDS // 2 do
        support.write(folder .. "/" .. name, damaged(random, bytes))
        survives(folder, name .. " round " .. round)
      end
      support.write(folder .. "/" .. name, bytes)
    end
  end)
end)
