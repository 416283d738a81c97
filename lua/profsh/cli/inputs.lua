-- The traces of a command line: opened on first use, and seen through its view options.
local common_options = require("profsh.cli.options").common
local files = require("profsh.files")
local memory_cap = require("profsh.script.memory_cap")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local profsh = require("profsh")

local inputs = {}

---@class profsh.Inputs
---@field paths string[]
---@field line profsh.CommandLine
---@field parent? profsh.Inputs what this narrows, instead of opening the paths
---@field merged? profsh.Trace
---@field private separate? profsh.Trace[]
---@field private baselines table<profsh.Step, profsh.Trace>
local Inputs = {}
Inputs.__index = Inputs

--- Calls `work`, whose errors are about the input and so not a script's fault.
---@return any
local function on_behalf_of_user(prefix, work, ...)
  local ok, result = pcall(work, ...)
  if not ok and type(result) == "string" then
    messages.fail(1, prefix .. require("profsh.cli.errors").without_own_place(result))
  end
  return ok and result or error(result, 0)
end

local function listed_in(list_file)
  local paths = {}
  for line in files.read_text(list_file):gmatch("[^\n\0]+") do
    paths[#paths + 1] = line:match("^%s*(.*%S)")
  end
  if #paths == 0 then
    messages.fail(1, ("--inputs: %s lists no trace"):format(list_file))
  end
  files.protect(list_file)
  return paths
end

--- With a parent and no paths of its own, the line narrows the parent's traces.
---@param paths string[]
---@param line profsh.CommandLine
---@param parent? profsh.Inputs
---@return profsh.Inputs
function inputs.new(paths, line, parent)
  local settings = line.settings
  paths = table.move(paths, 1, #paths, 1, {})
  for _, list_file in ipairs(settings.inputs or {}) do
    local listed = listed_in(list_file)
    table.move(listed, 1, #listed, #paths + 1, paths)
  end
  for _, file in ipairs(paths) do
    files.protect(file)
    table.insert(line.named, file)
  end
  for _, key in ipairs({ "exe", "kallsyms", "mapping" }) do
    files.protect(settings[key] or "")
  end
  local has_base = false
  for _, step in ipairs(line.steps) do
    if step.option.key == "base" then
      has_base = true
      files.protect(step.values[1])
    end
  end
  if settings.normalize and not has_base then
    messages.usage("--normalize needs --base TRACE")
  elseif settings.jobs == 0 then
    messages.usage("--jobs takes a number from 1 up")
  end
  parent = #paths == 0 and parent or nil
  local self = { paths = parent and parent.paths or paths, line = line, parent = parent }
  self.baselines = {}
  return setmetatable(self, Inputs)
end

--- The same inputs, but with this as their merged trace.
---@param trace profsh.Trace
---@return profsh.Inputs
function Inputs:with_trace(trace)
  return setmetatable({ merged = trace }, { __index = self })
end

--- The options for profsh.open.
---@return table
function Inputs:open_options()
  local options = self.parent and self.parent:open_options() or {}
  for _, option in ipairs(common_options) do
    if option.group == "Opening" and option.key ~= "inputs" then
      options[option.key] = self.line.settings[option.key] or options[option.key]
    end
  end
  return options
end

--- Options that are not simply the method of the same name, called with their words.
local SPECIAL = {}

function SPECIAL.during(trace, matcher)
  return trace:during(trace:calls(matcher))
end

function SPECIAL.label(trace, name, code)
  local is_sandboxed = path.command_line and path.command_line.settings.sandbox
  local globals = is_sandboxed and require("profsh.script.sandbox").admit() or _G
  return trace:label(name, path.compile("local frame = ...; return " .. code, "--label", globals))
end

--- A baseline goes through the steps before it too, or unlike things would be subtracted.
---@private
function Inputs:subtract(trace, step, position)
  self.baselines[step] = self.baselines[step]
    or self:narrow(self:open_plain(step.values[1]), position - 1, true)
  return trace:base(self.baselines[step], { normalize = self.line.settings.normalize or false })
end

--- Applies the view options, or the first `count` of them.
---@param trace profsh.Trace
---@param count? integer
---@param is_baseline? boolean skips each --base, and begins with the parent's options
---@return profsh.Trace
function Inputs:narrow(trace, count, is_baseline)
  if is_baseline and self.parent then
    trace = self.parent:narrow(trace, nil, true)
  end
  for position = 1, count or #self.line.steps do
    local step = self.line.steps[position]
    local key, prefix = step.option.key, step.option.name .. ": "
    if key ~= "base" then
      trace =
        on_behalf_of_user(prefix, SPECIAL[key] or trace[key], trace, table.unpack(step.values))
    elseif not is_baseline then
      trace = on_behalf_of_user(prefix, self.subtract, self, trace, step, position)
    end
  end
  return trace
end

---@private
function Inputs:open_plain(paths)
  local _ <close> = memory_cap.suspend() -- the user's inputs are not on the sandbox's account
  return on_behalf_of_user("", profsh.open, paths, self:open_options())
end

--- Another trace, with the same opening and view options.
---@param file string
---@return profsh.Trace
function Inputs:open(file)
  files.protect(file)
  return self:narrow(self:open_plain(file), nil, true)
end

---@private
function Inputs:require_paths()
  if #self.paths == 0 then
    messages.usage("no trace was given: name a file or a folder, or - for standard input")
  end
end

--- The global `trace`.
---@return profsh.Trace
function Inputs:trace()
  if not self.merged then
    local whole = self.parent and self.parent:trace()
    if not whole then
      self:require_paths()
      whole = self:open_plain(self.paths)
    end
    self.merged = self:narrow(whole)
  end
  return self.merged
end

--- The paths, with a folder of traces replaced by its children.
---@return string[]
function Inputs:each_path()
  local paths = {}
  for _, file in ipairs(self.paths) do
    local listed = on_behalf_of_user("", profsh.list_traces, file)
    table.move(listed, 1, #listed, #paths + 1, paths)
  end
  return paths
end

--- The global `traces`.
---@return profsh.Trace[]
function Inputs:traces()
  if not self.separate then
    local separate, paths = {}, self:each_path()
    for index, file in ipairs(paths) do
      -- A single input is read once, as a pipe must be.
      separate[index] = #paths == 1 and self:trace()
        or self:narrow(self.parent and self.parent:traces()[index] or self:open_plain(file))
    end
    self.separate = separate
  end
  return self.separate
end

return inputs
