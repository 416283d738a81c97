-- The four tables of dmtracedump, as text or inside HTML.
local methods = require("profsh.scripts.dmtracedump.methods")

local INDENT = (" "):rep(15)
local NO_SHARE, INNER_RULE = INDENT .. (" "):rep(7), INDENT .. ("+"):rep(25) .. "\n"
local METHOD_RULE, GROUP_RULE = ("-"):rep(52) .. "\n", ("-"):rep(45) .. "\n"

local write = io.write

--- Returns a cache of formatted numbers: `cache[n]` is `form` applied to n / `scale`. Formatting
--- every number each time would take most of the time of a long report.
local function formatted(form, scale)
  return setmetatable({}, {
    __index = function(known, number)
      known[number] = form:format(scale and number / scale or number)
      return known[number]
    end,
  })
end

--- Returns a function that formats a part of a whole as a percentage, through such a cache. `scale`
--- is 10 if `form` shows one decimal, and 100 for two.
local function percentage(form, scale)
  local known = formatted(form, scale)
  return function(part, whole)
    if whole == 0 then
      return known[0]
    end
    local halves, twice = 200 * scale * part + whole, 2 * whole
    local is_tie = halves % twice == 0 -- only printf knows which way that goes
    return is_tie and form:format(100 * part / whole) or known[halves // twice]
  end
end

local line_share, group_share = percentage(INDENT .. "%5.1f%% ", 10), percentage("%7.1f ", 10)
local fine_share = percentage(" %6.2f", 100)
local total_share, own_share = percentage(" %5.1f%% ", 10), percentage("%20.1f%%", 10)
local call_texts, time_texts = formatted(" %6d"), formatted("%9d ")

--- Precomputes what differs between text and HTML, and each method's strings, indexed by its
--- alphabetical position.
local function style_of(profile, is_html)
  local escape = is_html and profsh.escape.html or profsh.escape.terminal
  local links, wide_links, texts, out_of, counts = {}, {}, {}, {}, {}
  local out_of_texts = formatted("/%-6d ")
  for place, method in ipairs(profile.alphabetical) do
    local label, signature = "[" .. method.rank .. "]", method.signature
    links[place] = is_html and ('<a href="#m%d">%s</a>'):format(method.rank, label) or label
    wide_links[place] = (" "):rep(6 - #label) .. links[place]
    texts[place] = escape(signature ~= "" and method.name .. " " .. signature or method.name)
      .. "\n"
    out_of[place] = out_of_texts[method.calls + method.recursive_calls]
    counts[place] = ("%6d+%-6d "):format(method.calls, method.recursive_calls)
  end
  return {
    is_html = is_html,
    escape = escape,
    links = links,
    wide_links = wide_links,
    texts = texts,
    out_of = out_of,
    counts = counts,
  }
end

local function heading(style, anchor, title, columns)
  if style.is_html then
    write(('</pre>\n<h2 id="%s">%s</h2>\n<pre>\n%s\n'):format(anchor, title, columns))
  else
    write(("\n%s\n\n%s\n\n%s\n"):format(("="):rep(70), title, columns))
  end
end

local function write_exclusive(profile, style, by_exclusive)
  local title = ("Total cycles: %d\n\nExclusive time of each method, without its callees"):format(
    profile.total
  )
  heading(style, "exclusive", title, "    Usecs  self %  sum %  Method")
  local sum = 0
  for _, method in ipairs(by_exclusive) do
    if method.exclusive == 0 then
      break
    end
    sum = sum + method.exclusive
    local share, running =
      fine_share(method.exclusive, profile.total), fine_share(sum, profile.total)
    local link, text = style.links[method.alphabetical], style.texts[method.alphabetical]
    write(time_texts[method.exclusive], share, running, "  ", link, " ", text)
  end
end

--- Writes one line for each caller or callee. Calls are shown out of all calls of the callee, which
--- is `callee` for callers, and otherwise the line's own method. `whole` is the base of the
--- percentages; it is nil for recursive frames, which show none.
local function write_lines(style, edges, relatives, whole, callee)
  local links, texts, out_of = style.wide_links, style.texts, style.out_of
  local calls, times = edges.calls, edges.times
  -- For so many lines, the file's own method is worth it: io.write takes twice as long.
  local output = io.output()
  for index = 1, #relatives do
    local relative = relatives[index]
    local time = times[relative]
    output:write(
      whole and line_share(time, whole) or NO_SHARE,
      links[relative],
      call_texts[calls[relative]],
      out_of[callee or relative],
      time_texts[time],
      texts[relative]
    )
  end
end

local function write_relatives(style, edges, side, method)
  local place = method.alphabetical
  local callee = side == edges.parents and place or nil
  local outer = edges:relatives(side, "outer", place)
  if outer then
    write_lines(style, edges, outer, method.inclusive, callee)
  end
  local inner = edges:relatives(side, "inner", place)
  if inner then
    write(INNER_RULE)
    write_lines(style, edges, inner, nil, callee)
  end
end

local function write_inclusive(profile, style, edges)
  local title = "Inclusive time of each method, with its callers above and its callees below"
  heading(style, "inclusive", title, "index  %/total %/self  index     calls         usecs name")
  for _, method in ipairs(profile.ranked) do
    if method.inclusive == 0 then
      break
    end
    write(style.is_html and ('<a id="m%d"></a>'):format(method.rank) or "", METHOD_RULE)
    write_relatives(style, edges, edges.parents, method)
    local time, own = method.inclusive, edges.outer_exclusive[method.alphabetical]
    write(
      ("%-6s"):format("[" .. method.rank .. "]"),
      total_share(time, profile.total),
      INDENT,
      style.counts[method.alphabetical],
      time_texts[time],
      style.texts[method.alphabetical],
      own_share(own, time),
      ("   excl %23d\n"):format(own)
    )
    write_relatives(style, edges, edges.children, method)
  end
end

--- Methods by "class" or by "method", with their sums, largest first.
local function groups_of(by_exclusive, key)
  local groups = {}
  for _, method in ipairs(by_exclusive) do
    local name = method[key]
    if method.is_listed then
      local group = groups[name]
      if not group then
        group =
          { name = name, exclusive = 0, calls = 0, recursive_calls = 0, alphabetical = math.huge }
        groups[name] = group
        table.insert(groups, group)
      end
      group.exclusive, group.calls = group.exclusive + method.exclusive, group.calls + method.calls
      group.recursive_calls = group.recursive_calls + method.recursive_calls
      group.alphabetical = math.min(group.alphabetical, method.alphabetical)
      table.insert(group, method)
    end
  end
  return methods.sorted(groups, "exclusive")
end

local function write_members(style, group, key)
  local sum = 0
  for _, method in ipairs(group) do
    sum = sum + method.exclusive
    local bare = key == "class" and style.escape(method.method .. " " .. method.signature)
    write(
      time_texts[method.exclusive],
      time_texts[method.inclusive],
      group_share(method.exclusive, group.exclusive),
      group_share(sum, group.exclusive),
      style.counts[method.alphabetical],
      style.links[method.alphabetical],
      " ",
      bare and bare .. "\n" or style.texts[method.alphabetical]
    )
  end
end

local function write_groups(profile, style, by_exclusive, key)
  local columns = "   Cycles %/total Cumul.%  Calls+Recur  " .. key:gsub("^.", string.upper)
  heading(style, key, ("Exclusive time by %s name"):format(key), columns)
  local sum = 0
  for _, group in ipairs(groups_of(by_exclusive, key)) do
    if group.exclusive == 0 then
      break
    end
    sum = sum + group.exclusive
    local share, running =
      group_share(group.exclusive, profile.total), group_share(sum, profile.total)
    write(GROUP_RULE, time_texts[group.exclusive], share, running)
    write(("%6d+%-6d "):format(group.calls, group.recursive_calls), style.escape(group.name), "\n")
    write_members(style, group, key)
  end
end

local PAGE_START = [[
<!DOCTYPE html>
<html><head><meta charset="utf-8"><title>Method trace</title></head><body>
<pre><a href="#exclusive">Exclusive</a> | <a href="#inclusive">Inclusive</a> | ]] .. [[
<a href="#class">Classes</a> | <a href="#method">Methods</a>
]]

---@param profile profsh.DmProfile
---@param edges profsh.DmEdges
---@param is_html? boolean
return function(profile, edges, is_html)
  local style, by_exclusive =
    style_of(profile, is_html), methods.sorted(profile.ranked, "exclusive")
  write(is_html and PAGE_START or "")
  write_exclusive(profile, style, by_exclusive)
  write_inclusive(profile, style, edges)
  write_groups(profile, style, by_exclusive, "class")
  write_groups(profile, style, by_exclusive, "method")
  write(is_html and "</pre></body></html>\n" or "")
end
