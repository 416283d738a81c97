-- Remembers which .profsh/ folders the user trusts. Trust is in the content: the user's state
-- folder has a manifest with the SHA-256 of each file, and any difference from it ends the trust.
local files = require("profsh.files")
local project = require("profsh.script.project")
local system = require("profsh.system")

local trust = {}

--- By folder: whether it was found to be trusted.
local verdicts = {}

---@class profsh.TrustedFile
---@field name string relative to the folder
---@field digest string

local function manifest_path(folder)
  local state = project.user_folder("state")
  return state and state .. "/trusted" .. folder .. "/manifest"
end

--- Links are followed, since it is what they lead to that runs. A folder is entered only once.
local function add_files(found, entered, folder, prefix)
  for _, name in ipairs(system.list_all(folder) or {}) do
    local file = folder .. "/" .. name
    local kind, identity = system.stat(file)
    if kind == "file" and name ~= ".git" then
      local digest = system.sha256(file) or "unreadable"
      table.insert(found, { name = prefix .. name, digest = digest })
    elseif kind == "folder" and name ~= ".git" and not entered[identity] then
      entered[identity] = prefix .. name
      add_files(found, entered, file, prefix .. name .. "/")
    elseif name ~= ".git" then
      local digest = kind == "folder" and "same as " .. entered[identity] or "no file"
      table.insert(found, { name = prefix .. name, digest = digest })
    end
  end
  return found
end

--- What a folder holds now.
---@param folder string
---@return profsh.TrustedFile[]
function trust.content(folder)
  return add_files({}, { [select(2, system.stat(folder))] = "." }, folder, "")
end

local function manifest_of(content)
  local entries = {}
  for index, file in ipairs(content) do
    entries[index] = file.name .. "\0" .. file.digest .. "\0"
  end
  return table.concat(entries)
end

local function stored_manifest(folder)
  local path = manifest_path(folder)
  return path and files.is_file(path) and files.read(path) or nil
end

--- The digests by name from when the folder was last trusted; nil if it never was.
---@param folder string
---@return table<string, string>?
function trust.remembered(folder)
  local manifest, digests = stored_manifest(folder), {}
  for name, digest in (manifest or ""):gmatch("([^\0]*)\0([^\0]*)\0") do
    digests[name] = digest
  end
  return manifest and digests
end

--- Whether the folder is just as it was when the user trusted it.
---@param folder string
---@return boolean
function trust.holds(folder)
  if verdicts[folder] == nil then
    local manifest = stored_manifest(folder)
    verdicts[folder] = manifest ~= nil and manifest == manifest_of(trust.content(folder))
  end
  return verdicts[folder]
end

--- Makes `holds` look again, as a prompt must before each line.
function trust.recheck()
  verdicts = {}
end

---@param folder string
---@param content profsh.TrustedFile[]
function trust.grant(folder, content)
  local path = manifest_path(folder) or error("cannot remember trust: HOME is not set", 0)
  files.write_file(path, manifest_of(content), { make_folders = true })
end

--- Returns whether there was any trust to end.
---@param folder string
---@return boolean
function trust.revoke(folder)
  return stored_manifest(folder) ~= nil and assert(os.remove(manifest_path(folder) or ""))
end

return trust
