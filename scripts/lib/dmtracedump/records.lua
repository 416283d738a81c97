-- dmtracedump -o: one line for each record, unchecked, as the file has them.
local ACTIONS = { enter = "ent", exit = "xit", unroll = "unr" }
local FIRST_DEPTH = 2
--- The original's limit on stack depth. Beyond it, indenting would grow quadratically.
local DEEPEST_INDENT = 10000

local function write_header(facts)
  local threads = {}
  for _, fact in ipairs(facts) do
    local id, name = fact.value:match("^(%d+) ?(.*)$")
    if fact.name == "version" then
      io.write("VERSION: ", fact.value, "\n")
    elseif fact.name == "thread" then
      table.insert(threads, { id = tonumber(id), name = profsh.escape.terminal(name) })
    end
  end
  table.sort(threads, function(a, b)
    return a.id < b.id
  end)
  io.write(("Threads (%d):\n"):format(#threads))
  for _, thread in ipairs(threads) do
    io.write(("%2d %s\n"):format(thread.id, thread.name))
  end
  io.write("Trace (threadID action usecs class.method signature):\n")
end

---@param trace profsh.Trace opened with its records
return function(trace)
  local records, depths, texts = trace:kind("records"), {}, {}
  for _, frame in ipairs(records:frames()) do
    texts[frame] = profsh.escape.terminal(frame.name .. " " .. (frame.signature or ""))
  end
  local clock = records:has("cpu_time") and "cpu_time" or "time"
  write_header(trace:info().facts)
  for record in records:events({ order = "file" }) do
    local tid, action = record.tid, ACTIONS[record.op] or "???"
    local depth = (depths[tid] or FIRST_DEPTH) + (action == "ent" and 1 or 0)
    depths[tid] = depth - (action == "ent" and 0 or 1)
    io.write(("%2d %s  %8d%s"):format(tid, action, record[clock] // 1000, depth < 0 and "-" or " "))
    local indent = depth <= DEEPEST_INDENT and ("."):rep(depth) or ("(depth %d) "):format(depth)
    io.write(indent, texts[record.stack[1]] or "", "\n")
  end
end
