-- What users stored with an earlier release opens whole.
local costs = require("costs")
local support = require("support")
local terminal = require("terminal")

local equal = support.equal

local function stored(name)
  return support.data("stored-by-0.1/" .. name)
end

--- The first column and the last two of each row: a function's name, self and total.
local function costs_in(csv)
  local rows = {}
  for name, numbers in csv:gmatch("([^,\n]*),[^\n]*,(%d+,%d+)\r?\n") do
    table.insert(rows, name .. " " .. numbers)
  end
  assert(#rows > 0)
  table.sort(rows)
  return rows
end

describe("a snapshot of 0.1", function()
  it("has the costs that 0.1 found in it", function()
    for _, name in ipairs({ "calls", "flat", "heap", "killed", "shop" }) do
      local csv =
        support.output({ "top", "--limit", "0", "--format", "csv", stored(name .. ".pb.gz") })
      equal(costs_in(csv), costs_in(support.read(stored(name .. ".csv"))), name)
    end
  end)

  it("keeps its labels, and what its comments say", function()
    equal(costs.open(stored("shop.pb.gz")):thread("worker"):metric("cpu"):total(), 2000000)
    equal(costs.open(stored("flat.pb.gz")):info().stacks, "cut")
    equal(costs.open(stored("heap.pb.gz")):info().kind, "heap")
    local original = costs.open(support.data("art/gen-v5.trace.gz"))
    equal(
      costs.open(stored("calls.pb.gz")):metric("calls"):total(),
      original:metric("calls"):total()
    )
    local _, said = costs.open(stored("killed.pb.gz"))
    support.matches(said, "^warning: .*perf was killed")
  end)
end)

describe("a .test file of 0.1", function()
  it("passes", function()
    support.contains(support.output({ "test", stored("") }), "3 passed, 0 failed")
  end)
end)

describe("the prompt's history of 0.1", function()
  support.need("tmux")

  it("is recalled from its first line to its last", function()
    local state = support.temp_folder({ ["profsh/history"] = support.read(stored("history")) })
    local command = "$PROFSH " .. support.quote(stored("small.folded"))
    local prompt <close> = terminal(command, { env = { XDG_STATE_HOME = state } })
    prompt:wait_for("profsh>$")
    for _, line in ipairs({ "'é' %.%. 6 %* 7", "%.top %-%-limit 1", "trace:total%(%)" }) do
      prompt:press("Up")
      prompt:wait_for("profsh> " .. line .. "$")
    end
  end)
end)
