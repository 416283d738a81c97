-- profsh test [FOLDER] [--update]: compares the output of scripts with their saved output. In a
-- file *.test, a line "$ profsh ..." is a command, and what follows is its output, then its
-- messages, then its exit status in brackets unless that is 0. Text before the first command is
-- comment.
local commands = require("profsh.cli.commands")
local escape = require("profsh.escape")
local files = require("profsh.files")
local gate = require("profsh.script.read_gate")
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local project = require("profsh.script.project")
local run = require("profsh.run")
local system = require("profsh.system")

local FOLDER_DEPTH, DIFFERENCES_SHOWN = 8, 10
--- Words by which a project's test could step outside the sandbox.
local NEEDS_TRUST = {
  "^%-o",
  "^%-%-output",
  "^%-%-trust",
  "^%-%-debuginfod",
  "^%-%-sandbox%-",
  "^new$",
  "^test$",
  "^bundled/new$",
  "^bundled/test$",
}

local function find_tests(place, depth, found)
  if system.stat(place) == "folder" and depth > 0 then
    for _, name in ipairs(files.list(place)) do
      find_tests(place:gsub("/$", "") .. "/" .. name, depth - 1, found)
    end
  elseif place:find("%.test$") and files.is_file(place) then
    table.insert(found, place)
  end
  return found
end

local function lines_of(text)
  local lines = {}
  for line in text:gsub("\n+$", ""):gmatch("([^\n]*)\n?") do
    table.insert(lines, line)
  end
  return text:find("[^\n]") and lines or {}
end

--- Returns the cases, each {number, command, expected}, and the lines before the first.
local function read_cases(file)
  local cases, comment = {}, {}
  for number, line in ipairs(lines_of(files.read_text(file))) do
    local command = (line .. " "):match("^%$ profsh (.-) ?$")
    if command then
      table.insert(cases, { number = number, command = command, expected = {} })
    else
      table.insert(cases[1] and cases[#cases].expected or comment, line)
    end
  end
  return cases, comment
end

--- Returns a command's lines of output, or nil and why it was not run.
local function outcome_of(command, folder, root, is_trusted)
  local words, open_quote = parse.split_words(command)
  if open_quote then
    return nil, "a quote is not closed"
  end
  for _, word in ipairs(root and words or {}) do
    for _, pattern in ipairs(NEEDS_TRUST) do
      if word:find(pattern) then
        return nil, ("a project's test may not use %s; if you trust it, add --trust"):format(word)
      end
    end
  end
  local argv = { assert(system.real_path("/proc/self/exe")) }
  if root then
    table.insert(argv, "--sandbox-root=" .. root)
  elseif is_trusted then
    table.insert(argv, "--trust")
  end
  table.move(words, 1, #words, #argv + 1, argv)
  local stdout, status, stderr = run(argv, "", folder)
  local text = stdout:gsub("[^\n]$", "%0\n")
    .. stderr
    .. (status ~= 0 and "[" .. status .. "]" or "")
  text = text:gsub("\r\n", "\n"):gsub(folder:gsub("%p", "%%%0") .. "/", "")
  return lines_of((("\n" .. text):gsub("\n(%$ profsh)", "\n %1"):sub(2)))
end

local function differences(expected, actual)
  local lines = {}
  for index = 1, math.max(#expected, #actual) do
    if expected[index] ~= actual[index] and #lines < DIFFERENCES_SHOWN then
      if expected[index] then
        table.insert(lines, "  - " .. expected[index])
      end
      if actual[index] then
        table.insert(lines, "  + " .. actual[index])
      end
    end
  end
  return lines[1] and table.concat(lines, "\n")
end

--- The folder to which a test file's commands are confined, unless it is trusted. Both spellings of
--- its path count, since a link in .profsh/ could lead to a file that seems to be the user's own.
local function sandbox_root_of(file, real, settings)
  local spelled = file:find("^/") and file or system.real_path(".") .. "/" .. file
  local root = spelled:match("^(.-/)%.profsh/") or real:match("^(.-/)%.profsh/")
  if settings.trust then
    return nil
  elseif root then
    root = assert(system.real_path(root))
    local is_trusted = require("profsh.script.trust").holds(root .. "/.profsh")
    return (settings.sandbox or not is_trusted) and root or nil
  end
  return settings.sandbox and gate.project_of(path.of_file(file)) or nil
end

--- Runs the cases of a file. Returns its new text, if --update changes it.
local function test_file(file, line, tally)
  local real = assert(system.real_path(file))
  local folder, root = files.folder_of(real), sandbox_root_of(file, real, line.settings)
  if root then
    gate.check(file, root)
  end
  local cases, rewritten = read_cases(file)
  local has_changed = false
  for index, case in ipairs(cases) do
    local expected = lines_of(table.concat(case.expected, "\n"))
    local actual, problem = outcome_of(case.command, folder, root, line.settings.trust)
    local difference = problem and "  " .. problem or differences(expected, actual)
    local verdict = "failed"
    if not difference then
      verdict = "passed"
    elseif line.own.update and actual then
      verdict = "updated"
      has_changed = true
    end
    tally[verdict] = tally[verdict] + 1
    if difference then
      local label = verdict == "failed" and "FAIL" or "UPDATED"
      local report = ("%s %s:%d: profsh %s\n%s\n"):format(
        label,
        file,
        case.number,
        case.command,
        difference
      )
      files.write("-", escape.lines(report))
    end
    table.insert(rewritten, (index > 1 and "\n" or "") .. "$ profsh " .. case.command)
    table.move(actual or expected, 1, #(actual or expected), #rewritten + 1, rewritten)
  end
  return has_changed and table.concat(rewritten, "\n") .. "\n" or nil
end

---@param words string[]
---@return integer
return function(words)
  local line = commands.parse("test", words)
  local places = line.words[1] and line.words or project.folders()
  if not places[1] then
    messages.usage("there is no .profsh/ here; name a folder of tests")
  end
  local tally = { passed = 0, failed = 0, updated = 0 }
  local updates = {}
  for _, place in ipairs(places) do
    for _, file in ipairs(find_tests(place, FOLDER_DEPTH, {})) do
      updates[file] = test_file(file, line, tally)
    end
  end
  for file, text in pairs(updates) do -- only now, since a change ends the project's trust
    files.write(file, text)
  end
  if tally.passed + tally.failed + tally.updated == 0 then
    local advice =
      'write a line such as "$ profsh top my.trace" in a file NAME.test, and use --update'
    messages.fail(1, ("there are no tests in %s; %s"):format(table.concat(places, ", "), advice))
  end
  local updated = tally.updated > 0 and (", %d updated"):format(tally.updated) or ""
  files.write("-", ("%d passed, %d failed%s\n"):format(tally.passed, tally.failed, updated))
  return tally.failed > 0 and 3 or 0
end
