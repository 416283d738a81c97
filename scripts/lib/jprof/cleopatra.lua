-- Cleopatra text: each sample in log order, outermost frame first.

local function write_samples(write, trace, names)
  write("m-Start\n")
  for sample in trace:events({ order = "file" }) do
    local stack = sample.stack
    for depth, frame in ipairs(stack) do
      stack[depth] = names[frame]
    end
    write(#stack > 0 and "s-" .. table.concat(stack, "\nc-") .. "\n" or "")
  end
end

---@param write fun(...: string)
---@param trace profsh.Trace
---@param threads? profsh.Table
---@param only_thread? integer
return function(write, trace, threads, only_thread)
  local names = {}
  for _, frame in ipairs(trace:frames()) do
    names[frame] = profsh.escape.html(profsh.escape.terminal(frame.name))
  end
  for _, thread in ipairs(threads or { {} }) do
    if not only_thread or thread.tid == only_thread then
      write_samples(write, thread.tid and trace:thread(thread.tid) or trace, names)
    end
  end
end
