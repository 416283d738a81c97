-- A team's .profsh/: settings, several folders, packages, trust, and scripts that run others.
local support = require("support")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local FOLDED = "main;parse;malloc 5\nmain;draw 2\nmain;poll 3\n"
local NEEDS_TRUST = "print(os.getenv('HOME') and 'trusted')"

--- A repository beside a secret. Returns a function that runs profsh in it, and its path.
local function repository(files)
  local content = { ["secret.folded"] = "secret 1", ["repo/.git"] = "", ["repo/t"] = FOLDED }
  content["repo/sub/.keep"] = ""
  for name, text in pairs(files) do
    content["repo/" .. name] = text
  end
  local base = support.temp_folder(content)
  local env = { XDG_STATE_HOME = base .. "/state", XDG_CONFIG_HOME = base .. "/config" }
  env.LUA_PATH_5_4 = base .. "/repo/rocks/?.lua"
  return function(command, folder, input)
    local words = require("profsh.cli.parse").split_words(command)
    local cwd = base .. "/repo/" .. (folder or "")
    return support.profsh(words, { cwd = cwd, env = env, input = input })
  end,
    base .. "/repo"
end

local function with_config(text, files)
  files = files or {}
  files[".profsh/config.lua"] = text
  return repository(files)
end

local function fails(result, status, part)
  equal(result.status, status, result.stderr)
  contains(result.stderr, part)
end

describe("config.lua", function()
  it("gives defaults, says that it changed the view, and yields to the command line", function()
    local run = with_config('return { exclude = { "poll", "draw" }, limit = 1 }')
    local result = run("-e trace:total() t")
    equal(result.stdout, "5\n")
    contains(result.stderr, ".profsh/config.lua changes the view: --exclude poll --exclude draw")
    equal(run("-e trace:total() t --exclude malloc").stdout, "5\n")
    equal(run("-e trace:total() t --exclude draw").stdout, "8\n")
    equal(run("-e trace:total() t --no-config"), { status = 0, stdout = "10\n", stderr = "" })
    contains(run("top t").stdout, "2 more rows")
  end)

  it("cannot keep quiet about the view", function()
    local run = with_config('return { quiet = true, exclude = "poll" }')
    contains(run("top t").stderr, "changes the view")
  end)

  it("has paths relative to its project, and the nearest wins key by key", function()
    local run = with_config('return { base = "old", exclude = "poll" }', {
      old = "main;draw 1\nmain;poll 1",
      ["sub/inner/.profsh/config.lua"] = 'return { exclude = "draw" }',
    })
    equal(run("-e trace:total() ../t", "sub").stdout, "6\n")
    equal(run("-e trace:total() ../../t", "sub/inner").stdout, "7\n")
  end)

  it("is also read from the user's folder, after the project's", function()
    local run, root = with_config('return { exclude = "poll" }')
    support.run({ "mkdir", "-p", root .. "/../config/profsh" })
    local own = 'return { exclude = "draw", format = "json", debuginfod = false }'
    support.write(root .. "/../config/profsh/config.lua", own)
    equal(profsh.json.decode(run("-e trace:total() t").stdout), { value = 7 })
  end)

  it("leaves alone an option that the script has taken over", function()
    local script = "-- @option --depth N = 7\nprint(opts.depth, #trace:functions())"
    equal(
      with_config("return { depth = 1 }", { [".profsh/s.lua"] = script })("s t").stdout,
      "7\t5\n"
    )
  end)

  it("applies to .open, and only once to a script at the prompt", function()
    local run = with_config('return { rename = { "/^m/", "mm" } }')
    local stdout = run("-i", nil, ".open t\n.top").stdout
    contains(stdout, " mmalloc")
    lacks(stdout, "mmm")
  end)

  it("names the key that is wrong", function()
    for text, part in pairs({
      ["{ symbol = 'x' }"] = "there is no option symbol; did you mean symbols?",
      ["{ 'x' }"] = "there is no option 1",
      ["{ limit = 'many' }"] = "config.lua: --limit takes a whole number",
      ["{ invert = 'yes' }"] = "write invert = true",
      ["{ mapping = { 'a', 'b' } }"] = 'write mapping = "FILE"',
      ["{ symbols = { a = 'b' } }"] = 'write symbols = "DIR"',
      ["{ eval = 'os.exit()' }"] = "only be given on the command line",
    }) do
      fails(with_config("return " .. text)("top t"), 2, part)
    end
  end)

  it("is data", function()
    for text, part in pairs({
      ["return { limit = os.getenv('X') }"] = "it has no globals",
      ["return { hide = ('x'):rep(9) }"] = "it has no globals",
      ["while true do end"] = "runs too long",
      ["return 3"] = "must return a table",
    }) do
      fails(with_config(text)("top t"), 1, part)
    end
    equal(with_config("-- Nothing yet.\n")("top t").status, 0)
    equal(
      with_config("\u{feff}return {\r\n  exclude = 'poll',\r\n}")("-e trace:total() t").stdout,
      "7\n"
    )
  end)

  it("needs trust for the network, writing, code, and paths outside the project", function()
    for _, setting in ipairs({
      "debuginfod = true",
      "output = 'x'",
      "trust = true",
      "sandbox_memory = '64GiB'",
      "label = { 'a', 'os.exit()' }",
      "base = '../secret.folded'",
      "base = 'link'",
      "symbols = { '/' }",
    }) do
      local run, root = with_config(("return { %s }"):format(setting))
      support.run({ "ln", "-s", "../secret.folded", root .. "/link" })
      fails(run("top t"), 1, "run `profsh trust`")
      equal(run("top t --no-config").status, 0, setting)
    end
    local run, root = with_config("return { output = 'x', base = '../secret.folded' }")
    run("trust")
    run("-e trace:total() ../t", "sub")
    equal(support.read(root .. "/x"), "9\n")
  end)
end)

