-- The options that every script has. The parser, --help, completion and the manual page all read
-- this one table.
local key_of = require("profsh.script.header").key_of

local options = {}

---@class profsh.CommonOption: profsh.Option
---@field group "Opening"|"View"|"Output"|"Running"
---@field second? string the placeholder of a second value
---@field alias? string
---@field implied? string the value when none of the choices follows
---@field form? string the type or the choices that a view option's value must match
---@field or_word? string a word that is accepted in addition to `form`
---@field or_date? boolean a wall-clock time is accepted too
---@field joins? boolean the values of all repeats go to a single call of the view method

--- The types of option whose value is a path.
options.PATH_TYPES = { FILE = true, DIR = true, TRACE = true, RUNS = true }

local GROUPS = {
  {
    "Opening",
    { "--exe FILE", "The profiled program, if it is not where the trace says" },
    { "--symbols DIR...", "A folder of binaries or debug files, by build id, then base name" },
    { "--sysroot DIR", "A copy of the profiled machine's file system" },
    { "--kallsyms FILE", "A copy of the profiled machine's /proc/kallsyms" },
    { "--debuginfod", "Fetch debug files from the servers in DEBUGINFOD_URLS" },
    { "--mapping FILE", "An R8 or ProGuard mapping file" },
    { "--input-format FORMAT", "Read as this format, or with this Lua reader" },
    { "--inputs FILE...", "Also open the traces listed in this file, one per line" },
    { "--keep-inputs", "With over 100 inputs, load individual events at once, not lazily" },
    { "--interpreter-frames", "Keep the frames of Android's interpreter in simpleperf's stacks" },
    { "--profiler-frames", "Keep a profiler's own frames in allocations, waits and I/O" },
    { "--jobs N", "Worker threads (default: one for each core)", short = "-j" },
    { "--skip-unreadable", "Go on, with a warning, if one of several traces cannot be read" },
    { "--strict", "Fail on a warning, or on a matcher that matches nothing" },
  },
  {
    "View",
    { "--metric METRIC", "What is summed, such as cpu or alloc_bytes" },
    { "--kind KIND", "Which kind of event, where several have the metric", alias = "--event" },
    {
      "--at MOMENT",
      "Live memory as of this time, or of its peak",
      form = "TIME",
      or_word = "peak",
    },
    {
      "--thread THREAD",
      "Keep this thread, by id or name; repeat for any of several",
      joins = true,
    },
    { "--process PROCESS", "Keep this process; repeat for any of several", joins = true },
    { "--section RANGE", "Keep these sections: 2, 1-3 or last" },
    {
      "--from MOMENT",
      "Keep events from this time on, such as 1.5s or 14:05:30",
      form = "TIME",
      or_date = true,
    },
    { "--to MOMENT", "Keep events before this time", form = "TIME", or_date = true },
    { "--during MATCHER", "Keep events inside the calls of this function" },
    { "--include MATCHER", "Keep stacks with this frame; repeat for any of several", joins = true },
    { "--exclude MATCHER", "Drop stacks with this frame" },
    { "--sequence MATCHER", "Repeat it: keep stacks with these frames in order", joins = true },
    { "--where EXPRESSION", "Keep events for which it holds, such as 'size > 4KiB'" },
    { "--focus MATCHER", "Start stacks at this frame, and drop the others" },
    { "--hide MATCHER", "Remove these frames; their cost goes to the caller" },
    { "--only MATCHER", "Remove all other frames; repeat for any of several", joins = true },
    { "--prune MATCHER", "Remove everything that these frames call" },
    { "--depth N", "Keep the N innermost frames" },
    { "--invert", "Turn stacks upside down, innermost frame first" },
    { "--fold-recursion", "Count each cycle of calls once" },
    { "--inlines on|off", "Expand inlined calls, or fold them", implied = "on" },
    {
      "--by KEY",
      "Name frames by module, class, package, method, file, line or address",
      form = "module|class|package|method|file|line|address",
    },
    { "--rename MATCHER", "Rewrite the names that match", second = "REPLACEMENT" },
    { "--root FIELD", "Add a field, such as thread, as each stack's outermost frame" },
    {
      "--label NAME",
      "Add a field: the innermost non-nil value of CODE, a Lua expression of `frame`",
      second = "CODE",
    },
    { "--base TRACE", "Subtract this trace, with the preceding view options applied to it" },
    { "--normalize", "Scale the --base trace to the same total first" },
    { "--allow-damaged", "Subtract --base even if data was lost from a trace" },
    { "--apply VIEW", "Apply a saved view, such as no-idle" },
  },
  {
    "Output",
    { "--format text|json|csv|markdown|html", "Default: by the extension of -o, else text" },
    { "--output FILE", "Write to this file, atomically", short = "-o" },
    { "--quiet", "Print no notes; warnings and errors still appear" },
    { "--limit N", "Rows of each table and lines of each tree; 0 is all", short = "-n" },
    { "--sort COLUMN...", "Sort tables; amounts descend, and +COLUMN forces ascending order" },
  },
  {
    "Running",
    { "--eval CODE...", "Run this Lua; the value of an expression is shown", short = "-e" },
    { "--interactive", "Stay at the prompt afterwards", short = "-i" },
    { "--script FILE", "Run this file, whatever its name" },
    { "--no-config", "Ignore the default options in each config.lua" },
    { "--sandbox", "Run the script in the sandbox" },
    { "--sandbox-memory SIZE", "How much memory sandboxed code may add (default: 2GiB)" },
    { "--sandbox-root DIR", "As the first word: --sandbox, and read nothing outside this folder" },
    { "--trust", "Run what is in the project's .profsh/ outside the sandbox" },
    { "--help", "Show this help, or the script's", short = "-h" },
    { "--version", "Show the version" },
  },
}

---@type profsh.CommonOption[]
options.common = {}
for _, group in ipairs(GROUPS) do
  for index = 2, #group do
    local option = group[index] --[[@as table]]
    local name, value, dots = option[1]:match("^(%S+) ?([^.]*)(%.*)$")
    option.group = group[1]
    option.name = name
    option.key = key_of(name)
    option.help = option[2]
    option.repeatable = dots ~= ""
    if value ~= "" then
      option.value = value
    end
    table.insert(options.common, option)
  end
end

--- Maps each spelling of an option to the option. A script's own options override common ones.
---@param own? profsh.Option[]
---@return table<string, profsh.CommonOption>
function options.index(own)
  local index = {}
  for _, list in ipairs({ options.common, own }) do
    for _, option in ipairs(list) do
      index[option.name] = option
      index[option.short or option.name] = option
      index[option.alias or option.name] = option
    end
  end
  for _, option in ipairs(own or {}) do -- a script's own --output also takes over -o
    for spelling, other in pairs(index) do
      if other.name == option.name then
        index[spelling] = option
      end
    end
  end
  return index
end

--- How many words follow the option as its values.
---@param option profsh.CommonOption
---@return integer
function options.value_count(option)
  if option.second then
    return 2
  end
  return option.value and 1 or 0
end

--- Every long spelling, sorted.
---@param own? profsh.Option[]
---@return string[]
function options.names(own)
  local names = {}
  for spelling in pairs(options.index(own)) do
    if spelling:sub(1, 2) == "--" then
      table.insert(names, spelling)
    end
  end
  table.sort(names)
  return names
end

--- The words that a placeholder such as on|off allows, if it is of that kind.
---@param placeholder string
---@return string[]?
function options.choices(placeholder)
  local choices = {}
  for choice in placeholder:gmatch("[^|]+") do
    table.insert(choices, choice)
  end
  return #choices > 1 and choices or nil
end

return options
