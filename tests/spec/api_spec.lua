-- The parts of the API that the naive model does not cover, by example.
local naive = require("naive")
local support = require("support")

local equal, raises = support.equal, support.raises

local main = { name = "main", module = "app", file = "/src/main.c", line = 3, address = 0x10 }
local run_int = { name = "a.b.Job.run", signature = "(I)V", file = "Job.java", line = 7 }
local run_void = { name = "a.b.Job.run", signature = "()V", file = "Job.java", line = 9 }
local push = { name = "std::vector<int>::push(int) const", module = "libstd.so", inlined = true }

local function sample()
  return profsh
    .builder({ metrics = { { "cpu", "ns" }, { "samples", "count" } } })
    :add({ main, run_int }, { cpu = 1, samples = 1, pid = 7, process = "app", section = 0 })
    :add({ main, run_void }, { cpu = 2, samples = 1, pid = 7, process = "app", section = 1 })
    :add({ main, run_void, push }, { cpu = 4, samples = 1, pid = 8, process = "sh", section = 2 })
    :add({ main }, { cpu = 8, samples = 1, pid = 8, process = "sh", section = 2 })
    :finish()
end
local trace = sample()

local function selves(view)
  return naive.column(view:functions(), "name", "self")
end

describe("a result", function()
  local rows = profsh.table({ columns = { "name", "cost" }, rows = { { "a", 1 }, { "b", 2 } } })

  it("is its rows in JSON", function()
    local expected = '{"top":[{"cost":2,"name":"b"}]}'
    support.equal(profsh.json.encode({ top = rows:sort("-cost"):head(1) }), expected)
  end)

  it("is shown only with options that show has", function()
    support.contains(
      support.profsh({ "-e", "show(1, nil, { rows = 3 })" }).stderr,
      "no option 'rows'"
    )
  end)
end)

describe("a matcher", function()
  it("is a name, a regex, or either for a module, a class or a file", function()
    for matcher, total in pairs({
      ["a.b.Job.run"] = 7,
      ["name=a.b.Job.run"] = 7,
      ["std::vector<int>::push"] = 4,
      ["/push|nothing/"] = 4,
      ["module=libstd.so"] = 4,
      ["module=/^a/"] = 15,
      ["class=a.b.Job"] = 7,
      ["class=std::vector<int>"] = 4,
      ["file=main.c"] = 15,
      ["file=/\\.java$/"] = 7,
    }) do
      equal(trace:include(matcher):total(), total, matcher)
    end
  end)

  it("is a row, a frame, or a table of rows, for exactly those functions", function()
    local rows = sample():functions():filter(function(row)
      return row.signature == "()V"
    end)
    equal({ trace:include(rows[1]):total(), trace:include(rows):total() }, { 6, 6 })
    equal(trace:include(trace:stacks():sort("total")[1].stack[2]):total(), 1)
  end)

  it("is a function, which sees each frame once", function()
    local seen = 0
    local view = trace:include(function(frame)
      seen = seen + 1
      return frame.line == 7
    end)
    equal({ view:total(), seen }, { 1, 4 })
  end)

  it("that matches nothing gives a note with a hint, or under strict an error", function()
    local said = support.messages(function()
      equal(trace:include("mian"):total(), 0)
      trace:where("has('Job')")
      trace:process("nobody")
    end)
    support.contains(said[1], "note: 'mian' matches no function; did you mean 'main'?")
    support.contains(said[2], "did you mean 'a.b.Job.run'?")
    support.contains(said[3], "no process 'nobody'")
    local strict = profsh.open(support.temp_file("t.folded", "a;b 1\n"), { strict = true })
    raises(function()
      strict:depth(1):hide("c")
    end, "'c' matches no function")
  end)

  it("that is a bad regex, or fails, leaves the trace usable", function()
    raises(function()
      trace:hide("/(/")
    end, "bad regular expression")
    local closing = sample()
    local view = closing:hide(function(frame)
      closing:close()
      collectgarbage()
      return frame.inlined
    end)
    equal(view:total(), 15)
    raises(function()
      closing:total()
    end, "closed")
  end)
end)

