-- The commands, by name.
local callgraph = require("profsh.scripts.gprofng.callgraph")
local code = require("profsh.scripts.gprofng.code")
local heap = require("profsh.scripts.gprofng.heap")
local listing = require("profsh.scripts.gprofng.listing")
local metrics = require("profsh.scripts.gprofng.metrics")
local objects = require("profsh.scripts.gprofng.objects")
local selection = require("profsh.scripts.gprofng.selection")

local commands = {}

local SCRIPT_NESTING_LIMIT = 20

local function limit(state, text)
  state.limit = math.tointeger(tonumber(text))
  if not state.limit then
    profsh.usage("limit takes a number, not " .. text)
  end
  io.stderr:write(("Print limit set to %d\n"):format(state.limit))
end

local function compare(state, mode)
  if not (" on off delta ratio "):find(" " .. mode .. " ", 1, true) then
    profsh.usage("compare takes on, off, delta or ratio, not " .. mode)
  end
  state.compare = mode ~= "off" and #state.paths > 1 and mode or nil
end

--- In a script an argument may be in quotes, and the last one is the rest of the line.
local function split_arguments(text, count)
  local arguments = {}
  for position = 1, count do
    local _, word, rest = text:match("^([\"'])(.-)%1%s+(.*)$")
    if position == count then
      word = select(2, text:match("^([\"'])(.*)%1$")) or text
    elseif not word then
      word, rest = text:match("^(%S*)%s*(.*)$")
    end
    if word ~= "" then
      arguments[position] = word
    end
    text = rest
  end
  return arguments
end

local function script(state, path)
  state.nesting = state.nesting + 1
  if state.nesting > SCRIPT_NESTING_LIMIT then
    profsh.usage(("scripts are nested more than %d deep"):format(SCRIPT_NESTING_LIMIT))
  end
  local text = path == "-" and io.read("a") or profsh.read_text(path)
  for line in text:gsub("\\\r?\n", ""):gmatch("[^\r\n]+") do
    local name, rest = line:match("^%s*(%S+)%s*(.-)%s*$")
    if name and name:find("^#") then
      state:write(profsh.escape.terminal(line), "\n")
    elseif name and not state.has_quit then
      local command = commands.find(name)
      local arguments = split_arguments(rest, command.count)
      if #arguments < command.count then
        profsh.usage(("%s: %s needs %d argument(s)"):format(path, name, command.count))
      end
      command.run(state, table.unpack(arguments))
    end
  end
  state.nesting = state.nesting - 1
end

local function outfile(state, path)
  state:redirect(path)
end

local function quit(state)
  state.has_quit = true
end

--- Each entry is a command's name, its number of arguments, and its function.
local ALL = {
  { "functions", 0, listing.functions },
  { "lines", 0, listing.lines },
  { "callers-callees", 0, callgraph.callers_callees },
  { "calltree", 0, callgraph.tree },
  { "source", 1, code.source },
  { "src", 1, code.source },
  { "disasm", 1, code.disasm },
  { "allocs", 0, heap.allocs },
  { "leaks", 0, heap.leaks },
  { "heapstat", 0, heap.statistics },
  { "indxobj", 1, objects.show },
  { "indxobj_list", 0, objects.list },
  { "indxobj_define", 2, objects.define },
  { "thread_list", 0, selection.thread_list },
  { "thread_select", 1, selection.thread_select },
  { "filters", 1, selection.filters },
  { "header", 0, selection.header },
  { "metrics", 1, metrics.choose },
  { "sort", 1, metrics.sort },
  { "limit", 1, limit },
  { "compare", 1, compare },
  { "script", 1, script },
  { "outfile", 1, outfile },
  { "quit", 0, quit },
  { "exit", 0, quit },
}
for _, name in ipairs(objects.NAMES) do
  local function show(state)
    objects.show(state, name)
  end
  table.insert(ALL, { name:lower(), 0, show })
end

--- Returns the command with this name, or the only one with this prefix. "heap" is not taken as a
--- prefix, because the original has a different command of that name.
---@param name string
---@return {count: integer, run: function}
function commands.find(name)
  local found, names = {}, {}
  for index, entry in ipairs(ALL) do
    names[index] = entry[1]
    if entry[1] == name then
      return { count = entry[2], run = entry[3] }
    end
    if name ~= "heap" and entry[1]:sub(1, #name) == name then
      table.insert(found, entry)
    end
  end
  if #found ~= 1 then
    local template = "the gprofng command '%s' is not supported; these are: %s"
    profsh.usage(template:format(name, table.concat(names, ", ")))
  end
  return { count = found[1][2], run = found[1][3] }
end

return commands
