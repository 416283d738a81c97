-- The fuzz targets. Each takes the fuzzer's bytes, and may raise only for a fault of profsh's.
--
-- Input for a reader is the trace, and then any further files, each after "\n--8<-- NAME\n".
local exercise = dofile("tests/fuzz/exercise.lua")
local profsh = require("profsh")

local folder, validate = ...
local targets = {}

--- Bad input gets a message in words. One of Lua's own means that some case was not thought of.
local function take(ok, answer)
  local message = not ok and tostring(answer) or ""
  if message:find("^%[profsh%]/[%w/_]+%.lua:%d+: ") then
    error(message, 0)
  end
end

local function write_files(bytes, first_name)
  local paths = {}
  local function write(name, content)
    local file <close> = io.open(folder .. "/" .. name, "wb")
    paths[#paths + 1] = file and file:write(content) and folder .. "/" .. name
  end
  local name, start = first_name, 1
  for mark, next_name, after in bytes:gmatch("()\n%-%-8<%-%- (%w[%w._-]*)\n()") do
    write(name, bytes:sub(start, mark - 1))
    name, start = next_name, after
  end
  write(name, bytes:sub(start))
  return paths
end

local function reader(first_name, path, options)
  return function(bytes)
    local written = write_files(bytes, first_name)
    local trace <close> = exercise(path or written[1], options, take, #bytes)
    if trace then
      validate(trace)
    end
    for _, file in ipairs(written) do
      os.remove(file)
    end
  end
end

for _, format in ipairs(profsh.formats) do
  targets[format] = reader("trace", nil, { input_format = format, symbols = folder, jobs = 1 })
end
targets.gprofng = reader("log.xml", folder, { input_format = "gprofng", jobs = 1 })
targets.jprof = reader("jprof-log", nil, { input_format = "jprof", jobs = 1 })
targets.detection = reader("trace", nil, { jobs = 1 })

-- The bytes are a program that a fixed recording sampled, or a mapping for a fixed Java trace.
targets.elf = reader("mill", "tests/data/perf/dwarf.data.gz", { symbols = folder, jobs = 1 })
targets.mapping =
  reader("mapping", "tests/fuzz/obfuscated.hprof.txt", { mapping = folder .. "/mapping" })

local events = profsh.open("tests/data/perf/fp.perf.txt.gz"):to("20ms")
function targets.expression(bytes)
  take(pcall(function()
    return events:where(bytes):total()
  end))
  take(pcall(function()
    return events:group("tid", { value = bytes })[1]
  end))
end

function targets.header(bytes)
  local found = require("profsh.header").parse(bytes)
  require("profsh.header").unmet_version(found)
  take(pcall(require("profsh.cli.parse").line, { "--top", "3", "-x", "word" }, found.options))
end

return targets
