-- What .save writes must show what the sitting showed, for random sittings.
local support = require("support")

local FOLDED = "main;parse;malloc 5\nmain;draw 2\nmain;poll 3\nmain;parse 7\n"

--- Each is typed as it stands. Many fail in some states, and those must leave no mark.
local LINES = {
  "n = (n or 0) + 1",
  "n",
  "local n = 10",
  "local k <const> = 4",
  "k",
  "local function twice() return 2 * (n or 0) end",
  "twice()",
  "n = 99; error('no')",
  "nothing()",
  "n, nil, k",
  "_",
  "(_ and 'set')",
  "n = 5; return n",
  "if n then return end",
  "trace:total() -- a remark",
  "trace:functions():head(2);",
  "rows = (rows or trace:functions()):where('self > 0')\n:head(math.max(1, #(rows or 'abcd') - 1))",
  "rows",
  "for i = 1, 2 do\nprint(i)\nend",
  ".top -n 2",
  ".top --hide malloc\n:where('self > 2')",
  ".top --absent",
  ".callers parse",
  ".diff old",
  ".use --exclude poll",
  ".use --hide malloc",
  ".back",
  ".run step.lua --hide draw",
  "local trace = trace:exclude('draw')",
  "top",
}

--- The output without the prompt's own remarks, and without blank lines, which it has fewer of.
local function shown(text)
  text = text:gsub("Saved%. Run it[^\n]*", ""):gsub("%d+ samples in %d+ events", "")
  return (text:gsub("\n+", "\n"):gsub("^\n", ""))
end

describe(".save", function()
  for seed = 1, 25 do
    it(("replays sitting %d, also from .profsh/"):format(seed), function()
      local random, lines = support.generator(seed), {}
      for index = 1, 14 do
        lines[index] = random(LINES)
      end
      local cwd = support.temp_folder({
        ["step.lua"] = "n = (n or 0) + #trace:functions()",
        t = FOLDED,
        old = "main;parse 4\nmain;poll 1\nmain;malloc 1",
      })
      local input = table.concat(lines, "\n") .. "\n.save .profsh/again"
      local sitting = shown((support.output({ "-i", "t" }, { cwd = cwd, input = input })))
      for _, script in ipairs({ ".profsh/again.lua", "again" }) do
        support.equal(shown((support.output({ script, "t" }, { cwd = cwd }))), sitting, input)
      end
    end)
  end
end)