describe("a view", function()
  it("chooses processes and sections", function()
    equal({ trace:process(7):total(), trace:process("sh"):total() }, { 3, 12 })
    equal({ trace:section(1):total(), trace:section("0-1"):total() }, { 2, 3 })
    equal({ trace:section("last"):total(), trace:section("1-last"):total() }, { 12, 14 })
  end)

  it("adds columns for further metrics", function()
    local row = trace:metric("cpu", "samples"):functions()[1]
    equal({ row.name, row.self, row.samples_self, row.samples_total }, { "main", 8, 1, 4 })
  end)

  it("adds up the kinds of all inputs by a metric that they share", function()
    local io = profsh.builder({ kind = "io", metrics = { samples = "count" } }):add({ "f" }, 9)
    local merged = profsh.merge({ trace, io:finish(), trace })
    equal(
      { merged:metric("samples"):total(), merged:metric("samples"):kind("io"):total() },
      { 8 + 9, 9 }
    )
  end)

  it("names frames by a key", function()
    equal(selves(trace:by("module")), { app = 8, ["libstd.so"] = 4, ["(no module)"] = 3 })
    equal(
      selves(trace:by("class")),
      { ["(no class)"] = 8, ["std::vector<int>"] = 4, ["a.b.Job"] = 3 }
    )
    equal(selves(trace:by("package")), { ["(no package)"] = 8, std = 4, ["a.b"] = 3 })
    equal(selves(trace:by("method")), { main = 8, push = 4, run = 3 })
    equal(selves(trace:by("file")), { ["/src/main.c"] = 8, ["(no file)"] = 4, ["Job.java"] = 3 })
    equal(selves(trace:by("line"))["a.b.Job.run (Job.java:9)"], 2)
    equal(selves(trace:depth(1):include("main"):by("address")), { ["main (0x10)"] = 8 })
  end)

  it("renames with groups, or by a function", function()
    local view = trace:rename("/^a\\.b\\.(\\w+)/", "my.$1"):rename("/std/", function(frame)
      return frame.method:upper()
    end)
    equal(selves(view), { main = 8, ["my.Job.run"] = 3, PUSH = 4 })
  end)

  it("folds inlined calls into their callers", function()
    equal(trace:inlines(false):functions()[2].self, 6)
  end)

  it("labels events by the innermost answer, which outlives the frames and a root", function()
    local view = trace:label("owner", function(frame)
      return frame.module
    end)
    local owners = { app = 11, ["libstd.so"] = 4 }
    equal(naive.column(view:hide("/./"):group("owner"), "owner", "total"), owners)
    equal(naive.column(view:root("pid"):group("owner"), "owner", "total"), owners)
    equal(view:root("owner"):tree().children[1].name, "app")
  end)

  it("applies a function", function()
    local view = trace:apply(function(whole)
      return whole:process(7)
    end)
    equal({ view:total(), view:info().view }, { 3, { "process 7" } })
  end)

  it("scales a baseline to the same total, fairly however small its events are", function()
    local old = profsh.builder()
    for index = 1, 1000 do
      old:add({ index % 2 == 0 and "a" or "b" })
    end
    local new = profsh.builder():add({ "a" }, 400):add({ "b" }, 100):finish()
    local difference = new:base(old:finish(), { normalize = true })
    equal({ difference:total(), selves(difference) }, { 0, { a = 150, b = -150 } })
  end)

  it("subtracts only the metrics that both sides have", function()
    local old = profsh.builder({ kind = "other" }):add({ main }, 3):finish()
    equal(trace:base(old):metric("samples"):total(), 1)
    raises(function()
      trace:base(old):metric("cpu"):total()
    end, "Give --metric samples")
    raises(function()
      trace:base(profsh.builder({ metrics = { wait = "ns" } }):add({ main }, 1):finish()):total()
    end, "share no metric")
  end)
end)

describe("a result", function()
  it("splits edges by recursion, and lists roots", function()
    local rows =
      profsh.builder():add({ "a", "a", "a" }):finish():edges({ recursion = true, roots = true })
    local flags = naive.column(rows, function(row)
      return ("%s %s %s"):format(row.caller, row.caller_recursive, row.callee_recursive)
    end, "every")
    equal(flags, { ["nil false false"] = 1, ["a false true"] = 1, ["a true true"] = 1 })
  end)

  it("outlives its trace", function()
    local gone = sample()
    local rows, root, events = gone:stacks(), gone:tree(), gone:events({ order = "file" })
    gone:close()
    collectgarbage()
    equal({ tostring(rows[1].stack), root.children[1].frame.line, events().cpu }, { "main", 3, 1 })
    equal(root.children[1].children[1].parent.name, "main")
  end)

  it("copes with a stack 100,000 deep", function()
    local stack = {}
    for depth = 1, 100000 do
      stack[depth] = "f" .. depth % 3
    end
    local deep, nodes = profsh.builder():add(stack):finish(), 0
    for _ in deep:invert():tree():walk() do
      nodes = nodes + 1
    end
    equal({ nodes, #deep:invert():stacks()[1].stack }, { 100000, 100000 })
    equal({ #deep:fold_recursion():stacks()[1].stack, #deep:depth(70000):edges() }, { 1, 3 })
  end)
end)

describe("a misspelling", function()
  it("gets a suggestion", function()
    for code, hint in pairs({
      ["trace:metric('cpus')"] = "'cpu'",
      ["trace:kind('clok')"] = "'clock'",
      ["trace:group('proces')"] = "'process'",
      ["trace:root('proces')"] = "'process'",
      ["trace:by('modul')"] = "'module'",
      ["trace:base(trace, {normalise = true})"] = "'normalize'",
      ["trace:functions():sort('-slef')"] = "'self'",
      ["trace:tree().childs"] = "children",
      ["trace:frames()[1].nmae"] = "'name'",
      ["trace:events()().cpuu"] = "'cpu'",
      ["profsh.open('x', {symbol = 'y'})"] = "'symbols'",
      ["trace.functions()"] = "with a colon",
      ["trace:from('2 parsecs')"] = "a time such as",
    }) do
      raises(load("return " .. code, "=", "t", { trace = trace, profsh = profsh }), hint, code)
    end
  end)
end)

describe("profsh.json", function()
  it("round-trips, with exact integers and sorted keys", function()
    local text = '{"a":[9007199254740993,0.1,null,true],"b":"é\\n"}'
    equal(profsh.json.encode(profsh.json.decode(text)), text)
  end)

  it("refuses a cycle, and names the place of bad text", function()
    local cycle = {}
    cycle[1] = cycle
    raises(function()
      profsh.json.encode(cycle)
    end, "holds itself")
    raises(function()
      profsh.json.decode("[1,\n]")
    end, "line 2")
  end)
end)
