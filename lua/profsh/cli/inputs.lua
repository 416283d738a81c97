-- The traces of a command line: opened on first use, with its view options applied.
local common_options = require("profsh.cli.options").common
local doubts = require("profsh.trace.doubts")
local files = require("profsh.files")
local loader = require("profsh.script.loader")
local memory_cap = require("profsh.script.memory_cap")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local profsh = require("profsh")
local system = require("profsh.system")

local inputs = {}

---@class profsh.Inputs: profsh.Origin
---@field private words string[] the paths that were typed, and not listed by --inputs
---@field line profsh.CommandLine
---@field parent? profsh.Inputs what this narrows, instead of opening the paths
---@field merged? profsh.Trace
---@field private separate? profsh.Trace[]
---@field private others profsh.Trace[] what `open` has returned
---@field private baselines table<profsh.Step, profsh.Trace>
local Inputs = {}
Inputs.__index = Inputs

--- Calls `work`, whose errors are about the input and so not a script's fault.
---@return any
local function on_behalf_of_user(prefix, work, ...)
  local _ <close> = path.serve_user()
  local ok, result = pcall(work, ...)
  if not ok and type(result) == "string" then
    messages.fail_for(result, prefix .. require("profsh.cli.errors").without_own_place(result))
  end
  if not ok or not result then
    error(result, 0)
  end
  return result
end

