-- What the process itself does: signals, the progress bar and the line editor.
local support = require("support")
local terminal = require("terminal")

local equal, contains = support.equal, support.contains

describe("the process", function()
  it("ends with an error when a file that libdw has mapped shrinks", function()
    local result = support.profsh({ "-e", "os.execute('kill -BUS $PPID')" })
    equal(result.status, 1)
    contains(result.stderr, "shrank while it was being read")
  end)

  it("gets a program's exit status although its parent ignores children", function()
    local code = "return select(3, os.execute('exit 3'))"
    equal(support.run({ "env", "--ignore-signal=CHLD", support.binary, "-e", code }).stdout, "3\n")
  end)

  it("keeps Ctrl-C ignored in a background job", function()
    local code = "io.popen('kill -INT $PPID'):close() return 'alive'"
    local result = support.run({ "env", "--ignore-signal=INT", support.binary, "-e", code })
    equal(result.stdout, "alive\n")
  end)

  it("dies of Ctrl-C, which stops a calling shell's loop", function()
    local code = "io.popen('kill -INT $PPID'):close() while true do end"
    local command = ("exec env --default-signal=INT %s -e %s 2>/dev/null"):format(
      support.quote(support.binary),
      support.quote(code)
    )
    equal({ select(2, io.popen(command):close()) }, { "signal", 2 })
  end)

  it("runs a script's finalizers before it ends, and keeps its status", function()
    local code = [[
      Kept = setmetatable({}, { __gc = function() io.stderr:write("finalized") end })
      check(false, "over")]]
    local result = support.profsh({ "-e", code })
    equal(result.status, 3)
    contains(result.stderr, "finalized")
  end)

  it("passes values and errors through the coroutines that it watches", function()
    local code = [[
      local echo = coroutine.wrap(function(a) error(coroutine.yield(a + 1), 0) end)
      print(echo(1), pcall(echo, "boom"))
      print(coroutine.close(coroutine.create(print)), (pcall(coroutine.resume, 5)))]]
    equal(support.output({ "-e", code }), "2\tfalse\tboom\ntrue\tfalse\n")
  end)
end)

describe("on a terminal", function()
  it("the progress bar shows the share that is done, within the width", function()
    local cwd = support.temp_folder({ known = "m;a 1\n" })
    local command = "mkfifo slow; stty cols 20; $PROFSH -e 'trace:total()' known slow"
    local screen <close> = terminal(command, { cwd = cwd })
    assert(#screen:wait_for("%[") < 20)
    support.write(cwd .. "/slow", "m;a 7\n")
    equal(screen:wait_for("status"), "8\nstatus 0")
  end)

  it("the line editor deletes by key and by word", function()
    local prompt <close> = terminal("$PROFSH")
    prompt:wait_for("profsh>$")
    prompt:type("x6 * 7 wrong")
    prompt:press("C-w", "Home", "DC", "Enter")
    prompt:wait_for("\n42\nprofsh>$")
  end)
end)
