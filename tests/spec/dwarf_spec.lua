local costs = require("costs")
local perf = require("perf_writer")
local support = require("support")

local equal = support.equal

local function run(argv, options)
  local result = support.run(argv, options)
  equal(result.status, 0, result.stderr)
  return result.stdout
end

describe("inlined calls", function()
  it("get the samples that addr2line gives them", function()
    local trace =
      costs.open(support.data("perf/fp.data.gz"), { symbols = { support.data("perf/bin") } })
    local expected = { blend = { 48, 217 }, outer_mix = { 73, 169 }, inner_mix = { 96, 96 } }
    local miller = trace:metric("samples"):thread("miller 1")
    costs.expect(miller:inlines(true), 366, expected)
    equal(costs.by_name(miller:inlines(true):inlines(false), expected), { blend = { 217, 217 } })
  end)
end)

describe("every instruction of an optimised C++ program", function()
  for _, tool in ipairs({ "g++", "objdump", "objcopy", "addr2line", "readelf" }) do
    support.need(tool)
  end
  local BASE = 0x550000000000

  local function compile(...)
    local program = support.temp_folder() .. "/orders"
    local source = support.data("symbols/orders.cpp")
    run({ "g++", "-O2", "-pie", "-fPIE", "-pthread", "-o", program, source, ... })
    return program
  end

  --- The addresses of the instructions that are not padding, which are file offsets too; and the
  --- symbol that holds each.
  local function instructions(program)
    local addresses, symbols, symbol = {}, {}, nil
    local listing = run({ "objdump", "-dC", "-j", ".text", "--no-show-raw-insn", program })
    for line in listing:gmatch("[^\n]+") do
      symbol = line:match("^%x+ <(.*)>:$") or symbol
      local address = line:match("^ +(%x+):\t")
      if address and not line:find("nop") and not line:find("xchg +%%ax,%%ax") then
        addresses[#addresses + 1], symbols[address] = address, symbol
      end
    end
    return addresses, symbols
  end

  --- For each address, {place, name} from the innermost call out. The outermost name is left out:
  --- it is the symbol's, and so may differ from DWARF's by a suffix such as .cold.
  local function from_addr2line(program, addresses)
    local chains = {}
    local output = run(
      { "addr2line", "-aifCs", "-e", program },
      { input = table.concat(addresses, "\n") }
    )
    for address, body in (output .. "\n"):gsub("(0x%x+\n)", "\n%1"):gmatch("0x0*(%x+)\n(.-\n)\n") do
      local chain = {}
      for name, file, line in body:gmatch("([^\n]*)\n([^\n:]*):([%d?]+)[^\n]*\n") do
        table.insert(chain, { (tonumber(line) or 0) > 0 and file .. ":" .. line or "?", name })
      end
      chain[#chain][2] = nil
      chains[address] = chain
    end
    return chains
  end

  local function record_all(program, addresses)
    local build_id = run({ "readelf", "-n", program }):match("Build ID: (%x+)")
    local map = { start = BASE, size = 1 << 20, path = program, build_id = build_id }
    local writer = perf.writer():event():map(map)
    for _, address in ipairs(addresses) do
      writer:sample({ BASE + tonumber(address, 16) })
    end
    return writer:save()
  end

  local function sample_all(program, addresses)
    return costs.open(record_all(program, addresses)):inlines(true)
  end

  it("cancels out in a difference with a renamed copy, also if inlines come afterwards", function()
    local program = compile("-g")
    local addresses, renamed = instructions(program), program .. "-old"
    support.write(renamed, support.read(program))
    local new = costs.open(record_all(program, addresses))
    local old = costs.open(record_all(renamed, addresses))
    local rows = new:base(old):inlines(true):functions()
    assert(#new:inlines(true):functions() > #new:functions())
    equal(#rows:where("self ~= 0 or total ~= 0"), 0)
  end)

  local function from_profsh(program, addresses)
    local chains = {}
    for event in sample_all(program, addresses):events() do
      local chain, stack = {}, event.stack
      for index = #stack, 1, -1 do
        local frame = stack[index]
        local place = frame.line and frame.file:match("[^/]*$") .. ":" .. frame.line or "?"
        table.insert(chain, { place, index > 1 and frame.name or nil })
      end
      chains[("%x"):format(stack[1].address)] = chain
    end
    return chains
  end

  local function compare(program, reference)
    local deepest, addresses, symbols = 0, instructions(reference)
    local expected, actual = from_addr2line(reference, addresses), from_profsh(program, addresses)
    for _, address in ipairs(addresses) do
      -- Where an innermost function has no mangled name, addr2line prints the symbol's instead.
      if #expected[address] > 1 and expected[address][1][2] == symbols[address] then
        expected[address][1][2], actual[address][1][2] = nil, nil
      end
      equal(actual[address], expected[address], address)
      deepest = math.max(deepest, #expected[address])
    end
    assert(#addresses > 500 and deepest > 5, "the program no longer tests inlining")
  end

  -- The code is the same with any debug option, and addr2line 2.40 misnames files in DWARF 5.
  local reference = compile("-gdwarf-4")

  it("has the lines and inlined calls of addr2line in DWARF 4", function()
    compare(reference, reference)
  end)

  it("has them in DWARF 5, and in a separate, compressed file", function()
    local program = compile("-gdwarf-5")
    compare(program, reference)
    run({
      "objcopy",
      "--only-keep-debug",
      "--compress-debug-sections",
      program,
      program .. ".debug",
    })
    run({
      "objcopy",
      "--strip-all",
      "--add-gnu-debuglink",
      program .. ".debug",
      program,
      program .. "-bare",
    })
    compare(program .. "-bare", reference)
  end)

  it("has them in DWARF that zstd has compressed", function()
    local program = compile("-gdwarf-5")
    run({ "objcopy", "--compress-debug-sections=zstd", program })
    support.contains(run({ "readelf", "-t", program }), "ZSTD")
    compare(program, reference)
  end)

  it("has them in split DWARF", function()
    compare(compile("-g", "-gsplit-dwarf"), reference)
  end)

  it("has them when dwz has moved a part into a file that lies elsewhere now", function()
    support.need("dwz")
    local program, twin = compile("-gdwarf-4"), compile("-gdwarf-4")
    run({ "dwz", "-m", program .. ".dwz", "-M", "/absent/orders.dwz", program, twin })
    compare(program, reference)
  end)

  it("never loses them in silence when a section finds no memory to expand in", function()
    local program = compile("-g")
    local names = program .. ".names"
    run({ "objcopy", "--dump-section", ".debug_str=" .. names, program })
    support.write(names, support.read(names) .. ("\0"):rep(48 << 20))
    run({ "objcopy", "--update-section", ".debug_str=" .. names, program })
    run({ "objcopy", "--compress-debug-sections", program })
    local words =
      { "top", "--inlines", "--jobs", "1", record_all(program, (instructions(reference))) }
    local capped = support.capped(words, 40)
    if capped.status == 0 then -- under a sanitizer, which allows no cap
      equal(capped.stdout, (support.output(words)))
    else
      support.contains(capped.stderr, "out of memory")
    end
  end)

  it("has the same frames when a section's last string lacks its end", function()
    local whole = compile("-gdwarf-5")
    local function spelt(program)
      local frames = {}
      for index, frame in ipairs(sample_all(program, (instructions(reference))):frames()) do
        frames[index] = ("%s %s:%s"):format(frame.name, frame.file, frame.line)
      end
      table.sort(frames)
      return frames
    end
    for _, section in ipairs({ ".debug_str", ".debug_line_str" }) do
      local cut = support.temp_folder() .. "/orders"
      run({ "objcopy", "--dump-section", section .. "=" .. cut .. ".names", whole, cut })
      support.write(cut .. ".names", support.read(cut .. ".names"):sub(1, -2))
      run({ "objcopy", "--update-section", section .. "=" .. cut .. ".names", cut })
      equal(spelt(cut), spelt(whole), section)
    end
  end)

  it("does not wait for a FIFO that DWARF names as its split or shared part", function()
    local split, shared = compile("-g", "-gsplit-dwarf"), support.temp_folder() .. "/orders"
    run({ "sh", "-c", 'for file in "$0"*.dwo; do rm "$file" && mkfifo "$file"; done', split })
    run({ "mkfifo", shared .. ".alt" })
    local link = support.write(shared .. ".link", shared .. ".alt\0" .. ("x"):rep(20))
    run({ "objcopy", "--add-section", ".gnu_debugaltlink=" .. link, reference, shared })
    local addresses = instructions(reference)
    assert(#sample_all(split, addresses):frames("file=orders.cpp") > 0)
    equal(#sample_all(shared, addresses):frames("file=orders.cpp"), 0)
  end)

  it("tells a lambda by where it is written", function()
    local lambdas = sample_all(reference, (instructions(reference))):frames("/^operator\\(\\)$/")
    equal(lambdas[1].signature, "orders.cpp:27")
  end)
end)
