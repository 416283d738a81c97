-- Where `show` sends its values: sorts and limits them, and hands them to a renderer.
--
-- The renderer of format NAME is the module profsh.render.NAME. It is a function that takes the
-- output and returns a profsh.Renderer.
local arguments = require("profsh.arguments")
local markup = require("profsh.script.markup")
local messages = require("profsh.messages")
local picture = require("profsh.trace.picture")
local profsh = require("profsh")
local system = require("profsh.system")

local output = {}

--- The last table or tree that any output has shown.
---@type profsh.Table|profsh.Node|nil
output.last_shown = nil

local BY_EXTENSION = {
  json = "json",
  jsonl = "json",
  csv = "csv",
  md = "markdown",
  markdown = "markdown",
  html = "html",
  htm = "html",
}
local TREE_LINES = 60

--- How a file begins, for the extensions that promise something other than text.
local SIGNATURES = {
  svg = "^[%s\239\187\191]*<",
  png = "^\137PNG",
  pdf = "^%%PDF",
  jpg = "^\255\216",
  jpeg = "^\255\216",
  gif = "^GIF8",
  webp = "^RIFF",
  gz = "^\31\139",
}

local function extension_of(path)
  return path:lower():match("%.(%w+)$")
end

--- A table to draw: rows 1 to `count` of `rows`.
---@class profsh.TableBlock
---@field title? string
---@field rows profsh.Table
---@field count integer
---@field is_limited? boolean by the user, rather than the script

--- A tree to draw, within `limit` lines (0 for all). profsh.present.outline does the pruning.
---@class profsh.TreeBlock
---@field title? string
---@field root profsh.Node
---@field limit integer
---@field is_limited? boolean by the user, rather than the script

---@class profsh.Renderer
---@field table fun(block: profsh.TableBlock)
---@field tree fun(block: profsh.TreeBlock)
---@field trace fun(trace: profsh.Trace, title?: string) a summary
---@field text fun(text: string, title?: string)
---@field value fun(value: any, title?: string) any other Lua value
---@field html? fun(markup: string, title?: string) without it, the fallback is shown
---@field markdown? fun(text: string, title?: string) without it, the fallback or the text is shown
---@field picture? fun(spec: profsh.PictureSpec, title?: string): boolean false if it cannot draw it
---@field print? fun(text: string) only for a page
---@field finish? fun()

--- How a run came by its traces.
---@class profsh.Origin
---@field paths string[]
---@field merged? profsh.Trace the global `trace`, if it has been opened
---@field view_options fun(self: profsh.Origin): string as they were typed
---@field words_for fun(self: profsh.Origin, trace: profsh.Trace): string[]?

---@class profsh.Output
---@field draft profsh.Draft
---@field format string
---@field is_named boolean it goes to the file that -o names
---@field limit? integer --limit
---@field sort? string[] --sort
---@field columns? integer the terminal's width; nil in a pipe or a file
---@field colour boolean
---@field more string how to see the rows that were left out
---@field title fun(): string the title of a page; the front end sets it
---@field heard fun(level: "warning"|"note"): string[] the messages since the output was opened
---@field origin? fun(): profsh.Origin what a page says about its traces; the front end sets it
---@field package is_collecting? boolean
---@field package renderer? profsh.Renderer
---@field private unsorted? table<string, true> the columns shown, while none had the --sort column
---@field private has_sorted? boolean
local Output = {}
Output.__index = Output

--- The format that these output options choose.
---@param settings {format?: string, output?: string}
---@return string
function output.format_of(settings)
  return settings.format or BY_EXTENSION[extension_of(settings.output or "")] or "text"
end

---@param draft profsh.Draft
---@param settings {format?: string, output?: string, limit?: integer, sort?: string[]}
---@param screen? file* where the draft will be seen, if not in its own file
---@return profsh.Output
function output.open(draft, settings, screen)
  screen = screen or draft.file
  return setmetatable({
    draft = draft,
    format = output.format_of(settings),
    is_named = settings.output ~= nil and draft.file ~= io.stdout,
    limit = settings.limit,
    sort = settings.sort,
    columns = system.terminal(screen),
    colour = messages.has_colour(screen),
    more = "--limit 0 shows all",
    heard = messages.listen(),
  }, Output)
end

--- An output that shows nothing, and adds each table to `tables`, by position and by title. Its
--- script takes it for JSON, and so leaves out no rows.
---@param draft profsh.Draft for what the script prints
---@param settings {limit?: integer, sort?: string[]}
---@param tables table<integer|string, profsh.Table>
---@return profsh.Output
function output.collecting(draft, settings, tables)
  local out = output.open(draft, { format = "json", limit = settings.limit, sort = settings.sort })
  local function ignore() end
  local function keep(block)
    local rows = block.count < #block.rows and block.rows:head(block.count) or block.rows
    table.insert(tables, rows)
    if block.title and not tables[block.title] then
      tables[block.title] = rows
    end
  end
  out.renderer = { table = keep, tree = ignore, trace = ignore, text = ignore, value = ignore }
  out.is_collecting = true
  return out
end

