-- The script dmtracedump, against the original.
local support = require("support")

local equal = support.equal

local function unpacked(name)
  support.need("dmtracedump")
  return support.temp_file(
    "plain.trace",
    support.run({ "gzip", "-dcf", support.corpus(name) }).stdout
  )
end

--- The lines that are not headings, without the file name that the original takes for signature.
local function rows_of(text)
  local rows = {}
  for line in text:gmatch("[^\n]+") do
    local is_row = line:find("^ *%[?%d") or line:find("^ +[%[+]") or line:find("^Total cycles")
    rows[#rows + 1] = is_row and line:gsub("\t.*", ""):gsub(" $", "") or nil
  end
  return rows
end

local function same_rows(ours, theirs, least)
  ours, theirs = rows_of(ours), rows_of(theirs)
  assert(#theirs >= least, "the original gave too few rows")
  for index = 1, math.max(#ours, #theirs) do
    equal(ours[index], theirs[index], "row " .. index)
  end
end

local function sorted_lines(text)
  local lines = {}
  for line in text:gsub("%.%(null%)", ""):gmatch("node%d[^\n]+") do
    table.insert(lines, line)
  end
  table.sort(lines)
  return lines
end

describe("dmtracedump", function()
  it("gives the original's rows in all four tables", function()
    local trace = unpacked("art/art-sampled-small.trace.gz")
    same_rows(
      support.output({ "dmtracedump", trace }),
      support.run({ "dmtracedump", trace }).stdout,
      1700
    )
  end)

  it("lists the records as the original does", function()
    local trace = unpacked("art/art-sampled-small.trace.gz")
    local theirs = support.run({ "dmtracedump", "-o", trace }).stdout
    same_rows(support.output({ "dmtracedump", "-o", trace }), theirs, 16000)
  end)

  it("lists unrolls and exits without entries", function()
    local ours =
      support.output({ "dmtracedump", "-o", support.corpus("art/dalvik-exception.trace") })
    equal(
      ours:gsub("/", "."),
      (support.read(support.corpus("art/dalvik-exception.dump.expected.txt")):gsub("/", "."))
    )
  end)

  it("draws the original's nodes and edges", function()
    support.need("dot")
    local picture = support.temp_folder() .. "/graph.png"
    support.output({
      "dmtracedump",
      "-kg",
      picture,
      support.corpus("art/art-sampled-small.trace.gz"),
    })
    local expected = support.read(support.corpus("art/art-sampled-small.graph.expected.dot"))
    equal(sorted_lines(support.read(picture .. ".dot")), sorted_lines(expected))
    equal(support.read(picture):sub(2, 4), "PNG")
  end)

  it("compares two traces, with a decrease as a negative number", function()
    local old, new =
      support.corpus("art/dalvik-basic.trace"), support.corpus("art/dalvik-early-exits.trace")
    local text = support.output({ "dmtracedump", "-d", old, new })
    support.matches(text, "^android.os.Debug.startMethodTracing 2 3 1 150.00\n1\n1\n")
    support.contains(text, "\nandroid.os.Debug.stopMethodTracing 16 3 -13 18.75\n")
    support.contains(text, "\ncom.test.android.traceview.Basic.foo 5 7 1\n")
    support.contains(
      support.output({ "dmtracedump", "-hs", "js/", "-d", old, new }),
      '"js/sortable.js"'
    )
  end)

  it("has the same rows in HTML, with names as text", function()
    local trace = support.corpus("art/dalvik-exception.trace")
    local page = support.output({ "dmtracedump", "-h", trace })
    support.contains(page, "Throwable.&lt;init&gt;")
    same_rows(
      page:gsub("%b<>", ""):gsub("&lt;", "<"):gsub("&gt;", ">"),
      support.output({ "dmtracedump", trace }),
      50
    )
  end)

  it("takes an export of a method trace, but not other counts of calls", function()
    local trace, export = support.data("art/gen-v5.trace.gz"), support.temp_folder() .. "/x.pb.gz"
    support.output({ "export", "-o", export, trace })
    assert(support.output({ "dmtracedump", export }) == support.output({ "dmtracedump", trace }))
    local times = support.corpus("hprof/jdk8-times.hprof.txt")
    support.contains(support.profsh({ "dmtracedump", times }).stderr, "entries and exits")
  end)

  it("runs through a link of its name, and refuses an unknown option", function()
    local link = support.temp_folder() .. "/dmtracedump"
    support.run({ "ln", "-s", support.binary, link })
    local result = support.run({ link, "-z" })
    equal(result.status, 2)
    support.contains(result.stderr, "unknown option -z")
  end)
end)
