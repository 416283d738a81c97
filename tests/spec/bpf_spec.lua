local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains
local BPFTRACE, BCC = support.data("bpf/made-bpftrace.txt"), support.data("bpf/made-bcc.txt")

describe("bpftrace's stack maps", function()
  local trace = costs.open(BPFTRACE)

  it("join their stacks, and keep the other keys as the thread", function()
    equal(trace:total(), 20)
    equal(costs.stacks(trace:where('thread == "mill"')), {
      ["main;read;vfs_read;read_zero"] = 13,
      ["[unknown]"] = 2,
    })
    equal(costs.stacks(trace:where('thread == "crew, [2]: 7"')), {
      ["main;std::map<int, int>::at(int const&)"] = 4,
    })
  end)

  it("are a kind each, if they count stacks", function()
    local names = {}
    for index, kind in ipairs(trace:info().kinds) do
      names[index] = kind.name
    end
    equal(names, { "cpu", "waits" })
    local nap = trace:kind("waits"):functions()[1]
    equal({ nap.name, nap.module, nap.self }, { "nap", "mill", 900 })
  end)

  it("lose only the entry that is cut, with a warning", function()
    local text = "@[\n    a+1\n]: 5\n@[\n    b+1\n]: 135\n"
    for size = #text - 14, #text - 4 do
      local cut, said = costs.open(support.temp_file("cut", text:sub(1, size)))
      equal(costs.stacks(cut), { a = 5 })
      contains(said, "line 4: a stack is damaged or cut short")
    end
  end)

  it("lose a last count whose digits are cut, and keep one that only lacks its line end", function()
    local text = "@[\n    a+1\n]: 50\n@[\n    b+1\n]: 13"
    local cut, said = costs.open(support.temp_file("cut", text))
    equal(costs.stacks(cut), { a = 50 })
    contains(said, "line 4: a stack is damaged or cut short")
    local whole, silence = costs.open(support.temp_file("whole", text .. "5"))
    equal({ costs.stacks(whole), silence }, { { a = 50, b = 135 }, "" })
  end)

  it("are refused if a count overflows", function()
    local path = support.temp_file("out", "@[\n    a+1\n]: 5\n@[\n    b+1\n]: " .. ("9"):rep(20))
    contains(support.profsh({ "top", path }).stderr, "overflows 64 bits")
  end)

  it("are refused if they hold no stack", function()
    local path = support.temp_file("out", "Attaching 1 probe...\n\n@[mill]: 3\n")
    contains(support.profsh({ "top", path }).stderr, "no whole, counted stack")
  end)
end)

describe("bcc's stacks", function()
  it("have their process", function()
    local trace, said = costs.open(BCC)
    equal({ costs.stacks(trace), said }, {
      { ["main;read_zero"] = 13, ["[Missed User Stack];decade"] = 2 },
      "",
    })
    equal(trace:where('thread == "mill (a)" and pid == 4100'):total(), 13)
  end)
end)
