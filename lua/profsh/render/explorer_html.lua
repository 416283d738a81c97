-- The explorers of a page. Each carries a trace, and assets/explorer.js works out its panels in the
-- browser. Pictures of the same trace share one explorer, and so one view.
local choices_of = require("profsh.render.explorer_choices")
local colours = require("profsh.present.flame_colours")
local core = require("profsh.core")
local escape = require("profsh.escape")
local pack_kind = require("profsh.render.packed_kind")
local page = require("profsh.render.page")

--- Bytes of packed text for a whole page, and the least that one kind gets.
local PAGE_ROOM, LEAST_ROOM = 8500000, 100000

local PANELS = {
  explorer = { "timeline", "graph", "functions" },
  flame = { "graph" },
  functions = { "functions" },
  timeline = { "timeline" },
}

---@class profsh.Explorers
---@field private output profsh.Output
---@field private numbers table<profsh.Trace, integer>
---@field private count integer
---@field private room integer
local Explorers = {}
Explorers.__index = Explorers

--- The colours of a difference, from all gone to all new in steps of a quarter.
local function change_colours()
  local shades = {}
  for quarters = -4, 4 do
    local box = { total = 4 + math.min(quarters, 0), before = 4 - math.max(quarters, 0) }
    table.insert(shades, ("#%06x"):format(colours.of(box, true)))
  end
  return shades
end

local function name_inputs(inputs, first, last)
  local more = last > first and (" and %d more"):format(last - first) or ""
  return escape.terminal(inputs[first].path) .. more
end

--- The names of the two sides, if the trace is a difference. The baseline's inputs come last.
local function sides_of(trace)
  local verb, inputs = core.state(trace).last_verb, core.inputs(trace)
  while verb and verb.name ~= "base" do
    verb = verb.earlier
  end
  for index = 2, verb and #inputs or 0 do
    if verb and inputs[index].path == verb.values[1] then
      return {
        before = name_inputs(inputs, index, #inputs) .. (verb.values[2] and ", normalized" or ""),
        after = name_inputs(inputs, 1, index - 1),
      }
    end
  end
end

local function metrics_of(choice)
  local metrics = {}
  for index, metric in ipairs(choice.metrics) do
    metrics[index] = {
      name = escape.terminal(metric.name),
      alias = metric.alias and escape.terminal(metric.alias),
      unit = metric.unit,
      quantity = escape.terminal(metric.quantity),
      needsKind = metric.needs_kind,
    }
  end
  return metrics
end

--- Each kind gets room in proportion to its events, and what it does not use goes to the next.
---@private
function Explorers:pack_kinds(trace, most_stacks)
  local choices, infos, order, events_left = choices_of(trace), {}, {}, 0
  for index, choice in ipairs(choices) do
    infos[index] = (index == 1 and trace or choice.view):info()
    order[index], events_left = index, events_left + infos[index].events
  end
  table.sort(order, function(a, b)
    return infos[a].events < infos[b].events or infos[a].events == infos[b].events and a < b
  end)
  local kinds = {}
  for position, index in ipairs(order) do
    local choice, info = choices[index], infos[index]
    local share = math.max(info.events / math.max(events_left, 1), 1 / (#order - position + 1))
    local room = math.max(math.floor(self.room * share), LEAST_ROOM)
    local names, events = pack_kind(choice.view, info, room, most_stacks)
    self.room, events_left = self.room - #names - #events, events_left - info.events
    kinds[index] = {
      name = escape.terminal(choice.name),
      metrics = metrics_of(choice),
      names = names,
      events = events,
    }
  end
  return kinds
end

---@private
function Explorers:source_of(trace, options)
  local words = self.output.origin and self.output.origin():words_for(trace)
  for index, word in ipairs(words or {}) do
    words[index] = escape.terminal(word)
  end
  return {
    kinds = self:pack_kinds(trace, options.limit ~= 0 and options.limit or nil),
    words = words,
    sides = sides_of(trace),
    changeColours = change_colours(),
    tab = options.bottom_up and "bottom-up" or "top-down",
  }
end

--- The markup of a picture: "explorer", or one of its panels.
---@param spec profsh.PictureSpec
---@return string
function Explorers:html(spec)
  if spec.name == "flame" and spec.trace:info({ events = false }).stacks == "arcs" then
    spec.trace:tree() -- raises the usual error: arcs make no tree
  end
  local data = { panels = PANELS[spec.name], number = self.numbers[spec.trace] }
  -- A flame graph with options of its own cannot share the data or the view of another picture.
  local is_own = spec.options.bottom_up or spec.options.limit
  if is_own or not data.number then
    self.count = self.count + 1
    data.number, data.source = self.count, self:source_of(spec.trace, spec.options)
  end
  if not is_own then
    self.numbers[spec.trace] = data.number
  end
  return page.widget("explorer", data)
end

--- The number of the trace's explorer, if the page has one so far.
---@param trace profsh.Trace
---@return integer?
function Explorers:number_of(trace)
  return self.numbers[trace]
end

--- Makes the explorers of one page, which share its room.
---@param output profsh.Output
---@return profsh.Explorers
return function(output)
  local numbers = setmetatable({}, { __mode = "k" })
  return setmetatable(
    { output = output, numbers = numbers, count = 0, room = PAGE_ROOM },
    Explorers
  )
end
