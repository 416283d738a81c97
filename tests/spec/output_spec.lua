local support = require("support")
local terminal = require("terminal")
local equal, contains, lacks = support.equal, support.contains, support.lacks

local shop = support.data("shell/shop.txt")

local function shell(command, cwd)
  return support.run({ "bash", "-c", command, support.binary, shop }, { cwd = cwd })
end

local function listing(folder)
  return support.run({ "ls", "-A", folder }).stdout
end

describe("profsh.format", function()
  local format = profsh.format

  it("scales units to three digits", function()
    for ns, text in pairs({
      [0] = "0 ns",
      [999] = "999 ns",
      [1250] = "1.25 µs",
      [999999] = "1.00 ms",
      [-12345678] = "-12.3 ms",
      [5000000000000] = "5,000 s",
    }) do
      equal(format.duration(ns), text)
    end
    equal({ format.bytes(1023), format.bytes(3 << 19) }, { "1,023 B", "1.50 MiB" })
    equal({ format.count(-123456), format.count(1234.5) }, { "-123,456", "1,234.50" })
    equal(format.count(math.mininteger), "-9,223,372,036,854,775,808")
    equal(
      { format.value(-1, "address"), format.value(1234, "number") },
      { "0xffffffffffffffff", "1234" }
    )
  end)

  it("measures and shortens by columns, not bytes", function()
    equal({ format.width("é"), format.width("e\u{301}"), format.width("日本") }, { 1, 1, 4 })
    equal(format.shorten("abcdefghijklmnop", 10), "abc…klmnop")
    for width = 1, 20 do
      local short = format.shorten(("日本a"):rep(9), width)
      assert(utf8.len(short) and format.width(short) <= width and format.width(short) >= width - 1)
    end
  end)
end)

describe("names stay text", function()
  local names =
    { "\27[2Jred", "=1+1", "-[NSView draw:]", 'a"b\\,c', "</script><b>|*x*", "\u{9b}\u{202e}" }
  local trace = support.temp_file("odd.folded", table.concat(names, " 1\n") .. " 1\n")
  local function top(format)
    return (support.output({ "top", "--format", format, trace }))
  end

  it("in a terminal, in every report and in messages", function()
    for _, name in ipairs({ "top", "tree", "report" }) do
      local text = support.output({ name, trace })
      contains(text, "\\x1b[2Jred")
      assert(not text:find("\27") and not text:find("\u{9b}") and not text:find("\u{202e}"))
    end
    lacks(support.profsh({ "top", "\27[2J.txt" }).stderr, "\27")
  end)

  it("in a spreadsheet", function()
    for _, cell in ipairs({ "'=1+1", "'-[NSView draw:]", '"a""b\\,c"', "\\x1b[2Jred" }) do
      contains(top("csv"), "\n" .. cell .. ",")
    end
  end)

  it("in Markdown", function()
    contains(top("markdown"), "| \\</script\\>\\<b\\>\\|\\*x\\* |")
    equal(profsh.escape.markdown("__init__ a_b_c"), "\\_\\_init\\_\\_ a_b_c")
    local fenced = support.output({ "--format", "markdown", "-e", "'a\\n```\\nb'" })
    equal(fenced, "````\na\n```\nb\n````\n")
  end)

  it("in JSON, exactly", function()
    local found = {}
    for index, row in ipairs(profsh.json.decode(top("json")).rows) do
      found[index] = row.name
    end
    table.sort(found)
    table.sort(names)
    equal(found, names)
  end)

  it("whichever single character in it is the special one", function()
    local SPECIAL = {
      terminal = "",
      html = "&<>\"'",
      csv = '",;',
      markdown = "\\`*[]<>|&~$#@",
    }
    for target, special in pairs(SPECIAL) do
      for byte = 32, 127 do
        local text = "a" .. string.char(byte) .. "b"
        local is_special = byte == 127 or special:find(string.char(byte), 1, true) ~= nil
        equal(profsh.escape[target](text) ~= text, is_special, target .. " " .. text)
      end
    end
  end)

  it("in HTML, DOT and a regex", function()
    equal(profsh.escape.html("<a b='&\"'>\255"), "&lt;a b=&#39;&amp;&quot;&#39;&gt;\\xff")
    equal(profsh.escape.dot('a"b\\'), 'a\\"b\\\\')
    local exact = ("/^%s$/"):format(profsh.escape.regex("</script><b>|*x*"))
    equal(profsh.open(trace):include(exact):total(), 1)
  end)
end)

