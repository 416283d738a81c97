-- The scripts symbols, lines and annotate. The counts are those of perf report and addr2line.
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains
local BIN = support.data("perf/bin")

--- The rows of each table that a script shows, and then stderr.
local function tables(...)
  local stdout, stderr = support.output({ "--format", "json", "--metric", "samples", ... })
  local shown = {}
  for line in stdout:gmatch("[^\n]+") do
    table.insert(shown, profsh.json.decode(line).rows)
  end
  return shown, stderr
end

local function of_miller(script, ...)
  return tables(script, "--symbols", BIN, "--thread", "miller 1", ...)
end

local function find(rows, column, value)
  for _, row in ipairs(rows) do
    if row[column] == value then
      return row
    end
  end
end

local recording = support.data("perf/fp.data.gz")

describe("symbols", function()
  it("says how much of each module has no name, what to pass and where it looked", function()
    local folder = support.temp_folder({ mill = support.read(BIN .. "/mill") })
    local shown = tables("symbols", recording, "--symbols", folder, "--thread", "miller 1")
    local mill, stone = find(shown[1], "module", "mill"), find(shown[1], "module", "libstone.so")
    equal({ mill.self, mill.unnamed, mill.total, mill.state }, { 217, 0, 366, "resolved" })
    equal({ stone.self, stone.unnamed, stone.state }, { 149, 149, "missing" })
    contains(find(shown[2], "module", "libstone.so").advice, "--symbols DIR")
    equal(find(shown[2], "module", "mill"), nil)
    equal(find(shown[3], "path", folder .. "/libstone.so").module, "libstone.so")
  end)
end)

describe("lines", function()
  it("expands inlined calls before the view options, which other reports suggest", function()
    local rows = of_miller("lines", recording, "--include", "inner_mix")[1]
    equal(find(rows, "name", "inner_mix").self, 96)
    contains(select(2, of_miller("top", recording, "--include", "inner_mix")), "put --inlines")
    support.lacks(select(2, of_miller("top", recording, "--include", "absent")), "--inlines")
  end)

  it("counts inlined code at its own line, or with --inlines off at the call", function()
    local rows = of_miller("lines", recording)[1]
    local inner, blend = find(rows, "name", "inner_mix"), find(rows, "name", "blend")
    equal({ inner.self, inner.line, inner.place }, { 96, 18, inner.file .. ":18" })
    equal({ blend.self, blend.total, blend.line }, { 48, 217, 20 })
    rows = of_miller("lines", recording, "--inlines", "off")[1]
    equal({ find(rows, "name", "blend").self, find(rows, "name", "inner_mix") }, { 217 })
  end)

  it("says when a trace has none", function()
    local shown, said = tables("lines", support.temp_file("folded", "a;b 3\n"))
    equal({ shown[1][1].name, shown[1][1].self }, { "b", 3 })
    contains(said, "no source lines")
  end)
end)

describe("annotate", function()
  local source = support.read(support.data("perf/src/mill.c"))

  it("finds a tree that has moved, however its files were saved", function()
    local folder =
      support.temp_folder({ ["src/mill.c"] = source:gsub("\n", "\r\n"), ["mill.c"] = "other" })
    local rows =
      of_miller("annotate", "outer_mix", recording, "--source-dir", folder, "--context", "1")[1]
    equal({ #rows, rows[2].line, rows[2].self, rows[2].total }, { 3, 19, 73, 169 })
    equal(rows[2].source, source:match("INLINE void outer_mix[^\n]*"))
  end)

  it("still gives the lines when the source is missing, too short or no file", function()
    local fifo = support.temp_folder()
    support.run({ "mkfifo", fifo .. "/mill.c" })
    for folder, note in pairs({
      [fifo] = "pass --source-dir",
      [support.temp_folder({ ["mill.c"] = "int a;\n" })] = "shorter than",
    }) do
      local shown, said = of_miller("annotate", "blend", recording, "--source-dir", folder)
      equal({ shown[1][1].line, shown[1][1].self }, { 20, 48 })
      contains(said, note)
    end
  end)

  it("shows instructions, with a callee's cost on the call", function()
    support.need("objdump")
    local own = 0
    for _, row in
      ipairs(of_miller("annotate", "inner_mix", recording, "--asm", "--context", "0")[1])
    do
      own = own + row.self
    end
    equal(own, 217)
    local calls = {}
    local shown = of_miller("annotate", "miller", recording, "--asm", "--context", "0")
    for _, row in ipairs(shown[1]) do
      calls[row.instruction:match("^call .*<(.*)>")] = row.total
    end
    equal(calls, { blend = 217, ["stone_grind@plt"] = 149 })
  end)

  it("suggests a name for one that matches nothing", function()
    contains(select(2, of_miller("annotate", "blnd", recording)), "did you mean 'blend'")
  end)
end)
