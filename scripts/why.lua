--- Why objects of a Java heap dump are alive: their shortest paths from the roots, merged.
-- Each line is a reference, with the size of the objects that are reached through it. Repeats, as
-- in a linked list, are one line. A path takes a weak reference only if there is no other.
-- @arg WHAT   A class (its subclasses count too), a /regex/, or an object's id such as 0x7f3a10
-- @flag --bottom-up   Start from the objects, and show who refers to them
-- @needs heap_dump
local heap = require("profsh.scripts.common.whole_heap")(trace)
local wanted = opts.what
if wanted:find("^0x%x+$") then
  wanted = heap:object(opts.what)
  if not wanted then
    error("the dump has no object " .. opts.what, 0)
  end
end

local paths = heap:paths(wanted)
local count = paths:metric("live_count"):total()
if count == 0 then
  profsh.note(("the dump has no path from a root to %s"):format(wanted))
end
local title = ("Paths to %s reachable object%s"):format(
  profsh.format.count(count),
  count == 1 and "" or "s"
)
show((opts.bottom_up and paths:invert() or paths):tree(), title, { limit = 50 })
