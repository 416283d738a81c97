-- Which tabs a trace gets. The browser opens on the first.
local trees = require("profsh.browse.tabs.trees")

local tabs = {}

local function append(list, ...)
  for _, tab in ipairs({ ... }) do
    table.insert(list, tab)
  end
end

--- A file with only a heap dump has no kinds until it becomes its dominator tree.
local function is_only_heap(info)
  return #info.kinds == 0 or #info.kinds == 1 and info.kinds[1].name == "dominators"
end

---@param view profsh.BrowserView
---@return profsh.Tab[]
function tabs.suiting(view)
  local info, list = view:info(), {}
  local functions = require("profsh.browse.tabs.functions")
  local callers, flame = require("profsh.browse.tabs.callers"), require("profsh.browse.tabs.flame")
  local has_heap = view.trace:has("heap_dump")
  -- The objects of two dumps cannot be paired, so a difference has only their classes.
  local object_tabs = {}
  if has_heap and not info.difference and #info.inputs == 1 then
    append(
      object_tabs,
      require("profsh.browse.tabs.dominators"),
      (require("profsh.browse.tabs.object"))
    )
  end
  if has_heap and is_only_heap(info) then
    append(list, table.unpack(object_tabs))
    append(list, trees.top_down, trees.bottom_up, functions, callers, flame)
    return list
  end
  append(list, functions, trees.top_down, trees.bottom_up, callers, flame)
  for _, name in ipairs({ "threads", "timeline", "source" }) do
    table.insert(list, (require("profsh.browse.tabs." .. name)))
  end
  append(list, table.unpack(object_tabs))
  return list
end

return tabs
