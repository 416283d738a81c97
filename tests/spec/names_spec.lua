-- Names in each language's spelling: their parts, what no-runtime hides, and how two builds pair.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal = support.equal

--- A trace with one sample in each of these frames.
local function trace_of(...)
  local builder = profsh.builder({ metrics = { samples = "count" } })
  for _, frame in ipairs({ ... }) do
    builder:add({ frame }, { samples = 1 })
  end
  return builder:finish()
end

local function self_costs(trace)
  local found = {}
  for _, row in ipairs(trace:functions()) do
    if row.self ~= 0 then
      found[row.name] = row.self
    end
  end
  return found
end

describe("a function's name", function()
  it("comes apart into package, class and method", function()
    for name, parts in pairs({
      ["parse.part.0"] = "||parse.part.0",
      ["ns::Box<a::B>::get(int) const"] = "ns|ns::Box<a::B>|get",
      ["void std::sort<int*>(int*, int*)"] = "std|std|sort<int*>",
      ["(anonymous namespace)::T::f()"] = "(anonymous namespace)|(anonymous namespace)::T|f",
      ["a::T::f(int)::{lambda()#1}::operator()()"] = "a|a::T::f(int)::{lambda()#1}|operator()",
      ["app::db::Pool::get::h0123456789abcdef"] = "app::db|app::db::Pool|get",
      ["app::db::Pool::get::{{closure}}"] = "app::db|app::db::Pool|get::{{closure}}",
      ["<a::b::T<u8> as core::fmt::Debug>::fmt"] = "a::b|<a::b::T<u8> as core::fmt::Debug>|fmt",
      ["<u8 as core::fmt::Debug>::fmt"] = "core::fmt|<u8 as core::fmt::Debug>|fmt",
      ["app::db::open"] = "app::db|app::db|open",
      ["std::thread::join()"] = "std|std::thread|join",
      ["std::thread::park::h0123456789abcdef"] = "std::thread|std::thread|park",
      ["main.rank"] = "main|main|rank",
      ["main.T.Run.func1.2"] = "main|main.T|Run.func1.2",
      ["net/http.(*Server).Serve"] = "net/http|net/http.(*Server)|Serve",
      ["a.io/Big/Log.Open"] = "a.io/Big/Log|a.io/Big/Log|Open",
      ["slices.Sort[go.shape.a/b.T]"] = "slices|slices|Sort[go.shape.a/b.T]",
      ["java.util.Map.get"] = "java.util|java.util.Map|get",
      ["java/util/Map.get"] = "java.util|java.util.Map|get",
      ["Ljava/util/Map;::get"] = "java.util|java.util.Map|get",
      ["int java.util.Map.get(java.lang.Object)"] = "java.util|java.util.Map|get",
      ["a/B$$Lambda$7/0x0008c0.run"] = "a|a.B$$Lambda$7.0x0008c0|run",
      ["Fish.swim"] = "|Fish|swim",
    }) do
      local frame = trace_of(name):frames()[1]
      equal(
        table.concat({ frame.package or "", frame.class or "", frame.method }, "|"),
        parts,
        name
      )
    end
  end)

  it("has the package of its file in Python", function()
    for file, package in pairs({
      ["/usr/lib/python3.11/json/encoder.py"] = "json",
      ["/v/lib/python3.11/site-packages/a/b/c.py"] = "a.b",
      ["app.py"] = "app",
    }) do
      equal(trace_of({ name = "run", file = file }):frames()[1].package, package)
    end
  end)

  it("groups Go and JVM profiles by package", function()
    local go = self_costs(costs.open(support.data("names/go.folded")):by("package"))
    equal({ go.main, go.runtime, go["github.com/acme/svc/store"] }, { 7, 2, 6 })
    local jvm = self_costs(costs.open(support.data("names/jvm.folded")):by("package"))
    equal(jvm, { ["java.util"] = 10, ["jdk.internal.misc"] = 7 })
  end)

  it("is that of a lambda's body, not of the method that R8 made around it", function()
    local options = { mapping = support.data("names/lambda-mapping.txt") }
    local trace = costs.open(support.data("names/lambda.trace"), options)
    equal(self_costs(trace), { ["pond.Feeder.lambda$start$0"] = 700000 })
  end)
end)

