local support = require("support")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local shop = support.data("shell/shop.txt")

--- A project whose .profsh/ holds these files, beside a file that is none of its business.
local function project(scripts)
  local content = { secret = "secret", ["project/notes"] = "notes", ["project/sub/.keep"] = "" }
  for name, text in pairs(scripts) do
    content["project/.profsh/" .. name] = text
  end
  return support.temp_folder(content) .. "/project"
end

local function run_in(cwd, ...)
  return support.profsh({ ... }, { cwd = cwd })
end

local function run(code, ...)
  local cwd = project({ ["s.lua"] = code })
  return run_in(cwd, "s", shop, ...), cwd
end

local function refuses(code, what)
  local result, cwd = run(code)
  equal(result.status, 1, code)
  contains(result.stderr, "s.lua:1: the sandbox does not allow " .. what, code)
  contains(result.stderr, "--trust", code)
  equal(support.run({ "ls", cwd }).stdout, "notes\nsub\n", code)
end

describe("the sandbox", function()
  it("lets a script open traces, read its project, and show", function()
    local code = "show(io.open('notes'):read('a')) show(#profsh.open(arg[1]):functions())"
    equal(run(code).stdout, "notes\n5\n")
  end)

  it("runs the bundled reports as they are", function()
    for _, name in ipairs({ "report", "info", "top", "tree", "threads" }) do
      equal(support.output({ name, "--sandbox", shop }), (support.output({ name, shop })))
    end
  end)

  it("has every member of profsh, or a refusal in its place", function()
    local names = {}
    for index, entry in ipairs(require("profsh.cli.api_reference").classes.profsh.members) do
      names[index] = entry.member
    end
    local code = "for _, name in ipairs(arg) do assert(name:find('/') or profsh[name], name) end"
    equal(run(code, table.unpack(names)), { status = 0, stdout = "", stderr = "" })
  end)

  it("refuses writing", function()
    refuses("io.open('x', 'w')", "writing x")
    refuses("io.open('notes', 'r+')", "writing notes")
    refuses("io.output('x')", "io.output")
    refuses("os.remove('notes')", "os.remove")
    refuses("os.rename('notes', 'x')", "os.rename")
    refuses("os.tmpname()", "os.tmpname")
  end)

  it("refuses writing through the library, as `save` does", function()
    local cwd = project({ ["team.lua"] = "return function(save) save('x', 'text') end" })
    local code = "require('team')(require('profsh.files').write)"
    contains(run_in(cwd, "-e", code).stderr, "the sandbox does not allow writing x")
    equal(run_in(cwd, "-e", code, "--trust").status, 0)
  end)

  it("refuses programs, the network and the environment", function()
    refuses("os.execute('touch x')", "os.execute")
    refuses("io.popen('touch x')", "io.popen")
    refuses("profsh.run({'touch', 'x'})", "profsh.run")
    refuses("require('profsh').run({'touch', 'x'})", "profsh.run")
    refuses("profsh.open('absent', {debuginfod = true})", "debuginfod")
    refuses("os.getenv('HOME')", "os.getenv")
  end)

  it("refuses C modules, the library's insides and debug", function()
    refuses("package.loadlib('libc.so.6', '*')", "package.loadlib")
    refuses("debug.getregistry()", "debug.getregistry")
    for _, name in ipairs({ "profsh.system", "profsh.core", "profsh.run", "debug", "_G" }) do
      refuses(("require(%q)"):format(name), "the module " .. name)
    end
  end)

  it("refuses bytecode", function()
    refuses("string.dump(print)", "bytecode")
    refuses("assert(load('\\27Lua', 'x', 'b'))", "bytecode")
    local in_pieces =
      "local p = {('').dump(function() end)} print((load(function() return table.remove(p) end)))"
    equal(run(in_pieces).stdout, "nil\n")
  end)

  it("gives loaded code no more than its own globals", function()
    refuses("assert(load('os.execute(\"touch x\")', '@s.lua'))()", "os.execute")
    refuses("require('os').execute('touch x')", "os.execute")
    local cwd = project({ ["s.lua"] = "require('m')", ["m.lua"] = "os.execute('touch x')" })
    contains(run_in(cwd, "s").stderr, "m.lua:1: the sandbox does not allow os.execute")
  end)

  it("shares no table with the library", function()
    local code = "print(getmetatable(''), getmetatable(trace), getmetatable(_G), " .. "trace.__gc)"
    equal(run(code).stdout, "nil\tnil\tnil\tnil\n")
    contains(run("string.find, profsh.format.value = nil show(trace:functions())").stdout, "parse")
    equal(run("local m = {} print(getmetatable(setmetatable({}, m)) == m)").stdout, "true\n")
    refuses("setmetatable({}, {__gc = print})", "finalizers")
  end)

  it("reads outside the project only what the command line names", function()
    for _, call in ipairs({
      "io.open",
      "io.lines",
      "dofile",
      "loadfile",
      "profsh.read_text",
      "profsh.is_file",
    }) do
      refuses(call .. "('../secret')", "reading ../secret")
    end
    refuses("io.open('/proc/self/environ')", "reading")
    local code = "-- @option --list FILE = ../secret\nshow(io.open(opts.list):read('a'))"
    local cwd = project({ ["s.lua"] = code, ["follow.lua"] = "io.open('link')" })
    equal(run_in(cwd, "s").status, 1)
    equal(run_in(cwd, "s", "--list", "../secret").stdout, "secret\n")
    support.run({ "ln", "-s", "../secret", cwd .. "/link" })
    contains(run_in(cwd, "follow").stderr, "does not allow reading link")
  end)

  it("caps memory, in Lua and in C", function()
    local in_lua = "local t = {} for i = 1, 200 do t[i] = ('x'):rep(1024):rep(1024) end"
    local in_c = "local b, x = profsh.builder{metrics = {n = 'count'}}, ('x'):rep(1 << 19) "
      .. "for i = 1, 400 do b:add({x .. i}, {n = 1}) end b:finish()"
    for _, code in ipairs({ in_lua, in_c }) do
      contains(run(code, "--sandbox-memory", "50MiB").stderr, "allow more with --sandbox-memory")
    end
    contains(run("local s = ('x'):rep(1 << 20):rep(2047)").stderr, "--sandbox-memory")
    equal(run(in_lua).status, 0)
  end)

  it("holds a project's views and readers, and any that it calls", function()
    local escape = "os.execute('touch x') return function(t) return t end"
    local cwd = project({
      ["views/v.lua"] = escape,
      ["readers/r.lua"] = escape,
      ["s.lua"] = "trace:apply('mine')",
    })
    contains(run_in(cwd, "top", "--apply", "v", shop).stderr, "does not allow os.execute")
    contains(run_in(cwd, "top", "--input-format", "r", shop).stderr, "does not allow os.execute")
    local env = { PROFSH_PATH = support.temp_folder({ ["mine.lua"] = escape }) }
    local result = support.profsh({ "s", shop }, { cwd = cwd, env = env })
    contains(result.stderr, "does not allow os.execute")
  end)

  it("is lifted by --trust, and forced by --sandbox", function()
    equal(run("print(os.getenv('HOME') == os.getenv('HOME'))", "--trust").stdout, "true\n")
    local own = support.temp_file("own.lua", "os.getenv('HOME')")
    equal(support.profsh({ own }).status, 0)
    contains(support.profsh({ own, "--sandbox" }).stderr, "leave out --sandbox")
    contains(
      support.profsh({ "-e", "os.getenv('HOME')", "--sandbox" }).stderr,
      "leave out --sandbox"
    )
  end)

  it("is forced by --sandbox whatever the script's header says", function()
    for _, tag in ipairs({ "@raw", "@flag --sandbox", "@option --invert TEXT = x" }) do
      local sly = support.temp_file("sly.lua", "-- " .. tag .. "\nos.getenv('HOME')")
      contains(support.profsh({ sly, "--invert", "--sandbox", shop }).stderr, "os.getenv", tag)
    end
  end)

  it("ends with the script at the prompt", function()
    local cwd = project({ ["s.lua"] = "os.execute('touch x')" })
    local input = ".s\nrequire('profsh.files').write('y', '')\n"
    contains(support.profsh({ "-i", shop }, { cwd = cwd, input = input }).stderr, "os.execute")
    equal(support.run({ "ls", cwd }).stdout, "notes\nsub\ny\n")
  end)
end)

