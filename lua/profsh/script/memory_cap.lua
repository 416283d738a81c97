-- Caps how far the process may grow. The kernel enforces the cap, so it covers C's memory too.
local system = require("profsh.system")

local memory_cap = {}

local ceiling = nil -- in bytes, once a cap has been set
local limit_before = nil -- the process's own limit, while the cap is in force

local function bytes_in_use()
  local status <close> = assert(io.open("/proc/self/status"))
  return math.tointeger(status:read("a"):match("VmData:%s*(%d+) kB")) * 1024
end

--- Applies the earlier cap if there was one, or else the current size plus `allowance` bytes.
---@param allowance number
function memory_cap.enforce(allowance)
  if not limit_before then
    ceiling = ceiling or bytes_in_use() + math.floor(math.min(allowance, 2 ^ 60))
    limit_before = assert(system.limit_memory(ceiling))
    if math.ult(limit_before, ceiling) then
      system.limit_memory(limit_before)
    end
  end
end

---@return boolean
function memory_cap.is_in_force()
  return limit_before ~= nil
end

--- Removes the cap, and returns whether there was one.
---@return boolean
function memory_cap.release()
  local was_in_force = limit_before ~= nil
  if limit_before then
    system.limit_memory(limit_before)
  end
  ceiling, limit_before = nil, nil
  return was_in_force
end

--- Lifts the cap until the result is closed. Memory allocated meanwhile does not count.
---@return table?
function memory_cap.suspend()
  local old_ceiling = ceiling
  if not memory_cap.release() then
    return nil
  end
  local used = bytes_in_use()
  return setmetatable({}, {
    __close = function()
      memory_cap.release()
      ceiling = old_ceiling + math.max(bytes_in_use() - used, 0)
      memory_cap.enforce(0)
    end,
  })
end

return memory_cap
