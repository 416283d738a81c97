local costs = require("costs")
local perf = require("perf_writer")
local support = require("support")

local equal, contains = support.equal, support.contains

local function binary(name)
  return support.read(support.data("perf/bin/" .. name))
end

local function build_id_of(name)
  support.need("readelf")
  return support
    .run({ "readelf", "-n", support.data("perf/bin/" .. name) }).stdout
    :match("Build ID: (%x+)")
end

local function module_named(trace, name)
  for _, module in ipairs(trace:info().modules) do
    if module.name == name then
      return module
    end
  end
end

describe("the search for symbols", function()
  local recording = support.data("perf/stripped.data.gz")
  local stripped, debug_file = binary("mill-stripped"), binary("mill-stripped.debug")
  local id = build_id_of("mill-stripped")
  local by_id = (".build-id/%s/%s"):format(id:sub(1, 2), id:sub(3))

  --- The self samples of `blend`, of which perf report counts 321; then stderr.
  local function blend(options, env, runner)
    local words = { support.binary, "top", "--metric", "samples", "--format", "json", recording }
    table.move(options, 1, #options, #words + 1, words)
    runner = runner or {}
    local result = support.run(table.move(words, 1, #words, #runner + 1, runner), { env = env })
    equal(result.status, 0, result.stderr)
    for _, row in ipairs(require("profsh").json.decode(result.stdout).rows) do
      if row.name == "blend" then
        return row.self, result.stderr
      end
    end
    return nil, result.stderr
  end

  it("finds a binary or its debug file in every documented place", function()
    for name, files in pairs({
      link = { ["mill-stripped"] = stripped, [".debug/mill-stripped.debug"] = debug_file },
      ["another name"] = { renamed = debug_file },
      ["build-id tree"] = { [by_id .. ".debug"] = debug_file },
    }) do
      equal(blend({ "--symbols", support.temp_folder(files) }), 321, name)
    end
    local beside = support.temp_folder({ other = stripped, ["mill-stripped.debug"] = debug_file })
    equal(blend({ "--exe", beside .. "/other" }), 321)
    local root = support.temp_folder({
      ["srv/demo/perf/bin/mill-stripped"] = stripped,
      ["usr/lib/debug/" .. by_id .. ".debug"] = debug_file,
    })
    equal(blend({ "--sysroot", root }), 321)
    local home = support.temp_folder({
      [".debug/" .. by_id .. "/elf"] = stripped,
      [".debug/" .. by_id .. "/debug"] = debug_file,
    })
    equal(blend({}, { HOME = home }), 321)
  end)

  it("says why names are missing, and never takes them from another build", function()
    for problem, files in pairs({
      ["no file was found"] = {},
      ["only a stripped file"] = {
        ["mill-stripped"] = stripped,
        ["mill-stripped.debug"] = binary("mill"),
      },
      ["only another build"] = { ["mill-stripped"] = binary("mill") },
    }) do
      local count, said = blend({ "--symbols", support.temp_folder(files) })
      equal(count, nil, problem)
      support.matches(said, "mill%-stripped[^\n]*: " .. problem)
    end
  end)

  it("asks debuginfod only on request", function()
    support.need("python3")
    local served = support.temp_folder({
      [("buildid/%s/executable"):format(id)] = stripped,
      [("buildid/%s/debuginfo"):format(id)] = debug_file,
    })
    local function fetch(options)
      local server = { "python3", support.root .. "/tests/spec/with_debuginfod.py", served }
      return blend(options, { DEBUGINFOD_CACHE_PATH = support.temp_folder() }, server)
    end
    local count, said = fetch({})
    equal(count, nil)
    support.lacks(said, "GET /")
    count, said = fetch({ "--debuginfod" })
    equal(count, 321)
    contains(said, "GET /buildid/" .. id)
  end)

  it("says so when libdebuginfod is a stub", function()
    support.need("cc")
    local folder = support.temp_folder({
      ["stub.c"] = "void *debuginfod_begin(void) { return 0; }\n"
        .. "void debuginfod_set_user_data(void) {}\nvoid debuginfod_set_progressfn(void) {}\n",
    })
    local compile = { "cc", "-shared", "-fPIC", "-o", "libdebuginfod.so.1", "stub.c" }
    equal(support.run(compile, { cwd = folder }).status, 0)
    local result = support.profsh(
      { "top", "--debuginfod", support.data("perf/fp.data.gz") },
      { env = { LD_LIBRARY_PATH = folder, DEBUGINFOD_URLS = "file://" .. folder } }
    )
    contains(result.stderr, "it may be a stub")
  end)

  it("does not open a FIFO or a device that a trace names", function()
    local fifo = support.temp_folder() .. "/fifo"
    support.run({ "mkfifo", fifo })
    for _, path in ipairs({ fifo, "/dev/null" }) do
      local writer = perf.writer():event():map({ start = 0x1000, size = 0x1000, path = path })
      local trace = costs.open(writer:sample({ 0x1010 }):save())
      equal(module_named(trace, path:match("[^/]*$")).state, "missing")
    end
  end)

  it("refuses a device for the program", function()
    contains(
      support.profsh({ "top", recording, "--exe", "/dev/null" }).stderr,
      "not a regular file"
    )
  end)

  it("refuses an option that names nothing", function()
    for _, option in ipairs({ "--exe", "--symbols", "--sysroot", "--kallsyms", "--mapping" }) do
      local result = support.profsh({ "top", recording, option, "absent" })
      equal(result.status, 1, option)
      contains(result.stderr, option .. " absent")
    end
  end)
end)

describe("the kernel's names", function()
  local writer = perf.writer():event()
  local TEXT, MODULE = 0xffffffff9a000000, 0xffffffffc0100000
  writer:map({
    pid = -1,
    start = TEXT,
    size = 0x1000,
    offset = TEXT,
    path = "[kernel.kallsyms]_text",
    build_id = ("ab"):rep(20),
  })
  writer:map({ pid = -1, start = MODULE, size = 0x1000, path = "/lib/modules/ext4.ko" })
  local recording = writer:sample({ perf.KERNEL, MODULE + 8, TEXT + 0x110 }):save()

  local function with_list(base, line_end)
    local list = ("%x T _text\n%x T vfs_read\n%x T _etext\n%x t ext4_read\t[ext4]\n"):format(
      base,
      base + 0x100,
      base + 0x200,
      MODULE
    )
    return costs.stacks(
      costs.open(
        recording,
        { kallsyms = support.temp_file("kallsyms", (list:gsub("\n", line_end))) }
      )
    )
  end

  it("come from --kallsyms", function()
    equal(with_list(TEXT, "\n"), { ["vfs_read;ext4_read"] = 1 })
    equal(with_list(TEXT, "\r\n"), { ["vfs_read;ext4_read"] = 1 })
  end)

  it("move with the kernel when the list is of another boot, but a module's do not", function()
    equal(with_list(0xffffffff81000000, "\n"), { ["vfs_read;[ext4.ko]"] = 1 })
  end)

  it("are the last of several at one address, and never Arm's marks", function()
    local list = ("%x T _text\n%x T __ia32_sys_getpid\n%x t __x64_sys_getpid\n%x t $x\n"):format(
      TEXT,
      TEXT + 0x100,
      TEXT + 0x100,
      TEXT + 0x108
    )
    local trace = costs.open(recording, { kallsyms = support.temp_file("kallsyms", list) })
    equal(costs.stacks(trace), { ["__x64_sys_getpid;[ext4.ko]"] = 1 })
  end)

  it("come from the folder that --kcore writes", function()
    local folder = support.temp_folder({
      data = support.read(recording),
      ["kcore_dir/kallsyms"] = ("%x T _text\n%x T vfs_read\n"):format(TEXT, TEXT + 0x100),
    })
    equal(costs.stacks(costs.open(folder)), { ["vfs_read;[ext4.ko]"] = 1 })
  end)

  it("come from the running kernel without a build id only in the same boot", function()
    local list <close> = io.open("/proc/kallsyms")
    local text = list and list:read("a") or ""
    local anchor = tonumber(text:match("(%x+) T _stext\n") or "0", 16)
    local function stacks(host, start)
      local here = perf.writer():event():feature(3, host)
      here:feature(4, support.run({ "uname", "-r" }).stdout:match("%S+"))
      here:map({
        pid = -1,
        start = start,
        size = 1 << 26,
        offset = start,
        path = "[kernel.kallsyms]_stext",
      })
      local address = tonumber(text:match("(%x+) T vfs_read\n") or "0", 16)
      return costs.stacks(costs.open(here:sample({ perf.KERNEL, address - anchor + start }):save()))
    end
    local host, unnamed =
      support.run({ "uname", "-n" }).stdout:match("%S+"), { ["[kernel.kallsyms]"] = 1 }
    equal(stacks("elsewhere", anchor ~= 0 and anchor or TEXT), unnamed)
    equal(stacks(host, anchor ~= 0 and anchor + (1 << 21) or TEXT), unnamed)
    if anchor ~= 0 then -- which only root may see
      equal(stacks(host, anchor), { vfs_read = 1 })
    end
  end)

  it("are not taken from a running kernel that is another build", function()
    local trace = costs.open(recording)
    equal(costs.stacks(trace), { ["[kernel.kallsyms];[ext4.ko]"] = 1 })
    support.lacks(module_named(trace, "[kernel.kallsyms]").searched, "/proc/kallsyms")
  end)
end)

describe("a vDSO without a build id", function()
  it("is this machine's if the kernel is", function()
    local notes <close> = io.open("/sys/kernel/notes", "rb")
    local id = notes and notes:read("a"):match("\20\0\0\0\3\0\0\0GNU\0(" .. ("."):rep(20) .. ")")
    if not id then
      support.skip("the running kernel shows no build id")
    end
    local function file_with(kernel_id)
      local writer = perf.writer():event()
      writer:map({
        pid = -1,
        start = -4096,
        size = 16,
        path = "[kernel.kallsyms]_text",
        build_id = kernel_id,
      })
      writer:map({ start = 1 << 46, size = 0x2000, path = "[vdso]" })
      return module_named(costs.open(writer:sample({ 1 << 46 }):save()), "[vdso]").file
    end
    equal(file_with(("%02x"):rep(20):format(id:byte(1, 20))), "[vdso]")
    equal(file_with(("ab"):rep(20)), nil)
  end)
end)

describe("a PLT stub", function()
  it("is named as objdump names it", function()
    support.need("objdump")
    local program = support.data("perf/bin/mill")
    local writer, expected = perf.writer():event(), {}
    writer:map({ start = 0x1000, size = 0x1000, offset = 0x1000, path = program })
    for address, name in
      support.run({ "objdump", "-d", program }).stdout:gmatch("(%x+) <([%w_]+@plt)>:")
    do
      writer:sample({ tonumber(address, 16) })
      expected[name] = 1
    end
    equal({ expected["dlopen@plt"], expected["__cxa_finalize@plt"] }, { 1, 1 })
    equal(costs.stacks(costs.open(writer:save())), expected)
  end)
end)
