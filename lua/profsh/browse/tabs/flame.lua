-- A flame graph to move and zoom in. Zooming lays the graph out anew from that call, so any call
-- can be reached, however narrow it is in the whole.
local canvas = require("profsh.browse.canvas")
local colours = require("profsh.present.flame_colours")
local escape = require("profsh.escape")
local format = require("profsh.format")
local layout = require("profsh.present.flame_layout")
local subjects = require("profsh.browse.subjects")
local trace_parts = require("profsh.present.trace_parts")

--- A box on the screen, from the column `first` to before `after`.
---@class profsh.FlameCell
---@field box profsh.Box
---@field first integer
---@field after integer
---@field position integer in its row
---@field parent? profsh.FlameCell
---@field child? profsh.FlameCell the widest

---@class profsh.FlamePage: profsh.Page
---@field trace profsh.Trace
---@field roots profsh.Node[] the tree, or in a difference that of each side
---@field zoom profsh.Frame[] the calls from the root to the top box
---@field flame profsh.Layout
---@field columns integer the width that it was laid out for
---@field cells profsh.FlameCell[] depth first
---@field rows profsh.FlameCell[][] by depth, from 0
---@field selected profsh.FlameCell
---@field first integer the depth in the first row of the screen
---@field top integer
---@field height integer
local Flame = {}
Flame.__index = Flame

local BLACK, FULL_PALETTE = 16, 256
--- White on dark blue, since every other box is light.
local SELECTED = { ink = 231, paper = 20, bold = true }

--- The node at the end of a path. One side of a difference may lack it, and then has an empty one.
local function node_at(root, path)
  local node = root
  for _, frame in ipairs(path) do
    local empty = { name = frame.name, frame = frame, total = 0, self = 0, children = {} }
    empty.facts = root.facts
    node = subjects.child(node, frame) or empty
  end
  return node
end

