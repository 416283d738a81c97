-- Processes and threads by gprofng's numbers, and the commands that select events.
local selection = {}

---@class gprofng.Process
---@field test string an expression that holds for its events
---@field pid? integer
---@field name? string
---@field threads integer[] tids, in order of their first event
---@field key string
---@field number integer

local PROCESS_FIELDS = { "input", "experiment", "pid" }

--- The fields that tell this trace's processes apart.
---@param view profsh.Trace
---@return string[]
function selection.process_fields(view)
  local fields = {}
  for _, field in ipairs(PROCESS_FIELDS) do
    if field == "input" or view:has(field) then
      table.insert(fields, field)
    end
  end
  return fields
end

--- Returns a key for the process of a row that has the `process_fields`.
---@param row table
---@return string
function selection.key_of(row)
  return ("%s\0%s\0%s"):format(row.input, row.experiment, row.pid)
end

local function process_of(row, fields)
  local tests = {}
  for index, field in ipairs(fields) do
    tests[index] = ("%s == %q"):format(field, row[field])
  end
  return {
    key = selection.key_of(row),
    test = table.concat(tests, " and "),
    input = row.input,
    experiment = row.experiment or "",
    pid = row.pid,
    name = row.process,
    threads = {},
    first = {},
  }
end

local function add_threads(processes, view)
  local fields = selection.process_fields(view)
  local columns = { fields, { first = view:has("time") and "min(time)" or "min(0)" } }
  for _, field in ipairs({ "process", "tid" }) do
    if view:has(field) then
      table.insert(columns, { field })
    end
  end
  for _, row in ipairs(view:group(columns)) do
    local process = processes[selection.key_of(row)]
    if not process then
      process = process_of(row, fields)
      processes[process.key] = process
      table.insert(processes, process)
    end
    if row.tid then
      if not process.first[row.tid] then
        table.insert(process.threads, row.tid)
      end
      process.first[row.tid] = math.min(process.first[row.tid] or math.huge, row.first or 0)
    end
  end
end

--- Returns the processes as a list, which is also indexed by key. The order is gprofng's: each
--- founder process, then its descendants by name.
---@param state gprofng.State
---@return gprofng.Process[]
function selection.processes(state)
  if state.processes then
    return state.processes
  end
  local processes, info, places = {}, state.whole:info(), {}
  for _, kind in ipairs(info.kinds) do
    add_threads(processes, state.whole:kind(kind.name))
  end
  for index, input in ipairs(info.inputs) do
    places[input.path] = places[input.path] or index
  end
  local function order(process)
    local lineage = process.experiment:match("^_.*") or ""
    return ("%9d %s %9d %s"):format(places[process.input], lineage, process.pid or 0, process.key)
  end
  table.sort(processes, function(a, b)
    return order(a) < order(b)
  end)
  for number, process in ipairs(processes) do
    process.number = number
    table.sort(process.threads, function(a, b)
      return process.first[a] < process.first[b] or process.first[a] == process.first[b] and a < b
    end)
  end
  state.processes = processes
  return processes
end

--- Whether a list such as "1,3-5" or "all" has the number.
local function lists(text, number)
  for item in text:gmatch("[^,]+") do
    local low, high = item:match("^(%d+)%-?(%d*)$")
    if not low and item ~= "all" then
      profsh.usage(("'%s' is no number, range or 'all'"):format(item))
    elseif not low or number >= tonumber(low) and number <= (tonumber(high) or tonumber(low)) then
      return true
    end
  end
  return false
end

local function thread_test(state)
  local tests = {}
  for number, process in ipairs(selection.processes(state)) do
    local chosen = {}
    for thread, tid in ipairs(process.threads) do
      if lists(state.selected[number] or "", thread) then
        table.insert(chosen, "tid == " .. tid)
      end
    end
    if #chosen > 0 then
      local threads = #chosen < #process.threads and table.concat(chosen, " or ") or "true"
      table.insert(tests, ("%s and (%s)"):format(process.test, threads))
    end
  end
  return #tests > 0 and table.concat(tests, " or ") or "false"
end

--- The view's events that the current filter or thread selection keeps.
---@param state gprofng.State
---@param view profsh.Trace
---@return profsh.Trace
function selection.apply(state, view)
  if state.filter then
    return view:where(
      require("profsh.scripts.gprofng.filter").translate(state, view, state.filter, "test")
    )
  end
  return state.selected and view:where(thread_test(state)) or view
end

---@param state gprofng.State
function selection.thread_list(state)
  state:write("Exp Sel Total\n=== === =====\n")
  for number, process in ipairs(selection.processes(state)) do
    local selected = not state.selected and "all" or state.selected[number] or "none"
    state:write(("%3d %-3s %5d\n"):format(number, selected, #process.threads))
  end
end

--- Takes "2", "1,3-5", or the same by process, as in "1:2+3:all". It replaces any filter.
---@param state gprofng.State
---@param text string
function selection.thread_select(state, text)
  state.selected, state.filter = {}, nil
  for part in text:gmatch("[^+]+") do
    local processes, threads = part:match("^(.*):(.*)$")
    for number in ipairs(selection.processes(state)) do
      if lists(processes or "all", number) then
        state.selected[number] = threads or part
      end
    end
  end
  selection.thread_list(state)
end

---@param state gprofng.State
---@param text string
function selection.filters(state, text)
  require("profsh.scripts.gprofng.filter").translate(state, state.whole, text, "test")
  state.filter = text
  state:write(('current filter setting: "%s"\n'):format(profsh.escape.terminal(text)))
end

---@param state gprofng.State
function selection.header(state)
  for index, trace in ipairs(state.traces) do
    local info, lines = trace:info(), { "Experiment: " .. state.paths[index] }
    for _, fact in ipairs(info.facts) do
      table.insert(lines, ("%s: %s"):format(fact.name, fact.value))
    end
    for _, warning in ipairs(info.warnings) do
      table.insert(lines, "*** Warning: " .. warning)
    end
    table.insert(lines, ("Data Collection Duration: %.9f"):format((info.duration or 0) / 1e9))
    state:write(profsh.escape.lines(table.concat(lines, "\n")), "\n\n")
  end
end

return selection
