-- V8's .heapprofile.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal = support.equal

local function open(text)
  return costs.open(support.temp_file("p", text))
end

local function node(name, size, children)
  local text = '{"children":[%s],"selfSize":%d,"callFrame":{"functionName":"%s"}}'
  return text:format(children or "", size, name)
end

describe("a .heapprofile", function()
  local tree =
    node("(root)", 0, node("a", 5, node("b", 7) .. "," .. node("", 2)) .. "," .. node("b", 1))

  it("gives each stack its own bytes", function()
    local trace = open(('{"head":%s}'):format(tree))
    equal(trace:info().metric, "live_bytes")
    equal(costs.stacks(trace), { a = 5, ["a;b"] = 7, ["a;(anonymous)"] = 2, b = 1 })
  end)

  it("is read if it is cut after the tree, and refused if it is cut within", function()
    local trace, said = open(('{"head":%s,"samples":[{"si'):format(tree))
    equal(trace:total(), 15)
    support.contains(said, "cut short")
    support.raises(function()
      open('{"head":' .. tree:sub(1, -9))
    end, "cut short")
  end)

  it("may be very deep", function()
    local opening = '{"callFrame":{"functionName":"f"},"selfSize":1,"children":['
    equal(open('{"head":' .. opening:rep(50000) .. ("]}"):rep(50000) .. "}"):total(), 50000)
  end)

  it("agrees with the sum of what node records", function()
    support.need("node")
    local cwd = support.temp_folder()
    local script = "function fill() { return new Array(1e6).fill(1.5) } kept = fill()"
    support.run({ "node", "--heap-prof", "--heap-prof-name=p", "-e", script }, { cwd = cwd })
    local function sum(from)
      local bytes = from.selfSize
      for _, child in ipairs(from.children) do
        bytes = bytes + sum(child)
      end
      return bytes
    end
    local trace = costs.open(cwd .. "/p")
    equal(trace:total(), sum(profsh.json.decode(support.read(cwd .. "/p")).head))
    assert(trace:focus("fill"):total() >= 8e6)
  end)
end)
