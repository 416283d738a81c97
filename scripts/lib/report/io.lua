-- The report's section on I/O, which `io` shares.
local files = {}

--- Time, calls and bytes by a field or by "stack", charged to the code that asked for them.
---@param trace profsh.Trace
---@param key string
---@return profsh.Table
function files.by(trace, key)
  local sums, columns = {}, { { io_time = "total" } }
  ---@cast columns any[]
  local view, summed = trace:metric("io_time"), { "read_bytes", "write_bytes" }
  if not view:info({ events = false }).aggregated then -- an export has lost the number of calls
    table.insert(columns, { calls = "events" })
    table.insert(summed, "failed")
  end
  for _, name in ipairs(summed) do
    sums[name] = view:has(name) and ("sum(%s)"):format(name) or nil
    columns[#columns + 1] = sums[name] and name
  end
  table.insert(columns, key)
  return view:group(key, sums):select(table.unpack(columns))
end

---@param trace profsh.Trace
function files.show(trace)
  show(
    files.by(trace, trace:metric("io_time"):has("file") and "file" or "stack"),
    "I/O",
    { limit = 5 }
  )
end

return files
