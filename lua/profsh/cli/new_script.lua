-- Creates a script where profsh will find it by name, for `profsh new` and for the browser.
local commands = require("profsh.cli.commands")
local files = require("profsh.files")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local system = require("profsh.system")

local new_script = {}

local function place_for(name)
  if name:find("%.lua$") or name:find("/") then
    local file = name:gsub("%.lua$", "") .. ".lua"
    return file, file
  elseif not name:find("^%w[%w_-]*$") or commands.BY_NAME[name] then
    messages.usage("%s cannot be a script's name; use letters, digits, - and _", name)
  end
  local existing = path.find(name)
  if existing then
    messages.usage("there is already a script named %s (%s)", name, existing.file)
  end
  local folder = path.project_folder() or path.user_folder("config")
  local file = (folder or ".") .. "/" .. name .. ".lua"
  return file, folder and name or file
end

--- Writes a new script, never over an existing one.
---@param name string a script's name, or a path
---@param text string
---@return string file, string run_as the word that runs it
function new_script.create(name, text)
  local file, run_as = place_for(name)
  if system.stat(file) then
    messages.fail(1, file .. " exists already")
  end
  system.make_folders(files.folder_of(file))
  files.write(file, text, true)
  return file, run_as
end

return new_script
