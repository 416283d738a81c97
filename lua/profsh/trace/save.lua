-- Implements trace:save, which types/trace.lua documents.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local save = {}

--- A row of the table in src/writers/formats.c.
---@class profsh.ExportFormat
---@field name string
---@field file_names string[] in which `*` stands for any text; the first is the usual one
---@field has_one_metric boolean

---@type profsh.ExportFormat[]
local EXPORTS = core.exports

local BY_NAME, NAMES = {}, {}
for index, export in ipairs(EXPORTS) do
  BY_NAME[export.name], NAMES[index] = export, export.name
end

local function matches(name, glob)
  return name:find("^" .. glob:gsub("%.", "%%."):gsub("%*", ".*") .. "$") ~= nil
end

local function format_of(path)
  local name, endings = path:match("[^/]*$"):lower(), {}
  for _, export in ipairs(EXPORTS) do
    for _, glob in ipairs(export.file_names) do
      if matches(name, glob) then
        return export.name
      end
    end
    table.insert(endings, export.file_names[1]:sub(2))
  end
  require("profsh.messages").usage(
    "the name %s tells no format: end it in %s or %s, or name one of %s",
    path,
    table.concat(endings, ", ", 1, #endings - 1),
    endings[#endings],
    table.concat(NAMES, ", ")
  )
end

--- Notes which of the trace's costs are not in the file.
local function note_losses(trace, format)
  local note, current = require("profsh.messages").note, core.measure(trace).name
  for _, kind in ipairs(core.kinds(trace)) do
    if kind.name == current and kind.stacks == "arcs" then
      note("this trace has caller-callee arcs and no stacks, so the export has only self costs")
    elseif kind.name == current and trace:info().events == 0 then
      note("there are no events to export")
    elseif kind.name == current and BY_NAME[format].has_one_metric and trace:total() == 0 then
      note(("the total of %s is 0; --metric gives another"):format(trace:info().quantity))
    elseif kind.name ~= current and kind.events > 0 and #kind.metrics > 0 then
      local template = "an export holds one kind of event, here %s; --kind %s gives another"
      note(template:format(current, kind.name))
    end
  end
end

function save:save(path, format)
  arguments.expect(path, "string", "the path to save to")
  format = format or format_of(path)
  arguments.one_of(format, NAMES, "there is no export format")
  local draft <close> = require("profsh.files").create(path)
  if format == "pprof" and require("profsh.system").terminal(draft.file) then
    require("profsh.messages").usage("pprof is binary; name a file for it, or use a pipe")
  end
  core.write(self, format, draft.file)
  draft:commit()
  note_losses(self, format)
end

return save
