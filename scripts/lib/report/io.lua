-- The report's section on I/O, which `io` shares.
local files = {}

--- Time, calls and bytes by a field or by "stack", charged to the code that asked for them.
---@param trace profsh.Trace
---@param key string
---@return profsh.Table
function files.by(trace, key)
  local sums, columns = {}, { { io_time = "total" }, { calls = "events" } }
  ---@cast columns any[]
  local view = trace:metric("io_time")
  for _, name in ipairs({ "read_bytes", "write_bytes", "failed" }) do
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
