-- What may come next on a command line, for the shells' completion and for the prompt's.
local commands = require("profsh.cli.commands")
local files = require("profsh.files")
local options = require("profsh.cli.options")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local script = require("profsh.cli.script")
local system = require("profsh.system")

local candidates = {}

---@param rows table|userdata
---@param key string
---@return string[]
function candidates.column(rows, key)
  local values = {}
  for _, row in
    ipairs(rows --[[@as table]])
  do
    if row[key] then
      table.insert(values, tostring(row[key]))
    end
  end
  return values
end

---@param ... string[]
---@return string[]
function candidates.joined(...)
  local all = {}
  for _, list in ipairs({ ... }) do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

--- The entries of the folder that `prefix` ends in; those of folders end in a slash.
---@param prefix string
---@return string[]
function candidates.paths(prefix)
  local folder, paths = prefix:match("^.*/") or "", {}
  local real_folder = folder:gsub("^~/", function()
    return (os.getenv("HOME") or "~") .. "/"
  end)
  for _, name in ipairs(files.list(real_folder ~= "" and real_folder or ".")) do
    if (folder .. name):sub(1, #prefix) == prefix then
      table.insert(
        paths,
        folder .. name .. (system.stat(real_folder .. name) == "folder" and "/" or "")
      )
    end
  end
  return paths
end

local function_names = setmetatable({}, { __mode = "k" })

--- By an option's placeholder: a function that lists its possible values in a loaded trace.
local FROM_TRACE = {
  MATCHER = function(trace)
    function_names[trace] = function_names[trace] or candidates.column(trace:functions(), "name")
    return function_names[trace]
  end,
  METRIC = function(trace)
    return trace:info().metrics
  end,
  KIND = function(trace)
    return candidates.column(trace:info().kinds, "name")
  end,
  THREAD = function(trace)
    return candidates.column(trace:group("thread"), "thread")
  end,
  PROCESS = function(trace)
    return candidates.column(trace:group("process"), "process")
  end,
  CLASS = function(trace)
    return candidates.column(trace:heap():classes(), "name")
  end,
  FIELD = function(trace)
    return candidates.joined(trace:info().fields, trace:info().metrics)
  end,
}
FROM_TRACE.WHAT = FROM_TRACE.CLASS
FROM_TRACE.FUNCTION, FROM_TRACE.EXPRESSION = FROM_TRACE.MATCHER, FROM_TRACE.FIELD

local FIXED = {
  KEY = options.index()["--by"].form,
  COLUMN = "self|total|name|module|calls|events",
  METRIC = "samples|cpu|wall|calls|period|alloc_bytes|alloc_count|live_bytes|live_count|wait",
}

--- Returns the possible values for a placeholder, and whether a file name is also possible.
---@param placeholder string
---@param trace? profsh.Trace
---@return string[], boolean
function candidates.values(placeholder, trace)
  if trace and FROM_TRACE[placeholder] then
    local if_applicable = require("profsh.error_kinds").if_applicable
    return if_applicable(FROM_TRACE[placeholder], trace) or {}, false
  elseif placeholder == "VIEW" or placeholder == "SCRIPT" then
    return path.names(placeholder == "VIEW" and "views" or nil), false
  elseif placeholder == "FORMAT" then
    return candidates.joined(require("profsh.core").formats, path.names("readers")), false
  end
  local is_path = options.PATH_TYPES[placeholder] or false
  return options.choices(FIXED[placeholder] or placeholder) or {}, is_path
end

--- What `help` can explain.
---@return string[]
function candidates.topics()
  local entries = require("profsh.cli.api_reference").entries
  local members, names = candidates.column(entries, "member"), candidates.column(entries, "name")
  return candidates.joined(path.names(), path.names("views"), members, names, { "api" })
end

--- Returns the script or command among the words, how many other plain words follow it, and the
--- option that still waits for its value.
---@return string?, table?, integer, profsh.CommonOption?
local function survey(words)
  local index, name, found, count, position = options.index(), nil, nil, 0, 1
  while words[position] do
    local spelling, attached = parse.split_option(words[position])
    local option = index[spelling]
    if option and option.value and not attached then
      if position == #words then
        return name, found, count, option
      end
      if not option.implied then
        position = position + options.value_count(option)
      end
    elseif not spelling and not name then
      name = words[position]
      local source = script.locate(name)
      found = commands.BY_NAME[name] or source and script.read(source).header
      index = options.index(found and found.options)
    elseif not spelling then
      count = count + 1
    end
    position = position + 1
  end
  return name, found, count, nil
end

--- Returns the candidates for the word `current` after `words`, not yet filtered by its prefix, and
--- whether file names are candidates too.
---@param words string[]
---@param current string
---@param trace? profsh.Trace
---@return string[], boolean
function candidates.after(words, current, trace)
  local name, found, count, option = survey(words)
  if option and not (option.implied and current:find("^%-")) then
    return candidates.values(option.value, trace)
  elseif current:find("^%-") then
    return options.names(found and found.options), false
  elseif not name then
    return candidates.joined(path.names(), commands.NAMES), true
  elseif name == "help" then
    return candidates.topics(), false
  elseif found and found.args and found.args[count + 1] then
    return candidates.values(found.args[count + 1].value, trace)
  end
  return {}, true
end

--- Returns the words that begin with the prefix, sorted and without repeats.
---@param list string[]
---@param prefix string
---@return string[]
function candidates.starting(list, prefix)
  local kept, seen = {}, {}
  for _, word in ipairs(list) do
    if not seen[word] and word:sub(1, #prefix) == prefix then
      kept[#kept + 1], seen[word] = word, true
    end
  end
  table.sort(kept)
  return kept
end

return candidates
