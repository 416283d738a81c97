-- profsh trust [--revoke]: lets what the project's .profsh/ holds now run outside the sandbox.
local commands = require("profsh.cli.commands")
local inputs = require("profsh.cli.inputs")
local messages = require("profsh.messages")
local profsh = require("profsh")
local project = require("profsh.script.project")
local script = require("profsh.cli.script")
local session = require("profsh.cli.session")
local trust = require("profsh.script.trust")

local COLUMNS = { { "file", "text" }, { "state", "text" }, { "summary", "text" } }

--- A link to outside the project is not read, and so has no summary.
local function summary_of(folder, name)
  local source = { name = name, file = folder .. "/" .. name, origin = "project", home = folder }
  local is_read, chosen = pcall(script.read, source)
  return is_read and chosen.header.summary or nil
end

local function state_of(file, before)
  if not before[file.name] then
    return "new"
  end
  return before[file.name] == file.digest and "unchanged" or "changed"
end

local function table_of(folder, content)
  local before, rows = trust.remembered(folder) or {}, {}
  for index, file in ipairs(content) do
    rows[index] = { file = file.name, state = state_of(file, before) }
    if file.name:find("%.lua$") then
      rows[index].summary = summary_of(folder, file.name)
    end
    before[file.name] = nil
  end
  for name in pairs(before) do
    table.insert(rows, { file = name, state = "removed" })
  end
  return profsh.table({ columns = COLUMNS, rows = rows }):sort("file")
end

---@param words string[]
---@return integer
return function(words)
  local line = commands.parse("trust", words)
  local folders = project.folders()
  if line.words[1] or line.settings.sandbox then
    messages.usage("trust takes no names and no --sandbox; run it inside the project")
  elseif not folders[1] then
    messages.fail(1, "there is no .profsh/ in or above this folder")
  end
  local run = session.begin(inputs.new({}, line))
  for _, folder in ipairs(folders) do
    if line.own.revoke then
      local template = trust.revoke(folder) and "%s is no longer trusted." or "%s was not trusted."
      run.output:show(template:format(folder))
    else
      local content = trust.content(folder)
      run.output:show(table_of(folder, content), folder)
      trust.grant(folder, content)
      run.output:show("These now run outside the sandbox, until any of them changes.")
    end
  end
  return run:finish()
end
