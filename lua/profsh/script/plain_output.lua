-- What sandboxed code has in place of print, io.write, io.stdout and io.stderr. Whatever it writes
-- is text: a terminal gets no control characters from it, and a page no markup.
local escape = require("profsh.escape")
local files = require("profsh.files")
local picture = require("profsh.trace.picture")
local running = require("profsh.script.running")
local system = require("profsh.system")

local plain_output = {}

local GZIP_MAGIC = "^\31\139"

--- Writes to the run's output. Only a file that is no page takes the bytes as they are.
local function write_output(text)
  local output = running.current.output
  local path = output.draft.path
  if output.format == "html" then
    output:print(text)
  elseif picture.is_last_svg(text) then
    output:write(text)
  elseif files.is_page(path) then
    output:write(escape.html(text))
  elseif output.is_named and system.stat(path) ~= "other" then
    output:write(text)
  else
    output:write(escape.lines(text))
  end
end

local function write_to(file, text)
  if not file or file == running.current.output.draft.file then
    write_output(text)
  else
    file:write(escape.lines(text))
  end
end

function plain_output.print(...)
  local texts = table.pack(...)
  for index = 1, texts.n do
    texts[index] = tostring(texts[index])
  end
  write_output(table.concat(texts, "\t") .. "\n")
end

--- A stand-in for a file that is open for writing.
---@param file? file* by default, the run's output
---@return table
function plain_output.stream(file)
  local stream = {}
  function stream.write(_, ...)
    write_to(file, table.concat({ ... }, "", 1, select("#", ...)))
    return stream
  end
  function stream.flush()
    (file or io.output()):flush()
    return stream
  end
  function stream.setvbuf(_, ...)
    return (file or io.output()):setvbuf(...)
  end
  return stream
end

--- Takes what `trace:save("-")` wrote. A pprof export is binary, so it may only go to a program.
---@param content string
function plain_output.export(content)
  local is_seen = system.terminal(io.stdout) or running.current.output.format == "html"
  if content:find(GZIP_MAGIC) and not is_seen then
    io.stdout:write(content)
  else
    write_to(io.stdout, content)
  end
end

return plain_output
