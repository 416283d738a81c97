-- profsh.builder: makes a trace from Lua. Its methods are documented in types/values.lua.
local arguments = require("profsh.arguments")
local native = require("profsh.core").builder

local builders = {}

local METRIC_UNITS = { "bytes", "count", "ns" }
local SHAPES = { "arcs", "cut", "full" }
local KIND_OPTIONS = { "fields", "kind", "metrics", "snapshot", "stacks" }

--- The file that a Lua reader is working on, which its builder takes as its input.
local current = { path = "(built in Lua)", format = "lua" }

--- Sets the current file, until the returned value is closed.
---@param path string
---@param format string
---@param damage? string why its compressed stream ended early
---@return table
function builders.reading(path, format, damage)
  local before = current
  current = { path = path, format = format, damage = damage }
  return setmetatable({}, {
    __close = function()
      current = before
    end,
  })
end

local Builder = {}
local BUILDER = {
  __name = "profsh.Builder",
  __index = function(_, name)
    if not Builder[name] then
      require("profsh.missing_members").record("a builder has no method", name, Builder)
    end
    return Builder[name]
  end,
}

local function add_column(self, name, unit, is_metric)
  native.column(self.core, self.kind_number, name, unit, is_metric)
  table.insert(self.names, name)
  self.units[name] = unit
end

--- The kind that `enter` and `exit` fill, whatever the builder's own is called.
local CALLS_KIND = "intervals"

local function claim_kind(self, name)
  if self.shared.kinds[name] then
    arguments.fail("another builder of this trace already fills the kind '%s'", name)
  end
  self.shared.kinds[name] = true
end

local function begin_adding(self)
  claim_kind(self, self.kind_name)
  self.kind_number = native.kind(self.core, self.kind_name, self.stacks, self.snapshot)
  for _, metric in ipairs(self.metrics) do
    add_column(self, metric[1], metric[2], true)
  end
  for _, name in ipairs(arguments.keys(self.fields)) do
    add_column(self, name, self.fields[name], false)
  end
end

local function begin_replay(self)
  local main, cpu
  for _, metric in ipairs(self.metrics) do
    if metric[2] == "ns" and metric[1] == "cpu" then
      cpu = "cpu"
    elseif metric[2] == "ns" then
      main = metric[1]
    end
  end
  claim_kind(self, CALLS_KIND)
  native.clocks(self.core, main or cpu or "wall", main and cpu)
  self.shared.has_replay = true
  for _, tid in ipairs(self.shared.named_threads) do
    native.thread(self.core, tid, self.shared.thread_names[tid])
  end
end

local function begin(self, mode)
  if self.mode == mode then
    return
  elseif self.mode then
    arguments.fail("a builder takes either add, or enter and exit, but not both")
  elseif mode == "add" then
    begin_adding(self)
  else
    begin_replay(self)
  end
  self.mode = mode
end

--- Returns a frame's number. Numbers are cached by the frame's identity, so a reader should pass
--- the same table for the same frame.
local function frame_number(self, frame)
  local number = self.frames[frame]
  if number then
    return number
  elseif type(frame) == "string" then
    number = native.frame(self.core, frame)
  elseif type(frame) == "table" or type(frame) == "userdata" then
    local f = frame
    number = native.frame(
      self.core,
      f.name,
      f.signature,
      f.module,
      f.class,
      f.file,
      f.line,
      f.address,
      f.inlined
    )
  else
    arguments.fail("a frame is a name, or a table with `name`, not %s", type(frame))
  end
  self.frames[frame] = number
  return number
end

---@return integer
local function rounded(value, name)
  local whole = type(value) == "number" and (math.tointeger(value) or math.floor(value + 0.5))
  if math.type(whole) ~= "integer" then
    arguments.fail("%s must be a number that fits 64 bits, not '%s'", name, value)
  end
  return whole --[[@as integer]]
end

local function add_new_fields(self, values)
  for _, name in ipairs(arguments.keys(values)) do
    if not self.units[name] then
      local unit = type(values[name]) == "string" and "text" or native.field_unit(name) or "number"
      add_column(self, name, unit, false)
    end
  end
end

