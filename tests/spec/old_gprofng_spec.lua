-- The script gprofng, against reports of gprofng display text.
local support = require("support")

local equal = support.equal

local function display(...)
  return (support.output({ "gprofng", ... }, { cwd = support.corpus("gprofng") }))
end

--- Names in system libraries depend on the machine that reads the experiment.
local function is_system(name)
  for _, mark in ipairs({ "<static>", "%[lib", "start_thread", "__libc", "clone", "^%*<Total>" }) do
    if name:find(mark) then
      return true
    end
  end
end

--- Each row as its numbers and name, with single spaces between them. A tree's indentation is left
--- out, since its outer levels depend on the system's libraries.
local function rows_of(text, keeps)
  local rows = {}
  text = text:gsub("\n\n", "\n\0"):gsub("[^\0]+", function(block)
    return is_system(block:match("  (%*[^\n]*)") or "") and "" or nil
  end)
  for line in text:gmatch("[^\n\0]+") do
    local numbers, name = line:match("^([%d .+x-]*[%d.])  +(%S.*)$")
    if numbers and not is_system(name) and (not keeps or keeps(name)) then
      rows[#rows + 1] = numbers:gsub(" +", " "):gsub("^ ", "") .. " " .. name:gsub("^|[| ]*", "")
    end
  end
  return rows
end

local function expected(name)
  return support.read(support.corpus("gprofng/" .. name .. ".expected.txt"))
end

local function total(...)
  return (display(...):match("([%d.]+)[^\n]*<Total>"))
end

describe("gprofng", function()
  it(
    "gives the original's functions, callers and callees, tree, lines, threads and seconds",
    function()
      local ours = display(
        "-functions",
        "-callers-callees",
        "-calltree",
        "-lines",
        "-threads",
        "-seconds",
        "clock.er"
      )
      local theirs = rows_of(expected("clock"))
      assert(#theirs > 140)
      equal(rows_of(ours), theirs)
      local each, item = ours:match("( [| ]*)%+%-gear_each\n[%d. ]-( [| ]*)%+%-on_item")
      equal(item, each .. "|  ")
    end
  )

  it("compares experiments as the original does", function()
    local words = "-compare on -func -compare delta -func -compare ratio -func clock.er clock-b.er"
    local arguments = {}
    for word in words:gmatch("%S+") do
      table.insert(arguments, word)
    end
    equal(rows_of(display(table.unpack(arguments))), rows_of(expected("compare")))
  end)

  it("gives the original's heap and I/O costs for the program's functions", function()
    for name, functions in pairs({
      heap = " <Total> main mapped aligned xalloc leak_calloc producer "
        .. "leak_small tree names churn ",
      io = " <Total> main drain_pipe failures ",
    }) do
      local function keeps(row)
        return functions:find(" " .. row .. " ", 1, true)
      end
      local theirs = expected(name):match("^(.-\n\n.-\n)\n")
      equal(rows_of(display("-functions", name .. ".er"), keeps), rows_of(theirs, keeps), name)
    end
  end)

  it("gives the original's allocations, leaks and leak statistics", function()
    local function counts(text)
      local lines = {}
      for line in text:gmatch("[^\n]*Instances[^\n]*") do
        lines[#lines + 1] = line:gsub("#%d+", "")
      end
      table.sort(lines)
      return lines
    end
    local ours = display("-allocs", "-leaks", "-heapstat", "heap.er")
    equal(counts(ours), counts(expected("heap")))
    local function leaks(text)
      return (text:match("Memory Leaks Statistics.-(  0KB.*)"):gsub("%s+", " "))
    end
    equal(leaks(ours), leaks(expected("heap")))
    support.matches(ours, "32KB %- 128KB +1\n.*Total bytes +109554\n")
  end)

  it("filters as Debian's gprofng does", function()
    support.need("gprofng")
    for _, filter in ipairs({
      'FNAME("walker") SOME IN USTACK',
      '!(FNAME("walker|main") SOME IN STACK)',
      'FNAME("p[io]ng.*") IN USTACK',
      'LEAF IN FNAME("pong.*")',
      "THRID==2",
      "THRID IN (1,3)",
      "1+2*3==9 && TSTAMP>=2000000000",
      "1||0&&0",
      "(CPUID ? TSTAMP/1000000000%2 : 0x1) == 01",
    }) do
      local command = { "gprofng", "display", "text", "-filters", filter, "-functions", "clock.er" }
      local theirs = support.run(command, { cwd = support.corpus("gprofng") }).stdout
      equal(
        total("-filters", filter, "-functions", "clock.er"),
        theirs:match("([%d.]+)[^\n]*<Total>"),
        filter
      )
    end
    equal(
      total(
        "-filters",
        '(FNAME("gear_each"),FNAME("on_item")) ORDERED IN USTACK',
        "-func",
        "clock.er"
      ),
      "0.056"
    )
  end)

  it(
    "runs a script with selections, metrics, a limit, an index object and an output file",
    function()
      local out = support.temp_folder() .. "/out.txt"
      local script = support.temp_file(
        "commands",
        table.concat({
          "# walker only",
          "thread_select 2",
          "metrics i.totalcpu:name",
          "limit 2",
          "outfile " .. out,
          "sort -i.totalcpu",
          "functions",
          'indxobj_define Late "TSTAMP >= 17000000000"',
          "indxobj Late",
          "quit",
          "bogus",
        }, "\r\n")
      )
      support.matches(display("display", "text", "-script", script, "clock.er"), "\n +1 2 +3\n")
      equal(
        rows_of(support.read(out)),
        { "0.292 <Total>", "0.018 polish", "0.292 <Total>", "0.292 Late 0x0000000000000000 (0)" }
      )
    end
  )

  it("annotates source and instructions", function()
    support.need("objdump")
    local sources = { cwd = support.corpus("gprofng/src") }
    local text = support.output(
      { "gprofng", "-source", "gear_turn", "-disasm", "polish", "../clock.er" },
      sources
    )
    support.matches(text, "\n## +0%.048 +7%.99 +0%.066 +10%.98 +4%. ")
    support.matches(text, "\n## +0%.008[^\n]*111b: +add")
  end)

  it("refuses other commands and properties by name", function()
    local trace = support.temp_file("t.folded", "a;b 3\n")
    for _, words in ipairs({ { "-iostat" }, { "-heap" }, { "-filters", "FREQ_MHZ > 1" } }) do
      local result = support.profsh({ "gprofng", trace, table.unpack(words) })
      equal(result.status, 2)
      support.contains(result.stderr, words[#words]:match("[%a_]+"))
    end
    support.matches(
      support.output({ "gprofng", trace }, { input = "functions\n" }),
      "3 +100.00 +b\n"
    )
  end)
end)
