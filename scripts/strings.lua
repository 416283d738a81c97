--- The duplicate strings of a Java heap dump, by the bytes that sharing one copy would save.
-- Only reachable strings count. `profsh why ID` shows what holds one of the copies.
-- @needs heap_dump
-- Each row's text is read from the file, so no more rows are made than will be shown.
local rows = opts.limit or opts.for_people and 25 or 0
show(
  require("profsh.scripts.common.whole_heap")(trace):duplicate_strings(
    rows > 0 and not opts.sort and rows or nil
  )
)
