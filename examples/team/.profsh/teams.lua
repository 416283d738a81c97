--- What each team's code costs.
-- @option --owners FILE = OWNERS   Lines of the form "PREFIX TEAM"
show(require("ownership").costs(trace, opts.owners), "Cost by team")
