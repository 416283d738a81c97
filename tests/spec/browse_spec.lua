-- profsh browse, in a real terminal. What it shows is held against the command line's reports.
local costs = require("costs")
local support = require("support")
local terminal = require("terminal")
local writer = require("hprof_writer")

local equal, contains, lacks = support.equal, support.contains, support.lacks

local SQLITE = support.root .. "/examples/sqlite.perf.txt.gz"
local ART = support.data("art/gen-v5.trace.gz")
local ROWS_COMPARED = 6

local OLD = "main;parse;lex 30\nmain;parse 10\nmain;render;paint 50\nmain;gone 7\n"
local NEW = "main;parse;lex 90\nmain;parse 10\nmain;render;paint 20\nmain;fresh 3\n"

local function literal(text)
  return (text:gsub("%p", "%%%0"))
end

--- The words of a line, without bars and the lines of trees.
local function words_of(line)
  return (
    line:gsub("\226[\148-\150][\128-\191]", " "):gsub("%s+", " "):gsub("^ ", ""):gsub(" $", "")
  )
end

local function plain(screen)
  return "\n" .. screen:gsub("[^\n]+", words_of) .. "\n"
end

--- Starts a shell command on a screen that is wide enough for whole names, unless a size is given.
local function run(command, options)
  options = options or {}
  options.size = options.size or { 200, 40 }
  return terminal("export LC_ALL=C.UTF-8 TERM=xterm-256color; " .. command, options)
end

local function browse(arguments, options)
  local screen = run("$PROFSH browse " .. arguments, options)
  screen:wait_for("\ntrace[^\n]*\n[^\n]+$")
  return screen
end

--- Waits for the line that shows the view as Lua.
local function wait_for_view(screen, code)
  return screen:wait_for("\n" .. literal(code) .. "\n[^\n]+$")
end

