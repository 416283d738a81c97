-- Assigns runs to the old and new sides for `check` and `diff`, and detects misplaced runs. A
-- "loose" run is a TRACE argument that follows neither --before nor --after.
local runs = {}

---@param run profsh.Trace
---@return string
function runs.name(run)
  local inputs = run:info({ events = false }).inputs
  return #inputs == 1 and inputs[1].path or ("%d merged inputs"):format(#inputs)
end

---@param list profsh.Trace[]
---@return string
function runs.names(list)
  local names = {}
  for index, run in ipairs(list) do
    names[index] = runs.name(run)
  end
  return table.concat(names, ", ")
end

--- The old runs, then the new ones.
---@param before profsh.Trace[]
---@param after profsh.Trace[]
---@return profsh.Trace[]
function runs.join(before, after)
  return table.move(after, 1, #after, #before + 1, table.move(before, 1, #before, 1, {}))
end

--- What is missing from a run would look like a change in the program. Call this after any heap
--- dumps have been read, since some damage shows only then.
---@param list profsh.Trace[]
function runs.refuse_damaged(list)
  for _, run in ipairs(list) do
    if run:info({ events = false }).warnings[1] then
      local template = "data was lost from %s, which would look like a change; "
        .. "record it again, or give --allow-damaged"
      error(template:format(runs.name(run)), 0)
    end
  end
end

local function folder_of(path)
  return (path:gsub("^%./", ""):gsub("[^/]*/*$", ""))
end

--- The path without the last number in its name: old-1.data and old-2.data belong to one series.
local function series_of(path)
  return (path:gsub("^%./", ""):gsub("/+$", ""):gsub("%d+([^%d/]*)$", "%1"))
end

--- Whether some of the loose runs, but not all, are in one group with a run of the option.
local function is_mixed(of_option, loose, group_of)
  local groups, inside = {}, 0
  for _, run in ipairs(of_option) do
    groups[group_of(runs.name(run))] = true
  end
  for _, run in ipairs(loose) do
    if groups[group_of(runs.name(run))] then
      inside = inside + 1
    end
  end
  return inside > 0 and inside < #loose
end

--- An option takes one word, so `--before old/*` puts all but the first file on the wrong side.
local function refuse_spill(option, of_option, loose)
  if is_mixed(of_option, loose, folder_of) or is_mixed(of_option, loose, series_of) then
    local template = "%s takes one word, and runs that seem to belong with it are mixed with others"
      .. "\n%s: %s\nthe other side: %s"
      .. "\nname a folder of runs, or put --before or --after in front of each run"
    profsh.usage(template:format(option, option, runs.names(of_option), runs.names(loose)))
  end
end

--- The old and the new runs. Traces that follow no option are on the side that has none.
---@param opts {before: profsh.Trace[], after: profsh.Trace[]}
---@param loose profsh.Trace[]
---@return profsh.Trace[] before, profsh.Trace[] after
function runs.sides(opts, loose)
  if #opts.after == 0 then
    refuse_spill("--before", opts.before, loose)
    return opts.before, loose
  elseif #opts.before == 0 then
    refuse_spill("--after", opts.after, loose)
    return loose, opts.after
  elseif #loose > 0 then
    local template = "--before and --after take one word each, which leaves no side for: %s"
      .. "\nname a folder of runs, or repeat the option"
    profsh.usage(template:format(runs.names(loose)))
  end
  return opts.before, opts.after
end

--- The runs that share no function with any other in the list, and so probably profile another
--- program.
---@param list profsh.Trace[]
---@return profsh.Trace[]
function runs.strangers(list)
  if #list < 2 then
    return {}
  end
  local first_run, has_company, strangers = {}, {}, {}
  for index, run in ipairs(list) do
    for _, row in ipairs(run:functions()) do
      local first = first_run[row.name] or index
      first_run[row.name] = first
      if first ~= index then
        has_company[first], has_company[index] = true, true
      end
    end
  end
  for index, run in ipairs(list) do
    if not has_company[index] and run:total() ~= 0 then
      table.insert(strangers, run)
    end
  end
  return strangers
end

--- A table of each run with its side and its total.
---@param before profsh.Trace[]
---@param after profsh.Trace[]
---@param unit profsh.Unit
---@return profsh.Table
function runs.table(before, after, unit)
  local rows = {}
  for index, run in ipairs(runs.join(before, after)) do
    rows[index] = { index <= #before and "old" or "new", run:total(), runs.name(run) }
  end
  return profsh.table({ columns = { "side", { "total", unit }, "run" }, rows = rows })
end

return runs
