local naive = require("naive")
local support = require("support")

local equal, raises = support.equal, support.raises

local function one_event(values)
  return profsh.builder():add({ "main", "work" }, values):finish()
end

local function value_of(expression, values)
  local rows = one_event(values or { samples = 1 }):rows({ value = expression })
  return rows[1].value, rows.columns[1].unit
end

local function random_number(random, depth)
  if depth == 0 then
    return random({ "cpu", "tid", "bytes", "2", "7", "3", "0x10", "0.5" })
  end
  local left, right = random_number(random, depth - 1), random_number(random, random(0, depth - 1))
  local operator = random({ "+", "-", "*", "+ -" })
  if random(3) == 1 then
    operator, right = random({ "//", "%", "/" }), random({ "tid", "4", "-3", "1.5" })
  end
  return (random(2) == 1 and "(%s %s %s)" or "%s %s %s"):format(left, operator, right)
end

local function random_test(random, depth)
  if depth == 0 then
    local comparison = random({ "<", "<=", ">", ">=", "==", "~=" })
    return ("%s %s %s"):format(random_number(random, 1), comparison, random_number(random, 1))
  end
  local template = random({ "%s and %s", "%s or %s", "not (%s) and %s", "(%s or %s)" })
  return template:format(random_test(random, depth - 1), random_test(random, depth - 1))
end

describe("an expression", function()
  it("gives what Lua gives, for random ones", function()
    local random, builder, events = support.generator(3), profsh.builder(), {}
    for index = 1, 20 do
      events[index] = { cpu = random(-50, 50), tid = random(4), bytes = random(0, 9) }
      builder:add({}, events[index])
    end
    local trace = builder:finish()
    for turn = 1, 400 do
      local text = turn % 2 == 0 and random_number(random, 3) or random_test(random, 2)
      for index, row in ipairs(trace:rows({ value = text })) do
        equal(row.value, load("return " .. text, "=", "t", events[index])(), text)
      end
    end
  end)

  it("has Lua's other operators and precedences", function()
    for _, text in ipairs({
      "2 ^ 3 ^ 2",
      "-2 ^ 2",
      "1 << 4 | 3 ~ 1 & 7",
      "~5 >> 60",
      "1 .. 2 .. 'x'",
      "#'four' + 1",
      "'a' < 'b' and 'yes' or 'no'",
      "1 > 2 and 5 or 2.5",
      "nil or 3",
      "not nil",
      "1e3 + .5",
      ("%q"):format('\27[0m\r\n"\\\0011'),
      "[[a\\b]] .. '\\''",
    }) do
      equal(value_of(text), load("return " .. text)(), text)
    end
  end)

  it("has unit literals, and works out the unit of a result", function()
    equal({ value_of("2ms") }, { 2000000, "ns" })
    equal({ value_of("1.5KiB") }, { 1536, "bytes" })
    equal({ value_of("time // 1s", { time = 2500000000 }) }, { 2, "number" })
    equal({ value_of("time // 1s * 1s", { time = 2500000000 }) }, { 2000000000, "ns" })
    equal({ value_of("size / 2", { size = 5 }) }, { 2.5, "bytes" })
  end)

  it("rounds up to powers, and leaves 0", function()
    for size, power in pairs({ [0] = 0, [1] = 1, [2] = 4, [16] = 16, [17] = 64 }) do
      equal(value_of("ceil_pow(size, 4)", { size = size }), power)
    end
  end)

  it("is nil where there is no answer", function()
    for _, text in ipairs({
      "1 // 0",
      "1 % 0",
      "1 / 0",
      "0x7fffffffffffffff + 2",
      "ceil_pow(-1, 2)",
    }) do
      equal(value_of(text), nil, text)
    end
  end)

  it("orders a missing value as false, and groups it by itself", function()
    local builder = profsh.builder()
    local trace = builder:add({}, { samples = 1, size = 5 }):add({}, { samples = 2 }):finish()
    equal(trace:where("size < 9"):total(), 1)
    equal(trace:where("size >= 9"):total(), 0)
    equal(trace:where("size == nil"):total(), 2)
    equal(trace:where("not size"):total(), 2)
    equal(trace:group("size + 1")[1], { total = 2, events = 1 })
  end)

  it("compares addresses unsigned", function()
    equal(value_of("address > 0x1000", { address = 0xffffffff81000000 }), true)
  end)

  it("asks about the stack, and about oddly named fields", function()
    equal({ value_of("has('main')"), (value_of("leaf('main')")) }, { true, false })
    equal(value_of("leaf('/^w/', 'main')"), true)
    equal(value_of("leaf()"), "work")
    equal(value_of("chain('main', 'work') and not chain('work', 'main')"), true)
    equal(value_of("field('odd-name')", { ["odd-name"] = "x" }), "x")
  end)

  it("explains its mistakes", function()
    local trace = one_event({ samples = 1, size = 1, thread = "t" })
    for text, message in pairs({
      ["sizr > 1"] = "did you mean 'size'",
      ["size = 1"] = "write '==' for '='",
      ["size != 1"] = "write '~=' for '!='",
      ["size > 2ms"] = "cannot take a time with a size",
      ["thread > 1"] = "cannot take a number with text",
      ["size > 4KiBs"] = "'KiBs' is not a unit",
      ["(size"] = "expected ')' at the end",
      ["'open"] = "not closed",
      ["hass('x')"] = "did you mean 'has'",
      ["sum(size) > 1"] = "only for a group's",
      [("("):rep(5000)] = "past the limit",
      [("1+"):rep(5000) .. "1"] = "past the limit",
    }) do
      raises(function()
        trace:where(text)
      end, message)
    end
  end)
end)

describe("group", function()
  it("gives sums, extremes, means and nearest-rank quantiles of the values present", function()
    local events = naive.random_events(support.generator(5), 9000)
    local rows = naive.build(events):group("tid", {
      sum = "sum(size)",
      min = "min(size)",
      max = "max(size)",
      mean = "mean(size)",
      p50 = "quantile(size, 0.5)",
      p99 = "quantile(size / 2, 0.99)",
    })
    equal(#rows, 3)
    for _, row in ipairs(rows) do
      local sizes, sum, count = {}, 0, 0
      for _, event in ipairs(events) do
        if event.tid == row.tid then
          sizes[#sizes + 1], sum, count = event.size, sum + (event.size or 0), count + 1
        end
      end
      table.sort(sizes)
      equal({ row.events, row.sum, row.min, row.max }, { count, sum, sizes[1], sizes[#sizes] })
      equal({ row.mean, row.p50 }, { sum / #sizes, sizes[(#sizes + 1) // 2] })
      equal(row.p99, sizes[(#sizes * 99 + 99) // 100] / 2)
    end
  end)

  it("takes the exact rank where the fraction is not exact in binary", function()
    local builder = profsh.builder()
    for size = 1, 100 do
      builder:add({}, { size = size })
    end
    local wanted = { a = "quantile(size, 0.07)", b = "quantile(size, 0)", c = "quantile(size, 1)" }
    equal(builder:finish():group(wanted)[1], { a = 7, b = 1, c = 100, events = 100, total = 0 })
  end)

  it("refuses a sum that overflows", function()
    local huge = { size = math.maxinteger }
    local trace = profsh.builder():add({}, huge):add({}, huge):finish()
    raises(function()
      trace:group({ all = "sum(size)" })
    end, "does not fit in 64 bits")
  end)
end)
