-- The small C++ workload that the specs of Valgrind's and heaptrack's formats record.
local support = require("support")

local mill = {}

--- Returns a new folder that holds the program `mill`.
function mill.build()
  support.need("g++")
  local folder, source = support.temp_folder(), support.data("mill/mill.cpp")
  local words =
    { "g++", "-O1", "-g", "-fno-optimize-sibling-calls", "-pthread", source, "-o", "mill" }
  support.equal(support.run(words, { cwd = folder }).stderr, "")
  return folder
end

return mill
