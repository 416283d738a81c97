-- Visits the threads of a trace one by one. A view of one thread costs a pass over the whole trace,
-- so with many threads the trace is first cut in halves, and those in halves again.

local FEW_THREADS = 16

---@param trace profsh.Trace
---@param tids integer[]
---@param visit fun(view: profsh.Trace, tid: integer)
local function each_thread(trace, tids, visit)
  if #tids <= FEW_THREADS then
    for _, tid in ipairs(tids) do
      visit(trace:thread(tid), tid)
    end
    return
  end
  local middle = #tids // 2
  for _, range in ipairs({ { 1, middle }, { middle + 1, #tids } }) do
    local half = table.move(tids, range[1], range[2], 1, {})
    local copy <close> = profsh.merge({ trace:thread(table.unpack(half)) })
    each_thread(copy, half, visit)
  end
end

return each_thread
