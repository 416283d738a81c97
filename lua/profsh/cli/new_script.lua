-- Creates a script, a saved view or a reader where profsh will find it by name, for `profsh new`
-- and for the browser.
local commands = require("profsh.cli.commands")
local files = require("profsh.files")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local project = require("profsh.script.project")
local system = require("profsh.system")

local new_script = {}

local NOUNS = { views = "saved view", readers = "reader" }

--- Splits views/NAME and readers/NAME. Returns the subfolder, if any, the name, and what it names.
---@param word string
---@return string? subfolder, string name, string noun
function new_script.split(word)
  local subfolder, name = word:match("^(%l+)/([^/]+)$")
  if NOUNS[subfolder] then
    return subfolder, (name:gsub("%.lua$", "")), NOUNS[subfolder]
  end
  return nil, word, "script"
end

--- Returns the file to write, and the word that finds it.
local function place_for(word)
  local subfolder, name, noun = new_script.split(word)
  if not subfolder and (word:find("%.lua$") or word:find("/")) then
    local file = word:gsub("%.lua$", "") .. ".lua"
    return file, file
  end
  local is_reserved = not subfolder and (name == "config" or commands.comes_first(name))
  if not name:find("^%w[%w_-]*$") or is_reserved then
    messages.usage("%s cannot be a script's name; use letters, digits, - and _", name)
  end
  local existing = path.find(name, subfolder)
  if existing and existing.origin ~= "bundled" then
    messages.usage("there is already a %s named %s (%s)", noun, name, existing.file)
  elseif existing then
    messages.note(("yours will hide bundled/%s"):format(name))
  end
  local folder = project.folder_for_new_files()
    or messages.fail(1, ("there is neither a repository nor a HOME; try %s.lua"):format(name))
  return ("%s/%s%s.lua"):format(folder, subfolder and subfolder .. "/" or "", name), name
end

--- Writes a new file, never over an existing one.
---@param name string NAME, views/NAME, readers/NAME, or a path
---@param text string
---@return string file, string run_as the word that finds it
function new_script.create(name, text)
  local file, run_as = place_for(name)
  if system.stat(file) then
    messages.fail(1, file .. " exists already")
  end
  system.make_folders(files.folder_of(file))
  project.forget_folders()
  files.write(file, text, true)
  return file, run_as
end

return new_script
