-- Helpers for specs: assertions, temporary files, child processes and seeded randomness.
local support = {}

local Skip = {}

local function output_of(command)
  local pipe <close> = assert(io.popen(command))
  return (pipe:read("a"):gsub("\n$", ""))
end

--- The project's root and the binary under test, as absolute paths.
support.root = output_of("pwd -P")
support.binary = output_of("readlink /proc/$PPID/exe")

-- Assertions. `label`, where taken, tells apart the turns of a loop.

local function inspect(value)
  if type(value) == "string" then
    return (("%q"):format(value):gsub("\\\n", "\n"))
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local named = {}
  for key, item in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > #value then
      table.insert(named, ("%s = %s"):format(key, inspect(item)))
    end
  end
  table.sort(named)
  local parts = {}
  for index = 1, #value do
    parts[index] = inspect(value[index])
  end
  table.move(named, 1, #named, #parts + 1, parts)
  return "{" .. table.concat(parts, ", ") .. "}"
end
support.inspect = inspect

local function same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then
    return a == b
  end
  for key, value in pairs(a) do
    if not same(value, b[key]) then
      return false
    end
  end
  for key in pairs(b) do
    if a[key] == nil then
      return false
    end
  end
  return true
end

local function fail(label, message, ...)
  error((label and label .. ": " or "") .. message:format(...), 3)
end

--- Compares tables by content.
function support.equal(actual, expected, label)
  if not same(actual, expected) then
    fail(label, "\n  expected %s\n  but got  %s", inspect(expected), inspect(actual))
  end
end

function support.near(actual, expected, tolerance, label)
  local is_near = math.abs(actual - expected) <= tolerance
  if not is_near then
    fail(label, "expected %s within %s, but got %s", expected, tolerance, actual)
  end
end

--- `part` is plain text.
function support.contains(text, part, label)
  if not text:find(part, 1, true) then
    fail(label, "expected %s in %s", inspect(part), inspect(text))
  end
end

function support.lacks(text, part, label)
  if text:find(part, 1, true) then
    fail(label, "expected no %s in %s", inspect(part), inspect(text))
  end
end

--- Gives the captures of the Lua pattern.
function support.matches(text, pattern, label)
  if not text:find(pattern) then
    fail(label, "expected a match of %s in %s", inspect(pattern), inspect(text))
  end
  return text:match(pattern)
end

--- `body` must raise an error whose message holds the plain text `part`. Gives the message.
function support.raises(body, part, label)
  local ok, problem = pcall(body)
  if ok or not tostring(problem):find(part, 1, true) then
    fail(label, "expected an error with %s, but got %s", inspect(part), ok and "none" or problem)
  end
  return tostring(problem)
end

--- Ends the current case, or the rest of the current `describe`, as skipped.
function support.skip(reason)
  error(setmetatable({ reason = reason }, Skip))
end

function support.skip_reason(problem)
  return getmetatable(problem) == Skip and problem.reason or nil
end

--- Skips unless the program is on PATH.
function support.need(program)
  if output_of("command -v " .. support.quote(program)) == "" then
    support.skip(program .. " is not installed")
  end
end

--- The folder of the npm packages that read our output. Skips unless they are installed.
function support.npm_packages()
  support.need("node")
  local folder = support.root .. "/tests/consumers/node_modules"
  if not require("profsh.system").stat(folder) then
    support.skip("`make consumers` has not installed the npm packages")
  end
  return folder
end

--- Calls `body` and gives the warnings and notes that it caused, each as "LEVEL: TEXT".
function support.messages(body)
  local messages = require("profsh.messages")
  local report, said = messages.report, {}
  messages.report = function(level, text)
    table.insert(said, level .. ": " .. text)
  end
  local ok, problem = pcall(body)
  messages.report = report
  if not ok then
    error(problem, 0)
  end
  return said
end

-- Files. Temporary ones go when the run ends.

local scratch, folder_count = nil, 0

function support.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

function support.write(path, content)
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  assert(file:close())
  return path
end

local function scratch_folder()
  scratch = scratch or output_of('realpath "$(mktemp -d -t profsh-spec-XXXXXX)"')
  return scratch
end

--- A new folder, holding `files` (content by relative path) if given.
function support.temp_folder(files)
  folder_count = folder_count + 1
  local folder = ("%s/%d"):format(scratch_folder(), folder_count)
  local system = require("profsh.system")
  assert(system.make_folders(folder))
  for name, content in pairs(files or {}) do
    local path = folder .. "/" .. name
    assert(system.make_folders(path:match("^(.*)/")))
    support.write(path, content)
  end
  return folder
end

--- A new file in a folder of its own. Gives its path.
function support.temp_file(name, content)
  return support.temp_folder({ [name] = content }) .. "/" .. name
end

--- The absolute path of a file in tests/data.
function support.data(name)
  return support.root .. "/tests/data/" .. name
end

--- The absolute path of a reference file that is kept outside the project. Skips without it.
function support.corpus(name)
  local corpus = support.root .. "/../shared/corpus/"
  if not require("profsh.system").stat(corpus) then
    support.skip("the reference corpus is not beside the checkout")
  end
  return corpus .. name
end

function support.clean_up()
  if scratch then
    os.execute("rm -rf " .. support.quote(scratch))
  end
end

--- Compares with tests/golden/NAME, or rewrites that file under PROFSH_UPDATE=1.
function support.golden(name, actual)
  local path = support.root .. "/tests/golden/" .. name
  if os.getenv("PROFSH_UPDATE") then
    support.write(path, actual)
  elseif support.read(path) ~= actual then
    fail(name, "the output differs from the golden file:\n%s", actual)
  end
end

-- Child processes

--- Runs a program and gives {stdout, stderr, status}; a signal is status 128 and up.
--- Options: `input` (text), `cwd`, `env` (values by name). The user's own settings are hidden.
function support.run(argv, options)
  options = options or {}
  local base = scratch_folder()
  local words = {
    "cd",
    support.quote(options.cwd or "."),
    "&& env -u PROFSH_PATH -u NO_COLOR -u COLUMNS",
    support.quote("XDG_CONFIG_HOME=" .. base .. "/config"),
    support.quote("XDG_STATE_HOME=" .. base .. "/state"),
  }
  for name, value in pairs(options.env or {}) do
    table.insert(words, support.quote(name .. "=" .. value))
  end
  table.insert(words, "timeout 120")
  for _, word in ipairs(argv) do
    table.insert(words, support.quote(word))
  end
  local input = options.input and support.write(base .. "/stdin", options.input) or "/dev/null"
  table.insert(words, ("<%s 2>%s"):format(support.quote(input), support.quote(base .. "/stderr")))
  local pipe = assert(io.popen(table.concat(words, " ")))
  local stdout = pipe:read("a")
  local _, how, code = pipe:close()
  return {
    stdout = stdout,
    stderr = support.read(base .. "/stderr"),
    status = how == "signal" and 128 + code or code,
  }
end

--- Runs the binary under test with these arguments, as `support.run` does.
function support.profsh(arguments, options)
  return support.run(table.move(arguments, 1, #arguments, 2, { support.binary }), options)
end

function support.is_sanitized()
  return support.read("/proc/self/maps"):find("lib[at]san") ~= nil
end

--- As `support.profsh`, with 20 s of CPU time and this many MiB of data. A sanitizer reserves far
--- more than that, so under one only the time is capped.
function support.capped(arguments, mebibytes)
  local caps = "ulimit -t 20; "
    .. (support.is_sanitized() and "" or ("ulimit -d %d; "):format(mebibytes << 10))
  local words = { "sh", "-c", caps .. 'exec "$0" "$@"', support.binary }
  return support.run(table.move(arguments, 1, #arguments, #words + 1, words))
end

--- As `support.profsh`, but the run must succeed. Gives stdout, then stderr.
function support.output(arguments, options)
  local result = support.profsh(arguments, options)
  if result.status ~= 0 then
    fail(table.concat(arguments, " "), "status %d\n%s", result.status, result.stderr)
  end
  return result.stdout, result.stderr
end

-- Randomness

--- A repeatable generator: `random(high)` or `random(low, high)` gives an integer, ends included;
--- `random(list)` gives an item.
function support.generator(seed)
  local state = seed
  local function random(low, high)
    if type(low) == "table" then
      return low[random(#low)]
    elseif not high then
      low, high = 1, low
    end
    state = state * 6364136223846793005 + 1442695040888963407
    return low + ((state ~ (state >> 29)) * 0x2545f4914f6cdd1d >> 1) % (high - low + 1)
  end
  return random
end

return support
