--- Draws docs/browse.svg from two real screens of the browser, which it runs in tmux.
-- Usage: build/profsh packaging/browse_picture.lua build/profsh -o docs/browse.svg
-- @arg PROGRAM   The profsh to run
local COLUMNS, ROWS = 100, 20
local CELL_WIDTH, CELL_HEIGHT, MARGIN = 8, 17, 10
local INK, PAPER = "#d8d8d8", "#1c1c1c"
local BASIC_COLOURS = { [1] = "#f07060", [3] = "#e0b040", [4] = "#6ca0f0", [6] = "#50c0c8" }
local PATIENCE_SECONDS = 20

local socket = os.tmpname()
os.remove(socket)

local function tmux(...)
  local output, status, problem = profsh.run({ "tmux", "-u", "-f", "/dev/null", "-S", socket, ... })
  assert(status == 0, problem)
  return output
end

--- Types the keys, and returns the screen with its colours once it holds the text.
local function screen_after(keys, text)
  local deadline = os.time() + PATIENCE_SECONDS
  tmux("send-keys", "-l", keys)
  while not tmux("capture-pane", "-p"):find(text, 1, true) do
    assert(os.time() < deadline, "the screen never showed " .. text)
  end
  return tmux("capture-pane", "-peN")
end

--- A colour of the 6 by 6 by 6 cube in a terminal's palette.
local function cube_colour(index)
  local colour = "#"
  for _, divisor in ipairs({ 36, 6, 1 }) do
    local level = (index - 16) // divisor % 6
    colour = colour .. ("%02x"):format(level > 0 and 55 + 40 * level or 0)
  end
  return colour
end

--- Returns the style after an escape sequence with these parameters.
local function restyled(style, parameters)
  parameters = parameters:gsub("([34])8;5;(%d+)", function(layer, index)
    style[layer == "3" and "ink" or "paper"] = cube_colour(tonumber(index))
    return ""
  end)
  for number in parameters:gmatch("%d+") do
    local code = assert(tonumber(number))
    if code == 0 then
      style = {}
    elseif code >= 30 and code <= 39 then
      style.ink = BASIC_COLOURS[code - 30]
    elseif code == 49 then
      style.paper = nil
    else
      style[code] = true
    end
  end
  return style
end

local BOLD, DIM, REVERSE = 1, 2, 7

local function draw_text(text, style, column, top)
  local ink, paper = style.ink or INK, style.paper
  local x, width = MARGIN + column * CELL_WIDTH, profsh.format.width(text) * CELL_WIDTH
  if style[REVERSE] then
    ink, paper = PAPER, ink
  end
  if paper then
    local box = '<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>\n'
    io.write(box:format(x, top, width, CELL_HEIGHT - 1, paper))
  end
  local look = (style[BOLD] and ' font-weight="bold"' or "")
    .. (style[DIM] and ' opacity=".65"' or "")
  -- Each word is placed by itself, so the columns line up in any font.
  for start, word in text:gmatch("()([^ ]+)") do
    local left = x + profsh.format.width(text:sub(1, start - 1)) * CELL_WIDTH
    local markup = '<text x="%d" y="%d" fill="%s"%s>%s</text>\n'
    io.write(markup:format(left, top + CELL_HEIGHT - 5, ink, look, profsh.escape.html(word)))
  end
end

local function draw_screen(screen, top)
  local frame = '<rect y="%d" width="100%%" height="%d" rx="6" fill="%s"/>\n'
  io.write(frame:format(top, ROWS * CELL_HEIGHT + 2 * MARGIN, PAPER))
  local style, row = {}, 0
  for line in screen:gmatch("(.-)\n") do
    local column = 0
    for parameters, text in ("\27[m" .. line):gmatch("\27%[([%d;]*)m([^\27]*)") do
      style = restyled(style, parameters)
      draw_text(text, style, column, top + MARGIN + row * CELL_HEIGHT)
      column = column + profsh.format.width(text)
    end
    row = row + 1
  end
end

local command = "env -u NO_COLOR LC_ALL=C.UTF-8 TERM=xterm-256color %s browse %s"
command = command:format(profsh.escape.shell(opts.program), "examples/sqlite.perf.txt.gz")
tmux("new-session", "-d", "-x", tostring(COLUMNS), "-y", tostring(ROWS), command)
screen_after("", "q leave")
local screens = {
  screen_after("jj", "sqlite3VdbeExec in"),
  screen_after("f5jjj", "  sqlite3BtreeTableMoveto in"),
}
tmux("kill-server")

local height = ROWS * CELL_HEIGHT + 3 * MARGIN
io.write(
  ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" '):format(
    COLUMNS * CELL_WIDTH + 2 * MARGIN,
    #screens * height - MARGIN
  ),
  'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="13.28">\n'
)
for index, screen in ipairs(screens) do
  draw_screen(screen, (index - 1) * height)
end
io.write("</svg>\n")
