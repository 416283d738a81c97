-- A tree as a section of a list. It holds an entry for each row that is unfolded, and asks for a
-- node's children only when the node is opened.
local format = require("profsh.format")
local sections = require("profsh.browse.sections")
local subjects = require("profsh.browse.subjects")

--- What a tree's nodes are. `children` returns them largest first; it may stop after `count`, and
--- then also returns true.
---@class profsh.TreeSource
---@field columns profsh.Column[]
---@field facts? profsh.Facts
---@field children fun(node: any, count: integer): any[], boolean?
---@field row fun(node: any): table
---@field has_children fun(node: any): boolean

--- An entry without a node stands for the children that are not listed yet.
---@alias profsh.TreeEntry {node: any, depth: integer, parent: table?, listed: integer?}

---@class profsh.TreeSection: profsh.Section
---@field source profsh.TreeSource
---@field entries profsh.TreeEntry[]
---@field leftmost integer the depth that is drawn without indentation
local Tree = {}
Tree.__index = Tree

--- An object may dominate millions, so children are listed in growing batches.
local FIRST_BATCH = 1000
local LONGEST_PATH = 200

--- Replaces `removed` entries after the one at `index`.
local function splice(tree, index, removed, added)
  local entries = table.move(tree.entries, 1, index, 1, {})
  table.move(added, 1, #added, index + 1, entries)
  table.move(tree.entries, index + removed + 1, #tree.entries, #entries + 1, entries)
  tree.entries, tree.count = entries, #entries
end

--- Entries for the next children of `parent`.
local function next_batch(tree, parent)
  local listed, batch = parent.listed or 0, {}
  local children, has_more = tree.source.children(parent.node, math.max(listed * 4, FIRST_BATCH))
  for index = listed + 1, #children do
    table.insert(batch, { node = children[index], depth = parent.depth + 1, parent = parent })
  end
  if has_more then
    table.insert(batch, { depth = parent.depth + 1, parent = parent })
  end
  parent.listed = #children
  return batch
end

--- Lists the children of the entry. Returns whether it has any.
---@param index integer
---@return boolean
function Tree:open(index)
  local entry = self.entries[index]
  if not entry.node then
    splice(self, index - 1, 1, next_batch(self, entry.parent))
    return false
  elseif not entry.listed then
    splice(self, index, 0, next_batch(self, entry))
  end
  return entry.listed > 0
end

---@param index integer
function Tree:close(index)
  local entry, last = self.entries[index], index
  while self.entries[last + 1] and self.entries[last + 1].depth > entry.depth do
    last = last + 1
  end
  splice(self, index, last - index, {})
  entry.listed = nil
end

--- Opens the heaviest child again and again, and returns the last row reached.
---@param index integer
---@param steps integer
---@return integer
function Tree:open_heaviest(index, steps)
  while steps > 0 and self:open(index) do
    index, steps = index + 1, steps - 1
  end
  return index
end

--- In a call tree, opens the way along these functions, skipping any that is not there. Returns
--- the last row reached.
---@param path profsh.Subject[]
---@return integer
function Tree:reveal(path)
  local index = 1
  for _, subject in ipairs(path) do
    local child = subjects.child(self.entries[index].node, subject)
    if child then
      self:open(index)
      while self.entries[index].node ~= child do
        index = index + 1
      end
    end
  end
  return index
end

--- In a call tree, the functions from the root to a row.
---@param index integer
---@return profsh.Frame[]
function Tree:path(index)
  local path, entry = {}, self.entries[index]
  for depth = entry.depth, 1, -1 do
    path[depth] = entry.node.frame
    entry = assert(entry.parent)
  end
  return path
end

local function position_of_parent(tree, index)
  local parent = tree.entries[index].parent
  while parent and tree.entries[index] ~= parent do
    index = index - 1
  end
  return index
end

local function press(tree, action, index)
  local is_open = (tree.entries[index].listed or 0) > 0
  local toggles = action == "enter" or action == "mark"
  if action == "expand" then
    return tree:open_heaviest(index, LONGEST_PATH)
  elseif is_open and (toggles or action == "left") then
    tree:close(index)
    return index
  elseif action == "left" or action == "back" then
    return position_of_parent(tree, index)
  elseif is_open and action == "right" then
    return index + 1
  elseif toggles or action == "right" then
    tree:open(index)
    return index
  end
end

local function row_of(tree, entry)
  local mark = "  "
  local row
  if not entry.node then
    row, mark = { name = ("… more than %s"):format(format.count(entry.parent.listed)) }, "▸ "
  else
    row = tree.source.row(entry.node)
    if (entry.listed or 0) > 0 then
      mark = "▾ "
    elseif not entry.listed and tree.source.has_children(entry.node) then
      mark = "▸ "
    end
  end
  row[sections.BRANCH] = (" "):rep(entry.depth - tree.leftmost) .. mark
  return row
end

--- A tree whose root is open.
---@param source profsh.TreeSource
---@param root any
---@return profsh.TreeSection
function Tree.new(source, root)
  local tree
  tree = sections.of_rows(source, 1, function(index)
    return row_of(tree, tree.entries[index])
  end)
  ---@cast tree profsh.TreeSection
  tree.source, tree.entries, tree.leftmost = source, { { node = root, depth = 0 } }, 0
  local lines = tree.lines
  -- Deep in a tree, the indentation that all visible rows share is left out.
  function tree.lines(first, last, width)
    tree.leftmost = math.maxinteger
    for index = first, last do
      tree.leftmost = math.min(tree.leftmost, tree.entries[index].depth)
    end
    return lines(first, last, width)
  end
  function tree.press(action, index)
    return press(tree, action, index)
  end
  setmetatable(tree, Tree):open(1)
  return tree
end

--- A call tree. The costs in a difference are not shares of its total.
---@param root profsh.Node
---@param is_difference? boolean
---@return profsh.TreeSection
function Tree.of_calls(root, is_difference)
  local facts = root.facts
  local source = { facts = facts }
  source.columns = {
    { name = "total", unit = facts.unit, share = not is_difference and facts.total or nil },
    { name = "self", unit = facts.unit },
    { name = "name", unit = "text" },
  }
  if facts.inverted then
    table.remove(source.columns, 2)
  end
  function source.children(node)
    return node.children
  end
  function source.has_children(node)
    return node.total ~= node.self or is_difference and not facts.inverted and #node.children > 0
  end
  function source.row(node)
    return { total = node.total, self = node.self, name = node.name, frame = node.frame }
  end
  return Tree.new(source, root)
end

return Tree