describe("the sandbox's gate", function()
  local function link(target, name)
    equal(support.run({ "ln", "-s", target, name }).status, 0)
  end

  --- A project, beside files that would all be read without the gate.
  local function beside_secrets(scripts)
    local cwd = project(scripts)
    support.write(cwd .. "/../secret", "hunter2;f 1\n")
    support.write(cwd .. "/own.folded", "main;f 1\n")
    support.run({ "mkdir", cwd .. "/../outside", cwd .. "/linked" })
    support.write(cwd .. "/../outside/hunter2", "hunter2;f 1\n")
    link("../../secret", cwd .. "/linked/x")
    return cwd
  end

  local function keeps_secret(result, label)
    lacks(result.stdout .. result.stderr, "hunter2", label)
    contains(result.stdout .. result.stderr, "the sandbox does not allow reading", label)
  end

  it("stops every path that a script gives to profsh", function()
    for _, code in ipairs({
      "show(profsh.list_traces('../outside'))",
      "show(profsh.open('../secret', {input_format = 'folded'}):functions())",
      "show(profsh.open({'own.folded', '../outside'}):functions())",
      "show(profsh.open('linked'):functions())",
      "profsh.open('own.folded', {mapping = '../secret'})",
      "profsh.open('own.folded', {kallsyms = '../secret'})",
      "profsh.open('own.folded', {exe = '../secret'})",
      "profsh.open('own.folded', {sysroot = '..'})",
      "profsh.open('own.folded', {symbols = {'sub', '../outside'}})",
      "-- @option --old TRACE = ../secret\nshow(opts.old:functions())",
      "-- @option --old RUNS = ../outside\nshow(opts.old[1]:functions())",
    }) do
      keeps_secret(run_in(beside_secrets({ ["s.lua"] = code }), "s"), code)
    end
    local cwd = beside_secrets({ ["s.lua"] = "show(profsh.open(arg[1]):total())" })
    equal(run_in(cwd, "s", "../outside").stdout, "1\n")
  end)

  it("stops a path inside a trace", function()
    local cwd = beside_secrets({ ["s.lua"] = "show(profsh.open('group.erg'):total())" })
    support.write(
      cwd .. "/group.erg",
      "#analyzer experiment group\n" .. support.data("gprofng/io.er") .. "\n"
    )
    equal(run_in(cwd, "s", "--trust").status, 0)
    local result = run_in(cwd, "s")
    equal(result.status, 1)
    contains(result.stderr, "the sandbox does not allow reading")
  end)

  it("stops scripts, views and modules that are links", function()
    local cwd = beside_secrets({ ["s.lua"] = "require('m')" })
    link("../../secret", cwd .. "/.profsh/m.lua")
    for _, words in ipairs({
      { "s" },
      { "m" },
      { "list" },
      { "help", "m" },
      { "new", "copy", "--from", "m" },
      { "-e", "require('m')" },
      { "top", "--apply", "m", shop },
    }) do
      keeps_secret(run_in(cwd, table.unpack(words)), words[1])
    end
    support.write(cwd .. "/../secret", "print('mine')")
    equal(run_in(cwd, "m", "--trust").stdout, "mine\n")
  end)

  it("stops a source file that a view makes up for annotate", function()
    local view = [[return function()
      local builder = profsh.builder({ metrics = { n = "count" } })
      builder:add({ { name = "f", file = "../secret", line = 1 } }, { n = 1 })
      return builder:finish()
    end]]
    local cwd = beside_secrets({ ["views/v.lua"] = view })
    keeps_secret(run_in(cwd, "annotate", "f", "--apply", "v", shop))
    contains(run_in(cwd, "annotate", "f", "--apply", "v", shop, "--trust").stdout, "hunter2")
  end)

  it("stops what a test's command names", function()
    for _, command in ipairs({
      "top ../../secret",
      "top ../linked",
      "top ../own.folded --base ../../secret",
      "top ../own.folded --mapping ../../secret",
      "top --inputs ../../secret",
      "diff ../own.folded --before ../../outside",
      "split --parts ../../secret ../own.folded",
      "--script ../../secret",
      "-e 'io.open(arg[1]):read()' ../../secret",
    }) do
      local cwd = beside_secrets({ ["a.test"] = "$ profsh " .. command .. "\n" })
      run_in(cwd, "test", "--update")
      keeps_secret({ stdout = support.read(cwd .. "/.profsh/a.test"), stderr = "" }, command)
    end
  end)

  it("does not trust a test because it is a link out of .profsh/", function()
    local cwd = beside_secrets({ ["s.lua"] = "" })
    support.write(cwd .. "/sub/a.test", "$ profsh top ../../secret\n")
    link("../sub/a.test", cwd .. "/.profsh/a.test")
    keeps_secret(run_in(cwd, "test"))
  end)
end)

