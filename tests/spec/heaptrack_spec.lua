-- heaptrack's files, against heaptrack_print and by construction.
local mill = require("mill")
local support = require("support")

local equal = support.equal

describe("a run that heaptrack has just made", function()
  support.need("heaptrack")
  local folder = mill.build()
  support.run({ "heaptrack", "-o", "run", "./mill", "400" }, { cwd = folder })
  local path = folder .. "/run.zst"
  local trace = profsh.open(path, { strict = true })

  --- The sum over heaptrack_print's stacks that have this text.
  local function printed(cost, name)
    local stacks = folder .. "/" .. cost
    local options = "--disable-builtin-suppressions --disable-embedded-suppressions"
    local command = "heaptrack_print -f %s %s --flamegraph-cost-type %s -F %s"
    equal(support.run({ "sh", "-c", command:format(path, options, cost, stacks) }).status, 0)
    local sum = 0
    for stack, count in support.read(stacks):gmatch("([^\n]*) (%d+)\n") do
      sum = sum + (stack:find(name, 1, true) and tonumber(count) or 0)
    end
    assert(sum > 0, cost .. " " .. name)
    return sum
  end

  for cost, view in pairs({
    allocations = trace:metric("alloc_count"),
    temporary = trace:metric("temp_count"),
    leaked = trace:metric("live_bytes"),
    peak = trace:at("peak"),
  }) do
    it("has heaptrack_print's figures for " .. cost, function()
      equal(view:total(), printed(cost, ""))
      local name = (cost == "leaked" or cost == "peak") and "mill::spill" or "mill::weigh"
      equal(view:include(name):total(), printed(cost, name))
    end)
  end
end)

describe("a heaptrack file", function()
  local TEXT = [[
v 10400 3
X ./app
s 8 /bin/app
s 4 main
s 6 helper
s 3 a.c
s 1b operator new(unsigned long)
i 10 1 3 4 7 2 4 9
i 20 1 5
i 30 1
t 1 0
t 2 1
t 3 0
a 10 2
a 100 3
+ 0
+ 0
- 0
c 5
+ 1
- 0
- 0
]]
  local END = "# strings: 5\n# ips: 3\n"

  it("has inlined frames, no operator new, and the latest block freed first", function()
    local trace = profsh.open(support.temp_file("x", TEXT .. END), { strict = true })
    local rows = {}
    for index, row in ipairs(trace:rows("time", "freed", "temp_count", "stack"):sort("time")) do
      rows[index] = { row.time, row.freed or "never", row.temp_count, row.stack[#row.stack].name }
    end
    equal(rows, {
      { 0, 5000001, 0, "helper" },
      { 1, 2, 1, "helper" },
      { 5000000, "never", 0, "[app]" },
    })
    equal(trace:inlines(false):include("main"):functions()[1].self, 32)
    equal(trace:at("peak"):total(), 272)
  end)

  it("drops a last line that may be cut, and warns", function()
    local path = support.temp_file("x", TEXT .. "+ 1")
    local total, said = support.output({ "-e", "trace:total()", path })
    equal(total, "288\n")
    support.matches(said, "warning: [^\n]*cut short")
  end)

  it("is refused if it is raw or of a newer version", function()
    for text, words in pairs({
      ["v 10400 3\nx 8 /bin/app\nm 1 -\n"] = "heaptrack_interpret",
      [TEXT:gsub("^v 10400 3", "v 20000 9")] = "versions 1 to 3",
    }) do
      support.raises(function()
        profsh.open(support.temp_file("x", text))
      end, words)
    end
  end)
end)
