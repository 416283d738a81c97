-- The report's sections on waits for locks and on deadlocks, which `locks` shares.
local costs = require("profsh.scripts.report.costs")

local locks = {}

--- Waits, charged to the code that asked for the lock.
---@param trace profsh.Trace
---@return profsh.Costs
function locks.of(trace)
  return costs.of(trace, "wait", "wait_count")
end

--- Shows the threads of a monitor dump that wait for each other. Returns how many there are.
---@param trace profsh.Trace
---@return integer
function locks.show_deadlocks(trace)
  local threads = trace:metric("threads")
  local rows =
    threads:where("deadlock > 0"):rows("deadlock", "tid", "owner", "thread", "lock", "stack")
  if #rows > 0 then
    show(rows:sort("deadlock", "tid"), "Deadlocks: each thread waits for a lock that `owner` holds")
  end
  return #rows
end

---@param trace profsh.Trace
function locks.show(trace)
  show(locks.of(trace):by_caller(), "Waits for locks", { limit = 5 })
end

return locks
