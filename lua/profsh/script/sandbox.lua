-- Runs code that the user has not marked as trusted. Five measures confine it:
--  1. The code gets globals of its own, with copies of the harmless parts of Lua and profsh. It can
--     reach no table of the library, not even through a metatable.
--  2. Methods such as `save` come with every trace, so every write passes write_gate, at
--     files.create, while the sandbox is in use.
--  3. For that time the process's memory is capped.
--  4. Every path that it reads passes read_gate.
--  5. All that it prints passes plain_output.
-- A script uses the sandbox until it ends. A guest, which is a view, a reader or a module that
-- serves other code, may be called back at any time, and so uses it until the process ends.
local files = require("profsh.files")
local gate = require("profsh.script.read_gate")
local loader = require("profsh.script.loader")
local markup = require("profsh.script.markup")
local memory_cap = require("profsh.script.memory_cap")
local path = require("profsh.script.search_path")
local plain_output = require("profsh.script.plain_output")
local profsh = require("profsh")
local running = require("profsh.script.running")
local write_gate = require("profsh.script.write_gate")

local sandbox = {}

local DEFAULT_ALLOWANCE = 2 << 30
local HARMLESS_GLOBALS = [[assert error ipairs next pairs pcall rawequal rawget rawlen rawset select
  tonumber tostring type xpcall _VERSION show check]]
local HARMLESS_PROFSH =
  [[align builder doubts error_kind if_applicable kind_of last_shown markdown merge note
  pair_functions function_key parse_amount script_folder table usage version]]
local HARMLESS_MODULES = { format = true, escape = true, units = true, suggest = true }

local has_script, has_guest = false, false

--- By table of globals: the `require` of the code that has them.
local requirers = setmetatable({}, { __mode = "k" })

local function refuse(what, level, would_fail_anyway)
  error(gate.refusal(what, would_fail_anyway), level)
end

local function refusal(what)
  return function()
    refuse(what, 3)
  end
end

--- Copies the named fields, or all.
local function copy(source, names)
  local result = {}
  if names then
    for name in names:gmatch("%S+") do
      result[name] = source[name]
    end
    return result
  end
  for key, value in pairs(source) do
    result[key] = value
  end
  return result
end

local function with_refusals(library, prefix, names)
  for name in names:gmatch("%S+") do
    library[name] = refusal(prefix .. name)
  end
  return library
end

-- Files

--- The folders of the code that is in the sandbox, as keys.
local projects = {}

local guard = { print = plain_output.export, with_remedy = gate.with_remedy }

function guard.check_write(file)
  write_gate.check(file, has_script)
end

function guard.refusal_to_read(file)
  for project in pairs(projects) do
    if gate.allows(file, project) then
      return nil
    end
  end
  return not gate.allows(file) and gate.refusal_to_read(file) or nil
end

--- Stands in for the file that -o names. It is complete when it is closed, or when the run ends.
local function open_for_writing(file)
  write_gate.check(file, true)
  local draft, stream = files.create(file), {}
  function stream.write(_, ...)
    draft:write(...)
    return stream
  end
  function stream.flush()
    return stream
  end
  function stream.close()
    if io.type(draft.file) == "file" then
      draft:commit()
    end
    return true
  end
  table.insert(running.current.unclosed, stream.close)
  return setmetatable(stream, { __close = stream.close })
end

local function io_library(project)
  local library = copy(io, "read flush type stdin")
  library.stdout, library.stderr = plain_output.stream(io.stdout), plain_output.stream(io.stderr)
  local current = plain_output.stream()
  function library.write(...)
    return current:write(...)
  end
  function library.open(file, mode)
    if (mode == "w" or mode == "wb") and type(file) == "string" then
      return open_for_writing(file)
    elseif mode ~= nil and mode ~= "r" and mode ~= "rb" then
      refuse("writing " .. tostring(file), 3)
    end
    return io.open(gate.check(file, project), "rb")
  end
  function library.lines(file, ...)
    return io.lines(file ~= nil and gate.check(file, project) or nil, ...)
  end
  return with_refusals(library, "io.", "popen output input tmpfile close")
end

-- The rest of Lua, and profsh

local function add_metatable_functions(globals)
  local own = setmetatable({}, { __mode = "k" })
  function globals.setmetatable(value, metatable)
    local current = debug.getmetatable(value)
    if current and not own[current] then
      refuse("changing profsh's own objects", 3)
    elseif type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
      refuse("finalizers (__gc), which would run after it has ended", 3)
    end
    setmetatable(value, metatable)
    own[metatable or own] = true
    return value
  end
  function globals.getmetatable(value)
    return own[debug.getmetatable(value)] and getmetatable(value) or nil
  end
end

local function add_loaders(globals, project)
  function globals.load(chunk, name, _, ...)
    if type(chunk) == "string" and chunk:find("^\27") then
      return nil, select(2, pcall(refuse, "bytecode", 0))
    end
    name = type(name) == "string" and name or "=(load)"
    write_gate.add_sandboxed_chunk(name)
    return load(chunk, name, "t", select("#", ...) > 0 and (... or {}) or globals)
  end
  local function load_file(file, _, environment)
    write_gate.add_sandboxed_chunk("@" .. gate.check(file, project))
    return loadfile(file, "t", environment or globals)
  end
  globals.loadfile = load_file
  function globals.dofile(file)
    return assert(load_file(file))()
  end
end

local function compile(source, text, globals)
  write_gate.add_sandboxed_chunk("@" .. source.file)
  return loader.compile_beside(source, text, globals, requirers[globals])
