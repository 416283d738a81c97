// An explorer keeps one view of a trace in the link, and has its panels follow that view.
import { linkWith, readLink } from "./link.js";
import { Selection, foundBy } from "./selection.js";

/** @import { View } from "./link.js" */
/** @import { Kind, Metric, PackedKind } from "./unpack.js" */

/**
 * What render/explorer_html.lua says about a trace.
 * @typedef {object} Source
 * @property {PackedKind[]} kinds
 * @property {string[]} [words] those with which the command line gets the trace
 * @property {{before: string, after: string}} [sides] the inputs of a difference
 * @property {string[]} changeColours from all gone to all new
 * @property {string} tab
 *
 * @typedef {{node: HTMLElement, update(): void}} Panel
 */

const CALL_WORDS = {
  functions: "Functions",
  function: "function",
  self: "self",
  total: "total",
  callers: "Callers",
  callees: "Callees",
  tree: "Call tree",
};
/** The stacks of a heap dump are chains of objects, each of which keeps the next alive. */
const HEAP_WORDS = {
  functions: "Classes",
  function: "class",
  self: "shallow",
  total: "retained",
  callers: "Holders",
  callees: "Holds",
  tree: "Tree of holders",
};

/**
 * The kind and metric that a view asks for, or else the nearest that there are.
 * @param {Kind[]} kinds
 * @param {View} view
 * @param {string[]} problems
 */
function chooseMeasure(kinds, view, problems) {
  const isAsked = (/** @type {Metric} */ { name, alias }) => [name, alias].includes(view.metric);
  const named = kinds.find(({ name }) => name === view.event);
  const kind = named ?? kinds.find(({ metrics }) => metrics.some(isAsked)) ?? kinds[0];
  const metricIndex = kind.metrics.findIndex(isAsked);
  if (view.event && !named) {
    problems.push(`This page has no kind of event '${view.event}'.`);
    view.event = "";
  }
  if (view.metric && metricIndex < 0) {
    problems.push(`These events have no metric '${view.metric}'.`);
    view.metric = "";
  }
  return { kind, metricIndex: Math.max(metricIndex, 0) };
}

/**
 * Takes from the view what the kind cannot answer, as the command line would refuse it.
 * @param {Kind} kind
 * @param {View} view
 * @param {string[]} problems
 */
export function suitView(kind, view, problems) {
  if (!kind.hasTimes && (view.from > -Infinity || view.to < Infinity)) {
    problems.push("These events have no times, so the range of time is left out.");
    [view.from, view.to] = [-Infinity, Infinity];
  }
  if (kind.step) {
    view.from = Math.floor(view.from / kind.step) * kind.step;
    view.to = Math.ceil(view.to / kind.step) * kind.step;
  }
  if (kind.hasArcs && view.steps.length) {
    problems.push("This trace has only caller-callee arcs, so its stacks cannot be filtered.");
    view.steps = [];
  }
}

export class Explorer {
  /**
   * @param {number} number among the page's explorers, from 1
   * @param {Source} source
   * @param {Kind[]} kinds
   */
  constructor(number, source, kinds) {
    this.number = number;
    this.source = source;
    this.kinds = kinds;
    /** @type {Panel[]} */
    this.panels = [];
    /** Moves to the next or the previous match, and says which it is. Set by a panel that can. */
    this.stepMatches = /** @type {((by: number) => string) | undefined} */ (undefined);
    /** Brings the callers into sight. Set by the panel that has them. */
    this.revealCallers = /** @type {(() => void) | undefined} */ (undefined);
    this.latestChange = "";
    this.state = this.readState();
    addEventListener("popstate", () => {
      this.latestChange = "";
      this.refresh();
    });
  }

  get view() {
    return this.state.view;
  }

  get selection() {
    return this.state.selection;
  }

  get words() {
    return this.selection.kind.name === "dominators" ? HEAP_WORDS : CALL_WORDS;
  }

  /**
   * @typedef {object} State
   * @property {View} view
   * @property {string} key what the selection depends on
   * @property {Selection} selection
   * @property {Uint8Array} [found] by function, whether the search finds it
   * @property {string[]} problems
   *
   * @param {State} [earlier]
   * @returns {State}
   */
  readState(earlier) {
    const { view, problems } = readLink(this.number);
    const { kind, metricIndex } = chooseMeasure(this.kinds, view, problems);
    suitView(kind, view, problems);
    const { threads, from, to, steps, search } = view;
    const key = JSON.stringify([kind.name, metricIndex, threads, from, to, steps]);
    const selection =
      earlier?.key === key
        ? earlier.selection
        : new Selection(this.kinds, kind, metricIndex, view, earlier?.selection);
    const isSameSearch = earlier?.selection.kind === kind && earlier.view.search === search;
    let found = isSameSearch ? earlier.found : undefined;
    if (search) found ??= foundBy(kind, search);
    return { view, key, selection, found, problems: [...problems, ...selection.problems] };
  }

  refresh() {
    this.state = this.readState(this.state);
    for (const panel of this.panels) panel.update();
  }

  /**
   * Changes the view, as a step that Back undoes.
   * @param {Partial<View>} changes
   * @param {string} series consecutive changes of one series, such as keystrokes, are one step
   */
  change(changes, series = "") {
    const link = linkWith(this.number, { ...this.view, ...changes });
    if (link !== (location.hash || "#")) {
      if (series && series === this.latestChange) history.replaceState(null, "", link);
      else history.pushState(null, "", link);
      this.latestChange = series;
    }
    this.refresh();
  }
}
