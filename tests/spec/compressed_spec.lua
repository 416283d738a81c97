-- Compressed files that are parsed while they are inflated. Each is larger than the head that the
-- loader keeps, and must give just what the plain file gives.
local support = require("support")
local writer = require("hprof_writer")

local equal, contains = support.equal, support.contains

local function gzip(bytes)
  return support.run({ "gzip", "-1c", support.temp_file("plain", bytes) }).stdout
end

--- The status, output and messages of a command on a file with these bytes, whose name is always t.
local function outcome(command, bytes, env)
  local arguments = { "--jobs", "2", "--format", "csv", "t", table.unpack(command, 2) }
  table.insert(arguments, 1, command[1])
  local result = support.profsh(arguments, { cwd = support.temp_folder({ t = bytes }), env = env })
  return { result.status, result.stdout, result.stderr }
end

local function expect_same(command, bytes, label)
  local plain = outcome(command, bytes)
  equal(outcome(command, gzip(bytes)), plain, label)
  return plain[2], plain[3]
end

local ITEM, ITEMS = 0x100, 30000

--- A chain of items that a root holds, and an array that spans several segments.
local function large_dump(array_size)
  local dump = writer.jdk17()
  dump:class(ITEM, "app/Item", { fields = { { "next", "object" } } })
  dump:root(0x1000)
  dump:add("B@I4I4Bc" .. array_size, 0x23, 0x800, 0, array_size, 8, "")
  for index = 0, ITEMS - 1 do
    dump:instance(0x1000 + 16 * index, ITEM, { next = 0x1010 + 16 * index })
  end
  return dump
end

describe("a compressed heap dump", function()
  local whole = large_dump(700000):end_dump(100000)

  it("has its histogram, its graph and its threads", function()
    contains(expect_same({ "heap" }, whole), "480000,30000,app.Item")
    contains(expect_same({ "heap", "--retained" }, whole), "480000,480000,30000")
    for _, script in ipairs({ "suspects", "threads", "top" }) do
      expect_same({ script }, whole, script)
    end
  end)

  it("may come in many members, as from a JVM", function()
    local members = {}
    for first = 1, #whole, 150001 do
      table.insert(members, gzip(whole:sub(first, first + 150000)))
    end
    for _, command in ipairs({ { "heap" }, { "suspects" } }) do
      equal(outcome(command, table.concat(members)), outcome(command, whole))
    end
  end)

  it("needs no copy for its histogram", function()
    local packed, env = gzip(large_dump(40 << 20):end_dump(1 << 20)), { TMPDIR = "/no/such/folder" }
    contains(outcome({ "heap" }, packed, env)[2], "480000,30000,app.Item")
    contains(outcome({ "suspects" }, packed, env)[3], "t: cannot expand it in /no/such/folder")
  end)

  it("is read like the plain one if that is damaged or unusual", function()
    local unknown, overlong = large_dump(9), large_dump(9)
    local twice, late = large_dump(9), large_dump(9)
    table.insert(unknown.dump, 20000, "\66junk")
    overlong:add("B@I4I4B", 0x23, 0x900, 0, 500000, 8)
    twice:end_dump(100000)
    twice:instance(0x1000, ITEM, {})
    late:end_dump(100000)
    late:load_class(ITEM, "app/Renamed")
    local cases = {
      { whole:sub(1, -10), "cut short" },
      { whole:sub(1, -15), "cut short" },
      { whole:sub(1, 500000), "cut short" },
      { whole .. "\1\0\0", "the last record is cut short" },
      { whole:sub(1, -10) .. (">BI4I4"):pack(0x1c, 0, 0) .. "\255abcdefghij", "cut short" },
      { unknown:end_dump(100000), "an unknown record" },
      { overlong:end_dump(100000), "is damaged and was dropped" },
      { twice:end_dump(), ",1,app.Item" },
      { late:bytes(), "30000,app.Renamed" },
    }
    for index, case in ipairs(cases) do
      local stdout, stderr = expect_same({ "heap" }, case[1], "case " .. index)
      contains(stdout .. stderr, case[2], "case " .. index)
    end
  end)

  it("tells of damage to the compressed data, which --strict refuses", function()
    local packed = gzip(whole)
    local cases = {
      ["it is cut short"] = packed:sub(1, #packed // 2),
      ["its checksum is wrong"] = packed:sub(1, -9) .. "\0\0\0\0" .. packed:sub(-4),
      ["no member begins here"] = packed .. "trailing garbage",
    }
    for cause, bytes in pairs(cases) do
      for _, script in ipairs({ "heap", "suspects" }) do
        contains(outcome({ script }, bytes)[3], "the gzip data is damaged (" .. cause)
      end
      equal(outcome({ "heap", "--strict" }, bytes)[1], 1, cause)
    end
  end)
end)

describe("compressed text", function()
  local function lines(format, count)
    local text = {}
    for index = 1, count do
      text[index] = format:format(index % 1000, index)
    end
    return table.concat(text)
  end

  it("of folded stacks is read again if it has fractions or two counts", function()
    local whole = lines("main;work%d %d\n", 40000)
    contains(expect_same({ "top" }, whole), "800020000")
    contains(select(2, expect_same({ "top" }, whole .. "main;last 0.5\n")), "have fractions")
    contains(select(2, expect_same({ "top" }, lines("main;work%d 1 %d\n", 40000))), "two counts")
  end)

  it("of `perf script` is scanned ahead, to its last line", function()
    local sample = "app 7 1.000001: 1 cycles:\n\t10 leaf%d (/bin/app)\n\t%x main (/bin/app)\n\n"
    local whole = lines(sample, 30000)
    contains(expect_same({ "top" }, whole), "main,,app,,,false,0,30000")
    local cut = whole .. "app 7 2.000001: 1 cycles:\n\t10 leaf1 (/bin/a"
    contains(select(2, expect_same({ "top" }, cut)), "line 120002")
  end)

  it("that stops its reader is blamed on a wrong checksum further on", function()
    local packed = gzip('{"nodes":[{"id":1,"callFrame":{}} oops' .. (" "):rep(1 << 20))
    local damaged = packed:sub(1, -9) .. "\0\0\0\0" .. packed:sub(-4)
    contains(outcome({ "top" }, damaged)[3], "its checksum is wrong")
  end)
end)
