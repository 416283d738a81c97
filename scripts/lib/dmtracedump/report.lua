-- The four tables of dmtracedump, as text or inside HTML.
local methods = require("profsh.scripts.dmtracedump.methods")

local INDENT = (" "):rep(15)
local NO_SHARE, INNER_RULE = INDENT .. (" "):rep(7), INDENT .. ("+"):rep(25) .. "\n"
local SHARE = INDENT .. "%5.1f%% "
local METHOD_RULE, GROUP_RULE = ("-"):rep(52) .. "\n", ("-"):rep(45) .. "\n"

local write = io.write

local function percent(part, whole)
  return whole ~= 0 and 100 * part / whole or 0
end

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

--- Precomputes what differs between text and HTML, and each method's strings, indexed by its
--- alphabetical position.
local function style_of(profile, is_html)
  local escape = is_html and profsh.escape.html or profsh.escape.terminal
  local links, wide_links, texts, out_of = {}, {}, {}, {}
  for place, method in ipairs(profile.alphabetical) do
    local label, signature = "[" .. method.rank .. "]", method.signature
    links[place] = is_html and ('<a href="#m%d">%s</a>'):format(method.rank, label) or label
    wide_links[place] = (" "):rep(6 - #label) .. links[place]
    texts[place] = escape(signature ~= "" and method.name .. " " .. signature or method.name)
      .. "\n"
    out_of[place] = ("/%-6d "):format(method.calls + method.recursive_calls)
  end
  return {
    is_html = is_html,
    escape = escape,
    links = links,
    wide_links = wide_links,
    texts = texts,
    out_of = out_of,
    shares = formatted(SHARE, 10),
    calls = formatted(" %6d"),
    times = formatted("%9d "),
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
    local share, running = percent(method.exclusive, profile.total), percent(sum, profile.total)
    local numbers = ("%9d  %6.2f %6.2f  "):format(method.exclusive, share, running)
    write(numbers, style.links[method.alphabetical], " ", style.texts[method.alphabetical])
  end
end

--- Writes one line for each caller or callee. Calls are shown out of all calls of the callee, which
--- is `callee` for callers, and otherwise the line's own method. `whole` is the base of the
--- percentages; it is nil for recursive frames, which show none.
local function write_lines(style, edges, relatives, whole, callee)
  local links, texts, out_of, shares = style.wide_links, style.texts, style.out_of, style.shares
  local call_texts, time_texts, calls, times = style.calls, style.times, edges.calls, edges.times
  local twice = whole and 2 * whole
  for index = 1, #relatives do
    local relative = relatives[index]
    local time, share_text = times[relative], NO_SHARE
    if whole then
      local halves = 2000 * time + whole -- only printf knows which way a tie goes
      share_text = halves % twice ~= 0 and shares[halves // twice]
        or SHARE:format(100 * time / whole)
    end
    -- Writing the parts is faster than joining them into a new string first.
    local call_text, time_text = call_texts[calls[relative]], time_texts[time]
    write(
      share_text,
      links[relative],
      call_text,
      out_of[callee or relative],
      time_text,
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
      ("%-6s %5.1f%%                "):format(
        "[" .. method.rank .. "]",
        percent(time, profile.total)
      ),
      ("%6d+%-6d %9d "):format(method.calls, method.recursive_calls, time),
      style.texts[method.alphabetical],
      ("%20.1f%%   excl %23d\n"):format(percent(own, time), own)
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

local function write_groups(profile, style, by_exclusive, key)
  local columns = "   Cycles %/total Cumul.%  Calls+Recur  " .. key:gsub("^.", string.upper)
  heading(style, key, ("Exclusive time by %s name"):format(key), columns)
  local sum = 0
  for _, group in ipairs(groups_of(by_exclusive, key)) do
    if group.exclusive == 0 then
      break
    end
    sum = sum + group.exclusive
    local share, running = percent(group.exclusive, profile.total), percent(sum, profile.total)
    write(GROUP_RULE, ("%9d %7.1f %7.1f "):format(group.exclusive, share, running))
    write(("%6d+%-6d "):format(group.calls, group.recursive_calls), style.escape(group.name), "\n")
    local within = 0
    for _, method in ipairs(group) do
      within = within + method.exclusive
      share, running = percent(method.exclusive, group.exclusive), percent(within, group.exclusive)
      local bare = key == "class" and style.escape(method.method .. " " .. method.signature)
      write(
        ("%9d %9d %7.1f %7.1f "):format(method.exclusive, method.inclusive, share, running),
        ("%6d+%-6d %s "):format(
          method.calls,
          method.recursive_calls,
          style.links[method.alphabetical]
        ),
        bare and bare .. "\n" or style.texts[method.alphabetical]
      )
    end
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
