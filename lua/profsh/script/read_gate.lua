-- Decides what a project's code, views and tests can make profsh read: the project, and what the
-- user has named on the command line. The core applies the rule (see path_confine), so that it
-- also holds for links, for the files of a folder, and for the paths inside a trace.
local files = require("profsh.files")
local path = require("profsh.script.search_path")
local project_folders = require("profsh.script.project").folders
local system = require("profsh.system")

local gate = {}

--- The words of the command line. Under --sandbox-root a test file wrote them, so none counts.
local function named_by_user()
  return not path.sandbox_root and path.command_line and path.command_line.named or {}
end

local function roots_of(project)
  local roots = { path.sandbox_root or project }
  for _, word in ipairs(named_by_user()) do
    local real = system.real_path(word)
    if real then
      table.insert(roots, real)
    end
  end
  return roots
end

local LIFT_ON_CLOSE = setmetatable({}, {
  __close = function()
    system.confine(nil)
  end,
})

--- Until the result is closed, the core reads only within the roots.
local function confine(roots)
  system.confine(roots)
  return LIFT_ON_CLOSE
end

local function is_within(file, roots)
  local _ <close> = confine(roots)
  return system.may_read(file)
end

local function is_named(file)
  for _, word in ipairs(named_by_user()) do
    if word == file then
      return true
    end
  end
  return false
end

--- Sandboxed code that has chosen paths or written a command line.
---@class profsh.Author
---@field project? string the folder that it may read
---@field globals? table

--- The folder that code from this source may read: its project, or else its own folder.
---@param source? profsh.Place
---@return string?
function gate.project_of(source)
  local home = source and source.home
  local folder = home or project_folders()[1]
  local project = folder and system.real_path(files.folder_of(folder))
  local has_own = source and not home and (source.origin == "file" or source.is_package)
  local own = has_own and source and source.folder and system.real_path(source.folder)
  if own and not is_within(own, { project }) then
    return own
  end
  return project
end

--- Whether a path is inside a folder, once links are resolved.
---@param file string
---@param folder string
---@return boolean
function gate.is_within(file, folder)
  return is_within(file, { system.real_path(folder) })
end

---@param file string
---@param project? string
---@return boolean
function gate.allows(file, project)
  return is_named(file)
    or is_within(file, { path.sandbox_root or project })
    or is_within(file, roots_of(project))
end

--- The latest refusal that leaving the sandbox would mend. Sandboxed code never sees the remedy,
--- from which it could tell that a file exists.
local mendable = nil

local function remedy()
  local line = path.command_line
  if line and line.settings.sandbox and not path.sandbox_root then
    return "leave out --sandbox"
  end
  return "run `profsh trust` or add --trust"
end

--- The message for something that the sandbox does not allow.
---@param what string
---@param would_fail_anyway? boolean
---@return string
function gate.refusal(what, would_fail_anyway)
  local text = "the sandbox does not allow " .. what
  mendable = not would_fail_anyway and { text = text, remedy = remedy() } or nil
  return text
end

--- A message for the user, with the way out if it reports a refusal that has one.
---@param message string
---@return string
function gate.with_remedy(message)
  local _, last = message:find(mendable and mendable.text or "\0", 1, true)
  if not (mendable and last) then
    return message
  end
  local advice = "; if you trust this code, " .. mendable.remedy
  return message:sub(1, last) .. advice .. message:sub(last + 1)
end

--- The message for a file that `allows` refuses.
---@param file string
---@return string
function gate.refusal_to_read(file)
  local reason = path.sandbox_root and "is outside the project"
    or "is neither in the project nor on the command line"
  return gate.refusal(("reading %s, which %s"):format(file, reason), not system.stat(file))
end

--- Raises unless a project's own file lies inside that project, which a link may not.
---@param source profsh.Source
function gate.check_own_file(source)
  if not is_within(source.file, { gate.project_of(source) }) then
    error(gate.refusal_to_read(source.file), 0)
  end
end

--- Returns the path, or raises an error if it may not be read.
---@param file any
---@param project? string
---@return string
function gate.check(file, project)
  if type(file) ~= "string" then
    error("a file name must be a string", 0)
  elseif not gate.allows(file, project) then
    error(gate.refusal_to_read(file), 0)
  end
  return file
end

--- A checked copy of a path or a list of paths. The caller's own list could change afterwards.
local function checked_list(paths, project)
  local list = {}
  for index, file in ipairs(type(paths) == "table" and paths or { paths }) do
    list[index] = file == "-" and file or gate.check(file, project)
  end
  return list
end

--- profsh.list_traces, limited to what the sandbox may read.
---@param paths string|string[]
---@param project? string
---@return string[]
function gate.list_traces(paths, project)
  return checked_list(require("profsh").list_traces(checked_list(paths, project)), project)
end

local PATH_OPTIONS = { "exe", "kallsyms", "mapping", "sysroot" }

local function checked_options(given, project)
  local options = {}
  for key, value in pairs(given or {}) do
    options[key] = value
  end
  if options.debuginfod then
    error(gate.refusal("debuginfod, which uses the network"), 0)
  end
  for _, key in ipairs(PATH_OPTIONS) do
    options[key] = options[key] and gate.check(options[key], project)
  end
  options.symbols = options.symbols and checked_list(options.symbols, project)
  return options
end

--- Whether the user chose this trace: by its name, or as a part of a folder outside the project.
local function is_users_trace(file, project)
  return not path.sandbox_root and (is_named(file) or not is_within(file, { project }))
end

--- profsh.open, through the gate. A trace that the user chose may name binaries and symbol lists
--- anywhere, as it may without the sandbox. Any other could have been made up to name a secret.
---@param paths string|string[]
---@param options? table
---@param project? string
---@return profsh.Trace
function gate.open(paths, options, project)
  options = checked_options(options, project)
  paths = checked_list(paths, project)
  local are_users = true
  for _, file in ipairs(gate.list_traces(paths, project)) do
    are_users = are_users and is_users_trace(file, project)
  end
  return require("profsh.trace").open(paths, options, not are_users and function()
    return confine(roots_of(project))
  end or nil)
end

return gate
