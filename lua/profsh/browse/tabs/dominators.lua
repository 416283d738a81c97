-- A heap dump's dominator tree, object by object: each is above what would be freed with it.
local List = require("profsh.browse.list")
local Tree = require("profsh.browse.tree_section")

local tab = { name = "Dominators", ignores_view = true }

local function source_of(heap)
  local total = heap:reachable_bytes()
  local source = { facts = { metric = "live_bytes", unit = "bytes", total = total } }
  source.columns = {
    { name = "retained", unit = "bytes", share = total },
    { name = "shallow", unit = "bytes" },
    { name = "name", unit = "text" },
  }
  function source.children(node, count)
    local objects = node == heap and heap:largest(count + 1) or node:dominated(count + 1)
    local has_more = #objects > count
    objects[count + 1] = nil
    return objects, has_more
  end
  function source.has_children(node)
    return node == heap or node.retained > node.size
  end
  function source.row(node)
    if node == heap then
      return { retained = total, name = "(all)" }
    end
    return { retained = node.retained, shallow = node.size, name = tostring(node), object = node }
  end
  return source
end

function tab.open(browser, view)
  local heap = view.trace:heap()
  local page = List.new({ Tree.new(source_of(heap), heap) })
  page:move(1)
  page.title, page.hint = "The whole heap, whatever the view", "Enter fields  Right open"
  page.code, page.detail = "show(view:tree())", page.row_text
  function page.subject()
    local object = page:row().object
    return object and { name = object.class }
  end
  function page.actions.enter(row)
    if not row.object then
      return page:press("mark")
    end
    browser.object = row.object
    browser:switch_to(browser:tab_named("Object"))
  end
  return page
end

return tab
