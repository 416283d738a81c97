-- Runs the commands and the Lua that the README and the manual show, on traces of the names that
-- they use. Pages with examples of a known result have specs of their own, too.
local support = require("support")

local equal = support.equal

local FOLDED = "main;parse;malloc 5\nmain;gc::sweep 2\nmain;Reflow;poll 3\n"
local TRACES = {
  ["art/gen-v5.trace.gz"] = "app.trace",
  ["bpf/made-bpftrace.txt"] = "stacks.txt",
  ["massif/massif.out"] = "massif.out",
  ["pstats/oven.prof"] = "app.prof",
  ["gprofng/heap.er"] = "all.er",
  ["hprof/jdk8-sites.hprof.gz"] = "cpu.txt sites.txt",
  ["jprof/shapes/jprof-log.gz"] = "jprof-log",
  ["chrome/made.json"] = "app.json",
  ["jprof/shapes/shapes"] = "firefox",
  ["perf/fp.data.gz"] = "perf.data old.data new.data "
    .. "a1.data a2.data a3.data b1.data b2.data b3.data",
  ["perf/switches.data.gz"] = "waits.data",
  ["perf/syscalls.data.gz"] = "calls.data",
  ["pprof/go-cpu.pb.gz"] = "cpu.pb.gz profiles/one profiles/two",
  ["mill/mill.callgrind.gz"] = "callgrind.out.7",
  ["mill/mill.heaptrack.gz"] = "app.zst",
  ["pprof/go-heap.pb.gz"] = "mem.pb.gz",
}

--- A recording of one event of the tracepoint sched:sched_switch.
local function sched_switch()
  local perf = require("perf_writer")
  local writer = perf.writer():event({ type = 2, config = 42, fields = perf.RAW })
  local format = "name: sched_switch\nID: 42\nformat:\n"
    .. "\tfield:char prev_comm[12];\toffset:0;\tsize:12;\tsigned:0;\n"
  writer:tracepoints("sched", { format })
  writer:sample({ 0x1000, rest = writer:pack("s4", writer:pack("c12", "cat")) })
  return writer:bytes()
end

local cwd = support.temp_folder({
  ["team.lua"] = "show(trace:functions())",
  ["old.folded"] = FOLDED,
  ["out.folded"] = FOLDED,
  ["old/1.folded"] = FOLDED,
  ["old/2.folded"] = FOLDED,
  ["new/1.folded"] = FOLDED,
  ["new/2.folded"] = FOLDED,
  ["sched.data"] = sched_switch(),
  ["traces.txt"] = "profiles/one\n",
  ["profiles/three"] = support.read(support.data("pprof/go-cpu.pb.gz")),
  ["examples/sqlite.perf.txt.gz"] = support.read("examples/sqlite.perf.txt.gz"),
})
for source, names in pairs(TRACES) do
  for name in names:gmatch("%S+") do
    support.run({ "cp", "-r", support.data(source), name }, { cwd = cwd })
  end
end
support.output({ "export", "old.folded", "-o", "new.pb.gz" }, { cwd = cwd })
local dump = require("hprof_writer").jdk17()
dump:text(0x1000, "held", 0)
dump:root(0x1000)
dump:end_dump()
for _, name in ipairs({ "app", "old", "new" }) do
  support.write(("%s/%s.hprof"):format(cwd, name), dump:bytes())
end

local function shell(command, input)
  local env = { PATH = support.binary:match("^(.*)/") .. ":" .. os.getenv("PATH") }
  return support.run({ "sh", "-c", command }, { cwd = cwd, env = env, input = input })
end

--- The browser needs a terminal, in which it must open and then leave.
local function browse(command)
  local words = command:gsub("^profsh", "$PROFSH"):gsub("#.*", "")
  local screen <close> = require("terminal")(words, { cwd = cwd })
  screen:wait_for("\ntrace[^\n]*\n[^\n]+$")
  screen:type("q")
  screen:wait_for("status 0")
end

--- Commands that start with profsh, in a block of shell or an indented one.
local function commands_of(text)
  local commands = {}
  text = text:gsub("\\\n", ""):gsub("```(%w*)\n(.-)```", function(language, block)
    local is_wanted = language == "sh" and not block:find("^mkdir parts") -- fleets_spec has that
    return is_wanted and ("\n" .. block):gsub("\n", "\n    ") or ""
  end)
  for command in text:gmatch("\n    (profsh [^\n]*)") do
    table.insert(commands, command)
  end
  return commands
end

--- The anchors that GitHub gives to a page's headings.
local function anchors_of(page)
  local anchors = {}
  for heading in support.read(page):gmatch("\n#+ ([^\n]+)") do
    anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

local pages =
  support.run({ "sh", "-c", "ls README.md CHANGELOG.md docs/*.md docs/formats/*.md" }).stdout

describe("the manual", function()
  for page in pages:gmatch("[^\n]+") do
    for _, command in ipairs(commands_of(support.read(page))) do
      it(("runs, in %s: %s"):format(page, command), function()
        if command:find("%.png") then
          support.need("dot")
        elseif command:find("^profsh browse") then
          return browse(command)
        end
        local result = shell(command)
        assert(
          result.status == 0 or result.status == 3 and command:find("^profsh check"),
          result.stderr
        )
      end)
    end
  end

  it("has Lua that draws pictures, and that opens a trace by itself", function()
    for _, page in ipairs({ "docs/pictures.md", "docs/installing.md" }) do
      support.write(cwd .. "/example.lua", support.read(page):match("```lua\n(.-)```"))
      local result = shell("profsh example.lua app.trace")
      assert(result.status == 0 and result.stdout ~= "", result.stderr)
    end
  end)

  it("has a sitting at the prompt", function()
    local typed = support.read("docs/prompt.md"):match("```\n(.-)```"):gsub("profsh[^>\n]*> ", "")
    support.lacks(shell("profsh -i perf.data", typed).stderr, "error")
    equal(shell("profsh baker.lua perf.data").status, 0)
  end)

  it("links only to pages and headings that exist", function()
    for page in pages:gmatch("[^\n]+") do
      for target, anchor in support.read(page):gmatch("%]%(([%w./_-]*)#?([%w_-]*)%)") do
        local path = target == "" and page or (page:match("^.*/") or "") .. target
        local link = ("%s links to %s#%s"):format(page, target, anchor)
        assert(require("profsh.system").stat(path), link)
        assert(anchor == "" or anchors_of(path)[anchor], link)
      end
    end
  end)
end)
