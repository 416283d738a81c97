// Formats Lua files with StyLua's npm build, since its conda-forge build cannot parse Lua 5.4.
// usage: node tests/lint/stylua.cjs [--check] FILE...     The style is that of .stylua.toml.
const fs = require("node:fs");
const stylua = require("@johnnymorganz/stylua");

const settings = Object.fromEntries(
  [...fs.readFileSync(".stylua.toml", "utf8").matchAll(/^(\w+) = "?(\w+)/gm)].map((m) =>
    m.slice(1),
  ),
);

function formatted(source) {
  const config = stylua.Config.new();
  config.syntax = stylua.LuaVersion[settings.syntax];
  config.indent_type = stylua.IndentType[settings.indent_type];
  config.indent_width = Number(settings.indent_width);
  config.column_width = Number(settings.column_width);
  return stylua.formatCode(source, config, undefined, stylua.OutputVerification.None);
}

const checkOnly = process.argv[2] === "--check";
for (const file of process.argv.slice(checkOnly ? 3 : 2)) {
  try {
    const source = fs.readFileSync(file, "utf8");
    const result = formatted(source);
    if (result !== source && checkOnly) throw "not formatted; run make format";
    if (result !== source) fs.writeFileSync(file, result);
  } catch (problem) {
    console.error(`${file}: ${problem}`);
    process.exitCode = 1;
  }
}