end

local function refuse_module(name)
  if package.loaded[name] or name:find("^profsh%.") or package.searchpath(name, package.cpath) then
    refuse(("the module %s, which is no Lua file on the script path"):format(name), 0)
  elseif package.searchpath(name, package.path) then
    refuse(("the installed module %s"):format(name), 0)
  end
  error(("module '%s' not found beside the script or on the script path"):format(name), 0)
end

local function add_require(globals)
  local by_file = {}
  local loaded = copy(globals, "profsh coroutine io math os string table utf8")
  local function require_for(name, asker)
    if type(name) ~= "string" then
      error("a module's name must be a string", 2)
    elseif loaded[name] ~= nil then
      return loaded[name]
    elseif HARMLESS_MODULES[name:match("^profsh%.(.*)")] then
      local module = require(name)
      loaded[name] = type(module) == "table" and copy(module) or module
      return loaded[name]
    end
    local source = path.find_module(name, asker) or refuse_module(name)
    ---@cast source -?
    if by_file[source.file] == nil then
      local result = compile(source, loader.read(source), globals)(name, source.file)
      by_file[source.file] = result == nil or result
    end
    return by_file[source.file]
  end
  requirers[globals] = require_for
  function globals.require(name)
    return require_for(name)
  end
end

--- Until the result is closed, `trace` and the like are those of the current run again.
local function hide_run_globals(globals)
  local hidden = {}
  for name in pairs(running.GLOBALS) do
    hidden[name] = rawget(globals, name)
    rawset(globals, name, nil)
  end
  return setmetatable({}, {
    __close = function()
      for name in pairs(running.GLOBALS) do
        rawset(globals, name, hidden[name])
      end
    end,
  })
end

local function profsh_library(project, globals)
  local library = copy(profsh, HARMLESS_PROFSH)
  for name in ("format escape json formats"):gmatch("%S+") do
    library[name] = copy(profsh[name])
  end
  function library.open(paths, options)
    return gate.open(paths, options, project)
  end
  function library.list_traces(paths)
    return gate.list_traces(paths, project)
  end
  library.html = markup.untrusted
  for name in ("read_text is_file"):gmatch("%S+") do
    library[name] = function(file)
      return profsh[name]((gate.check(file, project)))
    end
  end
  function library.write_file(file, content)
    write_gate.check(file, true)
    files.write(file, content)
  end
  for name, run_script in pairs(running.nesting) do
    library[name] = function(script, view, ...)
      view = view or rawget(globals, "trace")
      local _ <close> = hide_run_globals(globals)
      return run_script({ project = project, globals = globals }, script, view, ...)
    end
  end
  return with_refusals(library, "profsh.", "run")
end

local function closed_library(name)
  return setmetatable({}, {
    __index = function(_, key)
      refuse(("%s.%s"):format(name, key), 3)
    end,
  })
end

local function new_globals(project)
  if project then
    projects[project] = true
  end
  local globals = copy(_G, HARMLESS_GLOBALS)
  globals.print = plain_output.print
  for name in ("coroutine math string table utf8"):gmatch("%S+") do
    globals[name] = copy(_G[name])
  end
  globals.string.dump = refusal("bytecode")
  globals.io, globals._G = io_library(project), globals
  globals.profsh = profsh_library(project, globals)
  globals.os = copy(os, "clock date difftime time exit")
  with_refusals(globals.os, "os.", "execute getenv remove rename tmpname setlocale")
  globals.debug, globals.package = closed_library("debug"), closed_library("package")
  function globals.collectgarbage(option)
    return collectgarbage(option == "count" and "count" or "collect")
  end
  add_metatable_functions(globals)
  add_loaders(globals, project)
  add_require(globals)
  return setmetatable(globals, { __index = running.global })
end

-- Entering and leaving

--- Applies the limits, if the sandbox is in use.
function sandbox.resume()
  if has_script or has_guest then
    local line = path.command_line
    files.guard, path.is_confined = guard, true
    memory_cap.enforce(line and line.settings.sandbox_memory or DEFAULT_ALLOWANCE)
  end
end

--- Starts sandboxed code that the user has typed, and returns its globals.
---@return table
function sandbox.enter()
  has_script = true
  sandbox.resume()
  return new_globals(gate.project_of())
end

--- Starts a sandboxed script, and returns it compiled.
---@param source profsh.Source
---@param text string
---@param author? profsh.Author the sandboxed code that runs it, which cannot read more through it
---@return function
function sandbox.enter_script(source, text, author)
  local project = gate.project_of(source)
  if author then
    project = author.project
  end
  has_script = true
  sandbox.resume()
  -- A file shares its caller's globals, as it does outside the sandbox.
  local shared = author and source.origin == "file" and author.globals
  return compile(source, text, shared or new_globals(project))
end

--- Admits a guest (a view, a reader or a module), and returns its globals.
---@param source? profsh.Source
---@return table
function sandbox.admit(source)
  local globals = new_globals(gate.project_of(source))
  has_guest = has_guest or not has_script
  sandbox.resume()
  return globals
end

--- Admits a guest, and returns it compiled.
---@param source profsh.Source
---@param text string
---@return function
function sandbox.admit_source(source, text)
  return compile(source, text, sandbox.admit(source))
end

--- Called when no code is running any more. Returns whether memory was capped.
---@return boolean
function sandbox.leave()
  local was_capped = memory_cap.release()
  has_script = false
  if not has_guest then
    files.guard, path.is_confined, projects = nil, false, {}
  end
  return was_capped
end

return sandbox
