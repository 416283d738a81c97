-- Compiles what the script path has found. What comes from an untrusted project is sandboxed.
local files = require("profsh.files")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")

local loader = {}

--- Makes an expression a chunk. The variable prevents a tail call, which would leave no frame to
--- show that it is the user who makes the call.
loader.RETURN = "local __frame <close> = nil; return "

local lua_require = require

--- By file: what the modules on the path have returned. Two packages may use the same name.
local modules = {}

--- The text of a source. An untrusted one must not be a link to outside its project.
---@param source profsh.Source
---@param is_trusted? boolean --trust was typed, but is not in force yet
---@return string
function loader.read(source, is_trusted)
  local is_loose = source.origin == "file" and (path.is_confined or path.sandbox_root)
  local gate = (is_loose or path.is_untrusted(source) and not is_trusted)
    and require("profsh.script.read_gate")
  if gate and is_loose then
    gate.check(source.file, gate.project_of(source))
  elseif gate then
    gate.check_own_file(source)
  end
  return files.read_text(source.file)
end

--- Compiles Lua text, which may open with a #! line.
---@param text string
---@param file string
---@param environment? table
---@return function
function loader.compile(text, file, environment)
  if text:find("^\27") then
    messages.fail(1, file .. ": this is bytecode, which profsh never loads; give the source")
  end
  local chunk, problem = load(text:gsub("^#[^\n]*", ""), "@" .. file, "t", environment or _G)
  -- Lua shortens a long file name.
  return chunk or messages.fail(1, file .. (problem or ""):gsub("^.-(:%d+:)", "%1", 1))
end

--- Compiles a source's text for these globals, but with a `require` that looks beside it first.
---@param source profsh.Source
---@param text string
---@param globals table
---@param require_for fun(name: string, asker: profsh.Source): any
---@return function
function loader.compile_beside(source, text, globals, require_for)
  local own = { profsh = globals.profsh or require("profsh") } -- in plain Lua it is no global
  function own.require(name)
    return require_for(name, source)
  end
  setmetatable(own, { __index = globals, __newindex = globals })
  return loader.compile(text, source.file, own)
end

--- Compiles a source: in the sandbox, and for the rest of the process, if it is untrusted.
local function load_source(source, is_confined)
  local text = loader.read(source)
  if is_confined or path.is_untrusted(source) then
    return require("profsh.script.sandbox").admit_source(source, text)
  end
  return loader.compile_beside(source, text, _G, loader.require)
end

--- `require`, for trusted code. Lua's own serves profsh's modules and the installed ones.
---@param name string
---@param asker? profsh.Source
---@return any module, any file
function loader.require(name, asker)
  local is_known = type(name) ~= "string" or package.loaded[name] or package.preload[name]
  local source = not is_known and not name:find("^profsh%.") and path.find_module(name, asker)
  if not source then
    return lua_require(name)
  elseif modules[source.file] == nil then
    local result = load_source(source)(name, source.file)
    if result == nil then
      result = package.loaded[name] or true
    end
    modules[source.file] = result
  end
  return modules[source.file], source.file
end

local function is_sandboxed()
  return path.is_confined or path.command_line and path.command_line.settings.sandbox
end

local function function_from(source, what, is_confined)
  path.note_hiding(source)
  local result = load_source(source, is_confined)(source.name, source.file)
  if type(result) ~= "function" then
    error(("%s is no %s: it must return a function"):format(source.file, what), 0)
  end
  return result
end

--- A saved view: views/NAME.lua on the path, or else NAME.lua.
---@param name string
---@return fun(trace: profsh.Trace): profsh.Trace
function loader.view(name)
  local source = path.find(name, "views") or path.find(name)
  if not source or source.origin == "bundled" and not source.file:find("/views/") then
    local known = table.concat(path.names("views"), ", ")
    error(("there is no saved view named %s; there are: %s"):format(name, known), 0)
  end
  return function_from(source, "saved view", is_sandboxed())
end

--- The file of a reader written in Lua: readers/NAME.lua on the path.
---@param name string
---@return profsh.Source
function loader.find_reader(name)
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
function loader.reader(name)
  local source = loader.find_reader(name)
  return function_from(source, "reader", source.origin ~= "bundled" and is_sandboxed())
end

--- Makes `require` look beside the script and on the path. It then neither searches the
--- working directory nor loads bytecode.
function loader.install()
  for _, key in ipairs({ "path", "cpath" }) do
    package[key] = (";" .. package[key]):gsub(";[^/;][^;]*", ""):sub(2)
  end
  package.searchers[3] = function(name)
    local source = path.find_module(name)
    local installed = not source and package.searchpath(name, package.path)
    source = source or installed and path.of_file(installed) or nil
    if not source then
      return ("no file '%s.lua' beside the script or on the path"):format((name:gsub("%.", "/")))
    elseif source.origin == "bundled" then
      return loader.compile(loader.read(source), source.file), source.file
    end
    return load_source(source), source.file
  end
  rawset(_G, "require", function(name)
    return loader.require(name)
  end)
end

return loader
