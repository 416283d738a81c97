-- A gate passes only on evidence.
local naive = require("naive")
local support = require("support")

local equal, contains, lacks = support.equal, support.contains, support.lacks

local function words_of(command)
  return (require("profsh.cli.parse").split_words(command))
end

local function run(command, cwd)
  return support.profsh(words_of(command), { cwd = cwd or support.data("gate") })
end

local function rows_of(command)
  return profsh.json.decode(run(command .. " --format json").stdout).rows
end

local function fails(command, status, message, cwd)
  local result = run(command, cwd)
  equal(result.status, status, command)
  contains(result.stderr, message, command)
  lacks(result.stdout, "ok", command)
end

describe("check", function()
  it("takes a folder as runs on either side, and shows them", function()
    local result = run("check --max-growth 5% --before old new")
    equal(result.status, 3)
    support.matches(result.stdout, "100 +200 +over +100.0%%")
    support.matches(result.stdout, "100 +old +old/3.folded\n +200 +new +new/1.folded")
    local row = rows_of("check --max-growth 5% --before old --after new/2.folded")[1]
    equal({ row.old, row.new, row.value, row.new_runs }, { 100, 200, 1, "new/2.folded" })
    equal(run("check --max-growth 5% --before new old").status, 0)
  end)

  it("refuses the runs that a shell's pattern spilled to the other side", function()
    local spilled = "--before old/1.folded old/2.folded old/3.folded new/1.folded"
    fails("check --max-growth 5% " .. spilled, 2, "other side: old/2.folded, old/3.folded, new/1")
    fails("diff " .. spilled, 2, "mixed with others")
    fails("diff --before old/1.folded old/2.folded --after new", 2, "no side for: old/2.folded")
    local flat = support.temp_folder({ a1 = "main;f 1\n", a2 = "main;f 1\n", b1 = "main;f 2\n" })
    fails("check --max-growth 50% --before a1 a2 b1", 2, "mixed with others", flat)
    equal(run("check --max-growth 50% --before a1 --after a2 --after b1", flat).status, 0)
  end)

  it("refuses unlike events, as diff and --base do", function()
    for _, command in ipairs({ "check --max-growth 5% --before", "diff", "top --base" }) do
      fails(command .. " clock.perf.txt faults.perf.txt", 1, "page-faults")
    end
  end)

  it("does not pass with a run that is no profile, or of something else", function()
    local result = run("check --max-total 100 with-log")
    assert(result.status ~= 0)
    contains(result.stderr, "build.log")
    local mixed = support.temp_folder({ a = "main;f 9\n", b = "main;g 9\n", c = "x;y 1\n" })
    fails("check --max-total 100 .", 3, "c shares no function", mixed)
  end)

  local key = "*version\n3\nclock=dual\n*threads\n1\tmain\n*methods\n*end\n"
  local art = support.read(support.data("art/gen-streaming-v2.trace.gz"))
  local folder = support.temp_folder({
    empty = key .. ("<c4I2I2I8I2c14"):pack("SLOW", 3, 32, 0, 14, ""),
    free = "main;work 0\n",
    whole = art,
    cut = art:sub(1, -5),
    with_gc = "main;gc 1\nmain;work 9\n",
    without_gc = "main;work 9\n",
  })

  it("fails a run that is empty or damaged, on either side", function()
    fails("check --max-total 1s empty", 3, "nothing was measured in empty", folder)
    fails("check --max-total 1 free", 3, "nothing was measured in free", folder)
    fails("check --max-growth 5% --before whole cut", 3, "data was lost from cut", folder)
    fails("check --max-growth 5% --before cut whole", 3, "data was lost from cut", folder)
    fails("check --max-total 1000s --base cut whole", 3, "data was lost from cut", folder)
    equal(run("check --max-total 1s --base whole whole", folder).status, 0)
  end)

  it("and diff do not take lost data for a change", function()
    fails("diff whole cut", 1, "data was lost from cut", folder)
    fails("diff --before whole --before cut whole", 1, "data was lost from cut", folder)
    contains(run("diff --allow-damaged whole cut", folder).stdout, "change")
  end)

  it("and --base do not take lost data for a change", function()
    fails("top --base cut whole", 1, "data was lost", folder)
    fails("top --base whole cut", 1, "data was lost", folder)
    contains(run("top --base whole --allow-damaged cut", folder).stderr, "warning")
  end)

  it("and the comparing of heap dumps notice damage within a dump", function()
    local function dump(junk)
      local made = require("hprof_writer").jdk17()
      made:class(0x100, "app/Item", {})
      made:root(0x1000)
      made:instance(0x1000, 0x100, {})
      table.insert(made.dump, junk)
      return made:end_dump()
    end
    local dumps = support.temp_folder({ whole = dump(""), torn = dump("\66junk") })
    for _, command in ipairs({ "diff", "top --base", "heap --base", "suspects --base" }) do
      fails(command .. " whole torn", 1, "data was lost", dumps)
      fails(command .. " torn whole", 1, "data was lost", dumps)
      equal(run(command .. " whole torn --allow-damaged", dumps).status, 0, command)
    end
    fails("check --max-total 1GiB torn", 3, "data was lost", dumps)
  end)

  it("and diff do not average in an empty run", function()
    fails("diff --before whole --before empty whole", 1, "empty has no events", folder)
  end)

  it("fails a filter that matches nothing, unless it matches in another run", function()
    fails("check --max '/./=1000s' --thread mian whole", 3, "no thread 'mian'", folder)
    fails("check --max-total 99 --exclude cg with_gc", 3, "failed: 'cg' matches no", folder)
    fails("check --max-total 99 --where 'samples > 50' with_gc", 3, "nothing was measured", folder)
    equal(run("check --max-total 9 --exclude gc with_gc without_gc", folder).status, 0)
  end)

  it("lends this to a script's own checks", function()
    local gate = "-e 'local _ = check(trace:total() < 1e15)' "
    equal(run(gate .. "whole", folder).status, 0)
    fails(gate .. "cut", 3, "data was lost", folder)
    fails(gate .. "empty", 3, "nothing was measured", folder)
    fails(gate .. "--hide typo whole", 3, "failed: 'typo' matches no", folder)
    equal(run("-e 'trace:total()' cut", folder).status, 0)
  end)
end)