describe("the folders of a repository", function()
  it("all count, nearest first, and none above its root", function()
    local run = repository({
      [".profsh/a.lua"] = "print('outer a')",
      [".profsh/b.lua"] = "print('outer b')",
      ["sub/.profsh/a.lua"] = "print('inner a')",
      ["../.profsh/c.lua"] = "print('above')",
    })
    equal(run("a", "sub").stdout .. run("b", "sub").stdout, "inner a\nouter b\n")
    contains(run("a", "sub").stderr, ".profsh/a.lua hides ../.profsh/a.lua")
    equal(run("c", "sub").stdout, "")
  end)

  it("hide bundled scripts, views and commands, which can still be named", function()
    local run = repository({
      [".profsh/top.lua"] = "print('ours') profsh.report('top', nil, '-n', 1)",
      [".profsh/trust.lua"] = "print('ours')",
      [".profsh/views/no-idle.lua"] = "return function(t) return t:exclude('draw') end",
    })
    local result = run("top t")
    support.matches(result.stdout, "^ours\n.*malloc")
    contains(result.stderr, ".profsh/top.lua hides bundled/top")
    equal(run("bundled/top t").stderr, "")
    contains(run("list").stdout, "bundled/top")
    equal(run("-e trace:total() --apply no-idle t").stdout, "8\n")
    equal(run("-e trace:total() --apply bundled/no-idle t").stdout, "7\n")
    equal(run("trust").stdout, "ours\n")
    contains(run("bundled/trust").stdout, "outside the sandbox")
  end)

  it("change no part of a bundled script", function()
    local view = "return function() error('taken over') end"
    local run =
      repository({ [".profsh/views/no-runtime.lua"] = view, deep = ("f;g;"):rep(40) .. "h 1" })
    equal(run("report deep"), repository({ deep = ("f;g;"):rep(40) .. "h 1" })("report deep"))
    fails(run("report deep --apply no-runtime"), 1, "taken over")
  end)

  it("do not hide a bundled reader from detection unless they are trusted", function()
    local run = repository({ [".profsh/readers/massif.lua"] = "error('RAN')" })
    equal(run("top " .. support.data("massif/massif.out")).status, 0)
  end)

  it("get what `new` makes", function()
    local run, root = repository({ log = "7 main draw\n" })
    for _, name in ipairs({ "hot", "views/lean", "readers/log" }) do
      contains(run("new " .. name, "sub").stdout, ("%s/.profsh/%s.lua"):format(root, name))
    end
    contains(run("hot --apply lean --input-format log log").stdout, "draw")
  end)

  it("are where a script's default file is", function()
    local script = "-- @option --limits FILE = limits.txt\nprint(profsh.read_text(opts.limits))"
    local run = repository({
      [".profsh/s.lua"] = script,
      ["limits.txt"] = "ours",
      ["sub/limits.txt"] = "here",
    })
    equal(run("s", "sub").stdout, "ours\n")
    equal(run("../.profsh/s.lua", "sub").stdout, "ours\n")
    equal(run("s --limits limits.txt", "sub").stdout, "here\n")
  end)
end)

