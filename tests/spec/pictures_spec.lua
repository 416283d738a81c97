local pictured = require("pictured")
local support = require("support")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local example = support.data("perf/mill.perf.txt.gz")

local function written(script, trace, name, ...)
  local path = support.temp_folder() .. "/" .. name
  profsh.report(script, trace, "-o", path, ...)
  return support.read(path)
end

--- Each box of an SVG as "NAME DEPTH START WIDTH", and the colours by name.
local function boxes_of(svg)
  local boxes, fills = {}, {}
  local pattern =
    '<svg x="([%d.]+)%%" y="(%d+)" width="([%d.]+)%%"[^>]*><title>(.-)\n.-fill="#(%x+)"'
  for x, y, width, name, fill in svg:gmatch(pattern) do
    table.insert(boxes, ("%s %d %g %g"):format(name, y // 18, x, width))
    fills[name] = fill
  end
  return boxes, fills
end

local function folded(text)
  return profsh.open(support.temp_file("x.folded", text))
end

describe("a flame graph", function()
  local shop = pictured.shop()

  it("places callees beneath their caller, the largest first", function()
    equal(boxes_of(written("flame", shop, "x.svg")), {
      "(all) 0 0 100",
      "main 1 0 96",
      "parse 2 0 60",
      "scan 3 0 30",
      "parse 3 30 20",
      "copy 4 30 20",
      "draw 2 60 30",
      "copy 3 60 30",
    })
    equal(boxes_of(written("flame", shop, "x.svg", "--bottom-up"))[2], "copy 1 0 50")
  end)

  it("keeps the widest frames, and says what it left out", function()
    local svg = written("flame", shop, "x.svg", "--limit", "2")
    equal(boxes_of(svg), { "(all) 0 0 100", "main 1 0 96", "parse 2 0 60" })
    contains(svg, "Calls of up to 30.0 ms of cpu (30%) are left out.")
    lacks(written("flame", shop, "x.svg"), "left out.")
  end)

  it("gives a function one colour, whatever else is in the trace", function()
    local _, first = boxes_of(written("flame", folded("a;b 1\nc 2\n"), "x.svg"))
    local _, second = boxes_of(written("flame", folded("z;c;b;a 7\n"), "x.svg"))
    equal({ second.a, second.b, second.c }, { first.a, first.b, first.c })
  end)

  it("of a difference shows what is gone in blue, and what is new in orange", function()
    local difference = folded("m;same 2\nm;new 3\n"):base(folded("m;same 2\nm;gone 3\n"))
    local boxes, fills = boxes_of(written("flame", difference, "x.svg"))
    equal(boxes, { "(all) 0 0 100", "m 1 0 100", "same 2 0 40", "new 2 40 30", "gone 2 70 30" })
    equal({ fills.gone, fills.new, fills.same }, { "549fd6", "ee8832", "dcdad5" })
    support.matches(written("flame", difference, "x.txt"), "|new %+3 .*|gone %-3 ")
  end)

  it("is drawn to scale in a terminal, without a name's escape codes", function()
    local line = support.matches(written("flame", folded("a 3\nb 1\n"), "x.txt"), "\n(|a[^\n]*)")
    equal(line, "|a 75.0% " .. ("·"):rep(81) .. "|b 25.0% " .. ("·"):rep(21))
    lacks(written("flame", pictured.awkward(), "x.txt"), "\27")
  end)

  it("is a tree in the formats for data", function()
    equal(
      written("flame", shop, "x.json", "--limit", "9"),
      written("tree", shop, "x.json", "--limit", "9")
    )
  end)

  it("stops at a stated depth", function()
    local deep = folded(("f;"):rep(100000) .. "f 1\n")
    contains(written("flame", deep, "x.svg"), "Calls over 2,000 deep are left out.")
  end)

  it("of nothing is still drawn", function()
    for _, name in ipairs({ "x.svg", "x.txt" }) do
      contains(written("flame", shop:where("cpu < 0"), name), "100% = 0 ns of cpu")
    end
  end)

  it("can be shown in the sandbox", function()
    local code = "show(trace:picture('flame'))"
    contains(
      support.output({ "--sandbox", "-e", code, "--format", "html", example }),
      'data-widget="explorer"'
    )
  end)
end)

describe("a page", function()
  it("holds any value as text", function()
    local page = support.output({ "--format", "html", "-e", "show('<i>', '<u>'); show({'<s>'})" })
    support.matches(page, "<h2>&lt;u&gt;</h2>%s*<pre>&lt;i&gt;</pre>.*&lt;s&gt;.*</html>\n$")
  end)

  it("holds what is printed as text", function()
    local page = support.output({ "--format", "html", "-e", "print('<i>'); print(2); show(3)" })
    support.matches(page, "^<!DOCTYPE html>.*<pre>\n&lt;i&gt;\n2\n</pre></section>\n<section>")
  end)

  it("holds a script's own markup as it is", function()
    contains(
      support.output({ "--format", "html", "-e", "profsh.html('<i>x</i>')" }),
      "\n<i>x</i>\n"
    )
  end)

  it("says which rows it left out, and holds all for --limit 0", function()
    local builder = profsh.builder()
    for index = 1, 2100 do
      builder:add({ "f" .. index }, index)
    end
    local trace = builder:finish()
    contains(written("top", trace, "x.html"), "… 100 more rows (--limit 0 shows all)")
    contains(written("top", trace, "x.html", "--limit", "0"), ">f1<")
  end)

  it("of any script states its view options and notes", function()
    local page =
      support.output({ "top", "--format", "html", "--hide", "<none>", "--from", "1ms", example })
    local remarks = support.matches(page, '<div class="remarks">(.-)</main>')
    contains(remarks, "--hide &#39;&lt;none&gt;&#39; --from 1ms")
    contains(remarks, "&#39;&lt;none&gt;&#39; matches no function")
  end)

  it("of diff names both inputs, and signs the changes", function()
    local old = support.temp_file("old.folded", "a 5\nb 1\n")
    local new = support.temp_file("new.folded", "a 2\nb 8\n")
    local page = support.output({ "diff", old, new, "--format", "html" })
    contains(page, ("<dd>%s, %s</dd>"):format(old, new))
    support.matches(page, ">%+7<.*>%-3<")
  end)

  it("has a switch for each kind, but for those that are merely counted", function()
    local recording = support.data("jfr/jdk17.jfr.gz")
    local usual = "clock native heap tlab live locks waits io gc exceptions"
    equal(pictured.kinds_in_page(recording), usual)
    equal(pictured.kinds_in_page(recording, "--event", "demo.Bell"), "demo.Bell " .. usual)
  end)

  it("is the same with any number of workers", function()
    local alone = support.output({ "report", "--format", "html", "-j", "1", example })
    assert(alone == support.output({ "report", "--format", "html", "-j", "4", example }))
  end)
end)

describe("graph", function()
  it("has Graphviz draw what -o asks for", function()
    support.need("dot")
    support.matches(written("graph", pictured.shop(), "x.png"), "^\137PNG")
    contains(written("graph", pictured.awkward(), "x.svg"), ">&lt;/script&gt;&lt;b&gt;</text>")
    support.matches(written("graph", pictured.shop(), "x.html"), "^<!DOCTYPE html>.*>parse</text>")
  end)

  it("lists its boxes and arrows in a format for data", function()
    local csv = written("graph", folded("main;parse 3\nmain 1\n"), "x.csv")
    support.matches(csv, "\nparse,[^\n]*3,3.*\nmain,[^\n]*parse,[^\n]*3")
  end)

  it("says so if Graphviz is missing, and leaves no file", function()
    local folder = support.temp_folder()
    local result = support.run({
      "env",
      "PATH=" .. folder,
      support.binary,
      "graph",
      "-o",
      folder .. "/x.svg",
      example,
    })
    equal({ result.status, profsh.is_file(folder .. "/x.svg") }, { 1, false })
    contains(result.stderr, "install Graphviz")
  end)
end)
