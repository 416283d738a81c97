local support = require("support")
local terminal = require("terminal")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local shop = support.data("shell/shop.txt")

--- Types the lines at a prompt without a terminal. Gives stdout and stderr.
local function sitting(lines, cwd)
  local options = { input = table.concat(lines, "\n"), cwd = cwd }
  return support.output({ "-i", "--metric", "samples", shop }, options)
end

describe("the prompt", function()
  it("shows expressions, keeps the last in _, and goes on after a colon", function()
    equal(sitting({ "1 + 1", "_ * 2", "x = 5", "_, x", "'a'" }), "2\n4\n4\n5\na\n")
    equal(sitting({ "local t = trace", "  :thread('worker')", "t:total()" }), "2\n")
  end)

  it("takes a pasted script, and keeps its locals", function()
    local pasted = {
      "--- A comment",
      "local a, b = 1,",
      "  2",
      "local c <const> = 3",
      "local function f(n)",
      "",
      "  return n > 0 and f(n - 1) + a or b + c",
      "end",
      "f(2)",
    }
    equal(sitting(pasted), "7\n")
  end)

  it("outlives every error", function()
    local stdout, stderr = sitting({
      "error({})",
      "x = = 1",
      ".nope",
      ".top --nope",
      ".open absent",
      ".back",
      "trace:total()",
      "if x then",
    })
    equal(stdout, "10\n")
    equal(select(2, stderr:gsub("profsh: error: ", "")), 7)
  end)

  it("narrows with .use, for scripts too, and undoes it with .back", function()
    local stdout = sitting({
      ".use --thread main",
      ".use --focus 'serve'",
      "trace:total()",
      ".back",
      "trace:total()",
      ".back",
      "trace:total()",
    })
    equal(stdout, "8 samples in 8 events\n7 samples in 7 events\n7\n8\n10\n")
    local expected =
      support.output({ "top", "--metric", "samples", "--thread", "main", "--hide", "draw", shop })
    equal(
      sitting({ "trace = trace:thread('main')", ".top --hide draw", "trace:total()" }),
      expected .. "8\n"
    )
  end)

  it("opens another trace, and runs a file whose globals stay", function()
    local cwd = support.temp_folder({
      b = "m;x 4",
      ["s.lua"] = "-- @option --n N = 2\nsum = trace:total() * opts.n os.exit()",
    })
    support.matches(sitting({ ".open b", ".run s.lua --n 3", "sum" }, cwd), "4 samples.*\n12\n$")
  end)

  it("saves what succeeded as a script that shows the same", function()
    local cwd = support.temp_folder()
    local lines = {
      "local n = 2",
      "nothing()",
      ".use --thread main --hide /^d/",
      "trace:total() -- note",
      "_ * n",
      ".top --limit 1",
      ".back",
      "trace:total(), n",
      ".save s",
    }
    local stdout = sitting(lines, cwd)
    contains(stdout, "profsh s.lua --metric samples " .. shop)
    local again = support.output({ "s.lua", "--metric", "samples", shop }, { cwd = cwd })
    equal(again:gsub("\n\n", "\n"), stdout:match("events\n(.*)Saved"))
  end)

  it("goes on from a script's table, and takes back a line that fails", function()
    contains(sitting({ ".top", ":where('self > 3')", "#_" }), "\n1\n")
    equal(sitting({ "x = 1", "x = 2 error('no')", "x" }), "1\n")
  end)

  it("compares another trace with the loaded one, narrowed alike", function()
    local cwd = support.temp_folder({ old = "a;b 1\nc 5", now = "a;b 4\nc 9" })
    local input = ".use --include b\n.diff old --format csv"
    local direct = support.output(
      { "diff", "old", "now", "--include", "b", "--format", "csv" },
      { cwd = cwd }
    )
    contains(support.output({ "-i", "now" }, { cwd = cwd, input = input }), direct)
  end)

  it("sends a command's output to a program or a file", function()
    local cwd = support.temp_folder()
    equal(sitting({ ".top --include '/parse| > x/' | grep -c parse" }), "1\n")
    equal(sitting({ ".top > top.csv", ".help > help", ".absent > help", "1" }, cwd), "1\n")
    support.matches(support.read(cwd .. "/top.csv"), "^name,")
    contains(support.read(cwd .. "/help"), ".use OPTION")
  end)

  it("suggests the dot that a command lacks", function()
    local stdout, stderr = sitting({ "top", "callers parse", "top = 3", "top", "tree or 4" })
    equal(stdout, "3\n4\n")
    support.matches(stderr, "did you mean %.top%?.*did you mean %.callers parse%?")
  end)

  it("completes the classes and the fields of a heap", function()
    local dump = require("hprof_writer").jdk17()
    dump:text(0x1000, "held", 0)
    dump:root(0x1000)
    dump:end_dump()
    local trace = profsh.open(support.temp_file("a.hprof", dump:bytes()))
    local globals = { heap = trace:heap(), text = trace:heap():object(0x1000) }
    local complete = require("profsh.prompt.completion").complete
    equal(complete("heap:objects('java.lang.Stri", globals, trace), "ng'")
    equal(complete("trace:heap():owners('java.lang.Stri", globals, trace), "ng'")
    equal(complete(".why java.lang.Stri", globals, trace), "ng ")
    equal(complete("heap:larg", globals, trace), "est(")
    equal(complete("text:get('cod", globals, trace), "er'")
  end)

  it("explains commands, scripts and the API", function()
    local stdout = sitting({ ".help", ".help focus", ".help tree" })
    for _, part in ipairs({ ".use OPTION...", "trace:focus(", "--bottom-up" }) do
      contains(stdout, part)
    end
  end)

  it("follows a script with -i, and ends with os.exit's status", function()
    local result = support.profsh({ "-e", "x = 7", "-i" }, { input = "x\nos.exit(4)\nx" })
    equal({ result.stdout, result.status }, { "7\n", 4 })
  end)
end)

