--- Returns the trace's heap, for a report that always covers the whole dump. Refuses view options,
--- since they would have no effect.
---@param trace profsh.Trace
---@return profsh.Heap
return function(trace)
  for _, step in ipairs(trace:info({ events = false }).view) do
    if not step:find("^section ") then
      profsh.usage(("this report is of the whole dump, so '%s' does not apply"):format(step))
    end
  end
  return trace:heap()
end
