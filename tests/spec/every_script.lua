-- Runs all the bundled scripts on a trace, as someone would who knows nothing of it.
local support = require("support")

local every_script = {}

local FORMATS = require("profsh.output").FORMATS
--- What a script needs besides the trace, for which TRACE stands.
local WORDS = {
  annotate = "/a/",
  callers = "/a/",
  check = "--max /a/=50%",
  diff = "TRACE",
  export = "--as speedscope",
  gprofng = "-functions -calltree",
  jprof = "/bin/sh",
  split = "--part a=/a/ --top 2",
  why = "/a/",
}
local IS_RAW = { dmtracedump = true, gprofng = true, hprof = true, jprof = true }
local LUA_MESSAGES = {
  "attempt to ",
  "bad argument",
  "stack overflow",
  "not enough memory",
  "number has no integer representation",
  "invalid ",
  "assertion failed",
  "table index is",
  "%.lua:%d",
}

local function command_of(script, trace, format)
  local words = { script }
  for word in (WORDS[script] or ""):gmatch("%S+") do
    table.insert(words, word == "TRACE" and trace or word)
  end
  table.insert(words, trace)
  if not IS_RAW[script] and script ~= "export" then
    table.move({ "--format", format }, 1, 2, #words + 1, words)
  end
  return words
end

--- `turn` shifts which script gets which output format.
function every_script.run(trace, turn)
  for index, script in ipairs(require("profsh.script.search_path").names()) do
    local words = command_of(script, trace, FORMATS[(index + turn) % #FORMATS + 1])
    local result, label = support.profsh(words), table.concat(words, " ")
    label = label .. "\n" .. result.stderr
    assert(result.status <= 3, label)
    if result.status == 1 or result.status == 2 then
      support.contains(result.stderr, "profsh: error: ", label)
    else
      assert(result.stdout .. result.stderr ~= "", label)
    end
    for _, message in ipairs(LUA_MESSAGES) do
      assert(not result.stderr:find(message), label)
    end
    assert(not result.stdout:find("%f[%w][-+]?nan%%"), label)
  end
end

return every_script
