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
  for name, words in pairs({ diff = { shop, shop }, graph = { shop }, report = { shop } }) do
    local function output_of(script, options)
      return (support.output({ script, table.unpack(words) }, options))
    end

    it(("of %s shows what the original does"):format(name), function()
      local options = with_team_modules("team")
      support.output({ "new", "./copy.lua", "--from", name }, options)
      equal(output_of("copy.lua", options), output_of(name))
    end)

    it(("of %s in 0.1 still runs"):format(name), function()
      contains(output_of(support.data(("stored-by-0.1/scripts/my-%s.lua"):format(name))), "parse")
    end)
  end
end)