local function add_event(self, stack, values)
  begin(self, "add")
  if type(values) ~= "table" then
    values = { [self.names[1]] = values or 1 }
  end
  local thread = not values.thread and self.shared.thread_names[values.tid]
  if thread and not self.units.thread then
    add_column(self, "thread", "text", false)
  end
  for name in pairs(values) do
    if not self.units[name] then
      add_new_fields(self, values)
    end
  end
  local core, top, row = self.core, 0, {}
  for _, frame in ipairs(stack) do
    top = native.push(core, top, frame_number(self, frame))
  end
  for index, name in ipairs(self.names) do
    local value = name == "thread" and thread or values[name]
    if value ~= nil then
      row[index] = self.units[name] == "text" and tostring(value) or rounded(value, name)
    end
  end
  self.shared.sections = math.max(self.shared.sections, (math.tointeger(values.section) or 0) + 1)
  native.add(core, self.kind_number, top, table.unpack(row, 1, #self.names))
  return self
end

function Builder:add(stack, values)
  if #arguments.expect(stack, "table", "a stack") > 1 and self.stacks == "arcs" then
    arguments.fail("with arcs, add takes one function and its self cost; a call goes to arc")
  end
  return add_event(self, stack, values)
end

function Builder:arc(caller, callee, values)
  if self.stacks ~= "arcs" then
    arguments.fail('arc needs a builder with stacks = "arcs"')
  elseif caller == nil or callee == nil then
    arguments.fail("arc takes a caller and a callee")
  end
  return add_event(self, { caller, callee }, values)
end

local function record(self, tid, time, cpu, is_entry, frame)
  begin(self, "replay")
  tid, time, cpu = rounded(tid, "tid"), rounded(time, "time"), cpu and rounded(cpu, "cpu")
  if native.record(self.core, tid, time, cpu, is_entry, frame) then
    self.shared.faults = self.shared.faults + 1
  end
  return self
end

function Builder:enter(tid, time, frame, cpu)
  return record(self, tid, time, cpu, true, frame_number(self, frame))
end

function Builder:exit(tid, time, cpu)
  return record(self, tid, time, cpu, false)
end

function Builder:thread(tid, name)
  local shared = self.shared
  tid = rounded(tid, "tid")
  if shared.has_replay then
    native.thread(self.core, tid, name)
  end
  table.insert(shared.named_threads, tid)
  shared.thread_names[tid] = name
  return self
end

function Builder:fact(name, value)
  native.remark(self.core, "fact", name, tostring(value))
  return self
end

function Builder:warn(text)
  native.remark(self.core, "warning", ("%s: %s"):format(self.shared.label, text))
  return self
end

function Builder:note(text)
  native.remark(self.core, "note", ("%s: %s"):format(self.shared.label, text))
  return self
end

function Builder:finish()
  local shared = self.shared
  if not self.mode and not next(shared.kinds) then
    begin(self, shared.named_threads[1] and "replay" or "add")
  end
  if shared.faults > 0 then
    self:warn(("%d records go back in time, or exit from no frame"):format(shared.faults))
  end
  return native.finish(self.core, shared.sections)
end

--- {name, unit} pairs, from a list of them or a map. The first is the default.
local function metrics_of(given)
  local metrics = table.move(given, 1, #given, 1, {})
  for _, name in ipairs(arguments.keys(given)) do
    table.insert(metrics, { name, given[name] })
  end
  for _, metric in ipairs(metrics) do
    local unit = arguments.expect(metric, "table", "a metric in a list")[2]
    arguments.one_of(unit, METRIC_UNITS, "a metric cannot have the unit")
  end
  return #metrics > 0 and metrics or { { "samples", "count" } }
end

--- A builder for one kind of a trace. `shared` is what the builders of that trace have in common.
local function new_builder(spec, shared)
  arguments.one_of(spec.stacks or "full", SHAPES, "`stacks` cannot be")
  return setmetatable({
    shared = shared,
    core = shared.core,
    frames = shared.frames,
    kind_name = spec.kind or "clock",
    kind_number = false,
    stacks = spec.stacks or "full",
    snapshot = spec.snapshot or false,
    metrics = metrics_of(arguments.expect(spec.metrics or {}, "table", "metrics")),
    fields = spec.fields or {},
    mode = false,
    names = {},
    units = {},
  }, BUILDER)
end

function Builder:kind(spec)
  return new_builder(arguments.options(spec, KIND_OPTIONS, "a builder's kind"), self.shared)
end

--- profsh.builder
---@param spec? table
---@return profsh.Builder
function builders.new(spec)
  spec = arguments.options(spec, { "path", table.unpack(KIND_OPTIONS) }, "profsh.builder")
  local path = spec.path or current.path
  local builder = new_builder(spec, {
    core = native.new(path, current.format),
    label = path == "-" and "standard input" or path,
    frames = setmetatable({}, { __mode = "k" }),
    kinds = {},
    thread_names = {},
    named_threads = {},
    faults = 0,
    sections = 1,
  })
  if current.damage then
    builder:warn(current.damage .. "; what precedes it was read")
  end
  return builder
end

return builders