describe("a package", function()
  local KIT = {
    ["nightly.lua"] = "--- Nightly.\n-- @profsh 0.2\n"
      .. "local data = profsh.read_text(profsh.script_folder() .. '/data')\n"
      .. "local read = profsh.open('t', { input_format = 'r' })\n"
      .. "print((require('util')), data, trace:apply('v'):total(), read:total())",
    ["util.lua"] = "return 'kit'",
    ["data"] = "data",
    ["views/v.lua"] = "return function(t) "
      .. "return t:include(require('util') == 'kit' and 'draw') end",
    ["readers/r.lua"] = "return function() "
      .. "local b = profsh.builder({metrics = {samples = 'count'}})"
      .. " b:add({'f'}, {samples = 9}) return b:finish() end",
  }

  for _, folder in ipairs({ ".profsh/kit/", "rocks/kit/" }) do
    for _, option in ipairs({ "", " --trust" }) do
      it(("in %s%s finds its own parts first"):format(folder, option), function()
        local files = {
          [".profsh/util.lua"] = "return 'team'",
          [".profsh/views/v.lua"] = "return function(t) return t:exclude('poll') end",
          [".profsh/s.lua"] = "print((require('util'))) profsh.report('kit/nightly')"
            .. " print((require('util')))",
        }
        for name, text in pairs(KIT) do
          files[folder .. name] = text
        end
        local run = repository(files)
        equal(run("kit/nightly t" .. option).stdout, "kit\tdata\t2\t9\n")
        equal(run("-e trace:total() --apply kit/v t" .. option).stdout, "2\n")
        contains(run("kit/nightly t --apply v" .. option).stdout, "kit\tdata\t2")
        contains(run("list").stdout, "kit/nightly")
        lacks(run("list").stdout, "kit/util")
        if folder == ".profsh/kit/" or option ~= "" then
          equal(run("s t" .. option).stdout, "team\nkit\tdata\t2\t9\nteam\n")
        end
      end)
    end
  end

  it("in a project is sandboxed, and hides no trace", function()
    local run = repository({
      [".profsh/kit/s.lua"] = NEEDS_TRUST,
      [".profsh/sub/t.lua"] = "print('RAN')",
      ["sub/t"] = FOLDED,
    })
    fails(run("kit/s"), 1, "does not allow os.getenv")
    contains(run("sub/t").stdout, "malloc")
  end)
end)

describe("profsh trust", function()
  it("shows the files, and lifts the sandbox until --revoke", function()
    local run = repository({ [".profsh/s.lua"] = "--- Mine.\n" .. NEEDS_TRUST })
    fails(run("s"), 1, "run `profsh trust`")
    support.matches(run("trust", "sub").stdout, "s.lua +new +Mine.")
    equal(run("s").stdout, "trusted\n")
    fails(run("s --sandbox"), 1, "leave out --sandbox")
    contains(run("trust --revoke").stdout, "no longer trusted")
    equal(run("s").status, 1)
  end)

  it("ends at any change", function()
    for _, change in ipairs({
      "echo >> .profsh/s.lua",
      "touch .profsh/new.lua",
      "touch .profsh/kit/.hidden",
      "rm .profsh/kit/data",
      "mv .profsh/kit/data .profsh/kit/other",
      "echo more >> linked",
    }) do
      local run, root =
        repository({ [".profsh/s.lua"] = NEEDS_TRUST, [".profsh/kit/data"] = "", linked = "" })
      support.run(
        { "sh", "-c", "ln -s ../linked .profsh/link; ln -s . .profsh/loop" },
        { cwd = root }
      )
      run("trust")
      equal(run("s").status, 0, change)
      support.run({ "sh", "-c", change }, { cwd = root })
      fails(run("s"), 1, "has changed since `profsh trust`")
    end
  end)

  it("ends in the middle of a sitting too", function()
    local run = repository({ [".profsh/s.lua"] = NEEDS_TRUST })
    run("trust")
    local result = run("-i", nil, ".s\nprofsh.write_file('.profsh/x', '')\n.s")
    equal(result.stdout, "trusted\n")
    contains(result.stderr, "does not allow")
  end)

  it("is not for a copy elsewhere, nor for a project's test to give", function()
    local files = { [".profsh/s.lua"] = NEEDS_TRUST, ["sub/.profsh/s.lua"] = NEEDS_TRUST }
    files[".profsh/a.test"] = "$ profsh trust\n$ profsh bundled/trust\n"
    local run = repository(files)
    run("test --update")
    equal(run("s").status, 1)
    run("trust")
    equal({ run("s").status, run("s", "sub").status }, { 0, 1 })
  end)

  it("is suggested only where it would help", function()
    local function message_of(code)
      return repository({ [".profsh/s.lua"] = code })("s").stderr
    end
    contains(message_of("io.open('../secret.folded')"), "--trust")
    lacks(message_of("io.open('../absent')"), "trust")
    lacks(message_of("require('absent')"), "trust")
    local probe = "local function try(f) return (select(2, pcall(io.open, f)):gsub(f, '')) end "
      .. "assert(try('../absent') == try('../secret.folded'))"
    equal(message_of(probe), "")
  end)
end)

