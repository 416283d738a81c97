-- The modules in scripts/lib belong to the bundled scripts, and a team's modules to the team.
local support = require("support")

local equal, contains = support.equal, support.contains
local shop = support.data("shell/shop.txt")

--- The folders in which a team can keep its files.
local FOLDERS = { "team", "config/profsh", ".profsh" }

local function with_team_modules(folder)
  local root = support.temp_folder({
    [folder .. "/report/threads.lua"] = "return 'ours'",
    [folder .. "/profsh/scripts/report/threads.lua"] = "error('replaced')",
    [folder .. "/mine.lua"] = "print((require('report.threads')))",
    [folder .. "/both.lua"] = "require('report.threads'); profsh.report('threads')",
  })
  local env = { PROFSH_PATH = root .. "/team", XDG_CONFIG_HOME = root .. "/config" }
  return { cwd = root, env = env }
end

describe("a module named like a private one", function()
  local usual = support.output({ "threads", shop })
  for _, folder in ipairs(FOLDERS) do
    it(("in %s does not reach a bundled script, however that starts"):format(folder), function()
      local options = with_team_modules(folder)
      equal(support.output({ "threads", shop }, options), usual)
      equal(support.output({ "threads", "--sandbox", shop }, options), usual)
      equal(support.output({ "both", "--trust", shop }, options), usual)
      options.input = ".threads\n"
      contains(support.output({ "-i", "--trust", shop }, options), usual)
    end)

    it(("in %s is found by the team's scripts"):format(folder), function()
      local options = with_team_modules(folder)
      equal(support.output({ "mine" }, options), "ours\n")
      support.write(options.cwd .. "/elsewhere.lua", "print((require('report.threads')))")
      if folder ~= ".profsh" then -- the project comes after the bundled folder on the path
        equal(support.output({ "elsewhere.lua" }, options), "ours\n")
      end
    end)
  end

  it("cannot be asked for by a bundled script", function()
    local pattern = [[require\([^)]*"(?!profsh[."])[a-z_]+\.]]
    equal(
      support.run({ "grep", "-rnP", pattern, "scripts" }),
      { status = 1, stdout = "", stderr = "" }
    )
  end)
end)

describe("a copy made by new --from", function()
  local heap = support.data("gprofng/heap.er")
  local perf = { "--symbols", support.data("perf/bin"), support.data("perf/fp.data.gz") }
  local dump = require("hprof_writer").jdk17()
  dump:text(0x1000, "held", 0)
  dump:root(0x1000)
  dump:end_dump()

  -- Each script of 0.1 that has private modules: its words, and a part of its output.
  local CASES = {
    allocs = { words = { heap }, shows = "xalloc" },
    annotate = { words = { "descend", table.unpack(perf) }, shows = "descend" },
    diff = { words = { shop, shop }, shows = "parse" },
    dmtracedump = { words = { support.data("art/gen-v5.trace.gz") }, shows = "Exclusive" },
    gprofng = { words = { "-functions", heap }, shows = "<Total>" },
    graph = { words = { shop }, shows = "parse" },
    hprof = { words = { support.data("hprof/jdk8-sites.hprof.gz") }, shows = "SITES BEGIN" },
    io = { words = { support.data("gprofng/io.er") }, shows = "drain_pipe" },
    jprof = {
      words = { support.data("jprof/shapes/shapes"), support.data("jprof/shapes/jprof-log.gz") },
      shows = "Flat Profile",
    },
    leaks = { words = { heap }, shows = "main" },
    lines = { words = perf, shows = "mill.c:" },
    locks = { words = { support.data("pprof/go-mutex.pb.gz") }, shows = "main." },
    report = { words = { shop }, shows = "parse" },
    suspects = { words = { support.temp_file("app.hprof", dump:bytes()) }, shows = "String" },
    threads = { words = { shop }, shows = "worker" },
  }

  for name, case in pairs(CASES) do
    local function output_of(script, options)
      return (support.output({ script, table.unpack(case.words) }, options))
    end

    it(("of %s shows what the original does"):format(name), function()
      local options = with_team_modules("team")
      support.output({ "new", "./copy.lua", "--from", name }, options)
      equal(output_of("copy.lua", options), output_of(name, options))
    end)

    it(("of %s in 0.1 still runs"):format(name), function()
      contains(
        output_of(support.data(("stored-by-0.1/scripts/my-%s.lua"):format(name))),
        case.shows
      )
    end)
  end
end)
