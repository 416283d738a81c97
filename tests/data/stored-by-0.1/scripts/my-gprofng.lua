--- gprofng display text: its commands, on any trace.
-- Usage: profsh gprofng [display text] -COMMAND [ARGUMENT]... EXPERIMENT...
--
-- Commands run in order, and may be shortened. Without any, they are read from standard input.
--   Reports     functions, callers-callees, calltree, lines, source F, disasm F, header
--   Heap        allocs, leaks, heapstat
--   Objects     threads, cpus, samples, seconds, processes, experiment_ids, datasize, duration,
--               indxobj NAME, indxobj_list, indxobj_define NAME EXPRESSION
--   Selection   thread_list, thread_select LIST, filters EXPRESSION
--   Settings    metrics LIST, sort METRIC, limit N, compare on|off|delta|ratio
--   Control     script FILE, outfile FILE, quit
-- @raw
local commands = require("gprofng.commands")

local words, steps, paths = { table.unpack(arg) }, {}, {}
local index = words[1] == "display" and words[2] == "text" and 3 or 1
while words[index] do
  local word = words[index]
  if word == "-" then
    table.insert(steps, { commands.find("script"), "-" })
  elseif word:find("^%-") then
    local command = commands.find((word:gsub("^%-%-?", "")))
    if index + command.count > #words then
      profsh.usage(("%s needs %d argument(s)"):format(word, command.count))
    end
    table.insert(steps, { command, table.unpack(words, index + 1, index + command.count) })
    index = index + command.count
  else
    table.insert(paths, word)
  end
  index = index + 1
end
if #paths == 0 then
  profsh.usage("gprofng needs an experiment; try --help")
end

local state = require("gprofng.state").open(paths)
for _, step in ipairs(#steps > 0 and steps or { { commands.find("script"), "-" } }) do
  if not state.has_quit then
    step[1].run(state, table.unpack(step, 2))
  end
end
state:redirect("-")
