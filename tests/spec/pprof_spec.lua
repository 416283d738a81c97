local costs = require("costs")
local support = require("support")

local equal = support.equal

describe("a Go profile", function()
  local function open(name)
    return (costs.open(support.data("pprof/go-" .. name .. ".pb.gz")))
  end

  it("agrees with pprof, inlined frames included", function()
    local trace = open("cpu")
    equal({ trace:info().kind, trace:info().metric, trace:info().unit }, { "clock", "cpu", "ns" })
    costs.expect(trace, 1380000000, { ["main.twist"] = { 330000000, 540000000 } })
    costs.expect(trace:metric("samples"), 138, { ["main.press"] = { 13, 83 } })
  end)

  it("answers to Go's names and to ours", function()
    local heap = open("heap")
    for _, name in ipairs({ "alloc_space", "alloc_bytes" }) do
      costs.expect(heap:metric(name), 158447230, { ["main.store"] = { 47125799, 47125799 } })
    end
    equal(
      { heap:metric("inuse_objects"):total(), heap:metric("live_count"):total() },
      { 3059, 3059 }
    )
    equal({ heap:has("bytes"), heap:has("size") }, { true, true })
    equal(open("mutex"):metric("wait"):total(), 589752083)
  end)

  it("may be a difference", function()
    costs.expect(
      open("heap-delta"):metric("inuse_space"),
      -9152744,
      { ["main.main"] = { 0, -9152744 } }
    )
  end)
end)

