-- Seeded random views of a page, each with the numbers that the command line gives for it.
-- tests/consumers/read_page.cjs reads the same from the page.
local support = require("support")

local format = profsh.format
local ROWS_SHOWN, MOST_NEIGHBOURS = 15, 100

local function open(paths, options)
  local trace = profsh.open(paths)
  for _, option in ipairs(options) do
    local verb, value = table.unpack(option)
    if verb == "base" then
      trace = trace:base(profsh.open(value))
    else
      trace = trace[verb == "event" and "kind" or verb](trace, value)
    end
  end
  return trace
end

local function spell_time(ns)
  return ("%dus"):format(ns // 1000)
end

local function choose_measure(random, trace, options, kinds)
  local info = trace:info()
  local name = random(kinds or { info.kind })
  for _, kind in ipairs(info.kinds) do
    local metric = kind.name == name and random(kind.metrics).name
    if metric and (info.difference or trace:kind(name):metric(metric):total() ~= 0) then
      table.insert(options, { "event", name })
      table.insert(options, { "metric", metric })
      return trace:kind(name):metric(metric)
    end
  end
  return trace
end

local function choose_events(random, trace, options)
  local key = random({ "tid", "thread" })
  local threads = trace:has(key) and trace:group(key):head(4) or {}
  for _ = 1, #threads > 0 and random(0, 2) or 0 do
    local thread = threads[random(#threads)][key]
    if thread then
      table.insert(options, { "thread", tostring(thread) })
    end
  end
  local info = trace:info()
  if info.last_time and random(3) > 1 then
    local middle = (info.first_time + info.last_time) // 2
    table.insert(options, { "from", spell_time(random(info.first_time, middle)) })
    table.insert(options, { "to", spell_time(random(middle, info.last_time)) })
  end
end

local function any_name(random, trace)
  local rows = trace:functions():sort("-total", "name")
  local name = #rows > 0 and rows[random(math.min(#rows, 25))].name
  return name ~= "(no stack)" and name or "no such function"
end

local function line_of(row, columns, facts, is_difference)
  local words = { row.name }
  for _, column in ipairs(columns) do
    table.insert(words, row[column] or "-")
  end
  for _, column in ipairs(is_difference and {} or columns) do
    table.insert(words, format.value(row[column], facts.unit))
    table.insert(words, row[column] and format.percent(row[column] / facts.total) or "")
  end
  return table.concat(words, " ")
end

local function neighbour_lines(rows, is_difference)
  local lines = {}
  for _, row in ipairs(rows) do
    if row.total ~= 0 then
      table.insert(lines, line_of(row, { "total" }, rows.facts, is_difference))
    end
  end
  assert(#lines <= MOST_NEIGHBOURS)
  table.sort(lines)
  return lines
end

local function signed(value, unit)
  return (value > 0 and "+" or "") .. format.value(value, unit)
end

--- The threads of a view go to one call, as on the command line.
local function apply(trace, options)
  local threads = {}
  for _, option in ipairs(options) do
    if option[1] == "thread" then
      table.insert(threads, option[2])
    else
      trace = trace[option[1] == "event" and "kind" or option[1]](trace, option[2])
    end
  end
  return threads[1] and trace:thread(table.unpack(threads)) or trace
end

local function matched_text(trace, name, is_difference)
  local cost = trace:include("/^" .. profsh.escape.regex(name) .. "$/"):total()
  if is_difference then
    return "Matched " .. signed(cost, trace:info().unit)
  end
  return "Matched " .. format.percent(cost ~= 0 and cost / trace:total() or 0)
end

local function expected_of(trace, searched, picked)
  local rows, is_difference = trace:functions(), trace:info().difference
  local facts = rows.facts
  local expected = { heading = "100% = " .. format.amount(facts.total, facts), matched = "" }
  if is_difference then
    expected.heading = "change " .. signed(facts.total, facts.unit)
  end
  expected.functions = {}
  for _, row in ipairs(searched and {} or rows) do
    if #expected.functions < ROWS_SHOWN and (row.self ~= 0 or (row.total or 0) ~= 0) then
      table.insert(expected.functions, line_of(row, { "self", "total" }, facts, is_difference))
    end
  end
  if searched then
    expected.matched = matched_text(trace, searched, is_difference)
  end
  expected.callers = neighbour_lines(trace:callers(picked), is_difference)
  expected.callees = neighbour_lines(trace:callees(picked), is_difference)
  return expected
end

local function link_of(options)
  local parts = {}
  for index, option in ipairs(options) do
    local value = option[2]:gsub("%W", function(character)
      return ("%%%02X"):format(character:byte())
    end)
    parts[index] = option[1] .. "=" .. value
  end
  return "#" .. table.concat(parts, "&")
end

local function random_view(random, whole, input)
  local options = {}
  local measured = input.keeps_metric and whole
    or choose_measure(random, whole, options, input.kinds)
  choose_events(random, measured, options)
  local has_stacks = measured:info().stacks ~= "arcs"
  for _ = 1, has_stacks and random(0, 2) or 0 do
    local name = any_name(random, apply(whole, options))
    table.insert(options, { random({ "focus", "hide", "hide", "exclude" }), name })
  end
  local trace = apply(whole, options)
  local searched = has_stacks and random(3) == 1 and any_name(random, measured) or nil
  local picked = any_name(random, trace)
  table.insert(options, { "callers", picked })
  table.insert(options, { "view", random({ "top-down", "bottom-up", "chart", "tree" }) })
  if searched then
    table.insert(options, { "search", searched })
  end
  local facts = trace:functions().facts
  return {
    link = link_of(options),
    expected = expected_of(trace, searched, picked),
    total = facts.total,
  }
end

--- Writes the page of `report` for an input into the folder, and returns some views of it.
---@param input {name: string, paths: string[], options?: string[][], kinds?: string[],
---  keeps_metric?: boolean}
---@return {name: string, file: string, views: table[]}
return function(folder, input, seed, count)
  local file, random, views = ("views-%d.html"):format(seed), support.generator(seed), {}
  local words = { "report", "-o", folder .. "/" .. file, table.unpack(input.paths) }
  for _, option in ipairs(input.options or {}) do
    table.move({ "--" .. option[1], option[2] }, 1, 2, #words + 1, words)
  end
  support.output(words)
  support.messages(function()
    local whole = open(input.paths, input.options or {})
    assert(#whole:functions() > 1, input.name .. " has nothing to compare")
    for index = 1, count do
      views[index] = random_view(random, whole, input)
    end
  end)
  return { name = "has the command line's numbers for " .. input.name, file = file, views = views }
end
