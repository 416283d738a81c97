--- Fills a folder of seeds for each fuzz target: recordings, unpacked and cut short, and the small
-- traces that the readers' specs make, which cover features that no recording has.
-- Arguments: the folder to fill, then folders of recordings.
-- @raw
package.path = "tests/spec/?.lua"
local profsh = require("profsh")
local support = require("support")

-- An input's cost grows with its size, and the fuzzer makes none longer than its longest seed.
local LONGEST = 6 << 10
--- The specs whose inputs become seeds: these, and each format's own.
local SPECS = { "heap", "mapping", "waits" }
for _, format in ipairs(profsh.formats) do
  table.insert(SPECS, (format:gsub("-", "_")))
end
local open, out, count = profsh.open, arg[1], 0

local function add(target, bytes)
  count = count + 1
  profsh.write_file(("%s/%s/seed-%d"):format(out, target, count), bytes, { make_folders = true })
end

local function bytes_of(path, longest)
  local file <close> = assert(io.open(path, "rb"))
  local bytes = file:read(longest) or ""
  return bytes:find("^\31\139") and profsh.run({ "gzip", "-dc", path }):sub(1, longest) or bytes
end

local function found(...)
  return profsh.run({ "find", ... }):gmatch("[^\n]+")
end

--- The files of a folder that `find` picks by `...`, as targets.lua takes them.
local function further_files(folder, ...)
  local bytes = ""
  for path in found(folder, "-maxdepth", "1", "-type", "f", ...) do
    bytes = ("%s\n--8<-- %s\n%s"):format(bytes, path:match("[^/]*$"), bytes_of(path, LONGEST // 2))
  end
  return bytes
end

local function add_trace(path, format)
  if profsh.is_file(path .. "/log.xml") then
    local others = further_files(path, "-not", "-name", "log.xml", "-not", "-name", "*.log")
    add("gprofng", bytes_of(path .. "/log.xml", LONGEST // 2) .. others)
  elseif profsh.is_file(path) then
    local map = format == "jprof" and further_files(path:match("^(.*)/"), "-name", "jprof-map")
    add(format or "detection", bytes_of(path, LONGEST) .. (map or ""))
    if format == "hprof" then
      add("hprof-stream", bytes_of(path, LONGEST))
    end
  end
end

local function add_recording(path)
  local is_open, trace = pcall(open, path)
  if is_open then
    add_trace(path, trace:info().format)
  end
  if is_open and profsh.is_file(path) then
    add("detection", support.read(path):sub(1, 2048))
  end
end

--- Takes the place of profsh.open while the specs run.
local function open_and_add(path, options)
  local is_open, trace = pcall(open, path, options)
  if type(path) == "string" and path:find("/profsh-spec-", 1, true) then
    pcall(add_trace, path, is_open and trace:info().format)
  end
  if is_open and options and options.mapping then
    add("mapping", bytes_of(options.mapping, LONGEST))
  end
  return is_open and trace or error(trace, 0)
end

local function add_inputs_of_specs()
  local function run(_, body)
    pcall(body)
  end
  _G.describe, _G.it, profsh.open = run, run, open_and_add
  for _, name in ipairs(SPECS) do
    dofile(("tests/spec/%s_spec.lua"):format(name))
  end
  support.clean_up()
end

require("profsh.messages").report = function() end
for index = 2, #arg do
  for path in found(arg[index], "-name", "*.er", "-prune", "-o", "-type", "f") do
    add_recording(path)
  end
end
add_inputs_of_specs()

-- Some readers refuse all that is cut short, and a fuzzer would not get past their first check.
for _, format in ipairs(dofile("tests/formats.lua")) do
  local is_read = format.file ~= nil
  for path in found(out .. "/" .. format.name, "-type", "f") do
    is_read = is_read or pcall(open, path, { input_format = format.name })
  end
  assert(is_read, ("the spec of %s must open an input of at most 6 KiB"):format(format.name))
end

for path in found("scripts", "-maxdepth", "1", "-name", "*.lua") do
  add("header", bytes_of(path, 1000))
end
for path in found("tests/data/perf/bin", "-name", "mill*") do
  add("elf", bytes_of(path, 32 << 10))
end
add(
  "mapping",
  [[
shop.Cart -> a.a:
# {"id":"sourceFile","fileName":"Cart.kt"}
    int size -> b
    1:3:void shop.Item.price(int,java.lang.String[]):10:12 -> a
    1:3:void total():20 -> a
shop.Main -> a.b:
    7:7:int run() -> a
]]
)
add("json", [==[{"a":[1,-2.5e3,true,null,{"b\"":"]}"}], "c" : {}}]==])
add("json", [["tab\t \u00e9 \ud83d\ude00 \\ é"]])
for expression in
  ([[
time // 1ms % 3 == 0 and not has('/a/', "main") or period >= 1.5e3
quantile(ceil_pow(period / 2, 4) ^ 2, 0.5)
leaf() .. #thread .. field("tid") ~= 'x\n'
mean(chain('main', '/./') and -time << 2 | ~0x1f & tid >> 1 or nil)
]]):gmatch("[^\n]+")
do
  add("expression", expression)
end
