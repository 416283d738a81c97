--- The heap at its peak, from Valgrind's massif.
-- @detect shape /^desc: .*\ncmd: .*\n(.*\n){0,50}?time_unit: /

local function frame_of(text)
  local address, rest = text:match("^0x(%x+): (.*)")
  if not address then
    return text:find("^in %d+ places?, ") and "[below threshold]" or text
  end
  local name, module = rest:match("^(.*) %(in (.*)%)$")
  local file, line
  if not name then
    name, file, line = rest:match("^(.*) %((.*):(%d+)%)$")
  end
  name = name or rest
  return {
    name = name ~= "???" and name or nil,
    module = module and module:match("[^/]*$"),
    file = file,
    line = line and math.tointeger(tonumber(line)),
    address = tonumber(address, 16),
  }
end

--- Adds a node to a snapshot's tree. `open` has the nodes that await children, the root first.
local function add_node(snapshot, children, bytes, text)
  local open = snapshot.open
  local node = { text = text, own = bytes, awaited = children, parent = open[#open] }
  if node.parent then
    node.parent.own, node.parent.awaited = node.parent.own - bytes, node.parent.awaited - 1
  end
  table.insert(snapshot.nodes, node)
  table.insert(open, node)
  while open[#open] and open[#open].awaited == 0 do
    table.remove(open)
  end
  snapshot.is_whole = #open == 0
end

--- The snapshot marked as the peak, or else the last of the largest that have a tree.
local function choose(best, snapshot)
  local is_better = not best or snapshot.is_peak or not best.is_peak and snapshot.size >= best.size
  return is_better and snapshot or best
end

--- Whether a line that lacks its newline can still be whole, and end the file.
local function is_last_of_snapshot(line)
  for _, ending in ipairs({ "^$", "=empty$", ":%d+%)$", "%(in .*%)$", "%%%)$", "etc%.$" }) do
    if line:find(ending) then
      return true
    end
  end
  return false
end

local function find_peak(input, builder)
  local best, snapshot, is_finished, damaged_line
  for raw_line, number, has_newline in input:lines() do
    local line = raw_line:match("^.*%S") or ""
    local key, value = line:match("^([%a_]+)[=:] ?(.*)")
    local indent, children, bytes, text = line:match("^( *)n(%d+): (%d+) ?(.*)")
    children, bytes = children and math.tointeger(children), bytes and math.tointeger(bytes)
    if not has_newline and not is_last_of_snapshot(line) then
      is_finished = false
    elseif key == "cmd" then
      builder:fact("command", value)
    elseif key == "snapshot" then
      if snapshot and not is_finished then
        damaged_line = damaged_line or number
      end
      snapshot, is_finished = { name = value, size = 0, nodes = {}, open = {} }, false
    elseif key == "mem_heap_B" and snapshot then
      snapshot.size = tonumber(value) or 0
    elseif key == "heap_tree" and snapshot then
      snapshot.is_peak, is_finished = value == "peak", value == "empty"
    elseif children and bytes and snapshot and not is_finished and #indent == #snapshot.open then
      add_node(snapshot, children, bytes, text)
      if snapshot.is_whole then
        best, is_finished = choose(best, snapshot), true
      end
    elseif snapshot and not key and line:find("^[^#]") then
      damaged_line = damaged_line or number
    end
  end
  local problem = damaged_line and ("line %d: a snapshot is damaged"):format(damaged_line)
  return best, problem or not is_finished and "the file is cut short" or nil
end

return function(_, input)
  local builder =
    profsh.builder({ kind = "heap", metrics = { live_bytes = "bytes" }, snapshot = true })
  local peak, problem = find_peak(input, builder)
  if not peak then
    error(problem or "no snapshot has a tree; record with --detailed-freq=1", 0)
  elseif problem then
    builder:warn(problem .. "; only whole snapshots were considered")
  end
  if not peak.is_peak then
    builder:note("no snapshot is marked as the peak, so this is the largest that has a tree")
  end
  builder:fact("snapshot", peak.name)
  for _, node in ipairs(peak.nodes) do
    node.frame = node.parent and frame_of(node.text)
    if node.own > 0 then
      local stack, link = {}, node -- a child is its parent's caller, and the root is no frame
      while link.parent do
        table.insert(stack, link.frame)
        link = link.parent
      end
      builder:add(stack, node.own)
    end
  end
  return builder:finish()
end
