-- Telling a file's format, and refusing what is not read.
local costs = require("costs")
local support = require("support")

local equal = support.equal

local function refuses(path, part)
  support.raises(function()
    costs.open(path)
  end, part, path)
end

describe("a foreign format", function()
  it("is refused by name, though it resembles one that is read", function()
    refuses(
      support.data("misread/gperftools.prof"),
      "gperftools CPU profile; convert it with pprof"
    )
    refuses(support.data("misread/java-legacy.contention"), "contention profile")
    refuses(support.data("misread/jfr-print.txt"), "jfr print")
    refuses(support.data("misread/perf-stat.txt"), "perf stat")
  end)

  it("is told by its magic number or a telling line", function()
    for content, name in pairs({
      ["\4\34\77\24 data"] = "lz4 -dc",
      ["\253" .. "7zXZ\0"] = "xz -dc",
      ["BZh11AY&SY"] = "bzip2 -dc",
      ["PK\3\4"] = "unzip",
      [(">I4I4I4I4I4"):pack(0, 3, 0, 10000, 0)] = "gperftools",
      ["12:00 app[7]: Full thread dump OpenJDK:\n"] = "a prefix on each line",
      ["12:00 app[7]: goroutine 1 [running]:\n"] = "a prefix on each line",
      ['{\n  "threadDump": {}}'] = "without -format=json",
      ['"main" prio=5 Id=1 RUNNABLE\n\tat a.B.main(B.java:1)\n'] = "ThreadInfo",
      ["0SECTION       TITLE subcomponent dump routine\n"] = "javacore",
      ['DALVIK THREADS (2):\n"main" prio=5 tid=1 Native\n'] = "ANR",
      ["heap profile: 1: 8 [1: 8] @ heap/2\n"] = "older text format",
      ["# Overhead  Command\n    50.00%  mill\n"] = "perf report",
      ['{"nodes":[{"id":1}],"meta":{"version":3},"profiles":[1]}'] = "JSON of no known kind",
      ['{"notes":{"traceEvents":[]},"text":"callFrame"}'] = "JSON of no known kind",
      ['[{"ph":7.2}]'] = "JSON of no known kind",
      ['{"name":"mill"}'] = "JSON of no known kind",
    }) do
      refuses(support.temp_file("input", content), name)
    end
  end)

  it("is named as a tar archive, compressed or not, whatever it holds", function()
    local folder = support.temp_folder({ ["PERFILE2.folded"] = "main;a 1\n" })
    for _, flags in ipairs({ "-cf", "-czf" }) do
      equal(support.run({ "tar", flags, "runs", "PERFILE2.folded" }, { cwd = folder }).status, 0)
      refuses(folder .. "/runs", "tar archive; unpack it with tar -xf")
    end
  end)

  it("does not win over stacks by one line of chatter", function()
    local path = support.temp_file("out", "Attaching 2 probes...\nmain;a 3\n")
    equal(costs.open(path):total(), 3)
  end)
end)

describe("what is no trace", function()
  it("is refused", function()
    for _, content in ipairs({
      "exit code 1\n",
      "nr_free_pages 1024\nnr_mlock 0\n",
      "MemTotal:       16318412 kB\nMemFree:         1318412 kB\n",
      "              42 STATUS-KEY\n",
      "1 2 3\n4 5 6\n",
      "name,when\nmill,2024-01-31 12\n",
      "int a = 0; // see page 12\nint b = 1; // and page 13\n",
      "0.123: [GC pause 12M->3M]\n0.456: [GC pause 14M->3M]\n",
      "ffffffff81000000 T _text\nffffffff81000040 t verify_cpu\n",
      "0000000000001139 T main\n",
      "1a2b3c4 Mend the reader (again)\n5d6e7f8 Add a test (short)\n",
      "\t12 apples\n\t3 pears\n",
      ("<I4I4I4"):pack(7, 1, 9):rep(40),
    }) do
      refuses(support.temp_file("notes.txt", content), "not a known trace format")
    end
  end)

  it("is read as stacks of one frame if its name or the user says so", function()
    equal(costs.open(support.temp_file("run.folded", "f 1\ng 2\n")):total(), 3)
    local path = support.temp_file("run.txt", "f 1\ng 2\n")
    equal(costs.open(path, { input_format = "folded" }):total(), 3)
  end)
end)

describe("a file is claimed by no reader but its own", function()
  -- A folder holds the format of its name, unless it is listed here.
  local FORMATS_BY_FOLDER = {
    gate = "folded perf-script",
    mill = "callgrind heaptrack",
    misread = "folded perf-script pprof",
    names = "art folded",
    perf = "perf perf-script",
    shell = "perf-script",
    small = "bpf massif pstats",
    ["stored-by-0.1"] = "pprof",
    v8 = "cpuprofile heapprofile",
    waits = "perf",
  }
  -- The first pattern that matches a path overrules its folder. No reader may take the last ones.
  local FORMATS_BY_PATH = {
    { "%.folded", "folded" },
    { "%.perf%.txt", "perf-script" },
    { "%.cpuprofile", "cpuprofile" },
    { "%.heapprofile", "heapprofile" },
    { "%-stacks%-01%.expected%.txt", "folded" },
    { "%.expected%.", "" },
    { "cases%.json$", "" },
    { "%.md$", "" },
    { "/src/", "" },
    { "/bin/", "" },
  }

  local function expected_formats(path)
    for _, row in ipairs(FORMATS_BY_PATH) do
      if path:find(row[1]) then
        return row[2]
      end
    end
    local folder = path:match("^%./([^/]*)")
    return FORMATS_BY_FOLDER[folder] or folder
  end

  local function check_files(root)
    local find = { "find", ".", "-name", "*.er", "-prune", "-o", "-type", "f" }
    local opened = 0
    for path in support.run(find, { cwd = root }).stdout:gmatch("[^\n]+") do
      local is_open, trace = pcall(costs.open, root .. "/" .. path, { sysroot = root })
      if is_open then
        local expected = (" %s "):format(expected_formats(path))
        support.contains(expected, (" %s "):format(trace:info().format), path)
        trace:close()
        opened = opened + 1
      end
    end
    assert(opened > 50, "too few files were read")
  end

  it("in tests/data", function()
    check_files(support.data(""))
  end)

  it("in the reference corpus", function()
    check_files(support.corpus(""))
  end)
end)
