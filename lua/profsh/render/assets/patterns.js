// What a search finds, and what the command line's matchers match.

/** @param {string} text */
export function escapePattern(text) {
  return text.replace(/[\\^$.|?*+()[\]{}/]/g, "\\$&");
}

/** @param {string} text */
export function isSlashed(text) {
  return text.length > 1 && text.startsWith("/") && text.endsWith("/");
}

/**
 * Returns undefined for an invalid regular expression.
 * @param {string} source
 * @param {boolean} ignoresCase
 */
function compileRegex(source, ignoresCase) {
  const bare = source.replace(/^\(\?i\)/, "");
  try {
    return new RegExp(bare, ignoresCase || bare !== source ? "i" : "");
  } catch {
    return undefined;
  }
}

/**
 * The test for a search among these names. A whole name finds just that name. Other text finds the
 * names that contain it, as it is or as a regular expression, and ignores case unless it has a
 * capital letter.
 * @param {string} text
 * @param {string[]} names
 * @returns {(name: string) => boolean}
 */
export function searchTest(text, names = []) {
  if (names.includes(text)) return (name) => name === text;
  const ignoresCase = text === text.toLowerCase();
  const literal = compileRegex(escapePattern(text), ignoresCase);
  const regex = compileRegex(isSlashed(text) ? text.slice(1, -1) : text, ignoresCase);
  return (name) => Boolean(literal?.test(name) || regex?.test(name));
}

/**
 * The test for a name or /regex/, as --thread takes them.
 * @param {string} pattern
 * @returns {(text: string | undefined) => boolean}
 */
export function textTest(pattern) {
  if (!isSlashed(pattern)) return (text) => text === pattern;
  const regex = compileRegex(pattern.slice(1, -1), false);
  return (text) => text !== undefined && Boolean(regex?.test(text));
}

/**
 * The test for a matcher of functions, as src/query/matchers.c has it.
 * @param {string} matcher
 * @returns {(named: {name: string, bareName?: string, module?: string}) => boolean}
 */
export function matcherTest(matcher) {
  if (matcher.startsWith("module=")) {
    const test = textTest(matcher.slice("module=".length));
    return ({ module }) => test(module);
  }
  const pattern = matcher.replace(/^name=/, "");
  const test = textTest(pattern);
  // A template function's name also spells out its return type.
  return ({ name, bareName }) =>
    test(name) ||
    bareName === pattern ||
    (pattern.endsWith(">") && Boolean(bareName?.endsWith(` ${pattern}`)));
}

/**
 * The matcher for functions of this name.
 * @param {string} name
 */
export function matcherFor(name) {
  if (isSlashed(name)) return `/^${escapePattern(name)}$/`;
  return /^(name|module|class|file)=/.test(name) ? `name=${name}` : name;
}