describe("the prompt on a terminal", function()
  local function open(options, command)
    local prompt = terminal(command or "$PROFSH --metric samples " .. support.quote(shop), options)
    prompt:wait_for("profsh>$")
    return prompt
  end

  it("says what is loaded, shows .use in its label, and leaves on Ctrl-D", function()
    local prompt <close> = open()
    support.matches(prompt:screen(), "10 samples.*Try %.report")
    support.matches(
      prompt:enter(".use --thread worker", "2 events"),
      "profsh %[%-%-thread worker%]>$"
    )
    prompt:press("C-d")
    prompt:wait_for("status 0")
  end)

  it("completes names of every sort", function()
    local prompt <close> = open()
    prompt:enter("rows = trace:functions() return #rows", "5")
    for _, case in ipairs({
      { "prof\t.esc\t.ht\t", "profsh.escape.html" },
      { "trace:func\t:hea\t", "trace:functions():head(" },
      { "trace:focus('ser\t", "trace:focus('serve'" },
      { 'trace:hide("draw", "pa\t', 'trace:hide("draw", "parse"' },
      { "trace:focus('ERV\t", "trace:focus('serve'" },
      { "trace:metric('sa\t", "trace:metric('samples'" },
      { "rows:sort('-to\t", "rows:sort('-total'" },
      { "rows[1].se\t", "rows[1].self" },
      { "profsh.open('tests/da\tshell/sh\t", "profsh.open('tests/data/shell/shop.txt'" },
      { ".thre\t--thr\tw\t", ".threads --thread worker" },
      { ".callers dr\t", ".callers draw" },
      { ".open Makef\t", ".open Makefile" },
    }) do
      prompt:type(case[1])
      prompt:wait_for("profsh> " .. case[2]:gsub("%p", "%%%0") .. "$")
      prompt:press("C-u")
    end
    prompt:type("trace:call\t")
    prompt:wait_for("callees%(%s+callers%(.*\nprofsh> trace:call$")
    prompt:press("C-u", "C-d")
    prompt:wait_for("status 0")
  end)

  it("stops Lua, a coroutine or C on Ctrl-C, and keeps the trace", function()
    local cwd = support.temp_folder()
    support.run({ "mkfifo", cwd .. "/fifo" })
    local prompt <close> = open({ cwd = cwd })
    for index, code in ipairs({
      "while true do end",
      "while true do pcall(function() while true do end end) end",
      "function spin() repeat until false end co = coroutine.create(spin) "
        .. "coroutine.wrap(function() coroutine.resume(co) spin() end)()",
      "trace:hide(function() while true do end end):functions()",
      "profsh.open('fifo')",
    }) do
      prompt:type(("print('go' .. %d) %s\n"):format(index, code))
      prompt:wait_for("go" .. index)
      prompt:press("C-c")
      prompt:wait_for("go" .. index .. ".*interrupted\nprofsh>$")
    end
    prompt:type("if half_typed then\n")
    prompt:wait_for("%.%.%.>$")
    prompt:press("C-c")
    prompt:wait_for("profsh>$")
    prompt:enter("trace:total()", "\n10")
  end)

  it("remembers lines from one sitting to the next", function()
    local options = { env = { XDG_STATE_HOME = support.temp_folder() } }
    local first <close> = open(options)
    first:enter("'é' .. 6 * 7", "é42")
    local second <close> = open(options)
    second:press("Up", "Enter")
    second:wait_for("é42")
    equal(
      support.read(options.env.XDG_STATE_HOME .. "/profsh/history"):match("[^\n]*"),
      "'é' .. 6 * 7"
    )
  end)

  it("keeps a value within the screen, and pages what is longer", function()
    local lines = {}
    for index = 1, 100 do
      lines[index] = ("f%d;f%d %d"):format(index, index, index)
    end
    local cwd = support.temp_folder({ wide = table.concat(lines, "\n") })
    local prompt <close> =
      open({ cwd = cwd, env = { PAGER = "sed -n '$s/^/paged/p'" } }, "$PROFSH - <wide")
    lacks(prompt:enter("trace:functions()", "… 70 more rows %(%.all shows all%)"), "paged")
    prompt:enter(".all", "paged[^\n]* f1")
    prompt:enter(".top --limit 99", "paged… 1 more row[^\n]*")
  end)
end)