describe("a word that names neither a script nor a file", function()
  it("is an error, whatever else is given", function()
    fails("ci/gate old/1.folded", 1, "ci/gate is neither a script nor a file")
    fails("group prev_comm clock.perf.txt", 1, "prev_comm is neither a script nor a file")
  end)
end)

describe("diff", function()
  it("tests a folder of runs against another", function()
    for _, sides in ipairs({ "--before old --after new", "old new", "--before old new" }) do
      contains(run("diff " .. sides).stdout, "means of 3 and 3 runs", sides)
      local row = rows_of("diff " .. sides)[1]
      equal({ row.name, row.old, row.new, row.stands_out }, { "a", 100, 200, true }, sides)
    end
  end)

  it("finds nothing between runs of one build", function()
    local sides = ("--before @7 --before @6 --after @8 --after @9"):gsub(
      "@(%d)",
      "same-build/%1.folded.gz"
    )
    assert(#rows_of("diff " .. sides) > 50)
    equal(rows_of("diff --significant " .. sides), {})
  end)

  it("keeps only what stands out with --significant, and rounds only for people", function()
    local text = "main;slow %d\nmain;same %d\n"
    local folder = support.temp_folder({
      ["a/1"] = text:format(299, 50),
      ["a/2"] = text:format(301, 52),
      ["b/1"] = text:format(699, 51),
      ["b/2"] = text:format(701, 53),
    })
    local command = ("diff --significant %s/a %s/b"):format(folder, folder)
    equal(naive.column(rows_of(command), "name", "change"), { slow = 400 })
    support.near(rows_of(command)[1].ratio, 7 / 3, 1e-12)
    local markdown = run(command .. " --format markdown").stdout
    support.matches(markdown, "| 300 | 700 | 400 | 2.33 | [%d.e-]+ | slow | yes |\n")
    contains(markdown, "Functions that stand out: 1 of 2")
    fails("diff --significant old/1.folded new", 2, "two runs on each side")
  end)
end)

describe("-o with a picture's name", function()
  it("gives that picture or nothing", function()
    local folder = support.temp_folder({ t = "main;f 1\n" })
    fails("flame t -o x.png", 2, "no .png form", folder)
    fails("report t -o x.svg", 2, "no .svg form", folder)
    fails("top t -o x.PDF", 2, "no .pdf form", folder)
    equal(support.run({ "ls", folder }).stdout, "t\n")
    equal(run("flame t -o x.svg", folder).status, 0)
  end)
end)

describe("a script saved from the prompt", function()
  it("narrows a baseline as the prompt did", function()
    local cwd = support.temp_folder({ old = "a;f 10\nb;f 100\n", new = "a;f 15\nb;f 100\n" })
    for _, command in ipairs({ ".top --base old", ".diff --before old" }) do
      local input = (".use --include a\n%s\n.save s.lua\n"):format(command)
      local typed = support.output({ "-i", "./new" }, { cwd = cwd, input = input })
      local saved = run("s.lua new", cwd).stdout
      support.matches(saved, " 5 [^\n]* f\n")
      contains(typed, saved)
    end
  end)
end)

describe("a baseline for a trace that was narrowed in Lua", function()
  it("is refused, unless the script says how to narrow it", function()
    local cwd = support.temp_folder({ a = "a;f 10\nb;f 100\n", b = "a;f 15\nb;f 100\n" })
    local code = [[b -e 'local _ = profsh.report("top", trace:include("a"), "--base", "a"%s)']]
    fails(code:format(""), 2, "narrowed in Lua (include a)", cwd)
    local view = ', {view = function(t) return t:include("a") end}'
    support.matches(run(code:format(view), cwd).stdout, " 5 [^\n]* f\n")
  end)
end)
