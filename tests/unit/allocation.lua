-- The Lua half of allocation_test.c, which supplies fail_after.
local exercise = dofile("tests/fuzz/exercise.lua")
local samples = dofile("tests/fuzz/samples.lua")
local fail_after = rawget(_G, "fail_after")

--- Each of C's allocations fails for these inputs, and a sample for the others. Under
--- PROFSH_EVERY_ALLOCATION=1 each fails for all of them, which takes about an hour under the
--- sanitizers.
local QUICKEST =
  { ["tests/data/shell/shop.txt"] = true, ["tests/data/hprof/made-jvmpi.hprof"] = true }
local IS_THOROUGH = os.getenv("PROFSH_EVERY_ALLOCATION")

--- The answers, and whether the allocation was reached. `answers` has room, so it needs none.
local function run(path, count, of_lua)
  local answers, taken = { ("x"):rep(64):byte(1, -1) }, 0
  local function take(ok, answer)
    taken = taken + 1
    answers[taken] = ok and answer or not tostring(answer):find("memory") and answer
  end
  fail_after(count, of_lua)
  pcall(exercise, path, samples.options, take)
  local was_reached = fail_after(-1)
  collectgarbage()
  return table.move(answers, 1, taken, 1, {}), was_reached
end

local function count_allocations(path, of_lua)
  local count = 64
  while select(2, run(path, count, of_lua)) do
    count = count * 2
  end
  return count
end

for _, path in ipairs(samples.paths) do
  local usual = run(path, -1)
  assert(usual[1] == "open", usual[1])
  for _, of_lua in ipairs({ false, true }) do
    local total = count_allocations(path, of_lua)
    local turns = of_lua and (IS_THOROUGH and 200 or 6)
      or (IS_THOROUGH or QUICKEST[path]) and total
      or 16
    for count = 0, total, math.floor(total / turns) | 1 do
      for index, answer in ipairs((run(path, count, of_lua))) do
        if answer and answer ~= usual[index] then
          local template = "%s, allocation %d%s, question %d: %s instead of %s"
          error(
            template:format(
              path[1] or path,
              count,
              of_lua and " of Lua" or "",
              index,
              answer,
              usual[index]
            )
          )
        end
      end
    end
  end
end