--- The same output for a script that another one runs, which may have its own limit and order.
---@param settings {limit?: integer, sort?: string[]}
---@return profsh.Output
function Output:nested(settings)
  local nested = { renderer = self:get_renderer(), limit = settings.limit, sort = settings.sort }
  nested.show, nested.finish = Output.show, function() end
  return setmetatable(nested, { __index = self })
end

--- People get a script's own limit of rows, and programs get every row.
---@return boolean
function Output:is_for_people()
  return self.format ~= "json" and self.format ~= "csv"
end

---@param ... string
function Output:write(...)
  self.draft:write(...)
end

--- Implements `print`. A page escapes the text; other formats write it unchanged.
---@param text string
function Output:print(text)
  if self.format == "html" then
    self:get_renderer().print(text)
  else
    self:write(text)
  end
end

--- The renderer is loaded at the first `show`, since a script that only prints needs none.
---@private
---@return profsh.Renderer
function Output:get_renderer()
  if not self.renderer then
    self.renderer = require("profsh.render." .. self.format)(self)
  end
  return self.renderer
end

local LARGEST_FIRST = { ns = true, bytes = true, count = true, ratio = true }

--- A bare name sorts amounts from the largest; a sign forces the direction.
local function sort_key(word, columns)
  local sign, name = word:match("^([+-]?)(.*)$")
  for _, column in ipairs(columns) do
    if column.name == name then
      local descending = sign == "-" or sign == "" and LARGEST_FIRST[column.unit] and name ~= "time"
      return (descending and "-" or "") .. name
    end
  end
end

---@private
---@param rows profsh.Table
---@return profsh.Table
function Output:sorted(rows)
  local keys, columns = {}, rows.columns
  for index, word in ipairs(self.sort) do
    keys[index] = sort_key(word, columns)
    if not keys[index] then
      self.unsorted = self.unsorted or {}
      for _, column in ipairs(columns) do
        self.unsorted[column.name] = true
      end
      return rows
    end
  end
  self.has_sorted = true
  return rows:sort(table.unpack(keys))
end

--- Implements `show`. `options.limit` is the script's own choice of rows or lines;
--- --limit overrides it.
---@param value any
---@param title? string
---@param options? {limit?: integer}
function Output:show(value, title, options)
  local renderer, kind = self:get_renderer(), profsh.kind_of(value)
  local own_limit = arguments.options(options, { "limit" }, "show").limit
  own_limit = own_limit and arguments.whole(own_limit, 0, "the limit of show")
  local is_limited = self.limit ~= nil
  local drawing = picture.spec_of(value)
  title = title ~= nil and tostring(title) or nil
  if (kind == "table" or kind == "tree") and not self.is_collecting then
    output.last_shown = self.sort and kind == "table" and self:sorted(value) or value
  end
  if kind == "table" then
    local rows = self.sort and self:sorted(value) or value
    local limit = self.limit or self:is_for_people() and own_limit or 0
    local count = limit > 0 and math.min(limit, #rows) or #rows
    renderer.table({ title = title, rows = rows, count = count, is_limited = is_limited })
  elseif kind == "tree" then
    local limit = self.limit or own_limit or TREE_LINES
    renderer.tree({ title = title, root = value, limit = limit, is_limited = is_limited })
  elseif drawing then
    if not (renderer.picture and renderer.picture(drawing, title)) then
      self:show(require("profsh.present.pictures").plain(drawing), title, options)
    end
  elseif kind == "trace" then
    renderer.trace(value, title)
  elseif type(value) == "string" or kind == "frame" then
    renderer.text(tostring(value), title)
  elseif markup.is_markdown(value) and renderer.markdown then
    renderer.markdown(tostring(value.text), title)
  elseif markup.is_markdown(value) then
    self:show(value.fallback or value.text, title, options)
  elseif not markup.is_html(value) then
    renderer.value(value, title)
  elseif renderer.html and markup.is_trusted(value) then
    renderer.html(value.markup, title)
  elseif value.fallback ~= nil then
    self:show(value.fallback, title, options)
  elseif renderer.html then
    renderer.text(tostring(value.markup), title)
  end
end

--- Refuses to leave text in a file that is named like a picture.
local function check_signature(draft)
  local extension = extension_of(draft.path)
  if SIGNATURES[extension] and draft.head and not draft.head:find(SIGNATURES[extension]) then
    messages.usage(
      "cannot write %s: this report has no .%s form. Every report can be a page (.html); `flame` "
        .. "draws .svg, `graph` draws .svg, .png and .pdf, and `export` writes .pb.gz",
      draft.path,
      extension
    )
  end
end

--- Completes the output. Until then a file named by -o is as it was.
function Output:finish()
  if self.unsorted and not self.has_sorted then
    local wanted = table.concat(self.sort, ", ")
    local known = table.concat(require("profsh.arguments").keys(self.unsorted), ", ")
    messages.usage("--sort: no table has the column %s; there are: %s", wanted, known)
  end
  if self.renderer and self.renderer.finish then
    self.renderer.finish()
  end
  check_signature(self.draft)
  self.draft:commit()
end

return output
