-- From the source folder: luarocks --lua-version 5.4 make
rockspec_format = "3.0"
package = "profsh"
version = "dev-1"
source = { url = "git+file://." }
description = {
  summary = "A scriptable analysis shell for profiler logs",
  detailed = "Needs the C libraries that `make` names; see docs/installing.md.",
}
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }
build = {
  type = "make",
  build_target = "module",
  install_target = "install-module",
  install_variables = { LUA_CMOD_DIR = "$(LIBDIR)" },
}
