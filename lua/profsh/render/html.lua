-- Results as one page that needs nothing else: its style and scripts, from assets/, are inside it.
local core = require("profsh.core")
local escape = require("profsh.escape")
local grid = require("profsh.present.grid")
local html_table = require("profsh.render.html_table")
local page = require("profsh.render.page")

--- Without --limit: the rows that a table holds, and those that it shows at first.
local MOST_ROWS, ROWS_SHOWN = 2000, 50
--- Once a page has this many bytes, a table holds only the rows that it shows at first.
local NEARLY_FULL = 8500000
local MOST_MESSAGES, MOST_INPUTS = 20, 3
--- The lines of a summary that are figures, and so are set large.
local FIGURES = { total = true, duration = true, events = true, format = true }

local HEAD = [[
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="profsh %s">
<link rel="icon" href="data:,">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<header><h1>%s</h1></header>
<main>
]]

local function message_list(class, texts)
  local items = {}
  for index = 1, math.min(#texts, MOST_MESSAGES) do
    items[index] = ("<li><b>%s</b> %s</li>"):format(class, escape.html(texts[index]))
  end
  if #texts > #items then
    table.insert(items, ("<li>and %d more</li>"):format(#texts - #items))
  end
  return items[1] and ('<ul class="%s">%s</ul>'):format(class, table.concat(items)) or ""
end

--- The warnings and notes that are not in the set `stated`, which gains them.
local function new_messages(warnings, notes, stated)
  local function list(class, texts)
    local fresh = {}
    for _, text in ipairs(texts) do
      if not stated[text] then
        stated[text] = true
        table.insert(fresh, text)
      end
    end
    return message_list(class, fresh)
  end
  return list("warning", warnings) .. list("note", notes)
end

local function detail(label, text)
  return ("<div><dt>%s</dt><dd>%s</dd></div>"):format(label, escape.html(text))
end

---@param origin profsh.Origin
local function origin_details(origin)
  local paths, options = origin.paths, origin:view_options()
  local inputs = table.concat(paths, ", ", 1, math.min(#paths, MOST_INPUTS))
  if #paths > MOST_INPUTS then
    inputs = ("%s and %d more"):format(inputs, #paths - MOST_INPUTS)
  end
  local view = options ~= "" and detail("view", options) or ""
  return '<dl class="details">' .. detail("input", inputs) .. view .. "</dl>"
end

local function summary_of(trace)
  local figures, details = {}, {}
  for _, line in ipairs(grid.summary(trace)) do
    local item = detail(line[1], line[2])
    if line[1] == "total" and core.state(trace).is_difference then
      item = detail("change", (core.total(trace) > 0 and "+" or "") .. line[2])
    end
    if FIGURES[line[1]] then
      table.insert(figures, item)
    elseif line[1] ~= "warnings" then -- they are listed in full below
      table.insert(details, item)
    end
  end
  return ('<dl class="figures">%s</dl><dl class="details">%s</dl>'):format(
    table.concat(figures),
    table.concat(details)
  )
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer, title = {}, escape.html(output.title())
  local style = page.asset("page.css") .. page.asset("explorer.css")
  output:write(HEAD:format(require("profsh").version, title, style, title))

  local explorers = require("profsh.render.explorer_html")(output)
  local stated, has_summary, size = {}, false, 0

  --- Printed lines share a section, which stays open until something else follows.
  local is_printing = false
  local function end_printing()
    output:write(is_printing and "</pre></section>\n" or "")
    is_printing = false
  end

  function renderer.print(text)
    output:write(is_printing and "" or "<section><pre>\n", escape.html(text))
    is_printing = true
  end

  function renderer.html(markup, heading)
    end_printing()
    heading = heading and "<h2>" .. escape.html(heading) .. "</h2>\n"
    output:write("<section>\n", heading or "", markup, "\n</section>\n")
    size = size + #markup
  end

  function renderer.table(block)
    local shown = block.count < #block.rows and block.count or ROWS_SHOWN
    local most = size < NEARLY_FULL and MOST_ROWS or math.min(shown, MOST_ROWS)
    local count = block.is_limited and block.count or math.min(#block.rows, most)
    renderer.html(
      html_table({ rows = block.rows, count = count, shown = shown }, output.more),
      block.title
    )
  end

  function renderer.tree(block)
    local limit = block.is_limited and block.limit or nil
    local trace = require("profsh.render.tree_trace")(block.root)
    renderer.picture({ name = "flame", trace = trace, options = { limit = limit } }, block.title)
  end

  function renderer.picture(spec, heading)
    if spec.name == "memory" then
      local chart = require("profsh.present.charts").memory(spec.trace)
      renderer.html(
        require("profsh.render.chart_html")(chart, explorers:number_of(spec.trace)),
        heading
      )
    else
      renderer.html(explorers:html(spec), heading)
    end
    return true
  end

  function renderer.trace(trace, heading)
    local info = trace:info({ events = false })
    renderer.html(summary_of(trace) .. new_messages(info.warnings, info.notes, stated), heading)
    has_summary = true
  end

  function renderer.text(text, heading)
    renderer.html("<pre>" .. escape.html(text) .. "</pre>", heading)
  end

  function renderer.value(value, heading)
    renderer.text(require("profsh.present.inspect")(value), heading)
  end

  --- States the inputs, options and messages that no summary has. They are known only now, so the
  --- style sheet moves them to the top.
  local function write_remarks()
    local origin = output.origin and output.origin()
    local remarks = new_messages(output.heard("warning"), output.heard("note"), stated)
    if origin and origin.merged and not core.is_closed(origin.merged) then
      local trace = origin.merged -- at the prompt, it was opened before the output
      remarks = remarks .. new_messages(core.messages(trace, true), core.messages(trace), stated)
    end
    if origin and origin.paths[1] and not has_summary then
      remarks = origin_details(origin) .. remarks
    end
    if remarks ~= "" then
      output:write('<div class="remarks">', remarks, "</div>\n")
    end
  end

  function renderer.finish()
    end_printing()
    write_remarks()
    output:write('</main>\n<script type="module">\n', page.script("page.js"))
    output:write("</script>\n</body>\n</html>\n")
  end

  return renderer
end
