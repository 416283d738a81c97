-- The report's section on threads.
local threads = {}

--- One row for each thread, told apart by all that the trace knows of it.
---@param trace profsh.Trace
---@return profsh.Table?
function threads.of(trace)
  local info, known = trace:info({ events = false }), {}
  for _, field in ipairs(info.fields) do
    known[field] = true
  end
  if not known.tid and not known.thread then
    return nil
  end
  known.input = #info.inputs > 1
  local keys = {}
  for _, field in ipairs({ "pid", "tid", "thread", "input" }) do
    if known[field] then
      table.insert(keys, field)
    end
  end
  return trace:group(table.unpack(keys))
end

---@param trace profsh.Trace
function threads.show(trace)
  local rows = threads.of(trace)
  if rows and #rows > 1 then
    show(rows, "Threads", { limit = 8 })
  end
end

return threads
