-- The lines typed at the prompt, kept in the user's state folder. Each is appended at once, so
-- that prompts running at the same time do not overwrite each other's lines.
local files = require("profsh.files")
local project = require("profsh.script.project")
local system = require("profsh.system")

local history = {}

local KEPT = 1000

local folder = project.user_folder("state")
local file = folder and system.make_folders(folder) and folder .. "/history"

--- The most recent lines, oldest first. A file that has grown to twice as many is cut to them.
---@return string[]
function history.load()
  local lines = {}
  local is_readable, text = pcall(files.read, file)
  for line in (is_readable and text or ""):gmatch("[^\n]+") do
    table.insert(lines, line)
  end
  local recent = table.move(lines, math.max(1, #lines - KEPT + 1), #lines, 1, {})
  if #lines > 2 * KEPT then
    pcall(files.write, file, table.concat(recent, "\n") .. "\n")
  end
  return recent
end

--- Appends a line. A failure to write is ignored, since only the history is lost.
---@param line string
function history.append(line)
  local output <close> = file and io.open(file, "a") or nil
  if output then
    output:write(line, "\n")
  end
end

return history