describe("a sandboxed script", function()
  local function run_script(code, words, files)
    files = files or {}
    files[".profsh/s.lua"] = code
    local run, root = repository(files)
    return run("s t " .. (words or "")), root
  end

  it("runs another, and takes its tables as values", function()
    contains(run_script("profsh.report('top', trace:include('draw'))").stdout, "100% = 2 samples")
    local code = "local rows = profsh.tables('top', nil, '--hide', 'malloc')[1] "
      .. "print(#rows, rows:where('self > 2'):sum('self'), #profsh.tables('top', nil, '-n', 1)[1])"
    equal(run_script(code).stdout, "4\t8\t1\n")
    equal(
      run_script("print(profsh.tables('o').Mine[1].name)", "", {
        [".profsh/o.lua"] = "print('noise') show(trace:functions(), 'Mine', { limit = 1 })",
      }).stdout,
      "malloc\n"
    )
  end)

  it("gains nothing through the script that it runs", function()
    for call, part in pairs({
      ["'top', nil, '-o', 'x'"] = "writing x",
      ["'export', nil, '-o', 'x.folded'"] = "writing x.folded",
      ["'top', nil, '../secret.folded'"] = "reading ../secret.folded",
      ["'top', nil, '--base', '../secret.folded'"] = "reading ../secret.folded",
      ["'top', nil, '--inputs', '../secret.folded'"] = "reading ../secret.folded",
      ["'top', nil, 't', '--mapping', '../secret.folded'"] = "reading ../secret.folded",
      ["'diff', nil, '../secret.folded'"] = "reading ../secret.folded",
      ["'diff', nil, '--before', '../secret.folded', '--after', 't'"] = "reading ../secret.folded",
      ["'top', trace, '--base', 't', { open = { debuginfod = true } }"] = "debuginfod",
      ["'top', nil, '--label', 'x', 'os.getenv(\"HOME\")'"] = "os.getenv",
      ["'top', nil, '--trust'"] = "giving a script --trust",
      ["'top', nil, '--sandbox-memory', '9GiB'"] = "giving a script --sandbox-memory",
      ["'own.lua'"] = "os.getenv",
      ["'../secret.lua'"] = "reading ../secret.lua",
      ["'cat', nil, '--file', '../secret.folded'"] = "reading ../secret.folded",
      ["'mine'"] = "os.getenv",
    }) do
      local result = run_script(("profsh.report(%s)"):format(call), "", {
        ["own.lua"] = NEEDS_TRUST,
        ["../config/profsh/mine.lua"] = NEEDS_TRUST,
        [".profsh/cat.lua"] = "-- @option --file FILE\nprint(profsh.read_text(opts.file))",
      })
      equal(result.status, 1, call)
      contains(result.stderr, "does not allow " .. part, call)
    end
  end)

  it("writes the file after -o, and no other", function()
    for _, code in ipairs({
      "trace:include('draw'):save(opts.output)",
      "profsh.write_file(opts.output, 'main;draw 2\\n')",
      "io.open(opts.output, 'w'):write('main;', 'draw 2\\n')",
      "profsh.report('export', trace:include('draw'), '-o', opts.output)",
    }) do
      for _, header in ipairs({ "", "-- @option --output FILE\n" }) do
        local result, root = run_script(header .. code, "-o x.folded")
        equal(result.stderr, "", code)
        equal(support.read(root .. "/x.folded"), "main;draw 2\n", code)
      end
    end
    local disguised = "-- @option -i, --output FILE\nprofsh.write_file(opts.output, '')"
    fails(run_script(disguised, "-i y"), 1, "writing y")
    fails(run_script("profsh.write_file('y', '')", "-o x"), 1, "writing y")
    fails(
      run_script("-- @option --output FILE = y\ntrace:save(opts.output, 'folded')"),
      1,
      "writing y"
    )
    fails(
      run_script("profsh.write_file(opts.output, '<b>')", "-o x.html"),
      1,
      "other than with show"
    )
    fails(run_script("trace:save(opts.output) print(1)", "-o x.folded"), 1, "has no file")
  end)

  it("shows Markdown as Markdown", function()
    local code = "show(profsh.markdown('**bold** \\27'))"
    support.matches(run_script(code, "--format markdown").stdout, "^%*%*bold%*%* \\")
    contains(run_script("show(profsh.markdown('<b>'))", "--format html").stdout, "&lt;b&gt;")
    equal(run_script("show(profsh.markdown('**a**', 'a'))").stdout, "a\n")
  end)
end)