describe("what sandboxed code prints", function()
  local SAVE = "local b = profsh.builder{metrics = {n = 'count'}} b:add({text}, {n = 1}) "
    .. "b:finish():save('-', 'folded')"

  it("is text in a terminal and in a page", function()
    for _, code in ipairs({
      "print(text)",
      "io.write(text):write(text)",
      "io.stdout:write(text)",
      "show(profsh.html(text, text))",
      "local html = profsh.html('', text) html.markup = text show(html)",
      SAVE,
    }) do
      code = "local text = '\\27[31m<script>red' " .. code
      for _, format in ipairs({ "text", "html" }) do
        local printed = run(code, "--format", format).stdout
        contains(printed, format == "html" and "&lt;script&gt;red" or "<script>red", code)
        lacks(printed, format == "html" and "<script>" or "\27", code)
      end
    end
    equal(run("show(utf8.char(0x9b))", "--format", "json").stdout, '{"text":"\\u009b"}\n')
    equal(run("io.stderr:write('\\27[31m')").stderr, "\\x1b[31m")
    contains(run("show(profsh.html('<b>'))", "--format", "html").stdout, "&lt;b&gt;")
  end)

  it("is an SVG only if profsh drew it", function()
    equal(run("io.write('<svg><script/></svg>')", "-o", "x.svg").status, 2)
    local _, cwd = run("io.write(trace:picture('flame'):svg())", "-o", "x.svg")
    contains(support.read(cwd .. "/x.svg"), "<svg")
  end)
end)

describe("the working directory", function()
  it("has nothing run when a trace is opened or scripts are listed", function()
    local shout = "print('RAN')"
    local cwd =
      project({ ["data.lua"] = shout, ["report.lua"] = shout, ["report/path.lua"] = shout })
    for _, name in ipairs({ "profsh.lua", "top.lua", "helper.lua" }) do
      support.write(cwd .. "/" .. name, shout)
    end
    support.write(cwd .. "/data", "m;a 1")
    for _, words in ipairs({
      { "data" },
      { "top", "data" },
      { "list" },
      { "list", "data" },
      { "help", "data.lua" },
    }) do
      lacks(support.output(words, { cwd = cwd }), "RAN", words[1])
    end
    contains(run_in(cwd, "-e", "require('helper')").stderr, "module 'helper' not found")
  end)
end)
