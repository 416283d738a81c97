--- The counted stacks that bpftrace prints for a map, and bcc's profile and offcputime.
-- @detect shape /^@\w*\[.*\n(    |\t)\S/
-- @detect shape /^    - {2,}.* \(\d+\)\s*\n {8}\d+\s*$/
-- @detect marker /^Attach(ing|ed) \d+ probes?/

--- "chip+30", "chip+0x1e [quarry]", "55b86526520e chip+21 (/dir/quarry)" or "0x7fb70fed44a3".
local function parse_frame(line)
  local text = line:match("^%s*(.*%S)")
  local address, rest = text:match("^(%x%x%x%x%x+) (.+)")
  address = address and address:match("^.*%d.*") -- not a word such as "decade"
  text = address and rest or text
  local name, module = text:match("^(.+) %[([^%[%]]+)%]$")
  if line:find("^\t") then
    name, module = text:match("^(.+) %(([/%[].*)%)$")
  end
  name = (name or text):gsub("%+0?x?%x+$", "")
  address = address or name:match("^0x(%x+)$")
  local frame = { address = address and tonumber(address, 16) }
  if name ~= "[unknown]" and not name:find("^0x%x+$") then
    frame.name, frame.module = name, module and module:match("[^/]*$")
  end
  return frame
end

local function parse_count(text)
  return math.tointeger(text) or error(("the count%s overflows 64 bits"):format(text), 0)
end

--- Reads the next line into an entry of bpftrace, and sets its count if the line ends it. Whatever
--- is no stack is part of the thread's name.
local function add_keys(entry, text)
  local keys, value = text:match("^(.*)%]:(.*)$")
  entry.count = value and value:find("^ %-?%d+$") and parse_count(value)
  entry.is_over = entry.count or keys and not text:find(",$")
  keys = (entry.is_over and keys or text):gsub("^[, ]+", ""):gsub("[, ]+$", "")
  if keys ~= "" then
    entry.thread = entry.thread and entry.thread .. ", " .. keys or keys
  end
end

--- The same for bcc. A frame has been dealt with, so this is the line of the process or the count.
local function add_ending(entry, line)
  local thread, pid = line:match("^    %-  +(.*) %((%d+)%)$")
  if thread then
    entry.thread, entry.pid = thread, math.tointeger(pid)
  else
    entry.count = entry.pid and math.tointeger(line:match("^ +(%d+)$") or "")
    entry.is_over = true
  end
end

--- Calls `add` for each entry, whether or not it is whole.
local function each_entry(input, add)
  local frames, entry = {}, nil
  for text, number, has_newline in input:lines() do
    local line = text:match("^.*%S") or ""
    local map, keys = line:match("^@([%w_]*)%[(.*)")
    local is_frame = line:find("^\t%S") or line:find("^    %S") and not line:find("^    %-  ")
    if entry and (map or not line:find("^[%s,%]]")) then
      add(entry)
      entry = nil
    end
    if not entry and (map or line:find("^    %S")) then
      entry = { map = map, line = number, stack = {} }
    end
    if entry and line ~= "    --" then
      if is_frame then
        frames[line] = frames[line] or parse_frame(line)
        table.insert(entry.stack, 1, frames[line])
      elseif entry.map then
        add_keys(entry, keys or line)
      else
        add_ending(entry, line)
      end
    end
    if entry and entry.is_over then
      entry.may_be_cut = not has_newline
      add(entry)
      entry = nil
    end
  end
  if entry then
    add(entry)
  end
end

--- Both tools print a map in rising order, so a last count that breaks the order has lost digits.
local function has_lost_digits(entry, earlier)
  if not (entry.count and entry.may_be_cut and earlier) then
    return false
  end
  for index = 2, #earlier do
    if earlier[index].count < earlier[index - 1].count then
      return false
    end
  end
  return entry.count < earlier[#earlier].count
end

return function(_, input)
  local maps, names, damaged = {}, {}, {}
  each_entry(input, function(entry)
    local name = entry.map ~= "" and entry.map or "samples"
    if has_lost_digits(entry, maps[name]) then
      entry.count = nil
    end
    if entry.count and not maps[name] then
      maps[name] = {}
      table.insert(names, name)
    end
    if entry.count then
      table.insert(maps[name], entry)
      maps[name].has_stacks = maps[name].has_stacks or #entry.stack > 0
    end
    local is_histogram = entry.map and entry.is_over and not entry.may_be_cut
    if not entry.count and not is_histogram then
      table.insert(damaged, entry.line)
    end
  end)
  local builder
  for _, name in ipairs(names) do
    if maps[name].has_stacks then
      builder = builder and builder:kind({ kind = name }) or profsh.builder({ kind = name })
      for _, entry in ipairs(maps[name]) do
        builder:add(entry.stack, { samples = entry.count, thread = entry.thread, pid = entry.pid })
      end
    end
  end
  if not builder then
    error("it holds no whole, counted stack; use a map such as @[kstack, ustack] = count()", 0)
  elseif damaged[1] then
    local text = "line %d: a stack is damaged or cut short, and was skipped (%d in all)"
    builder:warn(text:format(damaged[1], #damaged))
  end
  return builder:finish()
end
