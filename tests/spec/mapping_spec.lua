local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

local MAPPING = [[
# compiler: R8
com.shop.Cart -> a.b:
# {"id":"sourceFile","fileName":"Cart.kt"}
    int count -> a
    1:3:void add(com.shop.Item):40:42 -> a
    4:4:int com.shop.Item.price():7:7 -> a
    4:4:void add(com.shop.Item):43 -> a
    5:9:long[] totals(int,java.lang.String):60 -> a
    1:1:void clear(boolean):70:70 -> b
      # {"id":"com.android.tools.r8.residualsignature","signature":"()V"}
    2:2:void empty(int):80:80 -> b
    void com.shop.Util.log() -> c
com.shop.Item -> a.c:
]]

describe("--mapping", function()
  --- A method trace in which each method, "CLASS NAME SIGNATURE", is called once.
  local function method_trace(methods)
    local key, records = "*version\n3\nclock=dual\n*threads\n1\tmain\n*methods\n", ""
    for index, method in ipairs(methods) do
      key = key .. ("0x%x\t%s\tSourceFile\n"):format(4 * index, method:gsub(" ", "\t"))
      for action = 0, 1 do
        records = records
          .. string.pack("<I2I4I4I4", 1, 4 * index + action, 2 * index + action, 2 * index + action)
      end
    end
    return support.temp_file(
      "app.trace",
      key .. "*end\n" .. string.pack("<c4I2I2I8I2c14", "SLOW", 3, 32, 0, 14, "") .. records
    )
  end

  local function restored(path, mapping, spell)
    local trace, said = costs.open(path, { mapping = support.temp_file("mapping.txt", mapping) })
    local names = {}
    for stack in pairs(costs.stacks(trace, spell)) do
      names[#names + 1] = stack ~= "" and stack or nil
    end
    table.sort(names)
    return names, said
  end

  local function with_signature(frame)
    return frame.name .. frame.signature
  end

  local trace = method_trace({
    "a.b a (La/c;)V",
    "a.b a (ILjava/lang/String;)[J",
    "a.b b ()V",
    "a.b c ()V",
    "a.c toString ()Ljava/lang/String;",
    "java.util.List add ([La/b;)Z",
  })
  local expected = {
    "com.shop.Cart.add(Lcom/shop/Item;)V",
    "com.shop.Cart.clear(Z)V",
    "com.shop.Cart.totals(ILjava/lang/String;)[J",
    "com.shop.Item.toString()Ljava/lang/String;",
    "com.shop.Util.log()V",
    "java.util.List.add([Lcom/shop/Cart;)Z",
  }

  it("tells overloads apart by their signatures", function()
    equal({ restored(trace, MAPPING, with_signature) }, { expected, "" })
  end)

  it("is the same however the file was saved", function()
    for name, variant in pairs({
      windows = "\239\187\191" .. MAPPING:gsub("\n", "\r\n"),
      ["double spacing"] = MAPPING:gsub("\n", "\n\n"),
      ["no indentation"] = MAPPING:gsub("\n +", "\n"),
      chatter = "$ cat mapping.txt\n" .. MAPPING:sub(1, -2),
    }) do
      equal(restored(trace, variant, with_signature), expected, name)
    end
  end)

  it("tells them apart by line where there is no signature, and restores the line", function()
    local text = "app 1 1.000000: 1 c:\n\t1 a.b.a\n  x:2\n\t2 a.b.a\n  x:4\n\t3 a.b.a\n  x:6\n"
    local names = restored(support.temp_file("out.txt", text), MAPPING, function(frame)
      return ("%s %s:%d"):format(frame.name, frame.file, frame.line)
    end)
    equal(names, {
      "com.shop.Cart.totals Cart.kt:60;com.shop.Cart.add Cart.kt:43;com.shop.Cart.add Cart.kt:41",
    })
  end)

  it("restores the stacks and the types of HPROF's allocation sites", function()
    local path = support.temp_file(
      "java.hprof.txt",
      [[
JAVA PROFILE 1.0.1, created Mon Jan  1 00:00:00 2024

--------

TRACE 300001:
	a.b.a(SourceFile:2)
SITES BEGIN (ordered by live bytes) Mon Jan  1 00:00:01 2024
          percent          live          alloc'ed  stack class
 rank   self  accum     bytes objs     bytes  objs trace name
    1 100.00% 100.00%      64    1        64     1 300001 a.c[]
SITES END
]]
    )
    local sites = costs.open(path, { mapping = support.temp_file("mapping.txt", MAPPING) })
    equal(costs.events(sites, "type", "stack"), { { "com.shop.Item[]", "com.shop.Cart.add" } })
  end)

  it("does not guess between methods", function()
    local names, said = restored(support.temp_file("folded", "a.b.a 1\n"), MAPPING)
    equal(names, { "com.shop.Cart.add|totals" })
    contains(said, "could be any of several methods")
  end)

  it("takes a shared range for inlining only where a call site follows, as R8 does", function()
    local path = support.temp_file("folded", "a.b.a 1\n")
    for name, lines in pairs({
      ["A.outer"] = "1:1:void inner():0:0 -> a\n1:1:void outer():0 -> a",
      ["A.one|two"] = "1:1:void one():5:5 -> a\n1:1:void two():9:9 -> a",
      ["A.get|set"] = "7:7:int get() -> a\n7:7:void set(int) -> a",
    }) do
      equal(restored(path, "A -> a.b:\n" .. lines), { name })
    end
  end)

  it("says when it is of another program, or no mapping at all", function()
    contains(select(2, restored(trace, "x.Y -> z.z:\n")), "none of the trace's classes")
    support.raises(function()
      restored(trace, "hello\n")
    end, "no line maps a class")
  end)
end)
