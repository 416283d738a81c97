--- Which modules lack names, where profsh searched for their files, and which option would help.
-- `unnamed` is the part of `self` that has no name. `unnamed_total` counts every stack with such a
-- frame, so it also shows a module that only calls others.
-- @flag --all   Also list the searched paths for modules whose names were found
local NO_MODULE, UNNAMED = "(no module)", "unnamed in "
local DEBUGINFOD_COMMAND = 'DEBUGINFOD_URLS="${DEBUGINFOD_URLS:-https://debuginfod.elfutils.org}" '
  .. "profsh symbols --debuginfod %s"
--- How to install the debug package of a file, on the systems that have the file `sign`.
local PACKAGE_COMMANDS = {
  {
    sign = "/etc/debian_version",
    command = "sudo apt-get install $(find-dbgsym-packages %s)  # needs debian-goodies",
  },
  { sign = "/etc/redhat-release", command = "sudo dnf debuginfo-install $(rpm -qf %s)" },
}

local costs = {}
local function cost_of(name)
  costs[name] = costs[name] or { module = name, self = 0, unnamed = 0 }
  return costs[name]
end

local by_module = trace:by("module"):functions()
for _, row in ipairs(by_module) do
  cost_of(row.name).self, cost_of(row.name).total = row.self, row.total
end
local by_naming = trace:by(function(frame)
  return frame.unknown and UNNAMED .. (frame.module or NO_MODULE) or "named"
end)
for _, row in ipairs(by_naming:functions()) do
  if row.name:sub(1, #UNNAMED) == UNNAMED then
    local cost = cost_of(row.name:sub(#UNNAMED + 1))
    cost.unnamed, cost.unnamed_total = row.self, row.total
  end
end

---@param module table a row of `trace:info().modules`
---@return string
local function advice_for(module)
  local build = module.build_id and "build " .. module.build_id or "the build that ran"
  if module.state == "named" then
    return "the profiler had no names for it; record again where it can find them"
  elseif module.name == "[jit]" then
    return "have the runtime write a perf map, and pass --symbols DIR if it is not in /tmp"
  elseif module.name == "[vdso]" then
    return "pass --symbols DIR with the kernel's unstripped vdso"
  elseif module.name == "[kernel.kallsyms]" or module.name:find("%.ko[.%a]*$") then
    return "pass --kallsyms FILE, a copy of /proc/kallsyms made by root in the same boot"
  elseif module.state == "stripped" then
    return ("install the debug file of %s, or pass --symbols DIR or --debuginfod"):format(build)
  elseif module.state == "resolved" then
    return "its symbol table does not cover these addresses"
  end
  return ("pass --symbols DIR or --sysroot DIR with %s, or --exe FILE if it is the program"):format(
    build
  )
end

--- Commands that fetch the debug file of a stripped module.
---@param module table a row of `trace:info().modules`
---@return string[]
local function commands_for(module)
  local commands, quote = {}, profsh.escape.shell
  if module.state ~= "stripped" or not module.file or not profsh.is_file(module.file) then
    return commands
  end
  if
    not module.file:find("^/usr/local/")
    and (module.file:find("^/usr/") or module.file:find("^/lib"))
  then
    for _, system in ipairs(PACKAGE_COMMANDS) do
      if profsh.is_file(system.sign) then
        table.insert(commands, system.command:format(quote(module.file)))
      end
    end
  end
  local input = trace:info({ events = false }).inputs[1].path
  table.insert(commands, DEBUGINFOD_COMMAND:format(quote(input)))
  return commands
end

local places, commands = {}, {}
for _, module in ipairs(trace:info().modules) do
  local cost = costs[module.name or NO_MODULE]
  local lacks_names = cost and (cost.unnamed_total or cost.unnamed) ~= 0
  -- Several files may share a name; report the one that failed to resolve.
  if cost and (not cost.state or cost.state == "resolved") then
    cost.state, cost.file = module.state, module.debug_file or module.file
    cost.advice = lacks_names and module.name and advice_for(module) or nil
    cost.commands = lacks_names and commands_for(module) or nil
  end
  if cost and (opts.all or lacks_names and module.state ~= "resolved") then
    for path in (module.searched or ""):gmatch("[^\n]+") do
      table.insert(places, { module = module.name, path = path })
    end
  end
end

local rows, advice, is_listed, unit = {}, {}, {}, by_module.facts.unit
for _, row in ipairs(by_module) do
  local cost = costs[row.name]
  cost.unnamed_total = cost.unnamed_total or cost.total and 0
  if row.name == NO_MODULE and (cost.unnamed_total or cost.unnamed) ~= 0 then
    cost.advice = "no known module holds these addresses: stacks may be broken by code without "
      .. "frame pointers, or --exe FILE is missing"
  end
  table.insert(rows, cost)
  advice[#advice + 1] = cost.advice and cost
  for _, command in ipairs(cost.commands or {}) do
    if not is_listed[command] then
      is_listed[command] = true
      table.insert(commands, command)
    end
  end
end

local shares = by_module.facts.total ~= 0 and not trace:info().difference or nil
local columns = {
  "module",
  { "self", unit, share = shares },
  { "unnamed", unit, share = shares },
  { "total", unit },
  { "unnamed_total", unit },
  "state",
  "file",
}
show(
  profsh.table({ columns = columns, rows = rows, facts = by_module.facts }),
  "Modules",
  { limit = 40 }
)
if #advice > 0 then
  show(
    profsh.table({ columns = { "module", "advice" }, rows = advice }),
    "What to do",
    { limit = 40 }
  )
end
if #commands > 0 and opts.for_people then
  show(table.concat(commands, "\n"), "Commands that fetch names; any one for a module will do")
end
if #places > 0 then
  show(
    profsh.table({ columns = { "module", "path" }, rows = places }),
    "Where profsh looked",
    { limit = 60 }
  )
end
