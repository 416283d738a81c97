--- The shop's request log: lines of the form "request MILLISECONDS FUNCTION".
-- @detect shape /\Arequest \d+ \S+\r?$/
return function(_, input)
  local builder = profsh.builder({ metrics = { wall = "ns" } })
  for line, number in input:lines() do
    local milliseconds, handler = line:match("^request (%d+) (%S+)$")
    if milliseconds then
      builder:add({ "shop::serve", handler }, { wall = tonumber(milliseconds) * 1000000 })
    elseif line:find("%S") then
      error(("line %d is no request"):format(number), 0)
    end
  end
  return builder:finish()
end
