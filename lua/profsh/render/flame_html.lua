-- The data of a page's flame graph, which assets/flame.js draws. Each choice of metric, thread and
-- direction is a graph of its own, pruned from the whole trace, so that its numbers are exact.
local colours = require("profsh.present.flame_colours")
local escape = require("profsh.escape")
local layout = require("profsh.present.flame_layout")
local page = require("profsh.render.page")
local trace_parts = require("profsh.present.trace_parts")

local flame_html = {}

--- Boxes in the graph that shows first, and in all the others together.
local FIRST_BOXES, OTHER_BOXES = 30000, 70000
local MOST_METRICS, MOST_THREADS = 10, 24
--- Each graph takes a pass over the stacks, so past this many events fewer threads get one.
local MANY_EVENTS, MOST_THREADS_OF_MANY = 300000, 8

local function new_encoder()
  local functions, numbers, palette, shades = page.function_list(), {}, {}, {}
  local function number_of(box)
    local frame = box.frame
    return functions:number(box.name, frame and frame.signature, frame and frame.module)
  end
  local function encode(flame)
    local rows = {}
    for index, box in ipairs(flame.boxes) do
      local colour, key = colours.of(box, flame.is_difference), box.frame or box.name
      if not shades[colour] then
        shades[colour] = #palette
        table.insert(palette, ("#%06x"):format(colour))
      end
      numbers[key] = numbers[key] or number_of(box)
      rows[index] = ("%d,%d,%d,%d,%d,%d"):format(
        box.depth,
        numbers[key],
        box.total,
        box.self,
        box.before,
        shades[colour]
      )
    end
    return {
      cells = table.concat(rows, ","), -- as text, which is parsed only if the graph is chosen
      unit = flame.facts.unit,
      isDifference = flame.is_difference,
      caption = escape.terminal(layout.caption(flame)),
      leftOut = flame.left_out and escape.terminal(flame.left_out),
    }
  end
  local function finish(data)
    data.functions, data.palette = functions:data(), palette
    return page.widget("flame", data)
  end
  return encode, finish
end

--- The metrics, each with the threads to offer, and the number of those in all.
---@return table[], integer
local function choices_of(trace)
  local metrics, count = trace_parts.metrics(trace, MOST_METRICS), 0
  for index, metric in ipairs(metrics) do
    local limit = MOST_THREADS
    if metric.trace:info().events > MANY_EVENTS then
      limit = index == 1 and MOST_THREADS_OF_MANY or 0
    end
    local threads, total = trace_parts.threads(metric.trace, limit)
    if total > 1 then
      metric.threads, metric.other_threads = threads, total - #threads
    else
      metric.threads, metric.other_threads = {}, 0
    end
    table.insert(metric.threads, 1, { name = "All threads", trace = metric.trace })
    count = count + #metric.threads
  end
  return metrics, count
end

---@param trace profsh.Trace
---@param options {bottom_up?: boolean, limit?: integer}
---@return string
function flame_html.of_trace(trace, options)
  local encode, finish = new_encoder()
  local metrics, count = choices_of(trace)
  local data = { metrics = {}, direction = options.bottom_up and 1 or 0 }
  local spare, graphs_left = OTHER_BOXES, 2 * count - 1
  local function graph_of(view, direction, is_signed)
    local is_first = view == trace and direction == data.direction
    local limit = is_first and FIRST_BOXES or math.max(spare // graphs_left, 1)
    local flame = layout.of_trace(
      direction == 1 and view:invert() or view,
      options.limit or limit,
      0,
      is_signed
    )
    if not is_first then
      spare, graphs_left = spare - #flame.boxes, graphs_left - 1
    end
    return encode(flame)
  end
  for index, metric in ipairs(metrics) do
    local threads, is_signed = {}, trace_parts.is_signed(metric.trace)
    for position, thread in ipairs(metric.threads) do
      local graphs = { graph_of(thread.trace, 0, is_signed), graph_of(thread.trace, 1, is_signed) }
      threads[position] = { name = escape.terminal(thread.name), graphs = graphs }
      if thread.trace ~= trace then
        thread.trace:close() -- frees its weights
      end
    end
    data.metrics[index] = {
      name = escape.terminal(metric.name),
      threads = threads,
      otherThreads = metric.other_threads,
    }
  end
  return finish(data)
end

--- One graph, without choices.
---@param root profsh.Node
---@param limit? integer
---@return string
function flame_html.of_tree(root, limit)
  local encode, finish = new_encoder()
  local trace, most = require("profsh.trace.state").trace_of_tree(root), limit or FIRST_BOXES
  local flame = trace and layout.of_trace(trace, most, 0) or layout.of_trees(root, nil, most, 0)
  local threads = { { name = "", graphs = { encode(flame) } } }
  return finish({ metrics = { { name = "", threads = threads, otherThreads = 0 } }, direction = 0 })
end

return flame_html
