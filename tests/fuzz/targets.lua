-- The fuzz targets. Each takes the fuzzer's bytes, and may raise only for a fault of profsh's.
--
-- Input for a reader is the trace, and then any further files, each after "\n--8<-- NAME\n".
local exercise = dofile("tests/fuzz/exercise.lua")
local profsh = require("profsh")

local folder, validate = ...
local targets = {}

--- Bad input must get one of profsh's messages. An error of Lua's own shows an unhandled case.
local function take(ok, answer)
  local message = not ok and tostring(answer) or ""
  if message:find("%[profsh%]/[%w/_]+%.lua:%d+: ") then
    error(message, 0)
  end
end

local function write_files(bytes, first_name)
  local paths = {}
  local function write(name, content)
    local file <close> = io.open(folder .. "/" .. name, "wb")
    if file and file:write(content) then
      table.insert(paths, folder .. "/" .. name)
    end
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

--- The sysroot keeps the machine's own libraries out: reading those would take most of the time.
local function opening(format, ...)
  return { input_format = format, symbols = { folder, ... }, sysroot = folder, jobs = 1 }
end

for _, format in ipairs(dofile("tests/formats.lua")) do
  local path = format.is_folder and folder or nil
  targets[format.name] = reader(format.file or "trace", path, opening(format.name, format.symbols))
end
targets.detection = reader("trace", nil, opening(nil))

-- The bytes are a program that a fixed recording sampled, or a mapping for a fixed Java trace.
-- The recording is cut after a few samples, which also drops the build ids that it would ask for.
local recording = profsh.run({ "gzip", "-dc", "tests/data/perf/dwarf.data.gz" }):sub(1, 48 << 10)
profsh.write_file(folder .. "/.recording", recording)
targets.elf = reader("mill-nofp", folder .. "/.recording", opening("perf"))
targets.mapping =
  reader("mapping", "tests/fuzz/obfuscated.hprof.txt", { mapping = folder .. "/mapping" })

--- Describes the histogram of a heap dump, or why there is none.
local function histogram(bytes)
  local is_read, answer = pcall(function()
    local trace <close> = profsh.open(write_files(bytes, "dump")[1], opening("hprof"))
    local rows = {}
    for index, row in ipairs(trace:classes()) do
      rows[index] = ("%s %d %d"):format(row.name, row.count, row.shallow_bytes)
    end
    return table.concat(rows, "\n")
  end)
  take(is_read, answer)
  return tostring(answer)
end

-- A compressed heap dump is read as a stream, and must give what the plain one gives. Only a file
-- longer than the loader's head is streamed, so a record of zeros goes in after the header.
targets["hprof-stream"] = function(bytes)
  local HEADER_SIZE, BLOCK_SIZE, RAW, REPEATED, LAST = 31, 128 << 10, 0, 2, 1
  if #bytes > BLOCK_SIZE or not bytes:find("^JAVA PROFILE") or bytes:find("\n--8<--", 1, true) then
    return
  end
  local start = bytes:sub(1, HEADER_SIZE) .. (">BI4I4"):pack(0x7f, 0, 2 * BLOCK_SIZE)
  local rest = bytes:sub(HEADER_SIZE + 1)
  local zstd = "\x28\xb5\x2f\xfd\0\x38"
    .. (("<I3"):pack(#start << 3 | RAW) .. start)
    .. ("<I3B"):pack(BLOCK_SIZE << 3 | REPEATED, 0):rep(2)
    .. (("<I3"):pack(#rest << 3 | RAW | LAST) .. rest)
  local plain = start .. ("\0"):rep(2 * BLOCK_SIZE) .. rest
  assert(histogram(zstd) == histogram(plain), "the stream gave another histogram")
end

local events = profsh.open("tests/data/perf/fp.perf.txt.gz"):to("20ms")
function targets.expression(bytes)
  take(pcall(function()
    return events:where(bytes):total()
  end))
  take(pcall(function()
    return events:group("tid", { value = bytes })[1]
  end))
end

-- What jansson accepts, the JSON scanner must skip as a whole, and read as the same text.
function targets.json(bytes)
  local is_json, value = pcall(profsh.json.decode, bytes)
  local event = '[{"ph":"X","ts":0,"dur":1,"skipped":%s,"cat":%s},{"ph":"X","ts":1,"dur":1}]'
  local path = write_files(event:format(bytes, bytes), "json")[1]
  local is_open, trace = pcall(profsh.open, path, opening("chrome"))
  take(is_open, trace)
  -- The decoder also lets through a byte-order mark, and a zero byte after a number.
  if is_json and not bytes:find("^\239\187\191") and not bytes:find("\0") then
    assert(is_open and trace:total() == 2000, "valid JSON was not read")
    if type(value) == "string" and value:find("^[^\0]+$") then
      assert(trace:rows("category")[1].category == value, "a string was misread")
    end
  end
  if is_open then
    trace:close()
  end
end

function targets.header(bytes)
  local found = require("profsh.script.header").parse(bytes)
  require("profsh.script.header").unmet_version(found)
  take(pcall(require("profsh.cli.parse").line, { "--top", "3", "-x", "word" }, found.options))
end

return targets
