-- profsh browse [SCRIPT] TRACE: explores a trace on the whole screen.
return require("profsh.browse.start").command
