-- Results as one page that needs nothing else: its style and scripts, from assets/, are inside it.
local escape = require("profsh.escape")
local grid = require("profsh.present.grid")
local html_table = require("profsh.render.html_table")
local page = require("profsh.render.page")

--- Without --limit: the rows that a table holds, and those that it shows at first.
local MOST_ROWS, ROWS_SHOWN = 2000, 50
local MOST_MESSAGES = 20
local SCRIPTS = { "common", "table", "flame_graph", "flame", "functions", "chart", "page" }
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

local function summary_of(trace)
  local figures, details, info = {}, {}, trace:info()
  for _, line in ipairs(grid.summary(trace)) do
    local item = ("<div><dt>%s</dt><dd>%s</dd></div>"):format(line[1], escape.html(line[2]))
    if FIGURES[line[1]] then
      table.insert(figures, item)
    elseif line[1] ~= "warnings" then -- they are listed in full below
      table.insert(details, item)
    end
  end
  return ('<dl class="figures">%s</dl><dl class="details">%s</dl>%s%s'):format(
    table.concat(figures),
    table.concat(details),
    message_list("warning", info.warnings),
    message_list("note", info.notes)
  )
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer, title = {}, escape.html(output.title())
  output:write(HEAD:format(require("profsh").version, title, page.asset("page.css"), title))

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
  end

  function renderer.table(block)
    local count = block.is_limited and block.count or math.min(#block.rows, MOST_ROWS)
    local shown = block.count < #block.rows and block.count or ROWS_SHOWN
    renderer.html(
      html_table({ rows = block.rows, count = count, shown = shown }, output.more),
      block.title
    )
  end

  function renderer.tree(block)
    local limit = block.is_limited and block.limit or nil
    renderer.html(require("profsh.render.flame_html").of_tree(block.root, limit), block.title)
  end

  function renderer.picture(spec, heading)
    renderer.html(require("profsh.render.pictures").html(spec), heading)
    return true
  end

  function renderer.trace(trace, heading)
    renderer.html(summary_of(trace), heading)
  end

  function renderer.text(text, heading)
    renderer.html("<pre>" .. escape.html(text) .. "</pre>", heading)
  end

  function renderer.value(value, heading)
    renderer.text(require("profsh.present.inspect")(value), heading)
  end

  function renderer.finish()
    end_printing()
    output:write('</main>\n<script type="module">\n')
    for _, name in ipairs(SCRIPTS) do
      output:write(page.asset(name .. ".js"))
    end
    output:write("</script>\n</body>\n</html>\n")
  end

  return renderer
end
