-- Input past a limit of docs/limits.md is refused by name, under caps on memory and time.
local support = require("support")

local equal, contains = support.equal, support.contains

--- Folded stacks that `count` blocks of 128 KiB of one byte follow, at four bytes a block.
local function zstd_of_runs(start, byte, count)
  local RUN, RUN_SIZE, LAST = 2, 128 << 10, 1
  return "\x28\xb5\x2f\xfd\0\x38"
    .. ("<I3"):pack(#start << 3)
    .. start
    .. (("<I3"):pack(RUN_SIZE << 3 | RUN) .. byte):rep(count)
    .. ("<I3"):pack(LAST)
end

local function refusal(content, ...)
  local result = support.capped({ "top", support.temp_file("trace", content), ... }, 700)
  equal(result.status, 1, result.stderr)
  return result.stderr
end

describe("a limit", function()
  local stacks = ("m;a 1\n"):rep(100)

  it("holds for the expansion of compressed input", function()
    contains(refusal(zstd_of_runs(stacks, "\n", 100000)), "limit of 1 GiB plus 2000 times")
  end)

  it("holds for a line and for a name", function()
    contains(refusal(zstd_of_runs(stacks, "x", 2100), "--jobs", "1"), "limit of 256 MiB")
    contains(refusal(stacks .. ("x"):rep((1 << 20) + 1) .. " 1\n"), "limit of 1 MiB")
  end)

  it("holds for a sum", function()
    contains(refusal(("m;a %d\nb 1\n"):format(math.maxinteger)), "overflows 64 bits")
  end)

  it("holds for groups that hold themselves", function()
    contains(refusal("#analyzer experiment group\ntrace\ntrace\n"), "limit of 8 levels")
  end)

  it("holds for the fields of a JFR type", function()
    local chunk = require("jfr_writer").chunk({ "shop.Wide" .. (" a:int"):rep(4097) }, {}, {})
    contains(refusal(chunk), "limit of 4096 fields")
  end)

  it("holds for JFR's values within values", function()
    local types = { "shop.Level17 a:int" }
    for level = 16, 0, -1 do
      table.insert(types, ("shop.Level%d a:shop.Level%d"):format(level, level + 1))
    end
    contains(refusal(require("jfr_writer").chunk(types, {}, {})), "limit of 16 levels")
  end)

  it("holds for a number in JSON, and for the columns of Firefox's tables", function()
    local text = support.read(support.data("firefox/made-raw.json"))
    contains(refusal((text:gsub("2,10,0,500", "2,10,0," .. (1 << 62)))), "limit is 2^62 - 1")
    contains(refusal((text:gsub('"eventDelay":2', '"eventDelay":64'))), "limit of 64 columns")
  end)

  it("holds for the events of callgrind", function()
    local events = ("x"):rep(257):gsub("()x", " e%1")
    contains(refusal("# callgrind format\nevents:" .. events .. "\n"), "limit of 256 events")
  end)

  it("holds for Firefox's processes within processes", function()
    local process = '{"meta":{"version":34,"interval":1},"libs":[],"threads":[],"processes":['
    local nested = process:rep(10) .. ("]}"):rep(10)
    contains(refusal(nested, "--input-format", "firefox"), "limit of 8 levels")
  end)

  it("holds for expressions and filters", function()
    local nested = ("("):rep(50000) .. "1" .. (")"):rep(50000)
    for _, expression in ipairs({ nested, ("not "):rep(20000) .. "true" }) do
      local words = { "top", support.temp_file("trace", stacks), "--where", expression }
      local result = support.capped(words, 700)
      equal(result.status, 2)
      contains(result.stderr, "limit of 1000 terms")
    end
  end)

  it("ends a device that is given for a text file", function()
    contains(refusal(stacks, "--inputs", "/dev/zero"), "limit of 256 MiB")
    contains(refusal(stacks, "--mapping", "/dev/zero"), "it is not text")
  end)
end)

describe("a tiny file that claims a huge count", function()
  local HUGE = 0xfffffff0
  local function hprof(tag, body, size)
    return "JAVA PROFILE 1.0.2\0" .. (">I4I8BI4I4"):pack(4, 0, tag, 0, size or #body) .. body
  end
  local function perf(attributes, data, rest)
    return ("<c8I8I8I8I8I8I8c48"):pack("PERFILE2", 104, 80, 104, attributes, 184, data, "") .. rest
  end
  local CALL_CHAINS = ("<I4I4I8I8I8c48"):pack(1, 64, 0, 1, 1 << 5, "")
  local STREAMING = ("<c4I2I2I8I2c14"):pack("SLOW", 0xf3, 32, 0, 14, "")

  for claim, content in pairs({
    ["bytes in an HPROF string"] = hprof(1, "\0\0\0\1x", HUGE),
    ["frames in an HPROF trace"] = hprof(5, (">I4I4I4"):pack(1, 1, HUGE))
      .. (">BI4I4I4I4I4I4"):pack(13, 0, 16, 1, 1, 1, 1),
    ["HPROF sites"] = hprof(6, (">I2I4I4I4I8I8I4"):pack(0, 0, 0, 0, 0, 0, HUGE)),
    ["HPROF samples"] = hprof(13, (">I4I4"):pack(1, HUGE)),
    ["elements of an array"] = hprof(12, (">BI4I4I4I4"):pack(0x22, 1, 0, HUGE, 2), HUGE),
    ["perf events"] = perf(80 << 40, 8, CALL_CHAINS),
    ["frames in a perf sample"] = perf(
      80,
      16,
      CALL_CHAINS .. ("<I4I2I2I8"):pack(9, 2, 16, 1 << 60)
    ),
    ["bytes in a pprof sample"] = "\n\4\8\1\16\2\18\255\255\255\255\255\255\255\127\8\1",
    ["bytes in a method trace's summary"] = STREAMING .. ("<I2BI4"):pack(0, 3, HUGE),
  }) do
    it("of " .. claim .. " gets a message, and takes no memory", function()
      local result = support.capped({ "report", support.temp_file("trace", content) }, 100)
      assert(result.status <= 1, result.stderr)
      assert(result.stderr:find("error: ") or result.stderr:find("warning: "), result.stderr)
      support.lacks(result.stderr, "memory")
    end)
  end
end)
