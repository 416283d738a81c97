-- Every text input, saved in the ways that people save text. Each way gives what the clean file
-- gives, or else a message that names the cause.
local perf = require("perf_writer")
local support = require("support")

local equal, contains = support.equal, support.contains

local function utf16(text, order)
  local units = {}
  for _, code in utf8.codes(text) do
    units[#units + 1] = (order .. "I2"):pack(code)
  end
  return table.concat(units)
end

--- Each gives the file, and the cause that a refusal of it must name, if it may be refused.
local WAYS = {
  ["CR LF"] = function(text)
    return (text:gsub("\n", "\r\n"))
  end,
  ["a byte-order mark"] = function(text)
    return "\u{feff}" .. text
  end,
  ["blank lines around"] = function(text)
    return "\n\n" .. text .. "\n \n"
  end,
  ["no final newline"] = function(text)
    return (text:gsub("\n+$", ""))
  end,
  ["spaces at line ends"] = function(text)
    return (text:gsub("\n", " \n"))
  end,
  ["CR alone"] = function(text)
    return (text:gsub("\n", "\r"))
  end,
  ["UTF-16 from Windows"] = function(text)
    return utf16("\u{feff}" .. text:gsub("\n", "\r\n"), "<")
  end,
  ["big-endian UTF-16"] = function(text)
    return utf16("\u{feff}" .. text, ">")
  end,
  ["UTF-16 without a mark"] = function(text)
    return utf16(text, "<"), "UTF-16"
  end,
}
local CHATTER = "nohup: ignoring input\n$ cat the-file\n"

local TEXT = 0xffffffff81000000
local recording = perf.writer():event()
recording:map({ start = 0x1000, size = 0x1000, path = "//anon" })
recording:map({ pid = -1, start = TEXT, size = 0x1000, path = "[kernel.kallsyms]_text" })
recording:sample({ perf.KERNEL, TEXT + 0x110, perf.USER, 0x1110, 0x1010 })

local COMPANIONS = {
  ["perf.data"] = support.read(recording:save()),
  ["a.folded"] = "main;a.b.c 3\n",
  ["b.folded"] = "main;second 4\n",
}

-- `shows` is a part of the right result. `chatter` is set for what is a command's output.
local INPUTS = {
  {
    name = "stacks.folded",
    format = "folded",
    text = "main;größe 3\nmain;b 4\n",
    command = "top stacks.folded",
    shows = "größe,,,",
    chatter = true,
  },
  {
    name = "stacks.txt",
    format = "bpf",
    text = "@[\n    größe+4\n    main+9\n, app]: 3\n@[\n    main+9\n, app]: 14\n",
    command = "top stacks.txt",
    shows = "größe,,,",
    chatter = true,
  },
  {
    name = "bcc.txt",
    format = "bpf",
    text = "    größe\n    --\n    main\n    -                app (7)\n        3\n",
    command = "top bcc.txt",
    shows = "größe,,,",
    chatter = true,
  },
  {
    name = "massif.out",
    format = "massif",
    text = "desc: (none)\ncmd: app\ntime_unit: i\nsnapshot=0\nmem_heap_B=8\nheap_tree=peak\n"
      .. "n1: 8 (heap allocation functions)\n n0: 8 0x10: größe (a.c:3)\n",
    command = "top massif.out",
    shows = "größe,",
  },
  {
    name = "perf.txt",
    format = "perf-script",
    text = "app 7 1.5: 10 cycles:\n\t1010 leaf (/app)\n\t1020 main (/app)\n\n"
      .. "app 7 1.6: 30 cycles:\n\t1020 main (/app)\n\n",
    command = "top perf.txt",
    shows = "30,40",
    chatter = true,
  },
  {
    name = "goroutines.txt",
    format = "thread-dump",
    text = "goroutine 1 [running]:\nmain.größe()\n\t/a.go:7 +0x1b\n\n"
      .. "goroutine 2 [select]:\nmain.größe()\n\t/a.go:7 +0x1b\n",
    command = "top goroutines.txt",
    shows = "2,2",
  },
  {
    name = "java.hprof.txt",
    format = "hprof",
    text = "JAVA PROFILE 1.0.1, created Mon Jan  1 00:00:00 2024\n\n--------\n\n"
      .. "TRACE 300001:\n\tdemo.Work.spin(Work.java:7)\n"
      .. "CPU SAMPLES BEGIN (total = 9) Mon Jan  1 00:00:00 2024\n"
      .. "rank   self  accum   count trace method\n"
      .. "   1 100,00% 100,00%       9 300001 demo.Work.spin\nCPU SAMPLES END\n",
    command = "top java.hprof.txt",
    shows = "9,9",
    chatter = true,
  },
  {
    name = "events.json",
    format = "chrome",
    text = support.read(support.data("chrome/made.json")),
    command = "top events.json",
    shows = "parse,",
  },
  {
    name = "a.cpuprofile",
    format = "cpuprofile",
    text = support.read(support.data("v8/busy.cpuprofile")),
    command = "top a.cpuprofile",
    shows = "spin,",
  },
  {
    name = "gecko.json",
    format = "firefox",
    text = support.read(support.data("firefox/made-raw.json")),
    command = "top gecko.json",
    shows = "get price,",
  },
  {
    name = "a.heapprofile",
    format = "heapprofile",
    text = support.read(support.data("v8/busy.heapprofile")),
    command = "top a.heapprofile",
    shows = "getCLIOptionsFromBinding,",
  },
  {
    name = "speedscope.json",
    format = "speedscope",
    text = support.read(support.data("speedscope/made.json")),
    command = "top speedscope.json",
    shows = "weigh,",
  },
  {
    name = "mapping.txt",
    text = "com.shop.Cart -> a.b:\n    void add() -> c\n",
    command = "top a.folded --mapping mapping.txt",
    shows = "com.shop.Cart.add",
    chatter = true,
  },
  {
    name = "costs",
    format = "callgrind",
    text = "version: 1\nevents: Ir\nfl=(1) a.c\nfn=(1) main\n3 20\nfn=(1)\n4 22\ntotals: 42\n",
    command = "top costs",
    shows = ",42,",
    chatter = true,
  },
  {
    name = "heap",
    format = "heaptrack",
    text = "v 10400 3\ns 4 main\ni 10 0 1\nt 1 0\na 15 1\n+ 0\n+ 0\n# ips: 1\n",
    command = "top heap",
    shows = "main,,,,,",
    chatter = true,
  },
  {
    name = "runs.erg",
    text = ("#analyzer experiment group\n%s\n"):format(support.data("gprofng/io.er")),
    command = "top runs.erg",
    shows = "drain_pipe",
  },
  {
    name = ("perf-%d.map"):format(perf.PID),
    text = "1000 100 outer\n1100 100 compiled\n",
    command = "top perf.data",
    shows = "compiled,",
    chatter = true,
  },
  {
    name = "kallsyms",
    text = ("%x T _text\n%x T sys_read\n%x T _etext\n"):format(TEXT, TEXT + 0x100, TEXT + 0x200),
    command = "top perf.data --kallsyms kallsyms",
    shows = "sys_read,",
    chatter = true,
  },
  { name = "list", text = "a.folded\nb.folded\n", command = "top --inputs list", shows = "0,7" },
  {
    name = "parts",
    text = "first a.b.c\nnext /sec/\n",
    command = "split --parts parts a.folded b.folded",
    shows = "next,/sec/,4",
  },
  {
    name = "mine.lua",
    text = "--- Mine.\n-- @option --add N = 38  More\n-- @needs samples\n"
      .. "show(trace:total() + opts.add)\n",
    command = "mine.lua b.folded",
    shows = "42",
  },
}

local function run(input, text, env)
  local files, words = { ["données é/" .. input.name] = text }, { "--format", "csv" }
  for name, content in pairs(COMPANIONS) do
    files["données é/" .. name] = content
  end
  for word in input.command:gmatch("%S+") do
    table.insert(words, word)
  end
  return support.profsh(words, { cwd = support.temp_folder(files) .. "/données é", env = env })
end

describe("the inputs of this spec", function()
  it("include every format that has a sample in text", function()
    local is_covered = {}
    for _, input in ipairs(INPUTS) do
      is_covered[input.format or ""] = true
    end
    for _, format in ipairs(dofile("tests/formats.lua")) do
      for _, sample in ipairs(format.is_folder and {} or format.samples) do
        local bytes = support.run({ "gzip", "-dcf", sample[1] or sample }).stdout
        local is_text = utf8.len(bytes) and not bytes:find("\0")
        assert(is_covered[format.name] or not is_text, "INPUTS needs a row for " .. format.name)
      end
    end
  end)
end)

for _, input in ipairs(INPUTS) do
  describe(input.name, function()
    local clean = run(input, input.text)

    it("is read in any locale", function()
      contains(clean.stdout, input.shows, clean.stderr)
      for _, locale in ipairs({ "C", "C.UTF-8", "de_DE.UTF-8" }) do
        equal(run(input, input.text, { LC_ALL = locale }), clean, locale)
      end
    end)

    for way, save in pairs(WAYS) do
      it("is read with " .. way .. ", or the cause is named", function()
        local text, cause = save(input.text)
        local result = run(input, text)
        if not (cause and result.stderr:find(cause, 1, true)) then
          equal(result, clean)
        end
      end)
    end

    if input.chatter then
      it("is read below a shell's chatter", function()
        local result = run(input, CHATTER .. input.text)
        equal(result.stdout, clean.stdout, result.stderr)
      end)
    end
  end)
end
