--- Drops the events in which a thread only waits: in the idle loop, asleep, parked or polling.

-- Everything that these functions call is idle.
local IDLE_LOOPS = [[/^(do_idle|cpu_idle|cpu_startup_entry|\(idle\))$/]]

-- These count only as the innermost frame, since an event loop also calls back into real work.
local WAITS = {
  [[_*(GI_+)?(libc_)?(epoll_p?wait2?|p?poll|p?select|(clock_)?nanosleep|u?sleep|pause)]],
  [[_*(pthread_cond_(timed|clock)?wait|futex_(abstimed_)?wait)\w*]],
  [[java[./]lang[./](Object[.:]+wait0?|Thread[.:]+sleep(0|Nanos0?)?)]],
  [[(sun[./]misc|jdk[./]internal[./]misc)[./]Unsafe[.:]+park]],
  [[sun[./]nio[./]ch[./]\w+[.:]+(epollWait|wait|poll0?)]],
  [[android\.os\.MessageQueue\.nativePollOnce]],
  [[runtime\.(gopark|futex|epollwait|usleep)]],
  [[<built-in method (time\.sleep|select\.select)>]],
  [[<method '(acquire|poll|control)' of '(_thread\.\w+|select\.\w+)' objects>]],
}

--- Arcs do not say which of a function's callers a wait beneath it belongs to, so with any wait
--- taken out, the totals further up would be wrong.
local function check_arcs(view, waits)
  local idle = view:frames(IDLE_LOOPS)[1] or view:frames(waits)[1]
  if idle then
    local template = "no-idle needs stacks to drop the time in %s, but this trace has only "
      .. "caller-callee arcs"
    error(template:format(idle.name), 0)
  end
end

return function(view)
  local waits = ("/^(%s)$/"):format(table.concat(WAITS, "|"))
  if view:info({ events = false }).stacks == "arcs" then
    check_arcs(view, waits)
    return view
  end
  return view:where(("not (has(%q) or leaf(%q))"):format(IDLE_LOOPS, waits))
end
