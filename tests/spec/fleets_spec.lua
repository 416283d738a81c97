local pictured = require("pictured")
local support = require("support")
local equal, contains, saved = support.equal, support.contains, pictured.saved

local METRICS = { { "cpu", "ns" }, { "samples", "count" } }
local FRAMES = {
  "main",
  { name = "run", signature = "()V" },
  { name = "run", signature = "(I)V" },
  { name = "copy", module = "libc.so", file = "copy.c", line = 4 },
  { name = "copy", module = "libc.so", file = "copy.c", line = 9 },
  { name = "copy", module = "libz.so" },
  { name = "tiny", module = "libc.so", file = "tiny.h", line = 2, inlined = true },
}

--- A host's trace. Its costs are also added to `expected`, by thread and innermost function.
local function random_host(random, event_count, expected)
  local fields = { time = "ns", thread = "text", size = random(2) == 1 and "bytes" or nil }
  local builder = profsh.builder({ metrics = METRICS, fields = fields })
  for time = 1, event_count do
    local stack, cpu, thread = {}, random(-2, 9), random({ "io", "ui" })
    for depth = 1, random(0, 3) do
      stack[depth] = random(FRAMES)
    end
    local size = fields.size and random(0, 1) * 64
    builder:add(stack, { cpu = cpu, samples = 1, time = time, thread = thread, size = size })
    expected[thread] = (expected[thread] or 0) + cpu
  end
  return builder:finish()
end

local function everything_about(trace)
  local both, groups = trace:metric("cpu", "samples"), {}
  for _, row in
    ipairs(both:by("line"):group("stack", "thread", trace:has("size") and "size" or "0"))
  do
    local key = ("%s %s %s"):format(row.stack, row.thread, row.size)
    local sums = groups[key] or { 0, 0 }
    groups[key] = { sums[1] + row.total, sums[2] + row.samples_total }
  end
  return { pictured.top(both), groups }
end

