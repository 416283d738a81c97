-- The script path: where scripts, shared modules, saved views and readers are found by name.
-- Finding and listing only read files. What comes from a project's .profsh/ is sandboxed.
local files = require("profsh.files")
local messages = require("profsh.messages")
local system = require("profsh.system")

local path = {}

local BUNDLED_MODULES = { folder = files.BUNDLED .. "/scripts/lib", origin = "bundled" }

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

--- The folder of the running script, which `require` searches first.
---@type profsh.Place?
path.beside = nil

---@class profsh.Place
---@field folder? string none for a script from standard input
---@field origin "path"|"user"|"bundled"|"project"|"file"

---@class profsh.Source: profsh.Place
---@field name string
---@field file string

--- profsh's folder in the user's XDG configuration or state directory.
---@param kind "config"|"state"
---@return string?
function path.user_folder(kind)
  local base, home = os.getenv("XDG_" .. kind:upper() .. "_HOME") or "", os.getenv("HOME") or ""
  if not base:find("^/") then
    base = home:find("^/") and home .. (kind == "config" and "/.config" or "/.local/state") or ""
  end
  return base ~= "" and base .. "/profsh" or nil
end

--- The nearest .profsh/ in or above the working directory.
---@return string?
function path.project_folder()
  local folder = system.real_path(".")
  while folder do
    local candidate = folder:gsub("/$", "") .. "/.profsh"
    if system.stat(candidate) == "folder" then
      return candidate
    end
    folder = folder ~= "/" and files.folder_of(folder) or nil
  end
end

--- The folders of the path, in order.
---@return profsh.Place[]
function path.places()
  local places = {}
  local function add(folder, origin)
    if folder then
      table.insert(places, { folder = folder, origin = origin })
    end
  end
  for folder in (os.getenv("PROFSH_PATH") or ""):gmatch("[^:]+") do
    add(folder, "path")
  end
  add(path.user_folder("config"), "user")
  add(files.BUNDLED .. "/scripts", "bundled")
  add(path.project_folder(), "project")
  return places
end

local function source_in(place, subfolder, name)
  local file = ("%s/%s%s.lua"):format(place.folder, subfolder and subfolder .. "/" or "", name)
  if files.is_file(file) then
    return { name = name, file = file, folder = place.folder, origin = place.origin }
  end
end

--- A file that was named by its own path.
---@param file string
---@return profsh.Source
function path.of_file(file)
  local name = file:match("[^/]*$"):gsub("%.lua$", "")
  local folder = files.folder_of(system.real_path(file) or file)
  return { name = name, file = file, folder = folder, origin = "file" }
end

--- The first NAME.lua on the path.
---@param name string
---@param subfolder? string
---@return profsh.Source?
function path.find(name, subfolder)
  if name:find("^[^./\0][^/\0]*$") then
    for _, place in ipairs(path.places()) do
      local source = source_in(place, subfolder, (name:gsub("%.lua$", "")))
      if source then
        return source
      end
    end
  end
end

local function module_in(place, name)
  local stem = name:gsub("[.\0]", "/")
  return source_in(place, nil, stem) or source_in(place, stem, "init")
end

--- The file of a module: beside the running script, or on the path.
---
--- The bundled scripts require their own modules as profsh.scripts.NAME, which is always
--- scripts/lib/NAME.lua, so no file on the path can replace one. In the bundled folder's turn on
--- the path, plain NAME finds them too, because copies made by 0.1's `new --from` use that name.
---@param name string
---@return profsh.Source?
function path.find_module(name)
  local private_name = name:match("^profsh%.scripts%.(.+)")
  if private_name then
    return module_in(BUNDLED_MODULES, private_name)
  end
  local places = path.places()
  if path.beside then
    table.insert(places, 1, path.beside)
  end
  for _, place in ipairs(places) do
    local source = module_in(place, name)
      or place.origin == "bundled" and module_in(BUNDLED_MODULES, name)
    if source then
      return source
    end
  end
end

