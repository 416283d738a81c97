// Costs and functions in words, and what can be done with a function. All panels share these.
import { button, element } from "./dom.js";
import { formatChange, formatGrowth, formatShare, formatValue } from "./format.js";
import { matcherFor } from "./patterns.js";
import { LIGHTER } from "./unpack.js";

/** @import { Explorer } from "./explorer.js" */
/** @import { Cost, Selection } from "./selection.js" */

/**
 * A cost's amount, and its share of the whole or, in a difference, its growth.
 * @param {Selection} selection
 * @param {Cost} cost
 */
function figuresOf({ kind, metric, whole }, { net, before }) {
  if (kind.isDifference) return [formatChange(net, metric.unit), formatGrowth(net, before)];
  return [formatValue(net, metric.unit), formatShare(net, whole.net)];
}

/**
 * @param {Selection} selection
 * @param {Cost} cost
 */
export function costText(selection, cost) {
  const [amount, share] = figuresOf(selection, cost);
  const text = share ? `${amount} (${share})` : amount;
  if (!selection.kind.isDifference || Number.isNaN(cost.before)) return text;
  const { unit } = selection.metric;
  const after = formatValue(cost.before + cost.net, unit);
  return `${text}, from ${formatValue(cost.before, unit)} to ${after}`;
}

/**
 * A cost as the two cells of a table: its amount, and its share with a bar.
 * @param {Selection} selection
 * @param {Cost} cost
 * @param {number} scale the amount that fills the bar
 */
export function costCells(selection, cost, scale) {
  const [amount, share] = figuresOf(selection, cost);
  const exact = `${formatValue(cost.net)} ${selection.metric.unit}`.replace(/ count$/, "");
  const direction = cost.net < 0 ? " fell" : "";
  const style = `--part:${Math.min(Math.abs(cost.net / scale), 1) || 0}`;
  return [
    element("span", { class: "amount", title: exact }, amount),
    " ",
    element("span", { class: `share${direction}`, style }, share),
  ];
}

/**
 * A function's signature and module.
 * @param {Selection} selection
 * @param {number} id
 */
export function detailsOf({ kind }, id) {
  const { signature, module } = kind.functions[id] ?? {};
  return [signature, module].filter(Boolean).join(" ");
}

/**
 * A function's name, followed by its details.
 * @param {Selection} selection
 * @param {number} id
 */
export function nameNodes(selection, id) {
  const details = element("i", {}, detailsOf(selection, id));
  return [element("b", {}, selection.nameOf(id)), " ", details];
}

/**
 * What can be done with the functions of a matcher, each with its key.
 * @param {Explorer} explorer
 * @param {string} matcher
 */
export function actionsOn(explorer, matcher) {
  const verb = (/** @type {import("./forest.js").Verb} */ name) => () =>
    explorer.change({ steps: [...explorer.view.steps, [name, matcher]], zoom: [] });
  const actions = [
    {
      key: "f",
      label: "Focus",
      help: "Start stacks here, and drop the others",
      run: verb("focus"),
    },
    { key: "h", label: "Hide", help: "Give its own cost to the frame above", run: verb("hide") },
    { key: "x", label: "Exclude", help: "Drop the stacks that have it", run: verb("exclude") },
  ];
  return explorer.selection.kind.hasArcs ? [] : actions;
}

/**
 * The actions on a frame of a graph or tree.
 * @param {Explorer} explorer
 * @param {number} id
 */
export function frameActions(explorer, id) {
  if (id <= LIGHTER) return [];
  const matcher = matcherFor(explorer.selection.nameOf(id));
  const actions = actionsOn(explorer, matcher);
  const { revealCallers, words } = explorer;
  if (!revealCallers) return actions;
  const run = () => {
    explorer.change({ callers: [matcher] });
    revealCallers();
  };
  return [...actions, { key: "c", label: words.callers, help: "Show its neighbours", run }];
}

/** @param {ReturnType<typeof actionsOn>} actions */
export function actionButtons(actions) {
  const buttons = actions.map(({ key, label, help, run }) =>
    button(label, run, { title: help, "data-key": key }),
  );
  return element("span", { class: "actions" }, ...buttons);
}
