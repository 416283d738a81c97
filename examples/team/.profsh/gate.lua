--- Fails if a team's cost has grown, and says where.
-- @option --baseline TRACE = profiles/main.folded   The profile to compare with
-- @option --growth PERCENT = 10%   How much a team's cost may grow
-- @option --owners FILE = OWNERS   Lines of the form "PREFIX TEAM"
local ownership = require("ownership")

local before = {}
for _, row in ipairs(ownership.costs(opts.baseline, opts.owners)) do
  before[row.team or ""] = row.total
end

local teams = ownership.costs(trace, opts.owners)
local passed = true
for _, row in ipairs(teams) do
  local allowed = (before[row.team or ""] or 0) * (1 + opts.growth)
  passed = check(row.total <= allowed, ("%s costs too much"):format(row.team)) and passed
end

local verdict = passed and "No team's cost has grown." or "A team's cost has grown."
show(profsh.markdown("## Performance\n\n**" .. verdict .. "**", verdict))
show(teams, "Cost by team")
show(profsh.tables("top", trace:base(opts.baseline))[1]:where("self > 0"), "Slower functions")
