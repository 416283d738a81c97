-- profsh.builder: makes a trace from Lua. Its methods are documented in types/values.lua.
local arguments = require("profsh.arguments")
local native = require("profsh.core").builder

local builders = {}

local METRIC_UNITS = { "bytes", "count", "ns" }

--- The file that a Lua reader is working on, which its builder takes as its input.
local current = { path = "(built in Lua)", format = "lua" }

--- Sets the current file, until the returned value is closed.
---@param path string
---@param format string
---@return table
function builders.reading(path, format)
  local before = current
  current = { path = path, format = format }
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
  native.column(self.core, self.kind, name, unit, is_metric)
  table.insert(self.names, name)
  self.units[name] = unit
end

local function begin(self, mode)
  if self.mode == mode then
    return
  elseif self.mode then
    arguments.fail("a builder takes either add, or enter and exit, but not both")
  end
  self.mode = mode
  if mode == "add" then
    for _, metric in ipairs(self.metrics) do
      add_column(self, metric[1], metric[2], true)
    end
    for _, name in ipairs(arguments.keys(self.fields)) do
      add_column(self, name, self.fields[name], false)
    end
    return
  end
  local clocks = {}
  for _, metric in ipairs(self.metrics) do
    clocks[metric[1] == "cpu" and "cpu" or "main"] = metric[2] == "ns" and metric[1] or clocks.main
  end
  native.clocks(self.core, clocks.main or clocks.cpu or "wall", clocks.main and clocks.cpu)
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

local function rounded(value, name)
  local whole = type(value) == "number" and (math.tointeger(value) or math.floor(value + 0.5))
  if math.type(whole) ~= "integer" then
    arguments.fail("%s must be a number that fits 64 bits, not '%s'", name, value)
  end
  return whole
end

local function add_new_fields(self, values)
  for _, name in ipairs(arguments.keys(values)) do
    if not self.units[name] then
      local unit = type(values[name]) == "string" and "text" or native.field_unit(name) or "number"
      add_column(self, name, unit, false)
    end
  end
end

function Builder:add(stack, values)
  begin(self, "add")
  if type(values) ~= "table" then
    values = { [self.names[1]] = values or 1 }
  end
  for name in pairs(values) do
    if not self.units[name] then
      add_new_fields(self, values)
    end
  end
  local core, top, row = self.core, 0, {}
  for _, frame in ipairs(arguments.expect(stack, "table", "a stack")) do
    top = native.push(core, top, frame_number(self, frame))
  end
  for index, name in ipairs(self.names) do
    local value = values[name]
    if value ~= nil then
      row[index] = self.units[name] == "text" and tostring(value) or rounded(value, name)
    end
  end
  self.sections = math.max(self.sections, (math.tointeger(values.section) or 0) + 1)
  native.add(core, top, table.unpack(row, 1, #self.names))
  return self
end

local function record(self, tid, time, cpu, is_entry, frame)
  begin(self, "replay")
  tid, time, cpu = rounded(tid, "tid"), rounded(time, "time"), cpu and rounded(cpu, "cpu")
  if native.record(self.core, tid, time, cpu, is_entry, frame) then
    self.faults = self.faults + 1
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
  begin(self, "replay")
  native.thread(self.core, rounded(tid, "tid"), name)
  return self
end

function Builder:fact(name, value)
  native.remark(self.core, "fact", name, tostring(value))
  return self
end

function Builder:warn(text)
  native.remark(self.core, "warning", ("%s: %s"):format(self.path, text))
  return self
end

function Builder:note(text)
  native.remark(self.core, "note", ("%s: %s"):format(self.path, text))
  return self
end

function Builder:finish()
  begin(self, self.mode or "add")
  if self.faults > 0 then
    self:warn(("%d records go back in time, or exit from no frame"):format(self.faults))
  end
  return native.finish(self.core, self.sections)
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

--- profsh.builder
---@param spec? table
---@return profsh.Builder
function builders.new(spec)
  spec = arguments.options(spec, { "fields", "kind", "metrics", "path" }, "profsh.builder")
  local path = spec.path or current.path
  return setmetatable({
    core = native.new(path, current.format),
    path = path,
    kind = spec.kind or "clock",
    metrics = metrics_of(arguments.expect(spec.metrics or {}, "table", "metrics")),
    fields = spec.fields or {},
    mode = false,
    names = {},
    units = {},
    frames = setmetatable({}, { __mode = "k" }),
    faults = 0,
    sections = 1,
  }, BUILDER)
end

return builders
