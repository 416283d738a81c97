-- Writes tables as the agent's text file, which profsh and other readers of that format can open.
local text = profsh.escape.terminal

-- The same input gives the same bytes, so the date that parsers expect is a fixed one.
local DATE = "Thu Jan  1 00:00:00 1970"
local RANKED = "rank   self  accum   count trace "

local function method_of(row)
  local stack = row.trace.stack
  return stack[1] and text(stack[#stack].name:match("^(.*)%(")) or "<empty trace>"
end

local function type_of(row)
  return math.type(row.type) and ("0x%x"):format(row.type) or text(row.type or "<unknown>")
end

local function in_ms(ns)
  return (ns + 500000) // 1000000
end

--- One function for each table. It returns the table's title, what follows BEGIN, its headings, and
--- a function for the end of a row.
local FORMS = {}

function FORMS.samples(total)
  return "CPU SAMPLES",
    ("(total = %d)"):format(total),
    RANKED .. "method",
    function(row)
      return ("%7d %5d %s"):format(row.cost, row.trace.number, method_of(row))
    end
end

function FORMS.times(total)
  return "CPU TIME (ms)",
    ("(total = %d)"):format(in_ms(total)),
    RANKED .. "method",
    function(row)
      return ("%7d %5d %s"):format(row.count, row.trace.number, method_of(row))
    end
end

function FORMS.monitor(total)
  return "MONITOR TIME",
    ("(total = %d ms)"):format(in_ms(total)),
    RANKED .. "monitor",
    function(row)
      return ("%7d %5d %s (Java)"):format(row.count, row.trace.number, type_of(row))
    end
end

function FORMS.sites()
  local headings = "          percent          live          alloc'ed  stack class\n"
    .. " rank   self  accum     bytes objs     bytes  objs trace name"
  return "SITES",
    "(ordered by live bytes)",
    headings,
    function(row)
      local allocated = ("%9d %5d"):format(row.alloc_bytes or 0, row.alloc_count or 0)
      return ("%9d %4d %s %5d %s"):format(
        row.cost,
        row.count,
        allocated,
        row.trace.number,
        type_of(row)
      )
    end
end

local function write_table(rows)
  local title, about, headings, rest_of = FORMS[rows.name](rows.total)
  io.write(("%s BEGIN %s %s\n%s\n"):format(title, about, DATE, headings))
  local sum, whole = 0, math.max(rows.total, 1)
  local lead = rows.name == "sites" and " " or ""
  for rank, row in ipairs(rows) do
    sum = sum + row.cost
    io.write(lead, ("%4d %5.2f%% %5.2f%% "):format(rank, 100 * row.cost / whole, 100 * sum / whole))
    io.write(rest_of(row), "\n")
  end
  io.write(title, " END\n")
end

local function write_threads(trace, traces)
  local is_wanted = {}
  for _, entry in ipairs(traces) do
    is_wanted[entry.tid or false] = entry.tid
  end
  for _, kind in ipairs(next(is_wanted) and trace:info().kinds or {}) do
    local view = trace:kind(kind.name)
    local is_named = view:has("tid") and view:has("thread")
    for _, row in ipairs(is_named and view:group("tid", "thread"):sort("tid") or {}) do
      if row.tid and is_wanted[row.tid] then
        local line = 'THREAD START (obj=0, id = %d, name="%s", group="")\n'
        io.write(line:format(row.tid, text(row.thread or "")))
        is_wanted[row.tid] = nil
      end
    end
  end
end

---@param trace profsh.Trace
---@param tables table from hprof.tables
return function(trace, tables)
  io.write("JAVA PROFILE 1.0.1, created ", DATE, "\n\nWritten by profsh.\n\n--------\n\n")
  write_threads(trace, tables.traces)
  for _, entry in ipairs(tables.traces) do
    io.write("TRACE ", entry.number, entry.tid and (": (thread=%d)\n"):format(entry.tid) or ":\n")
    for depth = #entry.stack, 1, -1 do
      io.write("\t", text(entry.stack[depth].name), "\n")
    end
    io.write(#entry.stack == 0 and "\t<empty>\n" or "")
  end
  for _, rows in ipairs(tables) do
    write_table(rows)
  end
end
