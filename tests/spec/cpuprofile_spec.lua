-- V8's .cpuprofile.
local profsh = require("profsh")
local support = require("support")

local equal, contains, lacks = support.equal, support.contains, support.lacks

describe("a .cpuprofile", function()
  local function open(path)
    return profsh.open(path, { input_format = "cpuprofile" })
  end

  it("gives each sample the time until the next, in time order", function()
    local function node(id, name, children)
      return {
        id = id,
        children = children,
        callFrame = { functionName = name, url = "a.js", lineNumber = 0 },
      }
    end
    local trace = open(support.temp_file(
      "p",
      profsh.json.encode({
        nodes = { node(1, "(root)", { 7 }), node(7, "", { 3 }), node(3, "f") },
        startTime = 100,
        endTime = 200,
        samples = { 3, 7, 3 },
        timeDeltas = { 10, 50, -20 },
      })
    ))
    local rows = trace:functions()
    equal(
      { rows[1].name, rows[1].self, rows[2].name, rows[2].self },
      { "f", 50000, "(anonymous) a.js:1", 40000 }
    )
    equal(trace:from("30us"):metric("samples"):total(), 2)
  end)

  it("agrees with a recording's own list of samples", function()
    local path = support.data("v8/busy.cpuprofile")
    local recorded, trace = profsh.json.decode(support.read(path)), open(path):metric("samples")
    local is_spin, spins = {}, 0
    for _, node in ipairs(recorded.nodes) do
      is_spin[node.id] = node.callFrame.functionName == "spin"
    end
    for _, id in ipairs(recorded.samples) do
      spins = spins + (is_spin[id] and 1 or 0)
    end
    equal({ trace:total(), trace:where("leaf('spin')"):total() }, { #recorded.samples, spins })
    assert(trace:focus("heavy"):total() > trace:focus("light"):total())
  end)

  it("agrees with the sum of what node records", function()
    support.need("node")
    local cwd = support.temp_folder()
    support.run(
      { "node", "--cpu-prof", "--cpu-prof-name=p", support.data("v8/busy.js") },
      { cwd = cwd }
    )
    local recorded, trace = profsh.json.decode(support.read(cwd .. "/p")), profsh.open(cwd .. "/p")
    local time, first, last = recorded.startTime, math.huge, recorded.endTime
    for _, delta in ipairs(recorded.timeDeltas) do
      time = time + delta
      first, last = math.min(first, time), math.max(last, time)
    end
    equal(trace:total(), (last - first) * 1000)
    equal(trace:metric("samples"):total(), #recorded.samples)
    contains(support.output({ "report", "--sandbox", "p" }, { cwd = cwd }), "spin")
  end)

  it("names what is wrong with a bad file", function()
    local cycle = '{"nodes":[{"id":1,"callFrame":{},"children":[1]}],'
      .. '"samples":[1],"timeDeltas":[1],"startTime":0,"endTime":2}'
    local stray = cycle:gsub('"samples":%[1', '"samples":[9')
    for _, text in ipairs({ "{", "{}", "[1]", cycle, stray }) do
      local result =
        support.profsh({ "top", "--input-format", "cpuprofile", support.temp_file("bad", text) })
      equal(result.status, 1, text)
      contains(result.stderr, "bad: ", text)
      lacks(result.stderr, "attempt to", text)
    end
  end)
end)
