-- Allocations and leaks by stack, and their statistics.
local listing = require("profsh.scripts.gprofng.listing")
local selection = require("profsh.scripts.gprofng.selection")

local heap = {}

local function view_of(state, ...)
  if not state.whole:has("alloc_bytes") then
    error("the experiment has no heap trace; record it with -H on", 0)
  end
  return selection.apply(state, state.whole:metric(...))
end

local function frame_text(frame)
  local name = frame.name:gsub(" %(0x%x+%)$", "")
  return "  " .. profsh.escape.terminal(listing.line_name(frame, name)) .. "\n"
end

local function write_stacks(state, noun, verb, bytes, count)
  local view = view_of(state, bytes, count):by("address")
  local rows, instances = view:stacks():select("stack", "total", { count = count .. "_total" }), 0
  for _, row in ipairs(rows:select("count")) do
    instances = instances + row.count
  end
  local summary =
    "Summary Results: Distinct %ss = %d, Total Instances = %d, Total Bytes %s = %d\n\n"
  state:write(summary:format(noun, #rows, instances, verb, view:total()))
  for index, row in ipairs(rows:head(state:limited(#rows))) do
    state:write(
      ("%s #%d, Instances = %d, Bytes %s = %d\n"):format(noun, index, row.count, verb, row.total)
    )
    for depth = #row.stack, 1, -1 do
      state:write(frame_text(row.stack[depth]))
    end
    state:write("\n")
  end
end

---@param state gprofng.State
function heap.allocs(state)
  write_stacks(state, "Allocation", "Allocated", "alloc_bytes", "alloc_count")
end

---@param state gprofng.State
function heap.leaks(state)
  write_stacks(state, "Leak", "Leaked", "live_bytes", "live_count")
end

local function write_pair(state, label, value)
  state:write(("%-33s %s\n"):format(label, value))
end

local function write_peak(state)
  local view, best = view_of(state, "live_bytes"), nil
  for number, process in ipairs(selection.processes(state)) do
    local own = view:where(process.test)
    local time = own:peak()
    local peak = { bytes = own:at(time):total(), time = time, number = number, pid = process.pid }
    best = best and best.bytes >= peak.bytes and best or peak
  end
  if best then
    state:write("\nProcess With Highest Peak Memory Usage\n")
    write_pair(state, "Heap size bytes", best.bytes)
    write_pair(state, "Experiment Id", best.number)
    write_pair(state, "Process Id", best.pid)
    write_pair(state, "Time of peak", ("%.3f (secs.)"):format(best.time / 1e9))
  end
end

-- The upper ends of the original's ranges.
local RANGES = { "1KB", "8KB", "32KB", "128KB", "256KB", "512KB", "1000KB", "10MB", "100MB" }
table.move({ "1GB", "10GB", "100GB", "1TB", "10TB" }, 1, 5, #RANGES + 1, RANGES)

local function write_sizes(state, title, noun, total_label, bytes, count)
  local view, tests = view_of(state, count):where(count .. " > 0"), {}
  for index, range in ipairs(RANGES) do
    tests[index] = ("%s <= %s and %d or "):format(bytes, range:gsub("B", "iB"), index)
  end
  state:write("\n", title, "\n")
  for _, row in ipairs(view:group({ range = table.concat(tests) .. #RANGES + 1 }):sort("range")) do
    local range = ("  %s - %s"):format(RANGES[row.range - 1] or "0KB", RANGES[row.range] or "")
    write_pair(state, range, row.events)
  end
  local sums = {}
  for _, name in ipairs({ "min", "max", "sum" }) do
    sums[name] = ("%s(%s)"):format(name, bytes)
  end
  local all = view:group(sums)[1] or {}
  state:write("\n")
  write_pair(state, ("Smallest %s bytes"):format(noun), all.min or 0)
  write_pair(state, ("Largest %s bytes"):format(noun), all.max or 0)
  write_pair(state, total_label, all.events or 0)
  write_pair(state, "Total bytes", all.sum or 0)
end

---@param state gprofng.State
function heap.statistics(state)
  write_peak(state)
  write_sizes(
    state,
    "Memory Allocations Statistics",
    "allocation",
    "Total allocations",
    "size",
    "alloc_count"
  )
  write_sizes(
    state,
    "Memory Leaks Statistics",
    "leaked",
    "Total leaked",
    "live_bytes",
    "live_count"
  )
  state:write("\n")
end

return heap
