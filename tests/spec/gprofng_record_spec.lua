-- A fresh experiment from gprofng itself, against its own reader.
local costs = require("costs")
local support = require("support")

local PROGRAM = [[
#include <stdlib.h>
#include <time.h>
#define KEEP __attribute__((noinline))
void *volatile sink;
KEEP void spin(void) {
  while (clock() < CLOCKS_PER_SEC / 2)
    for (volatile int i = 0; i < 1000000; i++) {}
}
KEEP void churn(void) { for (int i = 0; i < 200; i++) free(sink = malloc(16 + i)); }
KEEP void leak(void) { for (int i = 0; i < 25; i++) sink = malloc(40); }
int main(void) { churn(); leak(); spin(); return 0; }
]]

local function succeed(argv, folder)
  local result = support.run(argv, { cwd = folder, env = { LC_ALL = "C" } })
  assert(result.status == 0, result.stderr)
  return result.stdout
end

describe("an experiment that gprofng has just recorded", function()
  support.need("gprofng")
  local folder = support.temp_folder({ ["prog.c"] = PROGRAM })
  succeed({ "cc", "-O0", "-o", "prog", "prog.c" }, folder)
  succeed({ "gprofng", "collect", "app", "-O", "t.er", "-p", "100", "-H", "on", "./prog" }, folder)
  local trace = costs.open(folder .. "/t.er")

  it("has the numbers of gprofng display text", function()
    for metric, theirs in pairs({
      booked_cpu = "i.totalcpu",
      alloc_bytes = "i+heapallocbytes",
      alloc_count = "i+heapalloccnt",
      live_bytes = "i+heapleakbytes",
      live_count = "i+heapleakcnt",
    }) do
      local report = succeed(
        { "gprofng", "display", "text", "-metrics", theirs .. ":name", "-functions", "t.er" },
        folder
      )
      local view, scale = trace:metric(metric), metric == "booked_cpu" and 1e9 or 1
      local ours = costs.by_name(view)
      ours["<Total>"] = { 0, view:total() }
      assert(view:total() > 0, metric)
      for _, name in ipairs({ "<Total>", "main", "spin", "churn", "leak" }) do
        local stated = tonumber(report:match("\n *([%d.]+) +" .. name .. "\n") or 0) * scale
        support.near((ours[name] or { 0, 0 })[2], stated, scale // 2000, metric .. " of " .. name)
      end
    end
  end)

  it("shows the leak that was planted", function()
    support.equal(costs.by_name(trace:metric("live_bytes")).leak, { 1000, 1000 })
  end)

  it("keeps its own source lines beside another build of the same path", function()
    local home = support.temp_folder({ ["g.erg"] = "#analyzer experiment group\n1.er\n2.er\n" })
    for build = 1, 2 do
      local source = "#include <stdlib.h>\n#line %d\nint main(void) { return !malloc(%d); }\n"
      support.write(home .. "/prog.c", source:format(100 * build, 7770 + build))
      succeed({ "cc", "-g", "-O0", "-o", "prog", "prog.c" }, home)
      local name = build .. ".er"
      succeed({ "gprofng", "collect", "app", "-O", name, "-H", "on", "./prog" }, home)
    end
    for _, inputs in ipairs({ home .. "/g.erg", { home .. "/1.er", home .. "/2.er" } }) do
      local both = costs.open(inputs):metric("alloc_bytes"):only("main")
      for build = 1, 2 do
        local row = both:where("size == " .. 7770 + build):by("line"):functions()[1]
        support.contains(row.name, "prog.c:" .. 100 * build)
      end
    end
  end)

  it("takes no names from a program that was rebuilt and not archived", function()
    succeed({ "rm", "-r", "t.er/archives" }, folder)
    support.write(folder .. "/prog.c", 'void pad(void) { __asm__(".skip 20000"); }\n' .. PROGRAM)
    succeed({ "cc", "-O0", "-o", "prog", "prog.c" }, folder)
    local rebuilt, said = costs.open(folder .. "/t.er")
    support.equal(costs.by_name(rebuilt:metric("live_bytes"), { pad = true, leak = true }), {})
    support.contains(said, "only another build was found")
  end)
end)