local function place_cells(page)
  local whole, open = math.max(page.flame.boxes[1].width, 1), {}
  page.cells, page.rows = {}, {}
  for _, box in ipairs(page.flame.boxes) do
    local first = math.floor(box.start / whole * page.columns + 0.5)
    local after = math.floor((box.start + box.width) / whole * page.columns + 0.5)
    local row, parent = page.rows[box.depth] or {}, open[box.depth - 1]
    local cell = { box = box, first = first, after = after, position = #row + 1, parent = parent }
    if parent then
      parent.child = parent.child or cell
    end
    table.insert(row, cell)
    table.insert(page.cells, cell)
    page.rows[box.depth], open[box.depth] = row, cell
  end
end

--- The calls from the root to the selected box.
---@return profsh.Frame[]
function Flame:path()
  local path, cell = table.move(self.zoom, 1, #self.zoom, 1, {}), self.selected
  for depth = cell.box.depth, 1, -1 do
    path[#self.zoom + depth] = cell.box.frame
    cell = assert(cell.parent)
  end
  return path
end

--- Puts the first `depth` calls of a path at the top, and selects as much of the rest as shows.
---@param path profsh.Frame[]
---@param depth integer
function Flame:lay_out(path, depth)
  local zoom = table.move(path, 1, depth, 1, {})
  local baseline = self.roots[2] and node_at(self.roots[2], zoom)
  self.flame = layout.of_trees(node_at(self.roots[1], zoom), baseline, 0, 1 / canvas.columns)
  self.zoom, self.columns, self.first = zoom, canvas.columns, 0
  place_cells(self)
  self.selected = self.cells[1]
  for _, cell in ipairs(self.cells) do
    local wanted = path[depth + cell.box.depth]
    if
      cell.parent == self.selected
      and wanted
      and subjects.key(cell.box.frame) == subjects.key(wanted)
    then
      self.selected = cell
    end
  end
end

local function climb(cell, link, steps)
  while steps > 0 and cell[link] do
    cell, steps = cell[link], steps - 1
  end
  return cell
end

function Flame:press(action)
  local cell = self.selected
  local row = self.rows[cell.box.depth]
  if action == "enter" then
    self:lay_out(self:path(), #self.zoom + cell.box.depth)
  elseif action == "back" then
    self:lay_out(self:path(), 0)
  elseif action == "up" and not cell.parent and self.zoom[1] then
    self:lay_out(table.move(self.zoom, 1, #self.zoom - 1, 1, {}), #self.zoom - 1)
  else
    local targets = {
      left = row[cell.position - 1],
      right = row[cell.position + 1],
      up = cell.parent,
      down = cell.child,
      wheel_up = cell.parent,
      wheel_down = cell.child,
      page_up = climb(cell, "parent", self.height),
      page_down = climb(cell, "child", self.height),
      home = self.cells[1],
      ["end"] = climb(cell, "child", math.maxinteger),
    }
    self.selected = targets[action] or cell
  end
end

function Flame:click(row, column)
  local is_inside = row >= self.top and row < self.top + self.height
  for _, cell in ipairs(is_inside and self.rows[row - self.top + self.first] or {}) do
    if cell.first <= column and column < cell.after then
      local was_selected = cell == self.selected
      self.selected = cell
      return was_selected
    end
  end
end

--- A function that is too narrow to be drawn is found by zooming to it.
function Flame:search(matches, step)
  local start = 1
  while self.cells[start] ~= self.selected do
    start = start + 1
  end
  for distance = 1, #self.cells do
    local cell = self.cells[(start - 1 + distance * step) % #self.cells + 1]
    if matches(cell.box.name) then
      self.selected = cell
      return true
    end
  end
  local path = subjects.path_to(self.trace, matches)
  if path then
    self:lay_out(path, #path)
  end
  return path ~= nil
end

function Flame:subject()
  return self.selected.box.frame
end

function Flame:caption()
  if self.flame.is_difference then
    return layout.caption(self.flame)
  end
  local whole = "100% = " .. format.amount(self.roots[1].total, self.flame.facts)
  return self.zoom[1] and ("Zoomed to depth %d  (%s)"):format(#self.zoom, whole) or whole
end

--- A box's share of the whole trace, or in a difference its change.
local function amount_of(page, box)
  if not page.flame.is_difference then
    return format.percent(box.total / math.max(page.roots[1].total, 1))
  end
  local change = box.total - box.before
  return (change > 0 and "+" or "") .. format.value(change, page.flame.facts.unit)
end

function Flame:detail()
  local box, unit = self.selected.box, self.flame.facts.unit
  local total = format.value(box.total, unit)
  if self.flame.is_difference then
    total = format.value(box.before, unit) .. " to " .. total
  end
  local name = box.frame and subjects.spell(box.frame) or box.name
  return ("%s  %s  self %s  %s"):format(
    total,
    amount_of(self, box),
    format.value(box.self, unit),
    name
  )
end

local function label_of(page, box, room)
  local name = escape.terminal(box.name)
  local full = name .. " " .. amount_of(page, box)
  if format.width(full) <= room then
    return full
  end
  return room >= 3 and format.shorten(layout.label(name, room), room) or ""
end

local function draw_cell(page, cell, row)
  local room, style = cell.after - cell.first - 1, nil
  local label = label_of(page, cell.box, room)
  if cell == page.selected then
    style = canvas.colours >= FULL_PALETTE and SELECTED or "selected"
  elseif canvas.colours >= FULL_PALETTE then
    local colour = colours.of(cell.box, page.flame.is_difference)
    style = { ink = BLACK, paper = colours.palette_index(colour) }
  elseif room - format.width(label) > 1 then
    label = label .. " " .. ("·"):rep(room - format.width(label) - 1)
  end
  canvas.put(row, cell.first, "▏" .. format.pad(label, math.max(room, 0)), style)
end

function Flame:draw(top, height)
  if self.columns ~= canvas.columns then
    self:lay_out(self:path(), #self.zoom)
  end
  local depth = self.selected.box.depth
  self.top, self.height = top, height
  self.first = math.max(math.min(self.first, depth), depth - height + 1)
  for row = 0, height - 1 do
    for _, cell in ipairs(self.rows[self.first + row] or {}) do
      draw_cell(self, cell, top + row)
    end
  end
end

local function open(_, view, earlier)
  local page = setmetatable({ trace = view.trace, top = 0, height = 1 }, Flame)
  if trace_parts.is_signed(view.trace) then
    local gains, losses = trace_parts.sides(view.trace)
    page.roots = { gains:tree(), losses:tree() }
  else
    page.roots = { view.trace:tree() }
  end
  page.hint, page.code = "Enter zoom  Backspace all", 'show(view:picture("flame"))'
  page:lay_out(getmetatable(earlier) == Flame and earlier:path() or {}, 0)
  return page
end

---@type profsh.Tab
return { name = "Flame", open = open }
