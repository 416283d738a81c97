-- jprof's HTML. Its lines are laid out as the original's, since people's scripts parse them.
local each_thread = require("profsh.scripts.common.each_thread")

local html = profsh.escape.html

--- "(12.3%)", and the space that lines it up with one of two digits.
local function share(percent)
  return ("(%.1f%%)"):format(percent), percent < 10 and " " or ""
end

--- The functions by falling inclusive count, each with its callers and callees.
local function functions_of(trace, first_index)
  local functions, by_key = {}, {}
  for _, row in ipairs(trace:functions():sort("-total", "name")) do
    if row.name ~= "(no stack)" then
      row.index, row.callers, row.callees = first_index + #functions, {}, {}
      functions[#functions + 1], by_key[profsh.function_key(row.name, row.signature, row.module)] =
        row, row
    end
  end
  for _, edge in ipairs(trace:edges():sort("-every")) do
    local caller =
      by_key[profsh.function_key(edge.caller, edge.caller_signature, edge.caller_module)]
    local callee =
      by_key[profsh.function_key(edge.callee, edge.callee_signature, edge.callee_module)]
    table.insert(caller.callees, { callee, edge.every })
    table.insert(callee.callers, { caller, edge.every })
  end
  return functions
end

local function write_relatives(write, own, relatives, total)
  for _, entry in ipairs(relatives) do
    local relative, count = entry[1], entry[2]
    local percent, pad = share(100 * count / total)
    write((" "):rep(22), ('<A href="#%d">%8d %s%s '):format(relative.index, count, percent, pad))
    write(html(relative.name), "</A>", relative == own and " (self)\n" or "\n")
  end
end

local function write_hierarchy(write, functions, total, tid)
  write(("<h2><A NAME=hier_%d></A><center>Hierarchical Profile</center></h2><hr>\n"):format(tid))
  write("<pre>\n index  Count         Hits      Function Name\n")
  for _, row in ipairs(functions) do
    write_relatives(write, row, row.callers, total)
    write(("%6d %6d %s%s "):format(row.index, row.self, share(row.self * 1000 // total / 10)))
    local percent, pad = share(row.total * 1000 // total / 10)
    write(("<a name=%d>%8d %s</a>%s <b>"):format(row.index, row.total, percent, pad))
    write(html(row.name), "</b>\n")
    write_relatives(write, row, row.callees, total)
    write("<hr>\n")
  end
  write("</pre>\n")
end

local function write_flat(write, functions, total, tid)
  write(("<h2><A NAME=flat_%d></A><center>Flat Profile</center></h2><br>\n<pre>\n"):format(tid))
  write(("Total hit count: %d\nCount %%Total  Function Name\n"):format(total))
  table.sort(functions, function(a, b)
    return a.self > b.self or a.self == b.self and a.index < b.index
  end)
  for _, row in ipairs(functions) do
    if row.self > 0 then
      write(('<a href="#%d">%3d   %.1f     '):format(row.index, row.self, 100 * row.self / total))
      write(html(row.name), "</a>\n")
    end
  end
  write("</pre>\n")
end

--- Writes one report. Returns the first index that is free for the next report's anchors.
local function write_report(write, trace, tid, first_index)
  local functions, total = functions_of(trace, first_index), trace:total()
  local title = tid and ("<hr><A NAME=thread_%d><b>Thread: %d</b></A><p>"):format(tid, tid) or ""
  tid = tid or 0
  write(("<center>%s<A href=#flat_%d>flat</A><b> | </b>"):format(title, tid))
  write(("<A href=#hier_%d>hierarchical</A></center>\n"):format(tid))
  write_hierarchy(write, functions, math.max(total, 1), tid) -- avoids a division by zero
  write_flat(write, functions, total, tid)
  return first_index + #functions
end

local function write_thread_reports(write, trace, threads, only_thread)
  local tids, next_index = {}, 1
  for _, thread in ipairs(threads) do
    if not only_thread or thread.tid == only_thread then
      table.insert(tids, thread.tid)
    end
  end
  each_thread(trace, tids, function(view, tid)
    next_index = write_report(write, view, tid, next_index)
  end)
end

---@param write fun(...: string)
---@param trace profsh.Trace
---@param threads? profsh.Table
---@param only_thread? integer
return function(write, trace, threads, only_thread)
  write('<html><head><meta charset="utf-8"><title>jprof report</title></head><body>\n')
  write("<h1><center>jprof report</center></h1>\n", threads and "<hr>Threads:<p><pre>\n" or "")
  for index, thread in ipairs(threads or {}) do
    write(('   <a href="#thread_%d">%d</a>  '):format(thread.tid, thread.tid))
    write(index % 10 == 0 and "\n" or "")
  end
  write(threads and "</pre>" or "")
  if threads then
    write_thread_reports(write, trace, threads, only_thread)
  else
    write_report(write, trace, nil, 1)
  end
  write("</body></html>\n")
end
