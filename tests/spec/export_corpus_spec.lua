-- Every case of the reference corpus, exported to pprof and reopened, gives the same `top`.
local support = require("support")

local script = support.root .. "/tests/spec/round_trip.lua"

local corpora = {}
for _, format in ipairs(dofile("tests/formats.lua")) do
  if format.corpus then
    table.insert(corpora, format.corpus)
  end
end

for _, format in ipairs(corpora) do
  describe("the corpus of " .. format, function()
    local folder, copy = support.corpus(format), support.temp_folder() .. "/copy.pb.gz"
    for _, case in ipairs(profsh.json.decode(support.read(folder .. "/cases.json"))) do
      local arguments = { script, copy, case.input, table.unpack(case.args or {}) }
      if type(case.metric) == "string" then
        table.move({ "--metric", case.metric }, 1, 2, #arguments + 1, arguments)
      end
      if table.concat(arguments, " "):find(" --hide ", 1, true) then
        table.insert(arguments, "--without-calls")
      end
      if not case.error then
        it(case.name .. " reopens from pprof", function()
          support.output(arguments, { cwd = folder })
        end)
      end
    end
  end)
end
