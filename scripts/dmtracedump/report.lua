-- The four tables of dmtracedump, as text or inside HTML.
local methods = require("dmtracedump.methods")

local RELATIVE_LINE = (" "):rep(15) .. "%s %s %6d/%-6d %9d %s\n"

local write = io.write

local function percent(part, whole)
  return whole ~= 0 and 100 * part / whole or 0
end

--- How the two forms differ. `texts` and `links` are made once for each method.
local function style_of(is_html)
  local escape = is_html and profsh.escape.html or profsh.escape.terminal
  local function cached(make)
    return setmetatable({}, {
      __index = function(known, method)
        known[method] = make(method)
        return known[method]
      end,
    })
  end
  local function link(method, width)
    local label = ("[%d]"):format(method.rank)
    local linked = is_html and ('<a href="#m%d">%s</a>'):format(method.rank, label) or label
    return (" "):rep(width - #label) .. linked
  end
  return {
    is_html = is_html,
    escape = escape,
    link = link,
    links = cached(function(method)
      return link(method, 6)
    end),
    texts = cached(function(method)
      return escape(
        method.signature ~= "" and method.name .. " " .. method.signature or method.name
      )
    end),
  }
end

local function heading(style, anchor, title, columns)
  if style.is_html then
    write(('</pre>\n<h2 id="%s">%s</h2>\n<pre>\n%s\n'):format(anchor, title, columns))
  else
    write(("\n%s\n\n%s\n\n%s\n"):format(("="):rep(70), title, columns))
  end
end

local function write_exclusive(profile, style)
  local title = ("Total cycles: %d\n\nExclusive time of each method, without its callees"):format(
    profile.total
  )
  heading(style, "exclusive", title, "    Usecs  self %  sum %  Method")
  local sum = 0
  for _, method in ipairs(methods.sorted(profile.ranked, "exclusive")) do
    if method.exclusive == 0 then
      break
    end
    sum = sum + method.exclusive
    local share, running = percent(method.exclusive, profile.total), percent(sum, profile.total)
    write(("%9d  %6.2f %6.2f  "):format(method.exclusive, share, running))
    write(style.link(method, 0), " ", style.texts[method], "\n")
  end
end

--- A line's calls are out of all the callee's: `callee` for parents, else each child's own.
local function write_relatives(style, groups, method, callee)
  for group = 1, 2 do
    local relatives = groups[group][method]
    if relatives and group == 2 then
      write((" "):rep(15), ("+"):rep(25), "\n")
    end
    local lines, links, texts = {}, style.links, style.texts
    for index = 1, relatives and #relatives or 0, 3 do
      local relative, time = relatives[index], relatives[index + 1]
      local counted = callee or relative
      lines[#lines + 1] = RELATIVE_LINE:format(
        group == 1 and ("%5.1f%%"):format(percent(time, method.inclusive)) or "      ",
        links[relative],
        relatives[index + 2],
        counted.calls + counted.recursive_calls,
        time,
        texts[relative]
      )
    end
    write(table.concat(lines))
  end
end

local function write_inclusive(profile, style)
  local title = "Inclusive time of each method, with its callers above and its callees below"
  heading(style, "inclusive", title, "index  %/total %/self  index     calls         usecs name")
  for _, method in ipairs(profile.ranked) do
    if method.inclusive == 0 then
      break
    end
    write(style.is_html and ('<a id="m%d"></a>'):format(method.rank) or "", ("-"):rep(52), "\n")
    write_relatives(style, profile.edges.parents, method, method)
    local label, share = ("[%d]"):format(method.rank), percent(method.inclusive, profile.total)
    write(("%-6s %5.1f%%%16s"):format(label, share, ""))
    write(("%6d+%-6d %9d "):format(method.calls, method.recursive_calls, method.inclusive))
    write(style.texts[method], "\n")
    local own = method.outer_exclusive
    write(("%20.1f%%   excl %23d\n"):format(percent(own, method.inclusive), own))
    write_relatives(style, profile.edges.children, method)
  end
end

--- Methods by "class" or by "method", with their sums, largest first.
local function groups_of(profile, key)
  local groups = {}
  for _, method in ipairs(methods.sorted(profile.ranked, "exclusive")) do
    local name = method[key]
    if method.is_listed then
      local group = groups[name]
      if not group then
        group =
          { name = name, exclusive = 0, calls = 0, recursive_calls = 0, alphabetical = math.huge }
        groups[name], groups[#groups + 1] = group, group
      end
      for _, sum in ipairs({ "exclusive", "calls", "recursive_calls" }) do
        group[sum] = group[sum] + method[sum]
      end
      group.alphabetical = math.min(group.alphabetical, method.alphabetical)
      table.insert(group, method)
    end
  end
  return methods.sorted(groups, "exclusive")
end

local function write_groups(profile, style, key)
  local columns = "   Cycles %/total Cumul.%  Calls+Recur  " .. key:gsub("^.", string.upper)
  heading(style, key, ("Exclusive time by %s name"):format(key), columns)
  local sum = 0
  for _, group in ipairs(groups_of(profile, key)) do
    if group.exclusive == 0 then
      break
    end
    sum = sum + group.exclusive
    local share, running = percent(group.exclusive, profile.total), percent(sum, profile.total)
    write(("-"):rep(45), ("\n%9d %7.1f %7.1f "):format(group.exclusive, share, running))
    write(("%6d+%-6d "):format(group.calls, group.recursive_calls), style.escape(group.name), "\n")
    local within = 0
    for _, method in ipairs(group) do
      within = within + method.exclusive
      share, running = percent(method.exclusive, group.exclusive), percent(within, group.exclusive)
      write(("%9d %9d %7.1f %7.1f "):format(method.exclusive, method.inclusive, share, running))
      write(("%6d+%-6d "):format(method.calls, method.recursive_calls), style.link(method, 0), " ")
      local bare = key == "class" and style.escape(method.method .. " " .. method.signature)
      write(bare or style.texts[method], "\n")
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
---@param is_html? boolean
return function(profile, is_html)
  local style = style_of(is_html)
  write(is_html and PAGE_START or "")
  write_exclusive(profile, style)
  write_inclusive(profile, style)
  write_groups(profile, style, "class")
  write_groups(profile, style, "method")
  write(is_html and "</pre></body></html>\n" or "")
end
