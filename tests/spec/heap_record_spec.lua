-- A fresh dump of a real JVM, with a leak planted in it.
local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

-- The program has itself dumped by jcmd, so that it cannot outlive the test.
local PROGRAM = [[
import java.util.*;
public class Shop {
  static class Session { String user; byte[] cart = new byte[4000]; long started; }
  static class Cache { static final Map<Integer, Session> sessions = new HashMap<>(); }
  static void jcmd(String command) throws Exception {
    String pid = "" + ProcessHandle.current().pid();
    if (new ProcessBuilder("jcmd", pid, command).inheritIO().start().waitFor() != 0) System.exit(1);
  }
  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < 5000; i++) {
      Session session = new Session();
      session.user = new String((i % 5 == 0 ? "Zo\u00eb \u4e2d" : "guest").toCharArray());
      Cache.sessions.put(i, session);
    }
    jcmd("GC.heap_dump -gz=1 " + arguments[0]);
    jcmd("GC.class_histogram");
  }
}
]]

describe("a dump that jcmd has just written", function()
  support.need("javac")
  local folder = support.temp_folder({ ["Shop.java"] = PROGRAM })
  local path = folder .. "/shop.hprof.gz"
  equal(support.run({ "javac", "Shop.java" }, { cwd = folder }).stderr, "")
  local run = support.run({ "java", "-Xmx200m", "-cp", ".", "Shop", path }, { cwd = folder })
  assert(run.status == 0, run.stdout .. run.stderr)
  local heap = costs.open(path):heap()

  it("has the JVM's own count and size of a class", function()
    local count, bytes = support.matches(run.stdout, "(%d+) +(%d+) +Shop%$Session")
    local row = heap:classes():filter(function(class)
      return class.name == "Shop$Session"
    end)[1]
    equal({ row.count, row.shallow_bytes }, { tonumber(count), tonumber(bytes) })
  end)

  it("has the leak as its first suspect", function()
    local first = support.output({ "suspects", path }):match("Suspect 1\n(.-)Its path")
    contains(first, "java.util.HashMap 0x")
    contains(first, "static field Shop$Cache.sessions")
    support.matches(first, "5,000 +Shop%$Session")
  end)

  it("gives the fields of the leaked objects", function()
    local users = {}
    for session in heap:objects("Shop$Session") do
      local user = session:get("user"):value()
      users[user] = (users[user] or 0) + 1
    end
    equal(users, { guest = 4000, ["Zoë 中"] = 1000 })
    local worst = heap:duplicate_strings(1)[1]
    equal({ worst.text, worst.count >= 4000 }, { "guest", true })
  end)

  it("runs the manual's example", function()
    local script =
      support.temp_file("users.lua", support.read("docs/heap.md"):match("```lua\n(.-)```"))
    -- A session, its cart, and a String with its array: 32 + 4016 + 24 + 24 or 32 bytes.
    local expected = ("retained,user\n%d,guest\n%d,Zoë 中\n"):format(4000 * 4096, 1000 * 4104)
    equal(support.output({ script, "--format", "csv", path }):gsub("\r", "") .. "", expected)
  end)

  it("shows the threads' stacks", function()
    support.matches(
      support.output({ "threads", path }),
      "main %(tid %d+%)\n.-at Shop.jcmd %(Shop.java:7%)\n  at Shop.main"
    )
  end)
end)
