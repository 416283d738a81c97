-- Wall-clock times as people read and write them. A date is nanoseconds since 1970, and is spelled
-- in the local time zone unless it names another.
local dates = {}

local SECOND, DAY_IN_SECONDS = 1000000000, 86400

--- Such as "2026-12-29 13:58:54.709101".
---@param date integer
---@return string
function dates.format(date)
  local seconds = os.date("%Y-%m-%d %H:%M:%S", date // SECOND)
  return ("%s.%06d"):format(seconds, date % SECOND // 1000)
end

--- Seconds since 1970 for a day and time in UTC. The year is taken to begin in March, which puts
--- the leap day last.
local function utc_seconds(time)
  local year = time.month <= 2 and time.year - 1 or time.year
  local day_of_year = (153 * ((time.month + 9) % 12) + 2) // 5 + time.day - 1
  local days = year * 365 + year // 4 - year // 100 + year // 400 + day_of_year - 719468
  return days * DAY_IN_SECONDS + time.hour * 3600 + time.min * 60 + time.sec
end

--- The zone's offset in seconds; nil for local time, and false if the text is no zone.
local function offset_of(zone)
  local sign, hours, minutes = zone:match("^([+-])(%d%d):?(%d?%d?)$")
  if sign then
    return (sign == "-" and -1 or 1) * (tonumber(hours) * 3600 + (tonumber(minutes) or 0) * 60)
  elseif zone == "Z" or zone == "UTC" then
    return 0
  elseif zone ~= "" then
    return false
  end
end

---@class profsh.WrittenDate
---@field year? integer nil, like `month` and `day`, if only the time of day was written
---@field month? integer
---@field day? integer
---@field hour integer
---@field min integer
---@field sec integer
---@field nanoseconds integer
---@field offset? integer

--- Reads "[YYYY-MM-DD ]HH:MM[:SS[.FRACTION]][ZONE]". Returns nil for any other text.
---@param text any
---@return profsh.WrittenDate?
function dates.parse(text)
  if type(text) ~= "string" then
    return nil
  end
  local year, month, day, rest = text:match("^(%d%d%d%d)%-(%d%d)%-(%d%d)[ T](.*)$")
  local hour, minute, second, fraction, zone = (rest or text):match(
    "^(%d%d?):(%d%d):?(%d?%d?)%.?(%d*) ?(.*)$"
  )
  local offset = hour and offset_of(zone)
  if not hour or offset == false then
    return nil
  end
  local date = { year = tonumber(year), month = tonumber(month), day = tonumber(day) }
  date.hour, date.min, date.sec = tonumber(hour), tonumber(minute), tonumber(second) or 0
  date.nanoseconds, date.offset = tonumber((fraction .. ("0"):rep(9)):sub(1, 9)), offset
  local is_day = not year
    or date.year < 2262
      and date.month >= 1
      and date.month <= 12
      and date.day >= 1
      and date.day <= 31
  return is_day and date.hour < 24 and date.min < 60 and date.sec < 61 and date or nil
end

local function on_day(written, day)
  local time = { year = day.year, month = day.month, day = day.day }
  time.hour, time.min, time.sec = written.hour, written.min, written.sec
  local seconds = written.offset and utc_seconds(time) - written.offset or os.time(time)
  return seconds * SECOND + written.nanoseconds
end

--- The date that was written. A time of day alone is on the day that puts it nearest to `near`.
---@param written profsh.WrittenDate
---@param near integer
---@return integer
function dates.resolve(written, near)
  if written.year then
    return on_day(written, written)
  end
  local best
  for days = -2, 2 do
    local date = on_day(written, os.date("*t", near // SECOND + days * DAY_IN_SECONDS))
    if not best or math.abs(date - near) < math.abs(best - near) then
      best = date
    end
  end
  return best
end

return dates
