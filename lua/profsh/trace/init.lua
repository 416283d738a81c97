-- Gives the trace userdata its methods, and opens traces.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local hooks = require("profsh.trace.hooks")
local trace_state = require("profsh.trace.state")

local trace = {}

-- Each is a table of methods.
local PARTS = {
  (require("profsh.trace.views")),
  (require("profsh.trace.results")),
  (require("profsh.trace.info")),
  require("profsh.trace.picture").methods,
}

--- Called when events are needed: a trace with only heap dumps then becomes their dominator trees.
local function need_events(...)
  for _, value in ipairs({ ... }) do
    if core.type_name(value) == "profsh.Trace" and core.state(value).is_bare_dump then
      require("profsh.heap.dumps").become_dominators(value)
    end
  end
end

local DOMINATOR_COLUMNS = { section = true, type = true, live_bytes = true, live_count = true }

local function is_answered_without_events(method, argument)
  if method == "has" then
    return not DOMINATOR_COLUMNS[argument]
  end
  return method == "info" and type(argument) == "table" and argument.events == false
end

--- Every method, by name.
---@type table<string, function>
trace.methods = {
  close = core.close,
  -- Not a tail call: the sandbox looks at who has called it.
  save = function(self, ...)
    trace_state.of(self)
    need_events(self)
    require("profsh.trace.save").save(self, ...)
  end,
  classes = function(self, options)
    return require("profsh.heap.histogram")(self, options)
  end,
  heap = function(self)
    return require("profsh.heap.dumps").chosen(self)
  end,
}
for _, part in ipairs(PARTS) do
  for name, method in pairs(part) do
    trace.methods[name] = function(self, ...)
      trace_state.of(self)
      if not is_answered_without_events(name, ...) then
        need_events(self, (...))
      end
      return method(self, ...)
    end
  end
end

core.define_trace(function(_, name)
  if not trace.methods[name] then
    require("profsh.missing_members").record("a trace has no method", name, trace.methods)
  end
  return trace.methods[name]
end, function(self)
  if core.is_closed(self) then
    return "closed trace"
  end
  local inputs = core.inputs(self)
  local source = #inputs == 1 and inputs[1].path or #inputs .. " inputs"
  return table.concat({ "trace of " .. source, table.unpack(core.state(self).steps or {}) }, ", ")
end)

local OPTIONS = {
  "debuginfod",
  "every_kind",
  "exe",
  "input_format",
  "jobs",
  "kallsyms",
  "keep_inputs",
  "mapping",
  "needs",
  "interpreter_frames",
  "profiler_frames",
  "records",
  "skip_unreadable",
  "strict",
  "symbols",
  "sysroot",
}

local function as_list(value)
  return type(value) == "table" and value or { value }
end

--- profsh.merge
---@param traces profsh.Trace[]
---@return profsh.Trace
function trace.merge(traces)
  local strict, is_difference
  for _, item in ipairs(arguments.expect(traces, "table", "the argument of merge")) do
    if core.type_name(item) ~= "profsh.Trace" then
      arguments.fail("merge takes a list of traces, and this one holds a %s", type(item))
    end
    need_events(item)
    strict = strict or core.state(item).strict
    is_difference = is_difference or core.state(item).is_difference
  end
  if #traces == 0 then
    arguments.fail("merge takes at least one trace")
  end
  local merged = core.merge(traces)
  core.state(merged).strict, core.state(merged).is_difference = strict, is_difference
  return merged
end

--- profsh.pair_functions
---@param traces profsh.Trace[]
---@return profsh.Trace[]
function trace.pair_functions(traces)
  for _, item in ipairs(arguments.expect(traces, "table", "the argument of pair_functions")) do
    if core.type_name(item) ~= "profsh.Trace" then
      arguments.fail("pair_functions takes a list of traces, and this one holds a %s", type(item))
    end
    need_events(item)
  end
  return (require("profsh.trace.pairing")(traces))
end

--- For a reader without tags, which opens its files itself.
local function read_by_path(format, paths)
  local reader, traces = hooks.lua_reader(format), {}
  for index, path in ipairs(paths) do
    traces[index] = require("profsh.trace.readers").call(reader, format, { path = path })
  end
  return #traces == 1 and traces[1] or trace.merge(traces)
end

--- What the loader calls to reach the readers in Lua. Running sandboxed code ends a confinement of
--- the core, so each function renews it.
local function reader_callbacks(named, confine)
  local loaded, callbacks = {}, {}
  local renewal = setmetatable({}, { __close = confine or function() end })
  function callbacks.list()
    local _ <close> = renewal
    return named and { named } or hooks.detectable_readers()
  end
  function callbacks.read(format, ...)
    local _ <close> = renewal
    loaded[format] = loaded[format] or hooks.lua_reader(format)
    return require("profsh.trace.readers").read(loaded[format], format, ...)
  end
  return callbacks
end

local function is_read_in_c(format)
  for _, name in ipairs(core.formats) do
    if name == format then
      return true
    end
  end
  return false
end

local function read(paths, options, confine)
  local format, named = options.input_format, nil
  local jobs = options.jobs and arguments.whole(options.jobs, 1, "jobs")
  if format and not is_read_in_c(format) then
    named = hooks.reader_tags(format)
    if not named then
      return read_by_path(format, core.list_traces(paths))
    end
  end
  local _ <close> = confine and confine()
  local callbacks = reader_callbacks(named, confine)
  return core.open(
    paths,
    options,
    as_list(options.symbols),
    jobs,
    callbacks,
    as_list(options.needs)
  )
end

local function report_messages(opened, strict)
  local warnings, notes = core.messages(opened, true), core.messages(opened, false)
  if strict and warnings[1] then
    error(warnings[1], 0)
  end
  for level, texts in ipairs({ warnings, notes }) do
    for _, text in ipairs(texts) do
      require("profsh.messages").report(level == 1 and "warning" or "note", text)
    end
  end
end

--- profsh.open
---@param paths string|string[]
---@param options? table
---@param confine? fun(): table limits what the core reads, until its result is closed
---@return profsh.Trace
function trace.open(paths, options, confine)
  options = arguments.options(options, OPTIONS, "profsh.open")
  paths = as_list(paths)
  arguments.expect(paths[1], "string", "the path of a trace")
  for _, path in ipairs(paths) do
    require("profsh.files").protect(path)
  end
  local opened = read(paths, options, confine)
  core.state(opened).strict = options.strict
  core.state(opened).is_bare_dump = #core.kinds(opened) == 0 and core.inputs(opened)[1].heap_dump
  for _, module in ipairs(core.modules(opened)) do
    require("profsh.files").protect(module.file or "")
    require("profsh.files").protect(module.debug_file or "")
  end
  report_messages(opened, options.strict)
  return opened
end

--- profsh.list_traces
---@param paths string|string[]
---@return string[]
function trace.list(paths)
  return core.list_traces(as_list(paths))
end

return trace