--- Everything that `find` can find, in the order of the path.
---@param subfolder? string
---@return profsh.Source[]
function path.list_in_order(subfolder)
  local sources, seen = {}, {}
  for _, place in ipairs(path.places()) do
    for _, entry in ipairs(files.list(place.folder .. (subfolder and "/" .. subfolder or ""))) do
      local name = entry:match("^(.+)%.lua$")
      if name and not seen[name] then
        seen[name] = source_in(place, subfolder, name)
        sources[#sources + 1] = seen[name]
      end
    end
  end
  return sources
end

--- The same, sorted by name.
---@param subfolder? string
---@return profsh.Source[]
function path.list(subfolder)
  local sources = path.list_in_order(subfolder)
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

---@param source profsh.Place
---@return boolean
function path.is_untrusted(source)
  return source.origin == "project" and not path.trusts_project
end

--- The text of a source. An untrusted one must not be a link to outside its project.
---@param source profsh.Source
---@param is_trusted? boolean --trust was typed, but is not in force yet
---@return string
function path.read(source, is_trusted)
  local is_loose = source.origin == "file" and (path.is_confined or path.sandbox_root)
  if is_loose or path.is_untrusted(source) and not is_trusted then
    local gate = require("profsh.script.read_gate")
    gate.check(source.file, gate.project_of(source))
  end
  return files.read_text(source.file)
end

--- Compiles Lua text, which may open with a #! line.
---@param text string
---@param file string
---@param environment? table
---@return function
function path.compile(text, file, environment)
  if text:find("^\27") then
    messages.fail(1, file .. ": this is bytecode, which profsh never loads; give the source")
  end
  local chunk, problem = load(text:gsub("^#[^\n]*", ""), "@" .. file, "t", environment or _G)
  -- Lua shortens a long file name.
  return chunk or messages.fail(1, file .. (problem or ""):gsub("^.-(:%d+:)", "%1", 1))
end

--- Compiles a source: in the sandbox, and for the rest of the process, if it is untrusted.
---@param source profsh.Source
---@param is_confined? boolean sandbox it in any case
---@return function
function path.load(source, is_confined)
  local text = path.read(source)
  local is_guest = is_confined or path.is_untrusted(source)
  return path.compile(
    text,
    source.file,
    is_guest and require("profsh.script.sandbox").admit(source) or _G
  )
end

local function is_sandboxed()
  return path.is_confined or path.command_line and path.command_line.settings.sandbox
end

local function function_from(chunk, source, what)
  local result = chunk()
  if type(result) ~= "function" then
    error(("%s is no %s: it must return a function"):format(source.file, what), 0)
  end
  return result
end

--- A saved view: views/NAME.lua on the path, or else NAME.lua.
---@param name string
---@return fun(trace: profsh.Trace): profsh.Trace
function path.view(name)
  local source = path.find(name, "views") or path.find(name)
  if not source or source.origin == "bundled" and not source.file:find("/views/") then
    local known = table.concat(path.names("views"), ", ")
    error(("there is no saved view named %s; there are: %s"):format(name, known), 0)
  end
  return function_from(path.load(source, is_sandboxed()), source, "saved view")
end

--- The file of a reader written in Lua: readers/NAME.lua on the path.
---@param name string
---@return profsh.Source
function path.find_reader(name)
  local source = path.find(name, "readers")
  if not source then
    local known, in_c = path.names("readers"), require("profsh.core").formats
    table.move(in_c, 1, #in_c, #known + 1, known)
    require("profsh.arguments").unknown("there is no input format", name, known)
  end
  return source --[[@as profsh.Source]]
end

--- Loads a reader. A bundled one is as much a part of profsh as those in C, and so never brings the
--- sandbox's limits upon the process.
---@param name string
---@return function
function path.reader(name)
  local source = path.find_reader(name)
  if source.origin ~= "bundled" and (is_sandboxed() or path.is_untrusted(source)) then
    return function_from(path.load(source, true), source, "reader")
  end
  -- In a plain Lua interpreter, `profsh` is not a global.
  local globals = setmetatable({ profsh = require("profsh") }, { __index = _G, __newindex = _G })
  return function_from(path.compile(path.read(source), source.file, globals), source, "reader")
end

--- Makes `require` look beside the script and on the path. It then neither searches the
--- working directory nor loads bytecode.
function path.install_searchers()
  for _, key in ipairs({ "path", "cpath" }) do
    package[key] = (";" .. package[key]):gsub(";[^/;][^;]*", ""):sub(2)
  end
  package.searchers[3] = function(name)
    local source = path.find_module(name)
    local installed = not source and package.searchpath(name, package.path)
    source = source or installed and path.of_file(installed) or nil
    if not source then
      return ("no file '%s.lua' beside the script or on the path"):format((name:gsub("%.", "/")))
    end
    return path.load(source), source.file
  end
end

return path
