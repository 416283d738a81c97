-- The report's section on waits for locks, which `locks` shares.
local costs = require("profsh.scripts.report.costs")

local locks = {}

--- Java's own lock classes, which lie between a wait and the code that asked for the lock.
local JAVA_WAITING = {
  "/^(jdk\\.internal|sun)\\.misc\\.Unsafe\\.park$/",
  "/^java\\.util\\.concurrent\\.locks\\./",
}

--- Hides those of the frames that the trace has, since a pattern that matches nothing is reported.
---@param trace profsh.Trace
---@param patterns? string[] By default, Java's lock classes.
---@return profsh.Trace
function locks.without_waiting_frames(trace, patterns)
  for _, pattern in ipairs(patterns or JAVA_WAITING) do
    if #trace:frames(pattern) > 0 then
      trace = trace:hide(pattern)
    end
  end
  return trace
end

--- Waits, charged to the code that asked for the lock.
---@param trace profsh.Trace
---@return profsh.Costs
function locks.of(trace)
  return costs.of(locks.without_waiting_frames(trace), "wait", "wait_count")
end

---@param trace profsh.Trace
function locks.show(trace)
  show(locks.of(trace):by_caller(), "Waits for locks", { limit = 5 })
end

return locks
