-- The report's section on the trace's other kinds of event: the top of each.
local kinds = {}

---@param trace profsh.Trace
function kinds.show(trace)
  local info = trace:info()
  for _, kind in ipairs(info.kinds) do
    if kind.name ~= info.kind and kind.events > 0 and #kind.metrics > 0 then
      -- The view may choose by a field or a metric that this kind lacks.
      local applies, rows = pcall(function()
        return trace:kind(kind.name):functions()
      end)
      if not applies then
        profsh.note(("the kind %s is left out: %s"):format(kind.name, rows))
      elseif #rows > 0 then
        show(rows, "Kind " .. kind.name, { limit = 5 })
      end
    end
  end
end

return kinds
