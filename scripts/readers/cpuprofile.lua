--- V8's .cpuprofile, from `node --cpu-prof` or Chrome's developer tools.
-- It is also the example of a reader in Lua. The file is JSON: a tree of nodes, the node of each
-- sample, and the microseconds from each sample to the one before.

local function frame_of(call)
  local name, file = call.functionName or "", call.url ~= "" and call.url or nil
  local line = (call.lineNumber or -1) + 1
  local base = file and file:match("[^/]*$")
  if name == "" then
    name = base and ("(anonymous) %s:%d"):format(base, line) or "(anonymous)"
  end
  return { name = name, module = base, file = file, line = line }
end

--- Returns the nodes by id, each with its `frame` and its `caller`.
local function link(nodes)
  local by_id = {}
  for _, node in ipairs(nodes) do
    by_id[node.id], node.frame = node, frame_of(node.callFrame)
  end
  for _, node in ipairs(nodes) do
    node.caller = node.caller or by_id[node.parent]
    for _, id in ipairs(node.children or {}) do
      by_id[id].caller = node
    end
  end
  return by_id
end

--- Returns a node's stack, outermost frame first. The root is left out, as it is not a function.
local function stack_of(leaf, node_count)
  local depth, node = 0, leaf
  while node.caller do
    depth, node = depth + 1, node.caller
    assert(depth <= node_count, "a cycle")
  end
  local stack = {}
  node = leaf
  for position = depth, 1, -1 do
    stack[position], node = node.frame, node.caller
  end
  return stack
end

--- Returns the samples sorted by time, since V8 writes some samples late, with a negative delta.
local function samples_of(profile, nodes)
  local samples, time = {}, 0
  for index, id in ipairs(profile.samples) do
    time = time + profile.timeDeltas[index]
    samples[index] = { node = assert(nodes[id]), time = time, index = index }
  end
  table.sort(samples, function(a, b)
    return a.time < b.time or a.time == b.time and a.index < b.index
  end)
  return samples
end

--- A sample lasts until the next, and the last until the profile ends.
local function build(profile)
  local builder = profsh.builder({ metrics = { { "wall", "ns" }, { "samples", "count" } } })
  local samples, length =
    samples_of(profile, link(profile.nodes)), profile.endTime - profile.startTime
  for index, sample in ipairs(samples) do
    local node, following = sample.node, samples[index + 1]
    local lasts = math.max((following and following.time or length) - sample.time, 0)
    node.stack = node.stack or stack_of(node, #profile.nodes)
    builder:add(node.stack, { time = sample.time * 1000, wall = lasts * 1000, samples = 1 })
  end
  return builder:finish()
end

return function(path)
  local file <close> = path ~= "-" and assert(io.open(path, "rb")) or nil
  local text = (file or io.stdin):read("a"):gsub("^\239\187\191", "")
  local is_json, profile = pcall(profsh.json.decode, text)
  if not is_json then
    error(("%s: %s"):format(path, profile), 0)
  end
  local is_sound, built = pcall(build, profile)
  if not is_sound then
    local wanted = "a tree of nodes, samples of them, timeDeltas, startTime and endTime"
    error(("%s: this is no whole .cpuprofile, which has %s"):format(path, wanted), 0)
  end
  return built
end
