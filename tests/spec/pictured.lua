-- Small traces for the specs of pictures and exports, whose numbers are known by construction.
local support = require("support")

local pictured = {}

--- Names that are markup, code or a formula somewhere.
pictured.AWKWARD = {
  "</script><b>",
  'a"b\\',
  "=1+1",
  "-[NSView draw:]",
  "\27[31mred\27]0;title\7",
  "]]><!--&amp;",
  "two\nlines;x",
  "<img src=x onerror=alert(1)>",
  "größe\u{FFFF}",
}

--- The nth awkward name costs n, in a thread of the same name.
function pictured.awkward()
  local builder = profsh.builder({ metrics = { cpu = "ns" }, fields = { thread = "text" } })
  for index, name in ipairs(pictured.AWKWARD) do
    builder:add(
      { "main", { name = name, module = name:gsub("/", "") } },
      { cpu = index, thread = name }
    )
  end
  return builder:finish()
end

--- 100 ms of cpu: `parse` has 60 in all and recurs, `draw` has 30, and 4 have no stack.
function pictured.shop()
  local builder = profsh.builder({
    metrics = { { "cpu", "ns" }, { "samples", "count" } },
    fields = { time = "ns", tid = "number", thread = "text" },
  })
  local main = { name = "main", file = "shop.c", line = 3, module = "shop" }
  local parse = { name = "parse", file = "shop.c", line = 20, module = "shop" }
  local scan = { name = "scan", file = "scan.h", line = 7, module = "shop", inlined = true }
  local draw = { name = "draw", file = "draw.c", line = 9, module = "libdraw.so" }
  local copy = { name = "copy", module = "libc.so" }
  local events = {
    { { main, parse }, 10, 1 },
    { { main, parse, scan }, 25, 1 },
    { { main, parse, parse, copy }, 20, 1 },
    { { main, draw, copy }, 30, 2 },
    { { main, parse, scan }, 5, 1 },
    { { main }, 6, 1 },
    { {}, 4, 2 },
  }
  for index, event in ipairs(events) do
    local stack, milliseconds, tid = table.unpack(event)
    builder:add(stack, {
      cpu = milliseconds * 1000000,
      samples = 1,
      time = index * 1000000,
      tid = tid,
      thread = tid == 1 and "reader" or "painter",
    })
  end
  return builder:finish()
end

--- Thread 7 runs `main` from 1 to 11 µs, which calls `step` from 2 to 4.5 and from 5 to 6.
function pictured.calls()
  local builder = profsh.builder({ metrics = { wall = "ns" } }):thread(7, 'the "ui"')
  builder:enter(7, 1000, "main"):enter(7, 2000, "step"):exit(7, 4500)
  return builder:enter(7, 5000, "step"):exit(7, 6000):exit(7, 11000):finish()
end

--- Not a difference of two traces, but with negative values, like Go's delta profiles.
function pictured.with_losses()
  local builder = profsh.builder():add({ "main", "grew" }, 70):add({ "main", "fell" }, -20)
  return builder:add({ "main", "fell", "deep" }, 5):add({ "main" }, 3):finish()
end

--- Saves the trace under this name in a new folder, and gives the path.
function pictured.saved(trace, name)
  local path = support.temp_folder() .. "/" .. name
  support.messages(function()
    trace:save(path)
  end)
  return path
end

--- The rows of `functions()`, without what depends on where source files were looked up.
function pictured.top(trace)
  local rows = {}
  for index, row in ipairs(trace:functions()) do
    row.file, rows[index] = nil, row
  end
  return rows
end

--- The names of the kinds of event that the page of `flame` carries, given these words.
function pictured.kinds_in_page(...)
  local page, names = support.output({ "flame", "--format", "html", ... }), {}
  local data = profsh.json.decode(page:match('"application/json">(.-)</script>'))
  for index, kind in ipairs(data.source.kinds) do
    names[index] = kind.name
  end
  return table.concat(names, " ")
end

return pictured
