-- The script path: where scripts, shared modules, saved views and readers are found by name.
-- Finding and listing only read files; loader.lua runs them.
local files = require("profsh.files")
local project = require("profsh.script.project")
local system = require("profsh.system")

local path = {}

---@class profsh.Place
---@field folder? string none for a script from standard input
---@field origin "path"|"user"|"project"|"bundled"|"rock"|"file"
---@field home? string the .profsh/ that it lies in
---@field is_package? boolean

---@class profsh.Source: profsh.Place
---@field name string
---@field file string
---@field hides? profsh.Source the next one of the same name on the path

local BUNDLED = { folder = files.BUNDLED .. "/scripts", origin = "bundled" }
local BUNDLED_MODULES = { folder = files.BUNDLED .. "/scripts/lib", origin = "bundled" }
local IS_NO_PACKAGE = { views = true, readers = true, bundled = true }

--- True under --trust: a project's files are run like the user's own.
path.trusts_project = false

--- True while the sandbox is in use. Its code can ask for any view or reader by name, so then all
--- of them are sandboxed.
path.is_confined = false

--- From --sandbox-root: the real path of the only folder that may be read.
---@type string?
path.sandbox_root = nil

--- The command line in force, whose files sandboxed code may read.
---@type profsh.CommandLine?
path.command_line = nil

--- The running script.
---@type profsh.Source?
path.beside = nil

--- True while names come from the user's options, and not from the running script.
local is_for_user = false

--- Until the result is closed, the path comes before the running script's own views and readers.
---@return table
function path.serve_user()
  local before = is_for_user
  is_for_user = true
  return setmetatable({}, {
    __close = function()
      is_for_user = before
    end,
  })
end

--- The folders of the path, in order.
---@return profsh.Place[]
function path.places()
  local places = {}
  for folder in (os.getenv("PROFSH_PATH") or ""):gmatch("[^:]+") do
    table.insert(places, { folder = folder, origin = "path" })
  end
  local user_folder = project.user_folder("config")
  if user_folder then
    table.insert(places, { folder = user_folder, origin = "user" })
  end
  for _, folder in ipairs(project.folders()) do
    table.insert(places, { folder = folder, origin = "project", home = folder })
  end
  table.insert(places, BUNDLED)
  return places
end

--- The folders in which LuaRocks installs Lua files.
local function rock_trees()
  local trees = {}
  for folder in (";" .. package.path .. ";"):gmatch("%f[^;](/[^;]*)/%?%.lua;") do
    table.insert(trees, { folder = folder, origin = "rock" })
  end
  local home = os.getenv("HOME") or ""
  if home:find("^/") then
    table.insert(trees, { folder = home .. "/.luarocks/share/lua/5.4", origin = "rock" })
  end
  return trees
end

local function package_in(place, name)
  local folder = place.folder .. "/" .. name
  return { folder = folder, origin = place.origin, home = place.home, is_package = true }
end

--- The folders that may be the package of this name, in order.
local function places_of_package(name)
  local places = { name == "bundled" and BUNDLED or nil }
  if not IS_NO_PACKAGE[name] then
    for _, list in ipairs({ path.places(), rock_trees() }) do
      for _, place in ipairs(list) do
        if place ~= BUNDLED then
          table.insert(places, package_in(place, name))
        end
      end
    end
  end
  return places
end

--- The path, with the running script's own folder. That of a package or of the bundled scripts
--- comes first, so that no file of a team changes what they do.
local function places_for_script()
  local places, own = path.places(), path.beside
  if own and own.folder and (own.is_package or own.origin == "bundled") and not is_for_user then
    table.insert(places, 1, own)
  elseif own and own.folder and (own.is_package or own.origin == "file") then
    table.insert(places, own)
  end
  return places
end

---@return profsh.Source?
local function source_in(place, subfolder, name)
  local file = ("%s/%s%s.lua"):format(place.folder, subfolder and subfolder .. "/" or "", name)
  if not files.is_file(file) then
    return nil
  end
  local source = { name = name, file = file, folder = place.folder, origin = place.origin }
  source.home, source.is_package = place.home, place.is_package
  return source
end

--- A file that was named by its own path.
---@param file string
---@return profsh.Source
function path.of_file(file)
  local name = file:match("[^/]*$"):gsub("%.lua$", "")
  local folder = files.folder_of(system.real_path(file) or file)
  local home = (folder .. "/"):match("^(.*/%.profsh)/")
  return { name = name, file = file, folder = folder, origin = "file", home = home }
end