describe("a project's module at the prompt", function()
  local MODULE = [[return {
    direct = function(t) t:save('x.folded') end,
    tail = function(t) return t:save('x.folded') end,
    protected = function(t) return assert(pcall(t.save, t, 'x.folded')) end,
    wrapped = coroutine.wrap(function(t) t:save('x.folded') end),
    forged = load("(...):save('x.folded')", '=prompt'),
    each = function(t) return t.save, t, 'x.folded' end,
  }]]

  it("leaves the user the right to save", function()
    local run, root = repository({ [".profsh/m.lua"] = "return {}" })
    local lines = "m = require('m')\ntrace:save('x.folded')\nprofsh.write_file('y', 'y')"
    equal(run("-i t", nil, lines).stderr, "")
    equal({ #support.read(root .. "/x.folded"), support.read(root .. "/y") }, { #FOLDED, "y" })
  end)

  it("does not get that right", function()
    for _, line in ipairs({
      "m.direct(trace)",
      "m.tail(trace)",
      "m.protected(trace)",
      "m.wrapped(trace)",
      "m.forged(trace)",
      "for _ in m.each(trace) do end",
    }) do
      local module = line:find("forged") and MODULE or MODULE:gsub("forged =[^\n]*", "")
      local run = repository({ [".profsh/m.lua"] = module })
      contains(
        run("-i t", nil, "m = require('m')\n" .. line).stderr,
        "does not allow writing",
        line
      )
    end
  end)
end)

describe("the example project", function()
  it("passes its tests and gates, in a fresh clone and from a subfolder", function()
    support.need("git")
    local base = support.temp_folder()
    local env = { PATH = support.binary:match("^(.*)/") .. ":" .. os.getenv("PATH") }
    support.run({ "cp", "-r", "examples/team", base .. "/origin" })
    local clone = "git init -q && git add . && git -c user.name=t -c user.email=t commit -qm t && "
      .. "git clone -q . ../clone"
    equal(support.run({ "sh", "-c", clone }, { cwd = base .. "/origin" }).status, 0)
    for folder, up in pairs({ [""] = "./", ci = "../" }) do
      local function gate(profile)
        local words =
          { up .. "ci/performance", up .. "profiles/" .. profile, base .. "/comment.md" }
        local status = support.run(words, { cwd = base .. "/clone/" .. folder, env = env }).status
        return status, support.read(base .. "/comment.md")
      end
      local status, comment = gate("main.folded")
      equal(status, 0)
      contains(comment, "**No team's cost has grown.**")
      status, comment = gate("slower.folded")
      equal(status, 3)
      contains(comment, "| 25 | 25 | shop::pay::sign |")
    end
  end)
end)
