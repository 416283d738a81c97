// Holds a file against the schema in speedscope's package, and prints what is wrong with it.
// usage: node tests/consumers/speedscope.cjs FILE
const fs = require("node:fs");
const Ajv = require("ajv");
const schema = require("speedscope/dist/release/file-format-schema.json");

const validate = new Ajv({ strict: false }).compile(schema);
if (!validate(JSON.parse(fs.readFileSync(process.argv[2], "utf8")))) {
  console.error(validate.errors);
  process.exitCode = 1;
}
