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
}

return function(view)
  local waits = ("/^(%s)$/"):format(table.concat(WAITS, "|"))
  return view:where(("not (has(%q) or leaf(%q))"):format(IDLE_LOOPS, waits))
end
