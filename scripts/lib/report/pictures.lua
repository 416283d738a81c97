-- The report's sections that only a page can show.
local pictures = {}

---@param trace profsh.Trace
function pictures.show(trace)
  show(trace:picture("explorer"))
  -- The view may choose by a field that allocations lack; the section on kinds says so.
  local memory = profsh.if_applicable(function()
    return trace:has("alloc_bytes") and trace:metric("alloc_bytes"):info()
  end)
  if memory and memory.last_time then
    show(trace:picture("memory"), "Memory over time")
  end
end

return pictures
