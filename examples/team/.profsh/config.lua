-- Default options for everyone who runs profsh in this project.
return { apply = { "ours" } }