describe("a pprof profile", function()
  local function varint(value)
    local is_last = math.ult(value, 128)
    return string.char(value & 127 | (is_last and 0 or 128))
      .. (is_last and "" or varint(value >> 7))
  end

  --- Takes field numbers, each followed by its integer or its bytes.
  local function message(number, value, ...)
    if not number then
      return ""
    end
    local is_integer = math.type(value)
    local body = is_integer and varint(value) or varint(#value) .. value
    return varint(number << 3 | (is_integer and 0 or 2)) .. body .. message(...)
  end

  --- Function and location 1 are main, 2 is work, 3 is malloc. `build` gives more fields, and is
  --- passed the function that numbers a string.
  local function encode(build)
    local strings = message(6, "")
    local count = 0
    local function text(value)
      strings, count = strings .. message(6, value), count + 1
      return count
    end
    local bytes = message(1, message(1, text("wall"), 2, text("microseconds")))
    for id, name in ipairs({ "main", "work", "malloc(unsigned long)" }) do
      bytes = bytes
        .. message(5, message(1, id, 2, text(name)), 4, message(1, id, 4, message(1, id)))
    end
    return bytes .. message(build(text)) .. strings
  end

  local function open(build, options)
    return costs.open(support.temp_file("profile", encode(build)), options)
  end

  it("has its times in ns, and its lists packed or not", function()
    local trace = open(function()
      return 2, message(1, "\2\1", 2, "\3"), 2, message(1, 2, 1, 1, 2, -1), 2, message(2, 4)
    end)
    equal(costs.stacks(trace), { ["main;work"] = 2000, [""] = 4000 })
  end)

  it("has its labels as fields", function()
    local trace = open(function(text)
      local route, wait, time = text("route"), text("queued"), text("time")
      local first = message(3, message(1, route, 2, text("/cart")), 3, message(1, time, 3, 8))
      local second = message(3, message(1, wait, 3, 2, 4, text("ms")))
      return 2, message(1, 1, 2, 1) .. first, 2, message(1, 1, 2, 2) .. second
    end)
    equal(
      costs.events(trace, "route", "queued", "label_time"),
      { { "/cart", false, 8 }, { false, 2000000, false } }
    )
    equal(trace:where('route == "/cart"'):total(), 1000)
  end)

  it("keeps inlined lines, and a signature that follows the name in the system name", function()
    local trace = open(function(text)
      local run = message(1, 9, 2, text("A.run"), 3, text("A.run(I)V"), 4, text("A.java"))
      local location = message(1, 9, 4, message(1, 9, 2, 12), 4, message(1, 1, 2, 30))
      return 5, run, 4, location, 2, message(1, 9, 2, 1)
    end)
    local stack = trace:stacks()[1].stack
    local inner = stack[2]
    equal(
      { stack[1].name, inner.name, inner.signature, inner.inlined },
      { "main", "A.run", "(I)V", true }
    )
    equal(
      costs.stacks(trace, function(frame)
        return frame.line
      end),
      { ["30;12"] = 1000 }
    )
    equal(costs.stacks(trace:inlines(false)), { main = 1000 })
  end)

  it("drops the frames that it asks to", function()
    local trace = open(function(text)
      return 7, text("malloc|work"), 8, text("work"), 2, message(1, "\1\3\2\1", 2, 1)
    end)
    equal(costs.stacks(trace), { ["main;work"] = 1000 })
  end)

  it("looks up a location that has only an address", function()
    support.need("nm")
    local program = support.data("perf/bin/mill")
    local blend = tonumber(support.run({ "nm", program }).stdout:match("(%x+) T blend\n"), 16)
    local function build(text)
      local mapping = message(1, 1, 2, 0x55001000, 3, 0x55002000, 4, 0x1000, 5, text("/gone/mill"))
      return 3, mapping, 4, message(1, 9, 2, 1, 3, 0x55000000 + blend), 2, message(1, 9, 2, 1)
    end
    equal(costs.stacks(open(build, { exe = program })), { blend = 1000 })
    equal(costs.stacks(open(build)), { ["[mill]"] = 1000 })
  end)

  it("gives the same events with any number of workers", function()
    local random, samples = support.generator(2), {}
    local path = support.temp_file("large", encode(function(text)
      local route, names = text("route"), { text("/a"), text("/b") }
      for index = 1, 12000 do
        local stack = ("\2\3"):rep(random(40)) .. "\1"
        samples[index] =
          message(2, message(1, stack, 2, index, 3, message(1, route, 2, random(names))))
      end
      return 9, 0
    end) .. table.concat(samples))
    local function events(jobs)
      return costs.events(costs.open(path, { jobs = jobs }), "wall", "route", "stack")
    end
    equal(events(3), events(1))
    equal(costs.open(path, { jobs = 3 }):total(), 12000 * 12001 // 2 * 1000)
  end)

  it("is refused, with the cause, when its parts do not fit", function()
    for problem, fields in pairs({
      ["a location that the profile lacks"] = { 2, message(1, 8, 2, 1) },
      ["one value for each sample type"] = { 2, message(1, 1, 2, "\1\1") },
      ["past the end of the string table"] = { 5, message(1, 9, 2, 500) },
      ["have one id"] = { 4, message(1, 1) },
      ["overflows 64 bits"] = { 2, message(1, 1, 2, 1 << 62) },
    }) do
      support.raises(function()
        open(function()
          return table.unpack(fields)
        end)
      end, problem)
    end
    support.raises(function()
      costs.open(support.temp_file("cut", costs.unpacked("pprof/go-cpu.pb.gz"):sub(1, -9)))
    end, "cut short")
  end)
end)

describe("an unusual pprof profile", function()
  local function open_sample(name)
    return (costs.open(support.data("misread/" .. name)))
  end

  it("gives each value of a label its own unit", function()
    support.equal(costs.events(open_sample("label-units.pb"), "request"), { { 2048 }, { 100 } })
  end)

  it("has its units in any of pprof's spellings", function()
    for spelling, expected in pairs({
      Nanoseconds = { "ns", 3 },
      hours = { "ns", 3 * 3600 * 1000000000 },
      kb = { "bytes", 3 * 1024 },
    }) do
      local trace = open_sample(("unit-%s.pb"):format(spelling))
      support.equal({ trace:info().unit, trace:total() }, expected, spelling)
    end
  end)

  it("may have a label 'section' that numbers no section", function()
    support.equal(costs.events(open_sample("label-section.pb"), "label_section"), { { -1 } })
  end)

  it("has its mangled names demangled", function()
    support.equal(costs.stacks(open_sample("mangled.pb")), { ["main;pond::swim()"] = 3 })
  end)
end)
