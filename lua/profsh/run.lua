local system = require("profsh.system")

local function read_back(file)
  assert(file:seek("set"))
  return file:read("a")
end

--- Runs a program without a shell, and waits for it.
---@param argv string[]
---@param input? string
---@param folder? string
---@return string stdout, integer status, string stderr
local function run(argv, input, folder)
  if type(argv) ~= "table" then
    error(("bad argument #1 to 'run' (list of words expected, got %s)"):format(type(argv)), 2)
  end
  local words = {}
  for index, word in ipairs(argv) do
    words[index] = tostring(word)
  end
  -- Files instead of pipes: neither side can block the other.
  local stdin <close> = assert(system.scratch())
  local stdout <close> = assert(system.scratch())
  local stderr <close> = assert(system.scratch())
  assert(stdin:write(input or ""))
  assert(stdin:seek("set"))
  local status, reason = system.spawn(words, stdin, stdout, stderr, folder)
  if not status then
    error(("cannot run %s: %s"):format(words[1], reason), 2)
  end
  return read_back(stdout), status, read_back(stderr)
end

return run