--- Exports random groups of the files, until one is left.
local function reduce(random, paths)
  local left = table.move(paths, 1, #paths, 1, {})
  repeat
    local group = {}
    for index = 1, random(math.min(2, #left), #left) do
      group[index] = table.remove(left, random(#left))
    end
    table.insert(left, saved(profsh.open(group), "part.pb.gz"))
  until #left == 1
  return profsh.open(left[1])
end

--- A folder of folded files, in which host N has N samples. Also gives their paths.
local function fleet(count)
  local folder, paths = support.temp_folder(), {}
  for index = 1, count do
    local line = ("main;work%d %d\n"):format(index % 3, index)
    paths[index] = support.write(("%s/host %03d.folded"):format(folder, index), line)
  end
  return folder, paths
end

describe("exports of many inputs", function()
  it("give the same report in any grouping", function()
    for seed = 1, 25 do
      local random, hosts, paths, expected = support.generator(seed), {}, {}, {}
      for index = 1, random(2, 7) do
        hosts[index] = random_host(random, random(5, 40), expected)
        paths[index] = saved(hosts[index], "host.pb.gz")
      end
      local one, other = reduce(random, paths), reduce(random, paths)
      equal(everything_about(one), everything_about(profsh.merge(hosts)), seed)
      equal(everything_about(other), everything_about(one), seed)
      equal(other:info().events, one:info().events, seed)
      for thread, cpu in pairs(expected) do
        equal(one:thread(thread):total(), cpu, seed)
      end
    end
  end)

  it("grow with distinct stacks and labels, not with events", function()
    local function export_of(event_count)
      local builder =
        profsh.builder({ metrics = METRICS, fields = { time = "ns", tid = "number" } })
      for time = 1, event_count do
        builder:add({ "main", "f" .. time % 5 }, { cpu = time, time = time, tid = time % 2 })
      end
      return saved(builder:finish(), "x.pb.gz")
    end
    local few, many = export_of(10), export_of(20000)
    equal({ profsh.open(few):info().events, profsh.open(many):info().events }, { 10, 10 })
    assert(#support.read(many) < #support.read(few) + 80) -- the sums have more digits
  end)
end)

describe("a fleet", function()
  local folder, paths = fleet(120)
  local list = support.temp_file("hosts.txt", table.concat(paths, "\r\n") .. "\r\n\r\n")

  it("is named by --inputs", function()
    equal(support.output({ "-e", "trace:total()", "--inputs", list }), "7260\n")
  end)

  it("gives the same answers, whether or not it is added up", function()
    local count = { "-e", "#trace:group('input')", folder }
    equal({ support.output(count) }, { "120\n", "" })
    equal(support.output({ "--keep-inputs", table.unpack(count) }), "120\n")
    for _, option in ipairs({ "--keep-inputs", "--strict" }) do
      local folded = support.output({ "export", "--as", "folded", option, folder })
      equal(folded, "main;work1 2380\nmain;work2 2420\nmain;work0 2460\n")
    end
  end)

  it("fails for a bad file, or skips it with a warning that stays in the export", function()
    local bad, path =
      support.temp_file("bad.pb.gz", "\0\1\2 no trace"), support.temp_folder() .. "/x.pb.gz"
    local failed = support.profsh({ "export", "-o", path, "--inputs", list, bad })
    equal({ failed.status, profsh.is_file(path) }, { 1, false })
    support.matches(failed.stderr, "bad.pb.gz.*%-%-skip%-unreadable")
    local _, said =
      support.output({ "export", "--skip-unreadable", "-o", path, "--inputs", list, bad })
    support.matches(said, "warning: [^\n]*bad.pb.gz[^\n]*skipped")
    local total, repeated = support.output({ "-e", "trace:total()", path })
    equal(total, "7260\n")
    support.matches(repeated, "warning: [^\n]*bad.pb.gz[^\n]*skipped")
  end)

  it(
    "of pprof files gives what they give one by one, with others or a bad one among them",
    function()
      local random, hosts, files, expected = support.generator(7), {}, {}, {}
      for index = 1, 140 do
        hosts[index] = random_host(random, random(1, 12), expected)
        files[index] = saved(hosts[index], "host.pb.gz")
      end
      -- A whole profile of a function of its own, and then a sample whose location it lacks.
      local stranger = profsh.builder({ metrics = METRICS })
      stranger:add({ { name = "stranger", module = "odd.so" } }, { cpu = 1, samples = 1 })
      local whole = support.run({ "zcat", saved(stranger:finish(), "odd.pb.gz") }).stdout
      local bad = support.temp_file("bad.pb", whole .. "\18\6\8\99\16\1\16\1")
      local wanted = everything_about(profsh.merge(hosts))
      for jobs = 1, 3 do
        local pooled = profsh.open(files, { jobs = jobs })
        equal(everything_about(pooled), wanted)
        equal(pooled:thread("io"):total(), expected.io)
      end
      local kept = profsh.open(files, { keep_inputs = true })
      for _, row in ipairs(kept:group("input"):head(5)) do
        equal(row.total, profsh.open(row.input):total())
      end
      table.insert(files, 70, bad)
      local listed, said = support.output({ "info", "--skip-unreadable", table.unpack(files) })
      support.matches(said, "bad.pb[^\n]*location that the profile lacks[^\n]*skipped")
      assert(not listed:find("odd.so", 1, true))
      files[70] = paths[5]
      local samples = { "-e", "trace:metric('samples'):total()", table.unpack(files) }
      equal(tonumber((support.output(samples))), profsh.merge(hosts):metric("samples"):total() + 5)
    end
  )

  --- Runs the manual's recipe in small parts, with more options for Parallel.
  local function run_recipe(work, options)
    support.need("parallel")
    local recipe = support.read("docs/fleets.md"):match("```sh\n(mkdir %-p parts.-)```")
    support.write(work .. "/traces.txt", table.concat(paths, "\n") .. "\n")
    local env = { PATH = support.binary:match("(.*)/") .. ":" .. os.getenv("PATH"), HOME = work }
    local in_small_parts = recipe:gsub("%-N 500", "-N 25 " .. options)
    return support.run({ "sh", "-c", in_small_parts }, { cwd = work, env = env })
  end

  it("are reduced by the manual's recipe for GNU Parallel", function()
    local work = support.temp_folder()
    local result = run_recipe(work, "")
    equal(result.status, 0, result.stderr)
    equal(#require("profsh.system").list_folder(work .. "/parts"), 5)
    contains(result.stdout, "100% = 7,260 samples")
  end)

  it("are reduced over ssh, wholly or not at all", function()
    local server <close> = require("ssh_server").start()
    local function run_on(hosts)
      local work = support.temp_folder()
      local options = ("--ssh 'ssh -F %s' --sshlogin %s"):format(server.client_config, hosts)
      return run_recipe(work, options), io.open(work .. "/fleet.pb.gz")
    end
    local result = run_on("1/steady,1/other")
    equal(result.status, 0, result.stderr)
    contains(result.stdout, "100% = 7,260 samples")
    local failed, fleet_file = run_on("1/steady,1/failing")
    assert(failed.status ~= 0 and not fleet_file, failed.stdout)
    assert(server.has_failed(), "the host never got a job")
  end)
end)