--- Calls `open` or `list_traces` of the library, or of the sandbox's gate if the user did not
--- choose the paths: under --sandbox-root, or if they come from the sandboxed code `chooser`.
local function read_paths(name, chooser, ...)
  if not (chooser or path.sandbox_root) then
    return on_behalf_of_user("", profsh[name], ...)
  end
  local gate, arguments = require("profsh.script.read_gate"), { ... }
  arguments[#arguments + 1] = chooser and chooser.project or gate.project_of()
  return on_behalf_of_user("", gate[name], table.unpack(arguments))
end

--- The traces that a path stands for: a folder's children, or else the path itself.
---@param file string
---@param chooser? profsh.Author the sandboxed code that chose the path, if the user did not
---@return string[]
function inputs.list(file, chooser)
  return read_paths("list_traces", chooser, file)
end

--- Raises if a path is neither the user's choice nor one that the sandbox may read.
local function check_chosen(file, line)
  if (path.sandbox_root or line.author) and file ~= "-" then
    require("profsh.script.read_gate").check(file, line.author and line.author.project)
  end
end

local function listed_in(list_file)
  local paths = {}
  for line in files.read_text(list_file):gmatch("[^\n\0]+") do
    local trimmed = line:match("^%s*(.*%S)")
    if trimmed then
      table.insert(paths, trimmed)
    end
  end
  if #paths == 0 then
    messages.fail(1, ("--inputs: %s lists no trace"):format(list_file))
  end
  files.protect(list_file)
  return paths
end

--- With a parent and no paths of its own, the line narrows the parent's traces.
---@param words string[] the paths of traces
---@param line profsh.CommandLine
---@param parent? profsh.Inputs
---@return profsh.Inputs
function inputs.new(words, line, parent)
  local settings = line.settings
  local paths = table.move(words, 1, #words, 1, {})
  for _, list_file in ipairs(settings.inputs or {}) do
    check_chosen(list_file, line)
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
  local self =
    { paths = parent and parent.paths or paths, words = words, line = line, parent = parent }
  self.baselines, self.others = {}, {}
  return setmetatable(self, Inputs)
end

--- The steps of a view that a baseline must take too. It follows the metric and kind by itself.
local function shaping_steps(trace)
  local steps = {}
  for _, step in ipairs(trace and trace:info({ events = false }).view or {}) do
    if not step:find("^metric ") and not step:find("^kind ") then
      table.insert(steps, step)
    end
  end
  return table.concat(steps, ", ")
end

--- The same inputs, but with this as their merged trace.
---@param trace profsh.Trace
---@param made? {open?: table, view?: function} how it was made, if not as these inputs say
---@return profsh.Inputs
function Inputs:with_trace(trace, made)
  local changed = { merged = trace }
  if made and made.view then
    function changed.narrow(_, other)
      return made.view(other)
    end
  elseif trace ~= self.merged then
    function changed.narrow(_, ...)
      if shaping_steps(trace) ~= shaping_steps(self.merged) then
        messages.usage(
          "the trace was narrowed in Lua (%s), which cannot be repeated for the other trace; use "
            .. "view options or .use instead, or trace:base(other)",
          shaping_steps(trace)
        )
      end
      return self:narrow(...)
    end
  end
  if made and made.open then
    function changed.open_options()
      local options = {}
      for key, value in pairs(made.open) do
        options[key] = value
      end
      return options
    end
  end
  return setmetatable(changed, { __index = self })
end

--- With these options, leaving a kind unread would mean a second pass.
local MAY_READ_ANY_KIND = { kind = true, metric = true, thread = true, process = true }

--- The options for profsh.open.
---@return table
function Inputs:open_options()
  local options = self.parent and self.parent:open_options() or {}
  for _, option in ipairs(common_options) do
    if option.group == "Opening" and option.key ~= "inputs" then
      options[option.key] = self.line.settings[option.key] or options[option.key]
    end
  end
  for _, step in ipairs(self.line.steps) do
    if MAY_READ_ANY_KIND[step.option.key] then
      options.every_kind = true
    end
  end
  options.needs = self.line.needs and self.line.needs[1] and self.line.needs
  return options
end

--- Options that are not simply the method of the same name, called with their words.
local SPECIAL = {}

function SPECIAL.during(trace, matcher)
  return trace:during(trace:calls(matcher))
end

function SPECIAL.label(trace, name, code)
  local line = path.command_line
  local is_sandboxed = line and (line.settings.sandbox or line.author)
  local globals = is_sandboxed and require("profsh.script.sandbox").admit() or _G
  if is_sandboxed then
    require("profsh.script.write_gate").add_sandboxed_chunk("@--label")
  end
  return trace:label(name, loader.compile("local frame = ...; return " .. code, "--label", globals))
end

--- What is missing from one side of a difference would look like a change in the program.
local function refuse_damaged(trace)
  local warning = trace:info({ events = false }).warnings[1] -- it begins with its input
  if warning then
    local template = "data was lost, which would look like a change: %s. "
      .. "Record it again, or give --allow-damaged"
    error(template:format(warning), 0)
  end
end

--- A baseline goes through the steps before it too, so that both sides are filtered alike.
---@private
function Inputs:subtract(trace, step, position)
  local chooser = step.chooser
    and { project = require("profsh.script.read_gate").project_of(step.chooser) }
  self.baselines[step] = self.baselines[step]
    or self:narrow(self:open_plain(step.values[1], chooser), position - 1, true)
  local baseline = self.baselines[step]
  local difference = trace:base(baseline, { normalize = self.line.settings.normalize or false })
  -- Only now have any heap dumps been read.
  if not (self.line.settings.allow_damaged or self.line.judges_damage) then
    refuse_damaged(baseline)
    refuse_damaged(trace)
  end
  doubts.inherit(difference, { trace, baseline })
  return difference
end

--- For a script with @inlines, so that the view options see the frames that it will show.
---@private
function Inputs:with_inlines(trace)
  for _, step in ipairs(self.line.steps) do
    if step.option.key == "inlines" and step.values[1] == "off" then
      return trace
    end
  end
  local info = trace:info({ events = false })
  for _, step in ipairs(info.view) do
    if step:find("^inlines") then
      return trace
    end
  end
  return info.stacks == "arcs" and trace or trace:inlines(true)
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
  if self.line.expands_inlines then
    trace = self:with_inlines(trace)
  end
  for position = 1, count or #self.line.steps do
    local step = self.line.steps[position]
    local key, prefix = step.option.key, step.option.name .. ": "
    if step.config then
      prefix = ("%s: %s: "):format(step.config, key)
    end
    if key ~= "base" then
      local verb = SPECIAL[key] or trace[key]
      trace = on_behalf_of_user(prefix, doubts.watch, verb, trace, table.unpack(step.values))
    elseif not is_baseline then
      trace = on_behalf_of_user(prefix, self.subtract, self, trace, step, position)
    end
  end
  return trace
end

---@private
function Inputs:open_plain(paths, chooser)
  local _ <close> = memory_cap.suspend() -- inputs do not count towards the sandbox's cap
  return read_paths("open", chooser or self.line.author, paths, self:open_options())
end

--- Another trace, with the same opening and view options.
---@param file string
---@param chooser? profsh.Author the sandboxed code that chose the path, if the user did not
---@return profsh.Trace
function Inputs:open(file, chooser)
  files.protect(file)
  local other = self:narrow(self:open_plain(file, chooser), nil, true)
  table.insert(self.others, other)
  return other
end

--- Returns the reasons why a check should not trust the traces that have been opened so far.
---@return string[]
function Inputs:doubts()
  local runs = table.move(self.others, 1, #self.others, 1, {})
  for _, run in ipairs(self.separate or { self.merged }) do
    table.insert(runs, run)
  end
  return doubts.of_runs(runs)
end

--- A word that names nothing may be a mistyped script, so it is never skipped.
---@private
function Inputs:require_words()
  for _, word in ipairs(#self.paths > 1 and self.words or {}) do
    check_chosen(word, self.line)
    local kind, reason = system.stat(word)
    if word ~= "-" and not kind then
      messages.fail(1, ("%s is neither a script nor a file: %s"):format(word, reason))
    end
  end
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
      self:require_words()
      whole = self:open_plain(self.paths)
    end
    self.merged = self:narrow(whole)
  end
  return self.merged
end

--- The view options, those of the parent first, as one would type them.
---@return string
function Inputs:view_options()
  local words = {}
  local inherited = self.parent and self.parent:view_options() or ""
  if inherited ~= "" then
    words[1] = inherited
  end
  for _, step in ipairs(self.line.steps) do
    table.insert(words, step.option.name)
    for _, value in ipairs(step.values) do
      table.insert(words, profsh.escape.shell(value))
    end
  end
  if self.line.settings.normalize then
    table.insert(words, "--normalize")
  end
  if self.line.settings.allow_damaged then
    table.insert(words, "--allow-damaged")
  end
  return table.concat(words, " ")
end

--- The paths and options with which a command line gets this trace; nil if Lua had a part in it.
---@param trace? profsh.Trace
---@return string[]?
function Inputs:words_for(trace)
  if trace ~= self.merged or self.narrow ~= Inputs.narrow or self.line.expands_inlines then
    return nil
  end
  local words = {} ---@type string[]?
  if self.parent then
    words = self.parent:words_for(self.parent.merged)
  end
  local own = self.line.trace_words
  for index, word in ipairs(words and own or {}) do
    if word ~= "--jobs" and own[index - 1] ~= "--jobs" then -- it changes no result
      table.insert(words --[[@as string[] ]], word)
    end
  end
  return words
end

--- The paths, with a folder of traces replaced by its children.
---@return string[]
function Inputs:each_path()
  local paths = {}
  for _, file in ipairs(self.paths) do
    local listed = inputs.list(file, self.line.author)
    table.move(listed, 1, #listed, #paths + 1, paths)
  end
  return paths
end

--- Puts the traces at a path before these, for a script that compares.
---@param file string
function Inputs:compare_with(file)
  local separate = {}
  for index, each in ipairs(inputs.list(file, self.line.author)) do
    separate[index] = self:open(each)
  end
  local own = self:traces()
  self.separate = table.move(own, 1, #own, #separate + 1, separate)
end

--- The global `traces`.
---@return profsh.Trace[]
function Inputs:traces()
  if not self.separate then
    local separate, paths = {}, self:each_path()
    for index, file in ipairs(paths) do
      if #paths == 1 then
        separate[index] = self:trace() -- a single input is read only once, since it may be a pipe
      else
        local inherited = self.parent and self.parent:traces()[index]
        separate[index] = self:narrow(inherited or self:open_plain(file))
      end
    end
    self.separate = separate
  end
  return self.separate
end

return inputs
