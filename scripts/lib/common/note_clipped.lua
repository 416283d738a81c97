--- Says how to read a report's numbers, if a range of time holds only a part of some events.
---@param view profsh.Trace Its metric is the time that each event takes.
---@param noun string What its events are, in the plural.
return function(view, noun)
  local info = view:info({ events = false })
  if not info.time_filtered or not view:has("duration") then
    return
  end
  if view:where(("field(%q) < duration"):format(info.metric)):info().events > 0 then
    local template = "some %s are only partly in the range of time: sums have just that part, "
      .. "while the length of a single one is its whole length"
    profsh.note(template:format(noun))
  end
end
