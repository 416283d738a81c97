--- Sorts recordings into a folder of seeds for each fuzz target, unpacked and cut short.
-- Arguments: the folder to fill, then folders to search.
-- @raw
local LONGEST = 16 << 10
local out, count = arg[1], 0

local function add(target, bytes)
  count = count + 1
  profsh.write_file(("%s/%s/seed-%d"):format(out, target, count), bytes, { make_folders = true })
end

local function bytes_of(path, longest)
  return profsh.run({ "gzip", "-dcf", path }):sub(1, longest or LONGEST)
end

local function further_file(name, path, longest)
  return profsh.is_file(path) and ("\n--8<-- %s\n%s"):format(name, bytes_of(path, longest)) or ""
end

local function found(...)
  return profsh.run({ "find", ... }):gmatch("[^\n]+")
end

local function add_experiment(folder)
  local bytes = bytes_of(folder .. "/log.xml")
  for path in found(folder, "-maxdepth", "1", "-type", "f", "-not", "-name", "log.xml") do
    bytes = bytes .. further_file(path:match("[^/]*$"), path, LONGEST // 4)
  end
  add("gprofng", bytes)
end

local function add_trace(path)
  local is_open, trace = pcall(profsh.open, path)
  local format = is_open and trace:info().format
  if format == "jprof" then
    add(format, bytes_of(path, 4096) .. further_file("jprof-map", path:gsub("[^/]*$", "jprof-map")))
  elseif format then
    add(format, bytes_of(path, format == "hprof" and 4 * LONGEST or LONGEST))
    local file <close> = assert(io.open(path, "rb"))
    add("detection", file:read(2048))
  end
end

require("profsh.messages").report = function() end
for index = 2, #arg do
  for path in found(arg[index], "-type", "f", "-not", "-path", "*.er/*") do
    add_trace(path)
  end
  for path in found(arg[index], "-name", "log.xml") do
    add_experiment(path:match("^(.*)/"))
  end
end

for path in found("scripts", "-maxdepth", "1", "-name", "*.lua") do
  add("header", bytes_of(path, 1000))
end
for path in found("tests/data/perf/bin", "-name", "mill*") do
  add("elf", bytes_of(path, 2 * LONGEST))
end
add("folded", "main;a 1\nmain;a;b_[k] 2.5\n 3\nmain;c 4 5\n")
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
