local support = require("support")
local equal, contains = support.equal, support.contains

local shop = support.data("shell/shop.txt")

local function names_listed(words, options)
  local origins = {}
  table.move({ "--format", "json" }, 1, 2, #words + 1, words)
  for _, row in ipairs(profsh.json.decode((support.output(words, options))).rows) do
    origins[row.name] = row.origin
  end
  return origins
end

describe("the script path", function()
  local root = support.temp_folder({
    ["team/a.lua"] = "print('path')",
    ["team/shared/names.lua"] = "return 'shared'",
    ["team/mine.lua"] = "return function(t)\n  return t:thread('worker')\nend",
    ["config/profsh/a.lua"] = "print('user')",
    ["config/profsh/tree.lua"] = "print('user')",
    ["repo/.profsh/top.lua"] = "print('project')",
    ["repo/.profsh/b.lua"] = "--- Bee.\n-- @needs alloc_bytes\nprint('project')",
    ["repo/.profsh/c.lua"] = "print('project', (require('shared.names')))",
    ["repo/src/deep/s.lua"] = "print((require('beside')), (require('shared.names')))",
    ["repo/src/deep/beside.lua"] = "return 'beside'",
  })
  local env = { PROFSH_PATH = "/absent::" .. root .. "/team", XDG_CONFIG_HOME = root .. "/config" }
  local options = { cwd = root .. "/repo/src", env = env }

  it("goes from PROFSH_PATH to the user's, the project's and the bundled", function()
    equal(support.output({ "a" }, options), "path\n")
    equal(support.output({ "tree" }, options), "user\n")
    equal(support.output({ "top" }, options), "project\n")
    contains(support.output({ "bundled/top", shop }, options), "parse")
    equal(support.output({ "c" }, options), "project\tshared\n")
  end)

  it("serves require, after the script's own folder, and --apply", function()
    equal(support.output({ "deep/s.lua" }, options), "beside\tshared\n")
    local total = { "-e", "trace:metric('samples'):total()", "--apply", "mine", shop }
    equal(support.output(total, options), "2\n")
    contains(support.profsh({ "top", "--apply", "none", shop }).stderr, "no-idle, no-runtime")
  end)

  it("is listed with origins, and by what a trace can run", function()
    local all = names_listed({ "list" }, options)
    equal({ all.a, all.tree, all.top, all.b, all.mine }, { "path", "user", "project", "project" })
    contains(support.output({ "list" }, options), "Bee.")
    local suited = names_listed({ "list", shop }, options)
    equal({ suited.threads, suited.b }, { "bundled" })
  end)
end)

describe("the bundled views", function()
  local function stacks_after(view, folded)
    local result = {}
    local seen = profsh.open(support.temp_file("t.folded", folded), { strict = true }):apply(view)
    for _, row in ipairs(seen:stacks()) do
      result[profsh.format.value(row.stack, "stack")] = row.total
    end
    return result
  end

  it("no-idle drops waiting, but not what an event loop calls", function()
    local loop = "main;android.os.MessageQueue.nativePollOnce"
    local folded = ("do_idle;x 1\nmain;epoll_wait 2\n%s 3\n%s;onInput 4\nmain;pollster 5"):format(
      loop,
      loop
    )
    equal(stacks_after("no-idle", folded), { [loop .. ";onInput"] = 4, ["main;pollster"] = 5 })
    equal(stacks_after("no-idle", "busy 1"), { busy = 1 })
  end)

  it("no-idle passes a trace of arcs, unless that has a wait which it cannot take out", function()
    local builder = profsh.builder({ stacks = "arcs" })
    local busy = builder:add({ "work" }, 5):arc("main", "work", 5):finish()
    equal(busy:apply("no-idle"):callers("work")[1].total, 5)
    local result = support.profsh({ "top", "--apply", "no-idle", support.data("pstats/oven.prof") })
    equal({ result.status, result.stdout }, { 1, "" })
    contains(result.stderr, "to drop the time in <built-in method time.sleep>")
  end)

  it("no-runtime charges the library to its caller", function()
    local folded =
      "_start;main;std::sort<int>;less 1\nmain;runtime.mallocgc 2\nmain;java.util.HashMap.put 3"
    equal(stacks_after("no-runtime", folded), { ["main;less"] = 1, main = 5 })
    equal(stacks_after("no-runtime", "busy 1"), { busy = 1 })
  end)
end)

describe("profsh new", function()
  it("makes a script that runs by its name, in the project or else for the user", function()
    local cwd = support.temp_folder({ [".profsh/.keep"] = "" })
    contains(support.output({ "new", "hot" }, { cwd = cwd }), cwd .. "/.profsh/hot.lua")
    contains(support.output({ "hot", "--top", "1", shop }, { cwd = cwd }), "parse")
    local options = { cwd = "/", env = { XDG_CONFIG_HOME = cwd .. "/config" } }
    contains(
      support.output({ "new", "mine", "--from", "report" }, options),
      "config/profsh/mine.lua"
    )
    equal(support.output({ "mine", shop }, options), (support.output({ "report", shop })))
  end)

  it("makes a script and a view that also run on a trace without stacks", function()
    local options = { cwd = support.temp_folder({ [".profsh/.keep"] = "" }) }
    support.output({ "new", "hot" }, options)
    support.output({ "new", "views/ours" }, options)
    local arcs = support.data("pstats/oven.prof")
    contains(support.output({ "hot", "--apply", "ours", arcs }, options), "bake")
  end)

  it("replaces nothing", function()
    local cwd = support.temp_folder({ ["x.lua"] = "mine", [".profsh/top.lua"] = "" })
    contains(support.profsh({ "new", "x.lua" }, { cwd = cwd }).stderr, "exists already")
    contains(support.profsh({ "new", "top" }, { cwd = cwd }).stderr, "already a script named top")
    equal(support.read(cwd .. "/x.lua"), "mine")
  end)
end)

describe("profsh test", function()
  local function project(test)
    local files = { [".profsh/sum.lua"] = "show(trace:total()) check(trace:total() < 5, 'big')" }
    files[".profsh/tests/a.folded"], files[".profsh/tests/sum.test"] = "a 3", test
    return { cwd = support.temp_folder(files) }
  end

  it("saves outputs with --update, and then notices a change", function()
    local options = project("Sums.\n$ profsh sum a.folded\n$ profsh sum a.folded a.folded\n")
    equal(support.profsh({ "test" }, options).status, 3)
    contains(support.output({ "test", "--update" }, options), "2 updated")
    local saved = "Sums.\n$ profsh sum a.folded\n3\n\n"
      .. "$ profsh sum a.folded a.folded\n6\nprofsh: check failed: big\n[3]\n"
    equal(support.read(options.cwd .. "/.profsh/tests/sum.test"), saved)
    equal(support.output({ "test" }, options), "2 passed, 0 failed\n")
    support.write(options.cwd .. "/.profsh/tests/a.folded", "a 4")
    contains(
      support.profsh({ "test" }, options).stdout,
      "sum.test:2: profsh sum a.folded\n  - 3\n  + 4\n"
    )
  end)

  it("keeps a project's tests in the sandbox, and fails without any", function()
    local options = project("$ profsh -e 'os.execute(\"touch x\")'\n$ profsh -e 1 -o x\n")
    local result = support.profsh({ "test" }, options)
    contains(result.stdout, "does not allow os.execute")
    contains(result.stdout, "may not use -o")
    equal(io.open(options.cwd .. "/.profsh/tests/x"), nil)
    contains(support.profsh({ "test", support.temp_folder() }).stderr, "there are no tests")
  end)
end)

describe("completion in", function()
  local options = { env = { PATH = support.binary:match("^(.*)/") .. ":" .. os.getenv("PATH") } }
  local folder = support.root .. "/packaging/completion"

  it("bash knows scripts, their options and values, and files", function()
    local function complete(...)
      local code = '. "$0"; COMP_WORDS=(profsh "$@"); COMP_CWORD=$#; '
        .. '_profsh profsh "${!#}"; echo "${COMPREPLY[*]}"'
      return support.run({ "bash", "-c", code, folder .. "/profsh.bash", ... }, options).stdout
    end
    equal(complete("thr"), "threads\n")
    equal(complete("tree", "--bot"), "--bottom-up\n")
    equal(complete("top", "--apply", "no-i"), "no-idle\n")
    equal(complete("top", "--format", "m"), "markdown\n")
    equal(complete("top", "Makef"), "Makefile\n")
  end)

  it("fish does too", function()
    support.need("fish")
    local code = "source $argv[1]; complete -C 'profsh tree --bot'; complete -C 'profsh top Makef'"
    equal(
      support.run({ "fish", "-Nc", code, folder .. "/profsh.fish" }, options).stdout,
      "--bottom-up\nMakefile\n"
    )
  end)

  it("zsh does too", function()
    support.need("zsh")
    local zsh <close> = require("terminal")("zsh -f", options)
    zsh:type(
      ("fpath+=(%s); autoload compinit; compinit -uD; PS1='ready> '\n"):format(
        support.quote(folder)
      )
    )
    zsh:wait_for("\nready>$")
    zsh:type("profsh tree --bot\tMakef\t")
    zsh:wait_for("profsh tree %-%-bottom%-up Makefile$")
  end)
end)
