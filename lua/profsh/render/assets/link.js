// A view, as the link spells it and as the command line does.
import { parseTime, spellTime } from "./format.js";

/**
 * What the reader has chosen.
 * @typedef {object} View
 * @property {string} event the kind, or "" for the one that has the metric
 * @property {string} metric "" for the kind's first
 * @property {string[]} threads
 * @property {number} from
 * @property {number} to
 * @property {[import("./forest.js").Verb, string][]} steps each verb with its matcher, in order
 * @property {string} search
 * @property {string} tab "" for the picture's own
 * @property {number[]} zoom the functions that lead to the zoomed frame
 * @property {string[]} callers the trail of matchers whose callers were shown
 */

/** @returns {View} */
export function plainView() {
  const texts = { event: "", metric: "", search: "", tab: "" };
  return { ...texts, threads: [], from: -Infinity, to: Infinity, steps: [], zoom: [], callers: [] };
}

/**
 * Returns false if the option is unknown or malformed.
 * @param {View} view
 * @param {string} name
 * @param {string} value
 */
function readOption(view, name, value) {
  if (name === "metric" || name === "search") view[name] = value;
  else if (name === "event" || name === "kind") view.event = value;
  else if (name === "view") view.tab = value;
  else if (name === "thread") view.threads.push(value);
  else if (name === "callers") view.callers.push(value);
  else if (name === "zoom") view.zoom = value.split(".").map(Number);
  else if (name === "focus" || name === "hide" || name === "exclude")
    view.steps.push([name, value]);
  else if (name === "from" || name === "to") {
    const time = parseTime(value);
    view[name] = time ?? view[name];
    return time !== undefined;
  } else return false;
  return true;
}

/**
 * The options of a page's second explorer begin with "2.", and so on.
 * @param {string} name
 */
function splitName(name) {
  const [, number = "1", bare] = /^(?:(\d+)\.)?(.*)$/s.exec(name) ?? [];
  return { number: Number(number), bare };
}

/**
 * One explorer's view, and what in the link could not be read.
 * @param {number} explorer
 */
export function readLink(explorer) {
  const view = plainView();
  const problems = [];
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const { number, bare } = splitName(name);
    if (number === explorer && !readOption(view, bare, value))
      problems.push(`The link's ${name}=${value} is not understood, and is left out.`);
  }
  return { view, problems };
}

/**
 * The options that narrow the events and their stacks.
 * @param {View} view
 * @returns {string[][]}
 */
function filterOptions({ threads, from, to, steps }) {
  const options = threads.map((thread) => ["thread", thread]);
  if (from > -Infinity) options.push(["from", spellTime(from)]);
  if (to < Infinity) options.push(["to", spellTime(to)]);
  return [...options, ...steps];
}

/**
 * The link with this view for one explorer, and the others' views as they are.
 * @param {number} explorer
 * @param {View} view
 */
export function linkWith(explorer, view) {
  const texts = [
    ["event", view.event],
    ["metric", view.metric],
    ["search", view.search],
    ["view", view.tab],
    ["zoom", view.zoom.join(".")],
    ...view.callers.map((matcher) => ["callers", matcher]),
  ];
  const prefix = explorer === 1 ? "" : `${explorer}.`;
  const own = [...filterOptions(view), ...texts.filter(([, value]) => value)];
  const others = [...new URLSearchParams(location.hash.slice(1))].filter(
    ([name]) => splitName(name).number !== explorer,
  );
  const options = [...others, ...own.map(([name, value]) => [prefix + name, value])];
  const encode = (/** @type {string} */ text) => encodeURIComponent(text.toWellFormed());
  return `#${options.map((option) => option.map(encode).join("=")).join("&")}`;
}

/** @param {string} word */
function shellWord(word) {
  const shown = word.replace(/\p{Cc}/gu, " ");
  return /^[\w@%+=:,./-]+$/.test(shown) ? shown : `'${shown.replaceAll("'", "'\\''")}'`;
}

/**
 * An expression that keeps the same events as --thread does for this selection.
 * @param {import("./selection.js").Selection} selection
 */
function threadExpression({ kind, isChosen }) {
  const tests = kind.tracks
    .filter((_, track) => isChosen[track])
    .map(({ tid, thread }) => {
      const byName = thread === undefined ? [] : [`thread == ${JSON.stringify(thread)}`];
      return [...(tid === undefined ? [] : [`tid == ${tid}`]), ...byName].join(" and ");
    });
  return [...new Set(tests)].join(" or ") || "false";
}

/**
 * The command that gives a selection's numbers. Without the words that opened the trace, only the
 * options to add to them.
 * @param {import("./selection.js").Selection} selection
 * @param {View} view
 * @param {string[]} [words]
 */
export function commandFor(selection, view, words) {
  const { kind, metric, isOwnKind } = selection;
  let options = filterOptions(view);
  // A second --thread would add to the threads of the first, instead of narrowing them.
  if (view.threads.length && words?.includes("--thread"))
    options = [["where", threadExpression(selection)], ...options.slice(view.threads.length)];
  if (!isOwnKind || metric !== kind.metrics[0]) options.unshift(["metric", metric.name]);
  if (!isOwnKind || (metric !== kind.metrics[0] && metric.needsKind))
    options.unshift(["event", kind.name]);
  const start = words ? ["profsh", "top", ...words] : [];
  const added = options.flatMap(([name, value]) => [`--${name}`, value]);
  return [...start, ...added].map(shellWord).join(" ");
}
