--- A metric over time, as a chart.
-- Each step has the sum within it; `live_bytes` and `live_count` are the level at its end.
-- @option --step TIME   The length of a step; by default there are about 30
-- @flag --by-thread   One line for each thread, all on one scale
-- @needs time
local STEPS, THREAD_STEPS, BAR_WIDTH, THREAD_LINES = 45, 60, 40, 20
local LEVELS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

if opts.step and opts.step < 1 then
  profsh.usage("--step takes a time above 0")
end

local info = trace:info()

local function highest(steps, so_far)
  for _, row in ipairs(steps) do
    so_far = math.max(so_far, math.abs(row.total))
  end
  return so_far
end

local function whole_chart(step)
  local steps = trace:timeline(step)
  local top = highest(steps, 1)
  return not opts.for_people and steps
    or steps:select("time", { [info.metric] = "total" }):add("chart", function(row)
      return profsh.format.bar(row[info.metric] / top, BAR_WIDTH)
    end, "text")
end

local function sparkline(steps, top)
  local marks = {}
  for index, row in ipairs(steps) do
    marks[index] = LEVELS[math.ceil(math.abs(row.total) / top * #LEVELS)] or "·"
  end
  return table.concat(marks)
end

local function thread_charts(step)
  local threads = trace:has("thread") and trace:group("tid", "thread") or trace:group("tid")
  local limit = opts.limit or opts.for_people and THREAD_LINES or 0
  local lines, points, top = {}, {}, 1
  for index, row in ipairs(limit > 0 and threads:head(limit) or threads) do
    local view = trace:where(row.tid and "tid == " .. row.tid or "tid == nil")
    if trace:has("thread") then
      view = view:where(("thread == %q"):format(row.thread))
    end
    lines[index] = view:timeline(step)
    top = highest(lines[index], top)
    for _, point in ipairs(opts.for_people and {} or lines[index]) do
      table.insert(points, { row.tid, row.thread, point.time, point.total })
    end
  end
  if not opts.for_people then
    local columns =
      { { "tid", "number" }, { "thread", "text" }, { "time", "ns" }, { "total", info.unit } }
    return profsh.table({ columns = columns, rows = points, facts = threads.facts })
  end
  local charts = threads:add("chart", function(_, index)
    return lines[index] and sparkline(lines[index], top)
  end, "text")
  return charts:select("tid", "total", trace:has("thread") and "thread" or "events", "chart"), top
end

local step = opts.step or trace:time_step(opts.by_thread and THREAD_STEPS or STEPS)
local title = "Every " .. profsh.format.duration(step)
if opts.format == "html" and not opts.step then
  show(trace:picture("timeline"), "Timeline")
elseif opts.by_thread then
  local rows, top = thread_charts(step)
  show(
    rows,
    top and ("%s; █ is %s"):format(title, profsh.format.value(top, info.unit)) or title,
    { limit = THREAD_LINES }
  )
else
  show(whole_chart(step), title)
end
