-- The state of a run of gprofng commands: its traces, settings, selection and output file.
local metrics = require("profsh.scripts.gprofng.metrics")

---@class gprofng.State
---@field paths string[]
---@field traces profsh.Trace[] one for each path
---@field whole profsh.Trace
---@field columns gprofng.Column[]
---@field sort gprofng.Column
---@field sorts_by_name? boolean
---@field limit integer 0 for none
---@field compare? "on"|"delta"|"ratio"
---@field filter? string in gprofng's own syntax
---@field selected? table<integer, string> each process's thread selection
---@field indexes table<string, string> expressions by the name of their index object
---@field nesting integer of scripts
---@field has_quit? boolean
---@field processes? gprofng.Process[]
---@field private file? {path: string, parts: string[]}
local State = {}
State.__index = State

---@param ... string
function State:write(...)
  if self.file then
    table.insert(self.file.parts, table.concat({ ... }))
  else
    io.write(...)
  end
end

--- Completes the current output file, and begins another; "-" is standard output.
---@param path string
function State:redirect(path)
  if self.file then
    profsh.write_file(self.file.path, table.concat(self.file.parts))
  end
  self.file = path ~= "-" and { path = path, parts = {} } or nil
end

--- The traces that get a column each: one, unless experiments are being compared.
---@return profsh.Trace[]
function State:sides()
  return self.compare and self.traces or { self.whole }
end

--- A trace with one of gprofng's metrics and the current selection; nil if it lacks that metric.
---@param trace profsh.Trace
---@param metric gprofng.Metric
---@return profsh.Trace?
function State:view(trace, metric)
  local view = metrics.view(trace, metric)
  return view and require("profsh.scripts.gprofng.selection").apply(self, view)
end

--- How many of `count` rows the limit lets through.
---@param count integer
---@return integer
function State:limited(count)
  return self.limit > 0 and math.min(self.limit, count) or count
end

local state = {}

---@param paths string[]
---@return gprofng.State
function state.open(paths)
  local self = { paths = paths, traces = {}, limit = 0, indexes = {}, nesting = 0 }
  for index, path in ipairs(paths) do
    self.traces[index] = profsh.open(path, { profiler_frames = true })
  end
  self.whole = #paths == 1 and self.traces[1] or profsh.merge(self.traces)
  self.columns = metrics.defaults(self.whole)
  self.sort = self.columns[1] or error("the experiment holds no events", 0)
  return setmetatable(self, State)
end

return state
