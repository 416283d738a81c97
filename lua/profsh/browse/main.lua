-- The browser's loop: draws, waits for a key and carries it out, each under guard, so that no error
-- or Ctrl-C ends it.
local canvas = require("profsh.browse.canvas")
local curses = require("profsh.curses")
local errors = require("profsh.cli.errors")
local interrupts = require("profsh.interrupts")
local keys = require("profsh.browse.keys")
local messages = require("profsh.messages")
local running = require("profsh.script.running")
local screen = require("profsh.browse.screen")
local session = require("profsh.cli.session")

local REDRAW = "^L"

--- Takes what would go to standard error.
local function take_message(browser, level, text)
  if level ~= "error" then
    local note = level .. ": " .. text
    browser:remember(note)
    browser:say(note, "warm")
  elseif text:find("\n") or #text > canvas.columns then
    browser:tell("Error", text)
  else
    browser:say(text, "hot")
  end
end

local function guarded(browser, work)
  local run = running.current
  local status = errors.guard(work)
  session.return_to(run)
  session.has_exited = false
  if status == errors.INTERRUPTED then
    browser.question = nil
    browser:say("Interrupted. The view is unchanged; q leaves.")
  end
  return status
end

local function take_key(browser)
  local key, row, column = curses.key()
  if not key then
    browser.outcome = "quit"
  elseif key == REDRAW then
    curses.refresh(true)
  elseif key ~= "NONE" and key ~= "KEY_RESIZE" and key ~= "KEY_MOUSE" then
    browser.message = nil
    keys.press(browser, key, row, column)
  end
end

local function draw(browser)
  local status = guarded(browser, function()
    screen.draw(browser)
  end)
  if status == 0 then
    return
  elseif status ~= errors.INTERRUPTED then -- a script's table may fail as its rows are made
    browser:tell("This cannot be shown", browser.message and browser.message.text or "")
    browser.page = browser.overlay
  end
  screen.draw(browser)
end

local function loop(browser)
  while not browser.outcome do
    draw(browser)
    guarded(browser, function()
      take_key(browser)
    end)
  end
end

--- Runs the browser until the user leaves, and returns where to.
---@param browser profsh.Browser
---@return "quit"|"prompt"
return function(browser)
  if not canvas.open() then
    local template =
      "this terminal (TERM=%s) cannot show a full screen; use `profsh report` instead"
    messages.fail(1, template:format(os.getenv("TERM") or ""))
  end
  interrupts.survive()
  browser.outcome, browser.on_work = nil, screen.draw_working
  function messages.listener(level, text)
    take_message(browser, level, text)
  end
  guarded(browser, function()
    browser:show(browser.tab)
  end)
  local ending, problem
  repeat -- Ctrl-C may also come between two guards
    ending, problem = interrupts.protect(function()
      loop(browser)
    end, debug.traceback)
  until ending ~= "interrupted"
  messages.listener = nil
  curses.close()
  if ending == "failed" then
    error(problem, 0)
  end
  return browser.outcome
end
