--- Runs specs, from the project's root: build/profsh tests/spec/run.lua [-k TEXT] FILE...
--
-- A spec is a file tests/spec/NAME_spec.lua that calls the globals `describe(title, body)`, which
-- may nest, and `it(title, body)`. With -k, only cases whose full title holds TEXT are run.
-- Under PROFSH_NO_SKIP=1 a skipped case fails.
-- @raw
local support = require("support")

local titles, wanted = {}, ""
local passed, failed, skipped = 0, 0, 0

local function with_traceback(problem)
  if support.skip_reason(problem) then
    return problem
  end
  local traceback = debug.traceback(tostring(problem), 2)
  traceback = traceback:gsub("\n%s*%[C%]: in function 'xpcall'.*", "")
  return (
    traceback:gsub("\n\t%[C%]: in function 'error'", ""):gsub("\n\t[^\n]*support%.lua:[^\n]*", "")
  )
end

local function attempt(title, body)
  local ok, problem = xpcall(body, with_traceback)
  local reason = not ok and support.skip_reason(problem)
  if reason and not os.getenv("PROFSH_NO_SKIP") then
    skipped = skipped + 1
    print(("SKIP %s: %s"):format(title, reason))
  elseif not ok then
    failed = failed + 1
    print(("FAIL %s\n  %s"):format(title, reason and "would skip: " .. reason or problem))
  end
  return ok
end

function _G.describe(title, body)
  table.insert(titles, title)
  attempt(table.concat(titles, " "), body)
  table.remove(titles)
end

function _G.it(title, body)
  local full_title = table.concat(titles, " ") .. " " .. title
  if full_title:find(wanted, 1, true) and attempt(full_title, body) then
    passed = passed + 1
  end
end

local files = table.move(arg, 1, #arg, 1, {})
if files[1] == "-k" then
  table.remove(files, 1)
  wanted = table.remove(files, 1)
end
io.stdout:setvbuf("line")
for _, file in ipairs(files) do
  attempt(file, function()
    assert(loadfile(file, "t"))()
  end)
end
support.clean_up()

local label = #files == 1 and files[1]:match("([^/]*)%.lua$") or "specs"
local skips = skipped > 0 and (", %d skipped"):format(skipped) or ""
print(("%s: %d passed, %d failed%s"):format(label, passed, failed, skips))
os.exit(failed == 0 and passed + skipped > 0, true)