describe("no-runtime", function()
  local function is_hidden(frame)
    return #trace_of(frame):apply("no-runtime"):frames() == 0
  end

  it("hides each language's standard library", function()
    for _, frame in ipairs({
      "void std::sort<int*>(int*, int*)",
      "<alloc::vec::Vec<T> as core::ops::Drop>::drop",
      "runtime.memmove",
      "net/http.(*conn).serve",
      "java/util/Map.get",
      "void java.util.List.sort(java.util.Comparator)",
      { name = "encode", file = "/usr/lib/python3.11/json/encoder.py" },
      { name = "memcpy", module = "libc.so.6" },
    }) do
      assert(is_hidden(frame), frame.name or frame)
    end
  end)

  it("keeps the program", function()
    for _, frame in ipairs({
      "<app::T as core::ops::Drop>::drop",
      "net::Socket::read()",
      "main.rank",
      "github.com/acme/runtime.Run",
      "net.acme.Svc.run",
      { name = "get", file = "/v/lib/python3.11/site-packages/io/a.py" },
    }) do
      assert(not is_hidden(frame), frame.name or frame)
    end
  end)
end)

describe("two builds or runs", function()
  it("pair functions whose names differ only by the compiler's or the JVM's marks", function()
    for old, new in pairs({
      ["f"] = "f.part.0",
      ["g.isra.0"] = "g.constprop.1.isra.0",
      ["h(int)"] = "h(int) [clone .cold]",
      ["a::f::h0123456789abcdef"] = "a::f::hfedcba9876543210",
      ["a.B$$Lambda$7/0x0008c0.run"] = "a.B$$Lambda$9/0x0007f8.run",
      ["a/B$$Lambda.0x0008c0.run"] = "a/B$$Lambda.0x0007f8.run",
      ["a/B.run"] = "a.B.run",
    }) do
      local before = trace_of({ name = old, module = "app" })
      local after = trace_of({ name = new, module = "app" })
      equal(self_costs(after:base(before)), {}, old)
    end
  end)

  it("keep other functions apart", function()
    for old, new in pairs({
      ["main.f.func1"] = "main.f.func2",
      ["a.B$1.run"] = "a.B$2.run",
      ["a.B.part"] = "a.B.isra",
    }) do
      equal(self_costs(trace_of(new):base(trace_of(old))), { [old] = -1, [new] = 1 })
    end
  end)

  it("are paired by diff", function()
    local old = support.temp_file("old.folded", "main;f 10\n")
    local new = support.temp_file("new.folded", "main;f 4\nmain;f;f.part.0 9\n")
    local rows = profsh.json.decode(support.output({ "diff", "--format", "json", old, new })).rows
    equal({ rows[1].name, rows[1].old, rows[1].new }, { "f", 10, 13 })
  end)
end)

describe("any text as a name", function()
  it("has parts that are no longer than itself", function()
    local pieces = "a|B|L|1|.|/|::|:|;|<|>|(|)|[|]|{|}| | as |$$Lambda|.part.0|.func1| (.|operator"
    local choices, random, names = {}, support.generator(7), {}
    for piece in pieces:gmatch("[^|]+") do
      table.insert(choices, piece)
    end
    for index = 1, 3000 do
      names[index] = ""
      for _ = 1, random(8) do
        names[index] = names[index] .. choices[random(#choices)]
      end
    end
    for _, frame in ipairs(trace_of(table.unpack(names)):frames()) do
      for _, part in ipairs({ "package", "method", "stable_name" }) do
        assert(#(frame[part] or "") <= #frame.name, frame.name)
      end
    end
  end)

  it("pairs with itself, also if it is nothing but a suffix", function()
    local trace =
      trace_of(" [clone .cold]", " (.llvm.123)", "::h0123456789abcdef", "f [clone .cold]")
    for _, frame in ipairs(trace:frames()) do
      equal(frame.stable_name, frame.name:match("^f") or frame.name)
    end
    equal(self_costs(trace:base(trace)), {})
  end)
end)
