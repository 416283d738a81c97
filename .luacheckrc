std = "lua54"
max_line_length = 100
exclude_files = { "build", "**/node_modules" }

local script_globals = { "trace", "traces", "opts", "arg", "show", "check", "profsh" }
files["scripts"] = { read_globals = script_globals }
files["packaging"] = { read_globals = script_globals }
files["examples"] = { read_globals = script_globals }
files["tests"] = { read_globals = script_globals }
files["tests/spec"] = { read_globals = { "describe", "it" } }
-- These only describe the API: their functions have no bodies.
files["lua/profsh/types"] = { unused = false, unused_args = false, globals = script_globals }
