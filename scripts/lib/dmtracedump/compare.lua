-- dmtracedump -d: two traces, method by method.
local methods = require("profsh.scripts.dmtracedump.methods")

local function key_of(method)
  return method.signature ~= "" and method.name .. " " .. method.signature or method.name
end

local function by_key(profile)
  local found = {}
  for _, method in ipairs(profile.alphabetical) do
    found[key_of(method)] = method
  end
  return found
end

--- Rows of name, old, new, change, new as a percentage of old, and each side's calls.
local function changes(old, new, amount)
  local rows, partners = {}, by_key(new)
  for _, before in ipairs(old.ranked) do
    local after = partners[key_of(before)]
    if after then
      local from, to = before[amount], after[amount]
      local change, percent = 0, 0
      if from ~= 0 then
        change, percent = to - from, 100 * to / from
      end
      local ratio = ("%.2f"):format(percent)
      local row = { before.name, from, to, change, ratio, before.calls, after.calls }
      row.rank = before.rank
      table.insert(rows, row)
    end
  end
  table.sort(rows, function(a, b)
    return a[4] > b[4] or a[4] == b[4] and a.rank < b.rank
  end)
  return rows
end

local function only_in(profile, other)
  local rows, partners = {}, by_key(other)
  for _, method in ipairs(methods.sorted(profile.ranked, "exclusive")) do
    if not partners[key_of(method)] then
      rows[#rows + 1] = { method.name, method.exclusive, method.inclusive, method.calls }
    end
  end
  return rows
end

local function write_html(title, columns, rows)
  io.write(('<h3>%s</h3>\n<table class="sortable">\n'):format(title))
  io.write("<tr><th>", table.concat(columns, "</th><th>"), "</th></tr>\n")
  for _, row in ipairs(rows) do
    io.write("<tr><td>", profsh.escape.html(row[1]), "</td><td>")
    io.write(table.concat(row, "</td><td>", 2), "</td></tr>\n")
  end
  io.write("</table>\n")
end

local function write_text(_, _, rows)
  for _, row in ipairs(rows) do
    io.write(
      profsh.escape.terminal(row[1]),
      " ",
      table.concat(row, " ", 2, math.min(#row, 5)),
      "\n"
    )
    io.write(row[6] and ("%d\n%d\n"):format(row[6], row[7]) or "")
  end
end

---@param old profsh.DmProfile
---@param new profsh.DmProfile
---@param options table
return function(old, new, options)
  local paired =
    { "Method", "Old (us)", "New (us)", "Change", "New / old, %", "Old calls", "New calls" }
  local single = { "Method", "Exclusive", "Inclusive", "Calls" }
  local write_table = options.html and write_html or write_text
  if options.html then
    io.write('<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>Two traces</title>\n')
    if options.sortable then
      io.write(
        ('<script src="%ssortable.js"></script>\n'):format(profsh.escape.html(options.sortable))
      )
    end
    io.write("</head><body>\n")
  end
  write_table("Exclusive time", paired, changes(old, new, "exclusive"))
  write_table("Inclusive time", paired, changes(old, new, "inclusive"))
  write_table("Only in the old trace", single, only_in(old, new))
  write_table("Only in the new trace", single, only_in(new, old))
  io.write(options.html and "</body></html>\n" or "")
end
