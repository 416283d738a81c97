-- Runs a script on the browser's view, and turns what it shows into sections of a list.
local Tree = require("profsh.browse.tree_section")
local canvas = require("profsh.browse.canvas")
local errors = require("profsh.cli.errors")
local files = require("profsh.files")
local format = require("profsh.format")
local grid = require("profsh.present.grid")
local inspect = require("profsh.present.inspect")
local lua_code = require("profsh.browse.lua_code")
local output = require("profsh.render.output")
local profsh = require("profsh")
local running = require("profsh.script.running")
local sections = require("profsh.browse.sections")
local session = require("profsh.cli.session")
local system = require("profsh.system")
local trace_state = require("profsh.trace.state")

local reports = {}

--- A draft in memory, which takes what the script prints.
local function scratch_draft()
  local draft = files.create("-", true)
  draft.file = assert(system.scratch())
  function draft.commit() end
  return draft
end

--- A renderer that appends to `parts`. Its `finish` adds what was printed since the last part.
---@return profsh.Renderer
local function collector(parts, draft)
  local renderer, taken = {}, 0
  function renderer.finish()
    draft.file:seek("set", taken)
    local printed = draft.file:read("a")
    taken = draft.file:seek("end")
    if printed ~= "" then
      table.insert(parts, sections.of_text(printed, canvas.columns))
    end
  end
  local function add(section, title)
    renderer.finish()
    section.title = title
    table.insert(parts, section)
  end
  function renderer.table(block)
    local rows = block.is_limited and block.rows:head(block.count) or block.rows
    add(sections.of_table(rows), block.title)
  end
  function renderer.tree(block)
    add(Tree.of_calls(block.root, trace_state.is_tree_of_difference(block.root)), block.title)
  end
  function renderer.text(text, title)
    add(sections.of_text(text, canvas.columns), title)
  end
  function renderer.value(value, title)
    renderer.text(inspect(value), title)
  end
  function renderer.trace(trace, title)
    local lines = {}
    for index, line in ipairs(grid.summary(trace)) do
      lines[index] = format.pad(line[1], 10) .. line[2]
    end
    renderer.text(table.concat(lines, "\n"), title)
  end
  return renderer
end

--- Runs a script, given with its options and arguments, and returns what it showed. If it fails,
--- its error comes last.
---@param browser profsh.Browser
---@param view profsh.BrowserView
---@param words string[]
---@return profsh.Section[]
function reports.run(browser, view, words)
  local parts, draft, outer = {}, scratch_draft(), running.current
  local out = output.open(draft, {})
  local renderer = collector(parts, draft)
  rawset(out, "renderer", renderer)
  local arguments = { table.unpack(words, 2) }
  table.insert(arguments, {
    view = function(other) -- a baseline that the script opens is narrowed alike
      return view:repeat_on(browser.inputs:narrow(other, nil, true))
    end,
  })
  session.begin(browser.inputs, out)
  local has_finished, problem = pcall(profsh.report, words[1], view.trace, table.unpack(arguments))
  if not has_finished and not session.has_exited then
    renderer.text(errors.without_own_place(tostring(problem)))
  end
  renderer.finish()
  session.return_to(outer)
  if #parts == 0 then
    renderer.text(words[1] .. " shows nothing for this view.")
  end
  return parts
end

--- The statement that runs the same script on `view`.
---@param words string[]
---@return string
function reports.code(words)
  local rest = words[2] and ", " .. lua_code.arguments({ table.unpack(words, 2) }) or ""
  return ("profsh.report(%s, view%s)"):format(lua_code.literal(words[1]), rest)
end

return reports
