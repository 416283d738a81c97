-- The call tree, from the top down and from the bottom up.
local List = require("profsh.browse.list")
local Tree = require("profsh.browse.tree_section")
local subjects = require("profsh.browse.subjects")

--- So many levels of the heaviest path are open at first, from the top down.
local OPEN_LEVELS = 8

local function page_of(view, earlier, is_inverted)
  local trace = is_inverted and view.trace:invert() or view.trace
  local tree = Tree.of_calls(trace:tree(), view:info().difference)
  local page = List.new({ tree })
  local earlier_tree = earlier and earlier.sections[1]
  if getmetatable(earlier_tree) == Tree then
    page.index = tree:reveal(earlier_tree:path(earlier.index))
  end
  if not is_inverted then
    tree:open_heaviest(page.index, OPEN_LEVELS)
  end
  page.hint = "Enter open  + heaviest path"
  page.code = is_inverted and "show(view:invert():tree())" or "show(view:tree())"
  -- What is not among the open rows is looked for in the whole tree.
  function page.search(_, matches, step)
    if List.search(page, matches, step) then
      return true
    end
    local path = subjects.path_to(trace, matches)
    page.index = path and tree:reveal(path) or page.index
    return path ~= nil
  end
  return page
end

local function tab(name, is_inverted)
  local function open(_, view, earlier)
    return page_of(view, earlier, is_inverted)
  end
  return { name = name, open = open }
end

---@type {top_down: profsh.Tab, bottom_up: profsh.Tab}
return { top_down = tab("Tree", false), bottom_up = tab("Bottom-up", true) }