describe("show", function()
  local function shown(code, ...)
    return (support.output({ "-e", code, ... }))
  end

  it("takes any value, and markup's fallback", function()
    equal(
      shown("local t = {1, b = 'x', a = {}} t.t = t show(t)"),
      '{1, a = {}, b = "x", t = {…}}\n'
    )
    equal(shown("profsh.html('<b>x</b>', 'plain')"), "plain\n")
    local json = shown("show(1 << 62, 'big') show('x') show({1 / 0})", "--format", "json")
    equal(json, '{"title":"big","value":4611686018427387904}\n{"text":"x"}\n{"value":[null]}\n')
  end)

  it("applies a script's own limit only for people, and --limit always", function()
    local code = "show(trace:functions(), nil, {limit = 2})"
    contains(shown(code, shop), "… 3 more rows")
    lacks(shown(code, shop, "--limit", "0"), "more rows")
    equal(#profsh.json.decode(shown(code, shop, "--format", "json")).rows, 5)
    local limited = profsh.json.decode(shown(code, shop, "--format", "json", "--limit", "1"))
    equal({ #limited.rows, limited.row_count }, { 1, 5 })
  end)

  it("keeps a tree within its budget, with the heaviest calls", function()
    local random, lines = support.generator(3), {}
    for index = 1, 300 do
      lines[index] = ("%d;%d;%d %d"):format(random(5), random(5), random(5), random(100))
    end
    local trace = support.temp_file("t.folded", table.concat(lines, "\n"))
    local function totals(limit)
      local list = {}
      local tree = support.output({ "tree", "--format", "json", "--limit", limit, trace })
      for index, row in ipairs(profsh.json.decode(tree).rows) do
        list[index] = -row.total
      end
      table.sort(list)
      return list
    end
    equal(totals("20"), table.move(totals("0"), 1, 21, 1, {}))
  end)

  it("reports on a stack 100,000 deep and on a trace that is filtered to nothing", function()
    local deep = support.temp_file("deep.folded", ("a;b;"):rep(50000) .. "leaf 1")
    contains(support.output({ "tree", deep }), "⋯ 99998 calls deeper")
    contains(support.output({ "report", deep }), "leaf")
    for _, format in ipairs({ "text", "json", "csv", "markdown" }) do
      support.output({ "report", "--where", "tid == 9", "--format", format, shop })
      support.output({ "tree", "--where", "tid == 9", "--format", format, shop })
    end
  end)

  it("shortens and colours on a terminal only, and not under NO_COLOR", function()
    local name = "first" .. ("x"):rep(200) .. "last"
    local cwd = support.temp_folder({ long = "m;" .. name .. " 1" })
    local piped = support.output({ "top", "long" }, { cwd = cwd })
    contains(piped, name)
    lacks(piped, "\27")
    local coloured <close> = terminal("$PROFSH top long", { cwd = cwd })
    local row = support.matches(coloured:wait_for("status 0"), "\n([^\n]*firstx+…x+last)\n")
    equal(profsh.format.width(row), 100)
    contains(coloured:screen(true), "\27[")
    local plain <close> = terminal("NO_COLOR=1 $PROFSH top long", { cwd = cwd })
    plain:wait_for("status 0")
    lacks(plain:screen(true), "\27[")
  end)

  it("follows a progress bar that has gone without a trace", function()
    local cwd = support.temp_folder()
    local command = "mkfifo slow; $PROFSH -e 'trace:total()' slow"
    local screen <close> = terminal(command, { cwd = cwd })
    screen:wait_for("%a")
    support.write(cwd .. "/slow", "m;a 7\n")
    equal(screen:wait_for("status"), "7\nstatus 0")
  end)
end)

describe("-o", function()
  it("takes its format from the extension, and all that the script prints", function()
    local cwd = support.temp_folder()
    equal(support.output({ "top", "-o", "x.csv", shop }, { cwd = cwd }), "")
    equal(support.read(cwd .. "/x.csv"), (support.output({ "top", "--format", "csv", shop })))
    support.output(
      { "-o", "x", "-e", "print(1) io.write(2, '\\n') show(3) os.exit()" },
      { cwd = cwd }
    )
    equal(support.read(cwd .. "/x"), "1\n2\n3\n")
  end)

  it("leaves the old file after an error, a failed write or Ctrl-C", function()
    local cwd = support.temp_folder({ old = "old" })
    equal(shell([["$0" -o old -e 'print(1) error("x")']], cwd).status, 1)
    equal(shell([[ulimit -f 1; "$0" -o old -e 'io.write(("x"):rep(9000)) return']], cwd).status, 1)
    local screen <close> = terminal(
      [[$PROFSH -o old -e 'print(1) warn("@on") warn("go") while 1 do end']],
      { cwd = cwd }
    )
    screen:wait_for("go")
    screen:press("C-c")
    screen:wait_for("status 130")
    equal({ listing(cwd), support.read(cwd .. "/old") }, { "old\n", "old" })
  end)

  it("never overwrites an input, by any name", function()
    local cwd = support.temp_folder({ ["in/a"] = "m;a 1", ["s.lua"] = "show(trace)" })
    for _, command in ipairs({
      [["$0" top in/a -o ./in/../in/a]],
      [[ln -s in/a link; "$0" top in/a -o link]],
      [["$0" top in -o in/a]],
      [["$0" top - -o in/a <in/a]],
      [["$0" top "$1" --base in/a -o in/a]],
      [["$0" -e 'profsh.open("in/a")' -o in/a]],
      [["$0" s.lua in/a -o s.lua]],
    }) do
      contains(shell(command, cwd).stderr, "would overwrite the input", command)
    end
    equal(
      { support.read(cwd .. "/in/a"), support.read(cwd .. "/s.lua") },
      { "m;a 1", "show(trace)" }
    )
  end)

  it("gets no messages when standard error is closed", function()
    local cwd = support.temp_folder()
    equal(
      shell([["$0" -o out -e 'profsh.note("aside") print(1)' 2>&-; cat out]], cwd).stdout,
      "1\n"
    )
  end)

  it("leaves nothing behind when it is killed while writing", function()
    for _, signal in ipairs({ "TERM", "HUP", "KILL" }) do
      local cwd = support.temp_folder({ old = "old" })
      local code = ('print(("x"):rep(9000)) os.execute("kill -%s $PPID")'):format(signal)
      assert(support.profsh({ "-o", "old", "-e", code }, { cwd = cwd }).status > 128, signal)
      equal({ listing(cwd), support.read(cwd .. "/old") }, { "old\n", "old" }, signal)
    end
  end)

  it("never overwrites what goes with an input", function()
    local cwd = support.temp_folder({ ["runs.erg"] = "#analyzer experiment group\nall/io.er\n" })
    support.run({ "mkdir", "-p", "all/reports" }, { cwd = cwd })
    support.run({ "cp", "-r", support.data("jprof/shapes"), "." }, { cwd = cwd })
    support.run({ "cp", "-r", support.data("gprofng/io.er"), "all" }, { cwd = cwd })
    support.write(cwd .. "/all/io.er/archives/unread", "")
    for _, command in ipairs({
      "shapes/jprof-log.gz -o shapes/jprof-map",
      "all/io.er -o all/io.er/archives/unread",
      "all -o all/io.er/archives/unread",
      "runs.erg -o all/io.er/iotrace",
      "runs.erg -o all/io.er/archives/files_EK5b9R3P2k4",
    }) do
      contains(shell('"$0" top ' .. command, cwd).stderr, "would overwrite the input", command)
    end
    for _ = 1, 2 do
      equal(shell('"$0" top all -o all/reports/top.txt', cwd).status, 0)
    end
  end)

  it("writes through a link, keeps the mode, and names what it cannot write", function()
    local cwd = support.temp_folder({ real = "" })
    local result =
      shell([[chmod 640 real; ln -s real link; "$0" -e 1 -o link; stat -c %a real; cat real]], cwd)
    equal(result.stdout, "640\n1\n")
    contains(shell([["$0" -e 1 -o no/such]], cwd).stderr, "cannot write no/such: No such file")
  end)
end)

describe("standard output", function()
  it("ends quietly when its pipe closes, and fails when the disk is full", function()
    local closed = shell([[trap '' PIPE; "$0" -e 'while true do print(1) end' | head -1]])
    equal({ closed.stdout, closed.stderr }, { "1\n", "" })
    for _, words in ipairs({
      'top "$1"',
      "-e 'io.write(1)'",
      [[-e 'io.write(("x"):rep(1e5)) return']],
      "--help",
      "help top",
    }) do
      local full = shell('"$0" ' .. words .. " >/dev/full")
      equal(full.status, 1, words)
      contains(full.stderr, "No space left", words)
    end
  end)
end)
