-- The method of a trace that exports it. It is documented in types/trace.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local save = {}

local FORMATS = { "callgrind", "chrome", "folded", "pprof", "speedscope" }
local HAS_ONE_METRIC = { folded = true, speedscope = true }

--- The first pattern that a file's name matches gives its format.
local BY_NAME = {
  { "%.pb%.gz$", "pprof" },
  { "%.pprof$", "pprof" },
  { "%.folded$", "folded" },
  { "%.collapsed$", "folded" },
  { "%.speedscope%.json$", "speedscope" },
  { "%.speedscope$", "speedscope" },
  { "%.json$", "chrome" },
  { "%.callgrind$", "callgrind" },
  { "^callgrind%.out", "callgrind" },
}

local function format_of(path)
  local name = path:match("[^/]*$"):lower()
  for _, rule in ipairs(BY_NAME) do
    if name:find(rule[1]) then
      return rule[2]
    end
  end
  require("profsh.messages").usage(
    "the name %s tells no format: end it in .pb.gz, .folded, .speedscope.json, .callgrind or "
      .. ".json, or name one of %s",
    path,
    table.concat(FORMATS, ", ")
  )
end

--- Says which of the trace's costs are not in the file.
local function note_losses(trace, format)
  local note, current = require("profsh.messages").note, core.measure(trace).name
  for _, kind in ipairs(core.kinds(trace)) do
    if kind.name == current and kind.stacks == "arcs" then
      note("this trace has caller-callee arcs and no stacks, so the export has only self costs")
    elseif kind.name == current and trace:info().events == 0 then
      note("there are no events to export")
    elseif kind.name == current and HAS_ONE_METRIC[format] and trace:total() == 0 then
      note(("the total of %s is 0; --metric gives another"):format(trace:info().metric))
    elseif kind.name ~= current and kind.events > 0 and #kind.metrics > 0 then
      local template = "an export holds one kind of event, here %s; --kind %s gives another"
      note(template:format(current, kind.name))
    end
  end
end

function save:save(path, format)
  arguments.expect(path, "string", "the path to save to")
  format = format or format_of(path)
  arguments.one_of(format, FORMATS, "there is no export format")
  local draft <close> = require("profsh.files").create(path)
  if format == "pprof" and require("profsh.system").terminal(draft.file) then
    require("profsh.messages").usage("pprof is binary; name a file for it, or use a pipe")
  end
  core.write(self, format, draft.file)
  draft:commit()
  note_losses(self, format)
end

return save