--- The first NAME.lua on the path, or for PACKAGE/NAME in that package.
---@param name string
---@param subfolder? string
---@return profsh.Source?
function path.find(name, subfolder)
  name = name:gsub("%.lua$", "")
  local package_name, stem = name:match("^([^./\0][^/\0]*)/(.*)$")
  stem = stem or name
  if not stem:find("^[^./\0][^/\0]*$") then
    return nil
  end
  local first
  for _, place in ipairs(package_name and places_of_package(package_name) or places_for_script()) do
    local source = source_in(place, subfolder, stem)
    if source and not first then
      first, source.name = source, name
    elseif source and not place.is_package and place.origin ~= "file" then
      -- What a package has of its own hides nothing from the user.
      first.hides = not first.is_package and first.origin ~= "bundled" and source or nil
      break
    end
  end
  return first
end

--- The file of a module in a place. One in a subfolder belongs to the package of that name.
local function module_in(place, name)
  local stem = name:gsub("[.\0]", "/")
  local source = place.folder and (source_in(place, nil, stem) or source_in(place, stem, "init"))
  local subfolder = source and source.file:sub(#place.folder + 2):match("^([^/]+)/")
  if source and subfolder and not place.is_package and place.origin ~= "bundled" then
    source.folder, source.is_package = place.folder .. "/" .. subfolder, true
  end
  return source
end

--- The file of a module: beside the file that asks for it, beside the script, or on the path.
---
--- The bundled scripts require their own modules as profsh.scripts.NAME, which is always
--- scripts/lib/NAME.lua, so no file on the path can replace one. In the bundled folder's turn on
--- the path, plain NAME finds them too, because copies made by 0.1's `new --from` use that name.
---@param name string
---@param asker? profsh.Source
---@return profsh.Source?
function path.find_module(name, asker)
  local private_name = name:match("^profsh%.scripts%.(.+)")
  if private_name then
    return module_in(BUNDLED_MODULES, private_name)
  end
  local places = path.places()
  for _, own in ipairs({ path.beside or BUNDLED, asker or BUNDLED }) do
    if own.origin ~= "bundled" then
      table.insert(places, 1, own)
    end
  end
  for _, place in ipairs(places) do
    local source = module_in(place, name) or place == BUNDLED and module_in(BUNDLED_MODULES, name)
    if source and not (asker and source.file == asker.file) then
      return source
    end
  end
end

local function add_names(names, folder, prefix)
  for _, entry in ipairs(files.list(folder)) do
    local stem = entry:match("^(.+)%.lua$")
    if stem then
      table.insert(names, prefix .. stem)
    end
  end
end

--- Everything that `find` can find, in the order of the path.
---@param subfolder? string
---@param with_rocks? boolean also every Lua file of the installed rocks, scripts or not
---@return profsh.Source[]
function path.list_in_order(subfolder, with_rocks)
  local names, suffix = {}, subfolder and "/" .. subfolder or ""
  for _, list in ipairs({ places_for_script(), with_rocks and rock_trees() or nil }) do
    for _, place in ipairs(list) do
      local is_on_path = place.origin ~= "file" and place.origin ~= "rock"
      if is_on_path or place.is_package or place.origin == "file" and subfolder then
        add_names(names, place.folder .. suffix, "")
      end
      local has_packages = place.origin ~= "bundled" and place.origin ~= "file"
      for _, entry in ipairs(has_packages and files.list(place.folder) or {}) do
        add_names(names, place.folder .. "/" .. entry .. suffix, entry .. "/")
      end
    end
  end
  local sources, seen = {}, {}
  for _, name in ipairs(names) do
    local source = not seen[name] and path.find(name, subfolder)
    seen[name] = true
    if source then
      table.insert(sources, source)
    end
  end
  return sources
end

--- The same, sorted by name.
---@param subfolder? string
---@param with_rocks? boolean
---@return profsh.Source[]
function path.list(subfolder, with_rocks)
  local sources = path.list_in_order(subfolder, with_rocks)
  table.sort(sources, function(a, b)
    return a.name < b.name
  end)
  return sources
end

--- The names of what `list` returns.
---@param subfolder? string
---@return string[]
function path.names(subfolder)
  local names = {}
  for index, source in ipairs(path.list(subfolder)) do
    names[index] = source.name
  end
  return names
end

--- The word by which a user can name a source even though another hides it.
---@param source profsh.Source
---@return string
function path.full_name(source)
  return source.origin == "bundled" and "bundled/" .. source.name or project.relative(source.file)
end

--- Tells the user if the source that a name has found is not the only one.
---@param source profsh.Source
function path.note_hiding(source)
  if source.hides then
    local text = ("%s hides %s"):format(path.full_name(source), path.full_name(source.hides))
    require("profsh.messages").note(text)
  end
end

---@param source profsh.Place
---@return boolean
function path.is_untrusted(source)
  return source.origin == "project"
    and not path.trusts_project
    and not require("profsh.script.trust").holds(source.home or "")
end

return path
