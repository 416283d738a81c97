-- The bindings under a collector that never rests, so that a missing anchor shows at once.
local support = require("support")

local exercise = dofile("tests/fuzz/exercise.lua")
local samples = dofile("tests/fuzz/samples.lua")

local function answers_of(path)
  local answers = {}
  exercise(path, samples.options, function(_, answer)
    table.insert(answers, answer)
  end)
  return answers
end

describe("an eager collector", function()
  for _, path in ipairs(samples.paths) do
    it("changes no answer about " .. (path[1] or path), function()
      local usual = answers_of(path)
      support.equal(usual[1], "open")
      collectgarbage("incremental", 1, 1000)
      local eager = answers_of(path)
      collectgarbage("incremental", 200, 100)
      support.equal(eager, usual)
    end)
  end
end)
