-- Finds the folders in which a user and a team keep their files.
local files = require("profsh.files")
local system = require("profsh.system")

local project = {}

local REPOSITORY_MARKS = { ".git", ".hg", ".jj" }

--- profsh's folder in the user's XDG configuration or state directory.
---@param kind "config"|"state"
---@return string?
function project.user_folder(kind)
  local base, home = os.getenv("XDG_" .. kind:upper() .. "_HOME") or "", os.getenv("HOME") or ""
  if not base:find("^/") then
    base = home:find("^/") and home .. (kind == "config" and "/.config" or "/.local/state") or ""
  end
  return base ~= "" and base .. "/profsh" or nil
end

local function child(folder, name)
  return folder:gsub("/$", "") .. "/" .. name
end

--- Iterates over a folder and those above it.
local function upwards(start)
  local following = system.real_path(start)
  return function()
    local folder = following
    following = folder and folder ~= "/" and files.folder_of(folder) or nil
    return folder
  end
end

local function is_repository(folder)
  for _, mark in ipairs(REPOSITORY_MARKS) do
    if system.stat(child(folder, mark)) then
      return true
    end
  end
  return false
end

local function find_folders()
  local found = {}
  for folder in upwards(".") do
    if system.stat(child(folder, ".profsh")) == "folder" then
      table.insert(found, child(folder, ".profsh"))
    end
    if found[1] and is_repository(folder) then
      break
    end
  end
  return found
end

---@type string[]?
local known_folders

--- Every .profsh/ from the working directory up to its repository's root, nearest first. The search
--- passes a repository that has none, since that may be a submodule of one that has.
---@return string[]
function project.folders()
  known_folders = known_folders or find_folders()
  return known_folders
end

--- Makes the next lookup search again, for when a .profsh/ may have been made or removed.
function project.forget_folders()
  known_folders = nil
end

--- Where a new script goes: the nearest .profsh/, or one to be made at the repository's root.
---@return string?
function project.folder_for_new_files()
  for folder in upwards(".") do
    local is_package = folder:find("/%.profsh/")
    if system.stat(child(folder, ".profsh")) or is_repository(folder) and not is_package then
      return child(folder, ".profsh")
    end
  end
  return project.user_folder("config")
end

--- A short form of an absolute path, which is also the same in every clone of a repository.
---@param path string
---@return string
function project.relative(path)
  local climb = ""
  for folder in upwards(".") do
    if folder ~= "/" and (path .. "/"):sub(1, #folder + 1) == folder .. "/" then
      local relative = (climb .. path:sub(#folder + 2)):gsub("/$", "")
      return relative == "" and "." or relative
    end
    climb = climb .. "../"
  end
  return path
end

--- The path that a project's file means by `name`, as seen from the working directory.
---@param root string the folder that holds .profsh/
---@param name string
---@return string
function project.resolve(root, name)
  if name:find("^/") then
    return name
  end
  local base = project.relative(root)
  return base == "." and name or child(base, name)
end

return project
