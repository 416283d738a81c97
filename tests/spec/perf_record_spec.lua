-- Records with the real perf, and holds the result against perf report.
local costs = require("costs")
local support = require("support")

describe("a fresh recording", function()
  support.need("perf")
  support.need("g++")
  local folder = support.temp_folder()
  local function run(...)
    return support.run({ ... }, { cwd = folder, env = { HOME = folder, DEBUGINFOD_URLS = "" } })
  end
  local function output(...)
    local result = run(...)
    support.equal(result.status, 0, result.stderr)
    return result.stdout
  end
  local trial = run("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "true")
  if trial.stderr:find("perf_event_paranoid") or trial.stderr:find("perf_event_open") then
    support.skip("the kernel forbids recording")
  end
  output(
    "g++",
    "-O2",
    "-fno-omit-frame-pointer",
    "-pthread",
    "-o",
    "orders",
    support.data("symbols/orders.cpp")
  )

  local function record(name, ...)
    local words = {
      "perf",
      "record",
      "-N",
      "--no-bpf-event",
      "-e",
      "cpu-clock:u",
      "-c",
      "1000000",
      "-o",
      name,
      ...,
    }
    output(table.unpack(table.move({ "./orders", "200" }, 1, 2, #words + 1, words)))
    return name
  end

  --- The number of samples, and {self, total} of the workload's own functions.
  local function report(name)
    local text = output(
      "perf",
      "report",
      "-i",
      name,
      "--stdio",
      "-n",
      "--no-inline",
      "--children",
      "-g",
      "none",
      "--sort",
      "sym"
    )
    local samples, expected = tonumber(text:match("Event count %(approx%.%): (%d+)")) // 1000000, {}
    local row = "\n *([%d.]+)%% +[%d.]+%% +(%d+) +%[%.%] (shop::[%w_]+)"
    for share, own, symbol in text:gmatch(row) do
      expected[symbol] = { tonumber(own), math.floor(tonumber(share) * samples / 100 + 0.5) }
    end
    assert(expected["shop::trade"] and expected["shop::best_spend"], text)
    return samples, expected
  end

  local function open(name)
    return costs.open(folder .. "/" .. name):metric("samples"):rename("/\\(.*/", "")
  end

  local function compare(name, read_from)
    costs.expect(open(read_from or name), report(name))
  end

  it("agrees with perf report, and so does its text", function()
    compare(record("fp", "-g"))
    support.write(folder .. "/text", output("perf", "script", "--no-inline", "-i", "fp"))
    compare("fp", "text")
  end)

  it("has the same stacks in its text with any further field", function()
    local function stacks(name, ...)
      local text = output("perf", "script", "--no-inline", "-i", name, ...)
      local trace, said = costs.open(support.write(folder .. "/text", text))
      return { costs.stacks(trace), said }
    end
    for _, graph in ipairs({ "-g", "-s" }) do
      local name =
        record("rich", graph, "-d", "-W", "-k", "mono", "--user-regs=sp", "--code-page-size")
      local expected = stacks(name)
      for fields in ("+misc,+tod +uregs +addr,+weight +insn,+code_page_size"):gmatch("%S+") do
        support.equal(stacks(name, "-F", fields), expected, fields)
      end
    end
  end)

  it("agrees when it is unwound from copies of the stack", function()
    local samples, expected = report(record("dwarf", "--call-graph", "dwarf", "-m", "1024"))
    local trace = open("dwarf")
    support.equal(trace:total(), samples)
    -- perf's unwinder gives up now and then. Those samples are among the ones outside `trade`.
    local given_up = samples - expected["shop::trade"][2]
    local actual = costs.by_name(trace)
    for name, cost in pairs(expected) do
      support.equal(actual[name][1], cost[1], name)
      support.near(actual[name][2], cost[2] + given_up / 2, given_up / 2, name)
    end
    support.equal(trace:include("shop::rank"):exclude("shop::trade"):total(), 0)
  end)

  it("agrees when it is a compressed folder of threads", function()
    compare(record("threads", "-g", "--threads", "-z"))
  end)
end)
