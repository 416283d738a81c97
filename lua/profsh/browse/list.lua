-- A page that scrolls through sections, with one row selected.
--
-- A section takes a line for its title, one for its heading, one for each row, and a blank line.
-- Within a section these have the indexes -1, 0, 1 to `count`, and `count` + 1.
local canvas = require("profsh.browse.canvas")
local sections = require("profsh.browse.sections")
local subjects = require("profsh.browse.subjects")

--- What a tab shows.
---@class profsh.Page
---@field draw fun(self, top: integer, height: integer)
---@field press fun(self, action: string) an action of profsh.browse.keys, such as "down"
---@field click fun(self, row: integer, column: integer): boolean? true if that was selected already
---@field search fun(self, matches: (fun(text: string): boolean), step: integer): boolean
---@field subject fun(self): profsh.Subject? the selected function
---@field caption fun(self): string? what the page shows, once it has been drawn
---@field detail fun(self): string? more about the selection
---@field key? any what the page depends on besides the view; see profsh.Tab
---@field came_from? {page: profsh.Page, value: any} see Browser:follow
---@field hint? string its own keys
---@field code? string a statement that shows the same of the trace `view`

---@class profsh.List: profsh.Page
---@field sections profsh.Section[]
---@field at integer the selected section
---@field index integer the selected row in it; 0 if there are no rows
---@field title? string
---@field actions table<string, fun(row: table)> what the tab does, in place of the usual
---@field package first? integer the line at the top; nil puts the selection in the middle
---@field package height integer
---@field package drawn table<integer, integer[]> the section and row in each row of the screen
local List = {}
List.__index = List

local WHEEL_ROWS = 3

---@param parts profsh.Section[]
---@return profsh.List
function List.new(parts)
  local list = { sections = parts, at = 1, index = 0, height = 1, actions = {}, drawn = {} }
  setmetatable(list, List):move(1)
  return list
end

--- A page of text.
---@param text string
---@return profsh.List
function List.of_text(text)
  return List.new({ sections.of_text(text, canvas.columns) })
end

--- Moves the selection by this many rows, or as far as they go.
---@param rows integer
function List:move(rows)
  local step, at = rows < 0 and -1 or 1, self.at
  local index = self.index + rows
  while self.sections[at] do
    local count = self.sections[at].count
    if count > 0 then
      self.at, self.index = at, math.max(1, math.min(index, count))
      if self.index == index then
        return
      end
    end
    at = at + step
    index = step > 0 and index - count or index + (self.sections[at] or { count = 0 }).count
  end
end

--- The selected row; an empty one if there is none.
---@return table
function List:row()
  return self.index > 0 and self.sections[self.at].row(self.index) or {}
end

function List:subject()
  local row = self:row()
  if type(row.frame) == "userdata" then
    return row.frame
  end
  return type(row.name) == "string" and not row[sections.BRANCH] and row or nil
end

--- The texts of a table's selected row, which its columns may have had to shorten.
---@return string?
function List:row_text()
  local section = self.sections[self.at]
  return self.index > 0 and section.has_heading and section.text(self.index) or nil
end

function List:detail()
  local subject = self:subject()
  return subject and subjects.spell(subject) or self:row_text()
end

function List:caption()
  local shares = self.sections[self.at].caption
  if self.title and shares then
    return ("%s  (%s)"):format(self.title, shares)
  end
  return self.title or shares
end

function List:press(action)
  local distances = {
    up = -1,
    down = 1,
    wheel_up = -WHEEL_ROWS,
    wheel_down = WHEEL_ROWS,
    page_up = -self.height + 1,
    page_down = self.height - 1,
    home = math.mininteger // 2,
    ["end"] = math.maxinteger // 2,
  }
  local section = self.sections[self.at]
  if self.actions[action] then
    self.actions[action](self:row())
  elseif distances[action] then
    self:move(distances[action])
  elseif section.press and self.index > 0 then
    self.index = section.press(action, self.index) or self.index
  end
end

function List:click(row)
  local place = self.drawn[row]
  if place then
    local was_selected = self.at == place[1] and self.index == place[2]
    self.at, self.index = place[1], place[2]
    return was_selected
  end
end

--- Goes round all rows once, from the one after the selection.
function List:search(matches, step)
  local at, index = self.at, self.index
  for _ = 0, #self.sections do
    local section = self.sections[at]
    for candidate = index + step, step > 0 and section.count or 1, step do
      if matches(section.text(candidate)) then
        self.at, self.index = at, candidate
        return true
      end
    end
    at = (at - 1 + step) % #self.sections + 1
    index = step > 0 and 0 or self.sections[at].count + 1
  end
  return false
end

--- For each section, the line that its index 0 would have; and the number of lines in all.
local function origins_of(parts)
  local origins, line = {}, 0
  for at, section in ipairs(parts) do
    origins[at] = line + (section.title and 1 or 0) + (section.has_heading and 1 or 0)
    line = origins[at] + section.count + 1
  end
  return origins, line - 1
end

--- Scrolls as little as keeps the selection in sight, below its section's heading.
local function scroll(list, origins, lines)
  local selected = origins[list.at] + list.index
  local first = list.first or selected - list.height // 2
  first = math.min(first, selected - (list.index == 1 and 2 or 1), lines - list.height + 1)
  list.first = math.max(first, selected - list.height + 1, 1)
end

local function draw_section(list, at, origin, top)
  local section = list.sections[at]
  local lowest, highest = list.first - origin, list.first + list.height - 1 - origin
  local heading = section.has_heading and 0 or 1
  if section.title and lowest < heading and heading - 1 <= highest then
    canvas.line(top + heading - 1 - lowest, { { canvas.fitted(section.title), "title" } })
  end
  if lowest > section.count or highest < heading then
    return
  end
  -- A heading that has scrolled away stays on the first row.
  local first = math.max(lowest + 1 - heading, 1)
  local last = math.min(highest, section.count)
  local lines = section.lines(first, last, canvas.columns)
  if section.has_heading then
    canvas.line(top + math.max(-lowest, 0), lines[0])
  end
  for index = first, last do
    local is_selected = at == list.at and index == list.index
    canvas.line(top + index - lowest, lines[index], is_selected and "selected" or nil)
    list.drawn[top + index - lowest] = { at, index }
  end
end

function List:draw(top, height)
  local origins, lines = origins_of(self.sections)
  self.height, self.drawn = height, {}
  scroll(self, origins, lines)
  for at, origin in ipairs(origins) do
    draw_section(self, at, origin, top)
  end
end

return List
