-- The metric over time, as columns, on which to choose a range.
local List = require("profsh.browse.list")
local canvas = require("profsh.browse.canvas")
local format = require("profsh.format")
local lua_code = require("profsh.browse.lua_code")

---@class profsh.TimelinePage: profsh.Page
---@field browser profsh.Browser
---@field view profsh.BrowserView
---@field facts profsh.Facts
---@field times integer[]
---@field totals integer[]
---@field step integer
---@field index integer the selected step
---@field mark? integer the other end of the range
---@field columns integer of the screen
local Timeline = {}
Timeline.__index = Timeline

local EIGHTHS = { [0] = " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local TIME_UNITS = { { "s", 1000000000 }, { "ms", 1000000 }, { "us", 1000 }, { "ns", 1 } }
local LEVELS = { live_bytes = true, live_count = true }
local PAGE_STEPS, AXIS_ROWS = 10, 2

--- A time as the API takes it, exactly.
local function spell_time(ns)
  for _, unit in ipairs(TIME_UNITS) do
    if ns % unit[2] == 0 then
      return ns // unit[2] .. unit[1]
    end
  end
end

local function measure(page)
  local step = page.view.trace:time_step(canvas.columns - 1)
  local rows = page.view.trace:timeline(step)
  page.times, page.totals, page.facts = rows:values("time"), rows:values("total"), rows.facts
  page.step, page.columns, page.index, page.mark = step, canvas.columns, 1, nil
  page.code = ("show(view:timeline(%s))"):format(lua_code.literal(spell_time(step)))
end

--- The first and last selected steps.
local function range_of(page)
  local mark = page.mark or page.index
  return math.min(mark, page.index), math.max(mark, page.index)
end

local function step_width(page)
  return math.max(page.columns // #page.times, 1)
end

local function keep_range(page)
  local first, last = range_of(page)
  local from, to = spell_time(page.times[first]), spell_time(page.times[last] + page.step)
  page.browser:change_view(page.view:with("from", from):with("to", to))
end

function Timeline:press(action)
  local distances = {
    left = -1,
    right = 1,
    wheel_up = -1,
    wheel_down = 1,
    page_up = -PAGE_STEPS,
    page_down = PAGE_STEPS,
    home = -#self.times,
    ["end"] = #self.times,
  }
  if distances[action] then
    self.index = math.max(1, math.min(self.index + distances[action], #self.times))
  elseif action == "mark" then
    self.mark = not self.mark and self.index or nil
  elseif action == "back" then
    self.mark = nil
  elseif action == "enter" then
    keep_range(self)
  end
end

function Timeline:click(_, column)
  local index = math.min(column // step_width(self) + 1, #self.times)
  local was_selected = index == self.index
  self.index = index
  return was_selected
end

function Timeline.search()
  return false
end

function Timeline.subject() end

local function extremes(page)
  return math.min(0, table.unpack(page.totals)), math.max(0, table.unpack(page.totals))
end

function Timeline:caption()
  local lowest, highest = extremes(self)
  local range = format.amount(highest, self.facts)
  if lowest < 0 then
    range = format.value(lowest, self.facts.unit) .. " to " .. range
  else
    range = "up to " .. range
  end
  return ("Every %s: %s"):format(format.duration(self.step), range)
end

function Timeline:detail()
  local first, last = range_of(self)
  local is_level, amount = LEVELS[self.facts.metric], 0
  for index = is_level and last or first, last do
    amount = amount + self.totals[index]
  end
  return ("%s to %s: %s%s"):format(
    spell_time(self.times[first]),
    spell_time(self.times[last] + self.step),
    format.amount(amount, self.facts),
    is_level and " at the end" or ""
  )
end

--- The part of a column in one row. `size` is its height in rows, and `level` counts the rows from
--- the zero line: 0 is just above it, and -1 just below.
local function block_of(size, level)
  if level < 0 then
    return size < level + 1 and "█" or " "
  end
  return EIGHTHS[math.max(0, math.min(math.ceil((size - level) * 8), 8))]
end

--- One row of the chart: the steps before the range, in it, and after it.
local function spans_at(page, level, scale)
  local blocks, first, last = {}, range_of(page)
  for index, total in ipairs(page.totals) do
    blocks[index] = block_of(total * scale, level):rep(step_width(page))
  end
  local style = level < 0 and "cool" or "bar"
  return {
    { table.concat(blocks, "", 1, first - 1), style },
    { table.concat(blocks, "", first, last), "hot" },
    { table.concat(blocks, "", last + 1), style },
  }
end

local function draw_axis(page, row)
  local width, first, last = step_width(page), range_of(page)
  canvas.put(row, 0, ("─"):rep(#page.times * width), "faint")
  canvas.put(row, (first - 1) * width, ("▲"):rep((last - first + 1) * width), "title")
  local free = 0
  for index = 1, #page.times, 5 do
    local column, label = (index - 1) * width, spell_time(page.times[index])
    if column >= free and column + #label <= canvas.columns then
      free = canvas.put(row + 1, column, label, "faint") + 2
    end
  end
end

function Timeline:draw(top, height)
  if self.columns ~= canvas.columns then
    self.columns = canvas.columns
    if #self.times > self.columns then
      measure(self)
    end
  end
  local rows, lowest, highest = height - AXIS_ROWS, extremes(self)
  local scale = (lowest < 0 and rows - 1 or rows) / math.max(highest - lowest, 1)
  local below = math.ceil(-lowest * scale)
  for row = 0, rows - 1 do
    canvas.line(top + row, spans_at(self, rows - 1 - row - below, scale))
  end
  draw_axis(self, top + rows)
end

local function open(browser, view)
  local page = setmetatable({ browser = browser, view = view }, Timeline)
  page.hint = "Space start a range  Enter keep it"
  measure(page)
  return page.times[1] and page or List.of_text("The view has no events.")
end

---@type profsh.Tab
return { name = "Timeline", open = open }
