-- The script jprof, against reports of the original analyser.
local support = require("support")

local equal = support.equal

--- The workload's functions in a report of the original. Names in the C library are left out: the
--- original gets hidden ones wrong, and a log does not say which build it was.
local function own_names(page)
  local names = {}
  for name in page:gmatch("</a>%s*<b>(.-)</b>") do
    names[name] = not (name:find("^_") or name:find("^pthread"))
  end
  return names
end

--- Own lines, edges and flat lines without their indexes, by thread. The original gives each leaf
--- a false edge to itself, so edges from a function to itself are left out.
local function facts_of(page, is_own)
  local facts, thread, current = {}, "0", nil
  for line in page:gmatch("[^\n]+") do
    thread = line:match("NAME=hier_(%d+)") or thread
    local self, total, name = line:match("^ *%d+( +%d+ %b() +)<a name=%d+>(.-)</a>.-<b>(.*)</b>")
    local count, relative = line:match('^ +<A href="#%d+">( +%d+ %b() +)(.*)</A>$')
    local flat, leaf = line:match('^<a href="#%d+">( *%d+ +[%d.]+ +)(.*)</a>$')
    current = name or line ~= "<hr>" and current or nil
    if name and is_own[name] then
      facts[thread .. " " .. name] = self .. total
    elseif current and relative and is_own[current] and is_own[relative] then
      facts[("%s %s calls %s"):format(thread, current, relative)] = count
    elseif flat and is_own[leaf] then
      facts[thread .. " flat " .. leaf] = flat
    end
  end
  return facts
end

--- With & unescaped, as the original wrongly leaves it.
local function jprof(case, program, ...)
  local page = support.output(
    { "jprof", program, "jprof-log", ... },
    { cwd = support.corpus("jprof/" .. case) }
  )
  return (page:gsub("&amp;", "&"))
end

local function hits(page)
  return tonumber(page:match("Total hit count: (%d+)"))
end

describe("jprof", function()
  it("gives the original's lines", function()
    for _, case in ipairs({
      { "basic", "mill", "basic" },
      { "shapes", "shapes", "shapes" },
      { "threads", "mill", "threads-t", "-t" },
    }) do
      local original =
        support.read(support.corpus(("jprof/%s/%s.expected.txt"):format(case[1], case[3])))
      local names = own_names(original)
      local expected = facts_of(original, names)
      assert(next(expected), "nothing was read from the original's report")
      equal(facts_of(jprof(case[1], case[2], case[4]), names), expected, case[1])
    end
  end)

  it("lists threads in order of appearance, and reports on one", function()
    local page = jprof("threads", "mill", "--only-thread", "30540")
    support.matches(page, "30538.*30540.*30541.*30539.*30542")
    equal({ hits(page), select(2, page:gsub("NAME=thread_", "")) }, { 69, 1 })
  end)

  it("writes the original's Cleopatra text, without the doubled leaf", function()
    local expected = support.run({
      "gzip",
      "-dc",
      support.corpus("jprof/shapes/shapes-cleo.expected.txt.gz"),
    }).stdout
    expected = (expected .. "s-"):gsub("c%-[^\n]*\ns%-", "s-"):sub(1, -3)
    equal(
      jprof("shapes", "shapes", "--cleo"):gsub("c%-__libc[^\n]*\n", ""),
      (expected:gsub("c%-__libc[^\n]*\n", ""))
    )
  end)

  it("includes, excludes and cuts stacks", function()
    equal(hits(jprof("basic", "mill", "-i", "phase_parse", "-iphase_walk")), 163 + 141)
    equal(hits(jprof("basic", "mill", "-i", "run_basic", "-e", "phase_walk")), 507 - 141)
    support.lacks(jprof("basic", "mill", "-s", "2"), "<b>main</b>")
  end)

  it("takes --end as exclusive", function()
    local function count(...)
      return hits(jprof("sections", "mill", ...))
    end
    equal(count("--end", "1") + count("--start=1"), count("--all"))
    equal({ count("--start", "1", "--end", "1"), count("--start", "99") }, { 0, 0 })
    assert(count("--last") > 0 and count("--last") < count())
  end)

  it("writes a page for each log beneath --output-dir", function()
    local folder = support.temp_folder()
    support.output(
      { "jprof", "--output-dir", folder, "shapes/shapes", "shapes/jprof-log" },
      { cwd = support.corpus("jprof") }
    )
    support.contains(
      support.read(folder .. "/shapes/jprof-log.html"),
      "geo::Vec&lt;float, 3&gt; const&amp;"
    )
  end)
end)

describe("jprof -t with many threads", function()
  it("gives each thread its own samples, in order of their first", function()
    local samples = {}
    for index = 1, 100 do
      local template = "app %d 1.%06d: 1 cycles:\n\t10 work%d (/a)\n\t20 main (/a)\n\n"
      samples[index] = template:format(200 - index, index, index):rep(index % 3 + 1)
    end
    local log = support.temp_file("log", table.concat(samples))
    local index = 0
    local page = support.output({ "jprof", "-t", "/bin/sh", log })
    for tid, count, name in page:gmatch("NAME=flat_(%d+).-count: (%d+).-(work%d+)") do
      index = index + 1
      equal(
        { tonumber(tid), tonumber(count), name },
        { 200 - index, index % 3 + 1, "work" .. index }
      )
    end
    equal(index, 100)
  end)
end)
