-- The report's page for a heap dump: the suspects first, then the classes and their holders.
local suspects = require("profsh.scripts.report.suspects")

local heap_page = {}

---@param trace profsh.Trace
function heap_page.show(trace)
  local info = trace:info({ events = false })
  local heap = #info.inputs == 1 and not info.difference and trace:heap()
  if heap then
    suspects.show_with_paths(heap)
  end
  show(trace:picture("explorer"), "Classes and their holders")
  if heap then
    suspects.show_classes(heap)
  end
end

return heap_page
