--- Prints the seconds of a loop over events, then of one that only makes two C calls a turn.
-- @raw
local trace = profsh.open(arg[1])
local count, type = trace:info().events, math.type

local start, sum = os.clock(), 0
for event in trace:events() do
  sum = sum + event.tid + event.cpu
end
print(os.clock() - start)

start = os.clock()
for turn = 1, count do
  type(turn)
  type(turn)
end
print(os.clock() - start)