--- Waits until a line of the screen begins with each of these texts.
local function wait_for_lines(screen, lines)
  assert(#lines > 0, "there is nothing to compare")
  return screen:wait_until(function(text)
    local shown = plain(text)
    for _, line in ipairs(lines) do
      if not shown:find("\n" .. literal(line) .. "%s") then
        return false
      end
    end
    return true
  end, "the lines\n" .. table.concat(lines, "\n"))
end

--- The lines of a report that begin with a number.
local function rows_of(arguments, options)
  local rows = {}
  for line in support.output(arguments, options):gmatch("[^\n]+") do
    if line:find("^ *%-?%d") and not line:find("^100%% =") then
      table.insert(rows, words_of(line))
    end
  end
  return rows
end

local function wait_for_report(screen, report, ...)
  wait_for_lines(screen, rows_of({ report, "-n", tostring(ROWS_COMPARED), ... }))
end

--- The costliest function that a name is enough to choose, and its row in `top`.
local function first_unique_function(file)
  local names, count = costs.open(file):functions():values("name"), {}
  for _, name in ipairs(names) do
    count[name] = (count[name] or 0) + 1
  end
  for position, name in ipairs(names) do
    if count[name] == 1 then
      return name, position
    end
  end
end

describe("the browser's numbers", function()
  for format, file in pairs({
    perf = SQLITE,
    art = ART,
    pprof = support.data("pprof/go-cpu.pb.gz"),
    jfr = support.data("jfr/jdk17.jfr.gz"),
  }) do
    it("are those of the command line for " .. format, function()
      local screen <close> = browse(file)
      local hottest, position = first_unique_function(file)
      local select_it = "1g" .. ("j"):rep(position - 1)
      wait_for_report(screen, "top", file)
      screen:type(select_it .. "\n")
      local neighbours = rows_of({ "callers", "-n", "5", hottest, file })
      wait_for_lines(screen, { table.unpack(neighbours, 2) }) -- after the function's own row

      for key, verb in pairs({ f = "focus", d = "hide", x = "exclude" }) do
        screen:type(select_it .. key)
        screen:wait_for("\ntrace:" .. verb .. "%([^\n]*" .. literal(hottest))
        wait_for_report(screen, "top", "--" .. verb, hottest, file)
        screen:type("u")
        wait_for_view(screen, "trace")
      end

      -- The first level of a bottom-up tree is what the functions cost themselves.
      local amount, share = rows_of({ "top", file })[position]:match("^(.-) ([%d.]+%%)")
      screen:type("3")
      wait_for_lines(screen, { ("%s %s %s"):format(amount, share, hottest) })
      local total = support.output({ "tree", file }):match("100%% = [^\n]*")
      screen:type("5")
      screen:wait_for(literal(total) .. ".*%(all%) 100.0%%")
    end)
  end
end)

describe("the browser", function()
  local folder = support.temp_folder({ ["old.folded"] = OLD, ["new.folded"] = NEW })
  local function here()
    return { cwd = folder }
  end

  it("opens and closes a tree, and searches what is closed", function()
    local screen <close> = browse("new.folded", here())
    screen:type("2")
    local text = wait_for_lines(screen, { "100 81.3% 10 parse", "90 73.2% 90 lex" })
    lacks(text, "paint")
    screen:type("/paint\n")
    wait_for_lines(screen, { "20 16.3% 20 paint", "paint" })
    screen:type("hh")
    screen:wait_for("▸ render")
    screen:type("f")
    wait_for_view(screen, 'trace:focus("render")')
    wait_for_lines(screen, { "20 100.0% 0 render" })
  end)

  it("moves and zooms in a flame graph", function()
    local screen <close> = browse("new.folded", here())
    screen:type("5jjl")
    wait_for_lines(screen, { "20 16.3% self 0 render" })
    screen:press("Enter")
    lacks(screen:wait_for("Zoomed to depth 2[^\n]*\n▏render 16.3%%\n▏paint"), "parse")
    screen:press("BSpace")
    screen:wait_for("▏parse 81.3%%")
  end)

  it("shows a difference in every tab", function()
    local screen <close> = browse("new.folded --base old.folded", here())
    wait_for_lines(screen, { "60 60 lex", "-30 -30 paint", "-7 -7 gone" })
    screen:type("2")
    wait_for_lines(screen, { "26 0 main", "-30 0 render" })
    screen:type("3")
    wait_for_lines(screen, { "-30 paint" })
    screen:type("/lex\n4")
    wait_for_lines(screen, { "60 parse", "60 lex" })
    screen:type("5jj")
    wait_for_lines(screen, { "40 to 100 +60 self 0 parse" })
    screen:type("f1")
    lacks(screen:wait_for(':base%(.*:focus%("parse"%).*Enter callers'), "paint")
  end)

  it("refuses a verb that the trace cannot take, and keeps the view", function()
    local screen <close> = browse(support.data("mill/mill.callgrind.gz"))
    screen:type("f")
    screen:wait_for("\ntrace\nfocus needs stacks")
  end)

  it("subtracts threads by name, and takes a paired function from the tree", function()
    local new, old = support.data("perf/fp.data.gz"), support.data("perf/dwarf.data.gz")
    local words = { new, "--base", old, "--symbols", support.data("perf/bin") }
    local screen <close> = browse(table.concat(words, " "))
    screen:type("6")
    wait_for_lines(screen, rows_of({ "-e", 'trace:group("thread")', table.unpack(words) }))
    screen:type("3/blend\nf1")
    screen:wait_for(':focus%("blend"%)')
    table.move({ "--focus", "blend" }, 1, 2, #words + 1, words)
    wait_for_report(screen, "top", table.unpack(words))
  end)

  it("keeps a thread and a range of time, and changes the metric and the grouping", function()
    local screen <close> = browse(ART)
    screen:type("6")
    wait_for_report(screen, "threads", ART)
    screen:press("Enter")
    local thread = screen:wait_for("\ntrace:thread"):match('trace:thread%("(.-)"%)')
    screen:type("7l lll\n")
    local from, to = screen:wait_for("%):to%("):match(':from%("(.-)"%):to%("(.-)"%)')
    screen:type("1m/wall\n\nb/class\n\n")
    screen:wait_for(':metric%("wall"%):by%("class"%)')
    local options = { "--from", from, "--to", to, "--metric", "wall", "--by", "class" }
    wait_for_report(screen, "top", ART, "--thread", thread, table.unpack(options))
  end)

  it("changes the kind of event", function()
    local file = support.data("jfr/jdk17.jfr.gz")
    local screen <close> = browse(file)
    local kind = costs.open(file):info().kinds[2].name
    screen:type("ej\n")
    wait_for_view(screen, ('trace:kind("%s")'):format(kind))
    wait_for_report(screen, "top", "--kind", kind, file)
  end)

  it("tells overloads apart, on the screen and in the Lua", function()
    local file = support.data("jfr/jdk17.jfr.gz")
    local screen <close> = browse(file)
    screen:type("x")
    wait_for_view(screen, 'trace:exclude({name = "demo.Harbor.haul", signature = "(I)I"})')
    wait_for_lines(screen, { "100% = 58 samples" }) -- 212 less the 154 of that overload
  end)

  it("expands inlined calls, and annotates source and instructions", function()
    support.need("objdump")
    local words = { support.data("perf/fp.data.gz"), "--symbols", support.data("perf/bin") }
    local sources = support.data("perf/src")
    local screen <close> = browse(table.concat(words, " ") .. " --source-dir " .. sources)
    screen:type("i")
    wait_for_view(screen, "trace:inlines(true)")
    wait_for_report(screen, "top", "--inlines", "on", table.unpack(words))
    local name = costs.open(words[1], { symbols = words[3] }):inlines():functions()[1].name
    local function costliest(...)
      local row = rows_of({ "annotate", name, "--context", "0", ... })[1]
      return { row }
    end
    screen:type("ga")
    wait_for_lines(screen, costliest("--source-dir", sources, table.unpack(words)))
    screen:type("a")
    wait_for_lines(screen, costliest("--asm", table.unpack(words)))
  end)

  --- A rooted app.Owner holds a chain of two app.Node, and there are more rooted ones. Each takes
  --- 16 bytes.
  local function heap_dump(more)
    local dump, owner, node = writer.jdk17(), 0x100, 0x108
    dump:class(owner, "app/Owner", { fields = { { "first", "object" } } })
    dump:class(node, "app/Node", { fields = { { "next", "object" } } })
    dump:instance(0x1000, owner, { first = 0x2000 })
    dump:instance(0x2000, node, { next = 0x3008 })
    dump:instance(0x3008, node, {})
    dump:root(0x1000)
    for index = 1, more do
      dump:instance(0x4000 + index * 16, node, {})
      dump:root(0x4000 + index * 16)
    end
    return support.temp_file("t.hprof", dump:end_dump())
  end

  it("opens a heap on its dominators, and follows fields", function()
    local file = heap_dump(1500)
    local screen <close> = browse(file)
    screen:type("/Owner 0x1000\nl")
    screen:wait_for("48 B[^\n]*16 B[^\n]*app.Owner 0x1000\n *32 B[^\n]*app.Node 0x2000")
    screen:type("\n")
    wait_for_lines(screen, { "32 B first app.Node 0x2000" })
    screen:type("\n")
    wait_for_lines(screen, { "16 B next app.Node 0x3008", "32 B app.Owner.first app.Node 0x2000" })
    screen:press("BSpace", "BSpace", "End")
    screen:wait_for("more than 1,000")
    screen:type("\nG")
    screen:wait_until(function(text)
      return not text:find("more than")
    end, "the rest of the objects")
    screen:type("g/Owner 0x1000\nf")
    wait_for_view(screen, 'trace:focus("app.Owner")')
    wait_for_lines(screen, { "48 B 100.0% 16 B app.Owner" })

    local growth <close> = browse(file .. " --base " .. heap_dump(1490))
    wait_for_lines(growth, { "160 B 160 B app.Node" })
  end)

  it("shows a script's tables and trees, and runs it again for each view", function()
    support.write(
      folder .. "/team.lua",
      'print("printed") show(trace:functions():head(2), "Ours") show(trace:tree())'
    )
    local screen <close> = browse("team.lua new.folded", here())
    wait_for_lines(screen, { "printed", "Ours", "90 73.2% 90 73.2% lex", "123 100.0% 0 main" })
    screen:type("jx")
    wait_for_view(screen, 'trace:exclude("lex")')
    wait_for_lines(screen, { "20 60.6% 20 60.6% paint", "33 100.0% 0 main" })
    screen:type("rcallers paint\n")
    wait_for_lines(screen, { "Callers of paint", "20 60.6% render" })
  end)

  it("saves a script, a view and a page that give the same numbers", function()
    local project = support.temp_folder({ [".profsh/README"] = "" })
    local screen <close> = browse(SQLITE .. " --hide unixRead", { cwd = project })
    screen:type("jfjd")
    screen:wait_for("\ntrace:hide[^\n]*:focus[^\n]*:hide")
    screen:type("s\nmine.lua\n")
    screen:wait_for("Run it with: profsh mine.lua")
    screen:type("qsj\nnarrow\n")
    screen:wait_for("%.profsh/[^\n]*narrow.lua")
    screen:type("qHpage\n")
    screen:wait_for("Wrote page.html")
    local replayed = rows_of({ "top", "--apply", "narrow", "-n", "9", SQLITE }, { cwd = project })
    wait_for_lines(screen, replayed)
    equal(rows_of({ "mine.lua", "-n", "9", SQLITE }, { cwd = project }), replayed)
    contains(support.read(project .. "/page.html"), screen:screen():match("100%% = ([^\n]-) of"))
    screen:type("s\nmine.lua\n")
    screen:wait_for("exists already")
  end)

  it("takes the project's settings, and saves them only once", function()
    local settings = "return { invert = true }"
    local project = support.temp_folder({ [".profsh/config.lua"] = settings, ["new.folded"] = NEW })
    local screen <close> = browse("new.folded", { cwd = project })
    wait_for_lines(screen, { "123 100.0% 123 100.0% main" })
    screen:type("s\nmine.lua\n")
    local command = screen:wait_for("Run it with"):match("Run it with: profsh ([^\n]*)")
    local replayed = support.run(
      { "sh", "-c", support.binary .. " " .. command },
      { cwd = project }
    )
    contains(plain(replayed.stdout), "\n123 100.0% 123 100.0% main\n")
  end)

  it("goes to the prompt with the view, and back", function()
    local screen <close> = browse("new.folded", here())
    screen:type("x:")
    screen:wait_for("profsh>$")
    screen:enter("trace:total()", "\n33")
    screen:type(":\n")
    wait_for_view(screen, 'trace:exclude("lex")')
    screen:type("ugd:")
    screen:wait_for('hide%("lex"%).*profsh>$')
    screen:enter('trace = trace:focus("parse")', "")
    screen:enter("trace:total()", "\n100")
    screen:enter(".save sitting.lua", "Saved[^\n]*")
    equal(support.output({ "sitting.lua", "new.folded" }, here()), "33\n100\n")
    screen:type(".browse\n")
    wait_for_view(screen, 'trace:hide("lex"):focus("parse")')
    screen:type("q")
    screen:wait_for("status 0")
  end)

  it("opens from the prompt, and returns to it", function()
    local screen <close> = run("$PROFSH new.folded", here())
    screen:wait_for("profsh>$")
    screen:enter("trace = trace:hide(function(f) return f.name == 'lex' end)", "")
    screen:type(".browse\n")
    wait_for_lines(screen, { "100 81.3% 100 81.3% parse" })
    screen:type("s")
    screen:wait_for("cannot repeat")
    screen:type("qxq")
    screen:wait_for("profsh>$")
    screen:enter("trace:total()", "\n123")
  end)

  it("takes the mouse, paging and a resize", function()
    local screen <close> = browse(SQLITE, { size = { 80, 24 } })
    local names = profsh.open(SQLITE):functions():values("name")
    local function wait_for_selected(index)
      screen:wait_for("\n" .. literal(names[index]) .. " in [^\n]*\ntrace\n")
    end
    screen:type("\27[<0;30;6M\27[<0;30;6m")
    wait_for_selected(3)
    screen:type("\27[<65;30;6M")
    wait_for_selected(6)
    screen:press("NPage")
    wait_for_selected(24)
    screen:type("\27[2;7;9x") -- an unknown key is ignored whole
    screen:press("End")
    wait_for_selected(#names)
    screen:tmux("resize-window", "-x", "20", "-y", "4")
    screen:wait_for("Too small")
    screen:tmux("resize-window", "-x", "120", "-y", "30")
    wait_for_selected(#names)
    screen:type("\27[<0;15;1M\27[<0;15;1m")
    screen:wait_for("▾ %(all%)")
  end)

  it("stops a query at Ctrl-C, and keeps the view", function()
    support.write(folder .. "/slow.lua", "while trace:total() < 123 do end show(trace:functions())")
    local screen <close> = browse("slow.lua new.folded", here())
    screen:wait_for("lex")
    screen:type("x")
    screen:wait_for("Working")
    screen:press("C-c")
    screen:wait_for("\ntrace\nInterrupted")
    screen:type("d")
    wait_for_view(screen, 'trace:hide("lex")')
    screen:type("wnonsense > 1\n")
    screen:wait_for('\ntrace:hide%("lex"%)\n[^\n]*nonsense[^>]*$')
  end)
end)

describe("the browser's terminal", function()
  local names = '漢字かな 50\nred\27[31m\7bell 30\n/slashed/ 20\nsay"hi\\ 10\n'
  local file = support.temp_file("odd.folded", (names:gsub("[^\n]+", "main;%0")))

  it("spells out control characters, and gives any name to a verb", function()
    local screen <close> = browse(file)
    wait_for_lines(
      screen,
      { "50 45.5% 50 45.5% 漢字かな", "30 27.3% 30 27.3% red\\x1b[31m\\x07bell" }
    )
    screen:type("xgxgxgf")
    local code = screen:wait_for(":focus"):match("\n(trace:[^\n]*)")
    wait_for_lines(screen, { '10 100.0% 10 100.0% say"hi\\' })
    equal(support.output({ "-e", code .. ":total()", file }), "10\n")
  end)

  it("keeps to ASCII in another locale, and has no colour under NO_COLOR", function()
    local screen <close> = run("LC_ALL=C NO_COLOR=1 $PROFSH browse " .. file)
    screen:wait_for("45.5%% +#+ .*%?%?%?%?%?%?%?%?")
    screen:type("f5")
    local text = screen:wait_for('|%(all%).*focus%("\\u{6f22}')
    assert(not text:find("[\128-\255]"), text)
    assert(not screen:screen(true):find("\27%[[%d;]*[34][0-8][;m]"), "there is colour")
    local coloured <close> = browse(file)
    coloured:type("5")
    coloured:wait_for("%(all%)")
    contains(coloured:screen(true), "\27[48;5;")
  end)

  local function check_restored(screen)
    equal(screen:tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"), "001\n")
  end
  local SAME_MODES = '; echo "ended $?"; [ "$(stty -g)" = "$before" ]'

  it("is restored after a signal", function()
    local pid_file = support.temp_folder() .. "/pid"
    local command = "before=$(stty -g); sh -c 'echo $$ >%s; exec \"$0\" browse %s' $PROFSH"
    local screen <close> = run(command:format(pid_file, file) .. SAME_MODES)
    screen:wait_for("q leave")
    support.run({ "sh", "-c", "kill -TERM " .. support.read(pid_file) })
    screen:wait_for("ended 143\nstatus 0")
    check_restored(screen)
  end)

  it("is restored after an error in the browser itself", function()
    local fault = 'require("profsh.browse.screen").draw = function() error("planted") end'
    local command = "before=$(stty -g); $PROFSH browse %s %s"
    local screen <close> =
      run(command:format(support.temp_file("f.lua", fault), file) .. SAME_MODES)
    screen:wait_for("profsh: error: [^\n]*planted.*ended 1\nstatus 0")
    check_restored(screen)
  end)

  for name, trap in pairs({ ["a hang-up"] = ":", ["an ignored hang-up"] = "''" }) do
    it("ends the browser at " .. name, function()
      local ended = support.temp_folder() .. "/ended"
      do
        local command = "trap %s HUP; $PROFSH browse %s; echo >%s; exit"
        local screen <close> = run(command:format(trap, file, ended))
        screen:wait_for("q leave")
      end
      local wait = ("until [ -e %s ]; do sleep 0.01; done"):format(ended)
      equal(support.run({ "timeout", "30", "sh", "-c", wait }).status, 0)
    end)
  end

  it("is restored at Ctrl-Z, and taken again", function()
    local command = "set -m; before=$(stty -g); $PROFSH browse %s%s; echo same $?; read -r _; fg"
    local screen <close> = run(command:format(file, SAME_MODES))
    screen:wait_for("q leave")
    screen:press("C-z")
    screen:wait_for("same 0")
    check_restored(screen)
    screen:press("Enter")
    screen:wait_for("q leave")
    screen:type("q")
    screen:wait_for("status 0")
    check_restored(screen)
  end)

  it("is needed, or the message names a report", function()
    local result = support.profsh({ "browse", file })
    equal(result.status, 2)
    contains(result.stderr, "profsh report TRACE")
    local screen <close> = run("TERM=dumb $PROFSH browse " .. file)
    screen:wait_for("cannot show a full screen; use `profsh report`.*status 1")
  end)
end)
