local support = require("support")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local shop = support.data("shell/shop.txt")

--- The first result as JSON, from a script and its options on the shop trace.
local function result_of(...)
  local words = { ... }
  table.move({ "--format", "json", "--metric", "samples", shop }, 1, 5, #words + 1, words)
  return profsh.json.decode(support.output(words):match("[^\n]*"))
end

local function selves(...)
  local by_name = {}
  for _, row in ipairs(result_of("top", ...).rows) do
    by_name[row.name] = row.self ~= 0 and row.self or by_name[row.name]
  end
  return by_name
end

local function fails(words, status, message, options)
  local result = support.profsh(words, options)
  equal(result.status, status, table.concat(words, " "))
  contains(result.stderr, "profsh: error: ")
  contains(result.stderr, message)
  lacks(result.stderr, "traceback")
  lacks(result.stderr, "[profsh]")
  return result
end

describe("the command line", function()
  it("gives the saved outputs of tests/golden", function()
    support.matches(support.output({ "test", "tests/golden" }), "^%d+ passed, 0 failed\n$")
  end)

  it("takes options anywhere, with or without =", function()
    local expected = support.output({ "top", "--thread", "main", "--limit", "2", shop })
    equal(support.output({ "--thread=main", "top", shop, "-n2" }), expected)
    equal(support.output({ "--limit", "2", "--thread", "main", "top.lua", "--", shop }), expected)
  end)

  it("turns each view option into its method", function()
    equal(selves(), { parse = 7, draw = 2, main = 1 })
    equal(selves("--thread", "2"), { parse = 2 })
    equal(selves("--thread", "worker", "--thread", "main"), { parse = 7, draw = 2, main = 1 })
    equal(selves("--process", "1"), { parse = 7, draw = 2, main = 1 })
    equal(selves("--include", "draw", "--include", "work"), { parse = 2, draw = 2 })
    equal(selves("--exclude", "draw", "--exclude", "work"), { parse = 5, main = 1 })
    equal(selves("--sequence", "main", "--sequence", "parse"), { parse = 5 })
    equal(selves("--from", "4ms", "--to", "6ms"), { parse = 1, draw = 1 })
    equal(selves("--where", "tid == 2"), { parse = 2 })
    equal(selves("--focus", "serve"), { parse = 5, draw = 2 })
    equal(selves("--hide", "/^(parse|draw)$/"), { serve = 7, main = 1, work = 2 })
    equal(selves("--prune", "serve"), { serve = 7, main = 1, parse = 2 })
    equal(selves("--invert"), { main = 8, work = 2 })
    equal(selves("--by", "module"), { shop = 10 })
    equal(selves("--rename", "draw", "paint"), { parse = 7, paint = 2, main = 1 })
    equal(selves("--root", "thread", "--invert"), { main = 8, worker = 2 })
    equal(selves("--label", "d", "frame.name:match('^d')", "--where", "d == 'd'"), { draw = 2 })
    equal(selves("--inlines", "--fold-recursion"), selves("--inlines", "off"))
  end)

  it("applies view options in the order written", function()
    equal(selves("--depth", "1", "--invert"), { parse = 7, draw = 2, main = 1 })
    equal(selves("--invert", "--depth", "1"), { main = 8, work = 2 })
  end)

  it("sees a baseline through the options before it", function()
    equal(selves("--thread", "main", "--base", shop), {})
  end)

  it("merges several traces, those of --inputs too", function()
    local list = support.temp_file("list", ("\239\187\191%s\r\n\r\n%s"):format(shop, shop))
    equal(selves("--inputs", list), { parse = 21, draw = 6, main = 3 })
    equal(support.output({ "-e", "#traces", shop, shop }), "2\n")
  end)

  it("reads a trace or a script from standard input", function()
    equal(support.output({ "-e", "trace:total(), #traces", "-" }, { input = "a;b 3" }), "3\n1\n")
    equal(support.output({ shop }, { input = "print(#trace:functions())" }), "5\n")
    fails({ "-" }, 2, "profsh report -", { input = "m;a 1" })
  end)

  it("prefers a file here to a bundled script, and takes any name with --script", function()
    local cwd = support.temp_folder({ ["report.lua"] = "print('mine')", other = "print('other')" })
    equal(support.output({ "report.lua", shop }, { cwd = cwd }), "mine\n")
    contains(support.output({ "report", shop }, { cwd = cwd }), "Hottest functions")
    equal(support.output({ shop, "--script", "other" }, { cwd = cwd }), "other\n")
  end)

  it("opens no trace that the script does not use", function()
    equal(support.output({ "-e", "1 + 1", "absent.trace" }), "2\n")
  end)

  it("answers --version and --help", function()
    equal(support.output({ "--version" }), ("profsh %s\n"):format(profsh.version))
    contains(support.output({ "-h" }), "--input-format FORMAT")
    contains(support.output({ "callers", "--help" }), "callers [OPTION...] FUNCTION TRACE...")
  end)

  it("refuses bad usage with status 2", function()
    fails({ "top", "--thraed", "x", shop }, 2, "did you mean --thread")
    fails({ "reprot", shop }, 2, "did you mean report")
    fails({ "top", shop, "--limit" }, 2, "--limit needs a value")
    fails({ "top", shop, "--limit", "-1" }, 2, "a whole number")
    fails({ "top", shop, "--format", "yaml" }, 2, "one of text, json")
    fails({ "top", shop, "--sort", "size" }, 2, "no table has the column size")
    fails({ "top", shop, "--sort", "size" }, 2, "module, name, self, signature, total")
    fails({ "top", shop, "--normalize" }, 2, "needs --base")
    fails({ "top", shop, "--where", "tid +" }, 2, "in the expression 'tid +'")
    fails({ "top", shop, "--focus", "/(/" }, 2, "bad regular expression")
    fails({ "callers", "/(/", shop }, 2, "bad regular expression")
    fails({ "top", "absent", "--depth", "0" }, 2, "--depth takes a whole number")
    fails({ "top", "absent", "--section", "3-1" }, 2, "--section takes")
    fails({ "top", "absent", "--label", "side", "(" }, 2, "--label")
    fails({ "top" }, 2, "no trace was given")
    fails({ "callers" }, 2, "needs FUNCTION")
    fails({}, 2, "--help")
  end)

  it("refuses bad input with status 1, the file's name and no output", function()
    local foreign = support.temp_file("x.nettrace", "Nettrace\20\0\0\0")
    equal(fails({ "report", foreign }, 1, foreign).stdout, "")
    fails({ "top", foreign }, 1, "a .NET trace")
    fails({ "top", "absent.trace" }, 1, "absent.trace")
    fails({ "absent.lua", shop }, 1, "cannot find the script absent.lua")
    fails({ "top", "--metric", "bytes", shop }, 1, "samples")
    fails({ "threads", "-" }, 1, "needs tid or thread", { input = "m;a 1" })
  end)

  it("reads a damaged file with a warning, which --strict makes an error", function()
    local damaged = support.temp_file("d.folded", "a 1\nb 2\nno number\nc 3\n")
    local stdout, stderr = support.output({ "-e", "trace:total()", damaged })
    equal(stdout, "6\n")
    contains(stderr, "profsh: warning: " .. damaged)
    fails({ "top", "--strict", damaged }, 1, damaged)
    fails({ "top", "--strict", "--focus", "nothing", shop }, 1, "nothing")
  end)
end)

describe("a script", function()
  local function script(text)
    return support.temp_file(("long-name-"):rep(6) .. ".lua", text)
  end

  it("fails at its own file and line", function()
    local runtime, syntax = script("\nlocal x = nil + 1"), script("\n\nlocal = 1")
    fails({ runtime }, 1, "error: " .. runtime .. ":2: attempt to perform arithmetic")
    fails({ syntax }, 1, "error: " .. syntax .. ":3: ")
    local nested = script("local function f()\n  trace:metric('none'):total()\nend\nf()")
    contains(fails({ nested, shop }, 1, nested .. ":2: ").stderr, "called from " .. nested .. ":4")
  end)

  it("is itself to blame for a malformed expression of its own", function()
    fails({ "-e", "trace:where('tid +')", shop }, 1, "in the expression 'tid +'")
  end)

  it("is told whether people or programs read its output", function()
    contains(support.output({ "-e", "opts.for_people", "--format", "markdown" }), "true")
    fails({ "-e", "assert(opts.for_people, 'for programs')", "--format", "csv" }, 1, "for programs")
  end)

  it("goes on after a failed check, and exits with 3", function()
    local result = support.profsh({ script("check(false, 'too slow') check(1, 'no') print('on')") })
    equal(result, { status = 3, stdout = "on\n", stderr = "profsh: check failed: too slow\n" })
  end)

  it("ends at os.exit, even inside pcall", function()
    local result = support.profsh({ script("print(1) pcall(os.exit, 7) print(2)") })
    equal(result, { status = 7, stdout = "1\n", stderr = "" })
  end)

  it("gets its declared options by type", function()
    local typed = script([[
--- Options.
-- @option --top N = 10  Rows
-- @option -s, --size SIZE
-- @option --slow TIME = 2ms
-- @option --share PERCENT
-- @option --tag TEXT...
-- @option --old TRACE
-- @option --limit WORD = "a b"
-- @flag --by-thread
-- @arg NAME
opts.old, opts.format = opts.old and opts.old:metric("samples"):total()
show(opts)]])
    local function opts_of(...)
      return profsh.json.decode(support.output({ "--format", "json", ... })).value
    end
    local defaults =
      { top = 10, slow = 2000000, tag = {}, limit = "a b", by_thread = false, name = "x" }
    defaults.for_people = false
    equal(opts_of(typed, "x"), defaults)
    local given = opts_of(
      "--top",
      "3",
      "--by-thread",
      typed,
      "x",
      "-s",
      "2KiB",
      "--share",
      "5%",
      "--tag",
      "a,b",
      "--tag",
      "c"
    )
    equal({ given.top, given.by_thread, given.size, given.share }, { 3, true, 2048, 0.05 })
    equal(given.tag, { "a,b", "c" })
    equal(opts_of(typed, "x", "--old", shop, "--thread", "worker").old, 2)
    fails({ typed, "x", "--size", "2ms" }, 2, "--size takes a size")
  end)

  it("is held to @traces, @needs and @profsh, and to a sound header", function()
    fails({ script("-- @traces 2"), shop }, 2, "takes 2 traces, not 1")
    fails({ script("-- @needs alloc_bytes"), shop }, 1, "needs alloc_bytes")
    fails({ script("-- @profsh 10.2\n-- @option\n") }, 1, "needs profsh 10.2 or later")
    fails({ script("--- A.\n-- @opton --x N") }, 1, ":2: @opton is not a tag; did you mean @option")
    equal(support.output({ script("-- @profsh 0.1.0\n-- @author me\nprint(1)") }), "1\n")
  end)

  it("runs as editors save it, but never as bytecode", function()
    local text = "\239\187\191#!/usr/bin/env profsh\r\n-- @option --n N = 4\r\nprint(opts.n)"
    equal(support.output({ script(text) }), "4\n")
    fails({ script(string.dump(function() end)) }, 1, "bytecode")
  end)

  it("gets every word if it is @raw, also through a link of its name", function()
    local folder = support.temp_folder({ ["old.lua"] = "-- @raw\nprint(arg[0], ...)" })
    local options = { env = { PROFSH_PATH = folder } }
    equal(support.output({ "old", "-o", "--x", "y" }, options), "old\t-o\t--x\ty\n")
    support.run({ "ln", "-s", support.binary, folder .. "/old" })
    equal(support.run({ folder .. "/old", "top", "-e" }, options).stdout, "old\ttop\t-e\n")
  end)

  it("can run another script on a view, and a program without a shell", function()
    local code = "profsh.report('top', trace:thread('worker'), '--limit', '1') show('end')"
    local inner = support.output({ "top", "--thread", "worker", "--limit", "1", shop })
    equal(support.output({ "-e", code, shop }), inner .. "\nend\n")
    equal({ profsh.run({ "cat" }, ("x"):rep(200000)) }, { ("x"):rep(200000), 0, "" })
    equal({ profsh.run({ "echo", "$HOME; *" }) }, { "$HOME; *\n", 0, "" })
    equal({ profsh.run({ "sh", "-c", "echo no >&2; exit 4" }) }, { "", 4, "no\n" })
    support.raises(function()
      profsh.run({ "no-such-program" })
    end, "cannot run no-such-program")
  end)
end)
