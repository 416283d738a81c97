// The top of an explorer: the heading, the switches and the search, and then what the view is.
import { costText } from "./describe.js";
import { button, element, refill } from "./dom.js";
import {
  formatAmount,
  formatChange,
  formatGrowth,
  formatShare,
  formatValue,
  spellTime,
} from "./format.js";
import { commandFor, plainView } from "./link.js";

/** @import { Explorer } from "./explorer.js" */

const MOST_THREAD_OPTIONS = 2000;

/**
 * Gives a switch its options, and hides it if there is no choice.
 * @param {HTMLSelectElement} select
 * @param {string[][]} options each a value and a label
 * @param {string} chosen
 */
function fillSwitch(select, options, chosen) {
  const key = JSON.stringify(options);
  if (select.dataset.options !== key)
    select.replaceChildren(...options.map(([value, label]) => element("option", { value }, label)));
  select.dataset.options = key;
  select.value = chosen;
  /** @type {HTMLElement} */ (select.parentNode).hidden = options.length < 2;
}

/**
 * @param {string} name
 * @param {(value: string) => void} choose
 */
function makeSwitch(name, choose) {
  const select = element("select", { "aria-label": name });
  select.onchange = () => choose(select.value);
  element("label", {}, element("span", {}, name), select);
  return select;
}

/** @param {import("./selection.js").Selection} selection */
function headingOf({ kind, metric, whole }) {
  if (!kind.isDifference) return `100% = ${formatAmount(whole.net, metric)}`;
  const before = formatValue(whole.before, metric.unit);
  const change = [formatChange(whole.net, metric.unit), formatGrowth(whole.net, whole.before)];
  const after = formatAmount(whole.before + whole.net, metric);
  return `From ${before} to ${after}: ${change.filter(Boolean).join(", ")}`;
}

/**
 * What is approximate in a trace that was too large to carry whole.
 * @param {import("./selection.js").Selection} selection
 */
function approximationsOf({ kind, rows, exactCosts, shape }) {
  const notes = [];
  if (kind.step)
    notes.push(
      `Time is in steps of ${formatValue(kind.step, "ns")}, and a range takes whole steps.`,
    );
  if (kind.lostThreads) notes.push("There are too many threads to keep apart.");
  if (!rows.hasLighter) return notes;
  const when = rows === kind.overall ? "" : ", more of them here than in the whole trace";
  notes.push(`The lightest stacks are merged into “(lighter calls)” beneath their callers${when}.`);
  const error = kind.isSigned ? "approximate" : "lower bounds";
  if (exactCosts) notes.push(`Totals and the table are exact; callers and searches are ${error}.`);
  else if (shape.forest !== kind.forest)
    notes.push("Focus, hide and exclude cannot see into those, so the numbers are approximate.");
  else notes.push(`Totals are exact; the numbers of functions are ${error}.`);
  return notes;
}

export class ViewBar {
  /** @param {Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    this.heading = element("p", { class: "heading", role: "status" });
    this.kind = makeSwitch("Kind", (event) => this.chooseKind(event));
    this.metric = makeSwitch("Metric", (metric) => explorer.change({ metric }));
    this.thread = makeSwitch("Thread", (value) => explorer.change({ threads: JSON.parse(value) }));
    this.search = element("input", {
      type: "search",
      placeholder: "Search: a name or a regex",
      "aria-label": "Search frames",
      spellcheck: false,
      onkeydown: (/** @type {KeyboardEvent} */ event) =>
        event.key === "Enter" && this.step(event.shiftKey ? -1 : 1),
    });
    this.search.oninput = () => explorer.change({ search: this.search.value }, "search");
    this.matched = element("span", { class: "matched", role: "status" });
    this.position = element("span", { class: "position", role: "status" });
    this.steppers = element(
      "span",
      { class: "choice" },
      button("‹", () => this.step(-1), { "aria-label": "Previous match" }),
      button("›", () => this.step(1), { "aria-label": "Next match" }),
    );
    const switches = [this.kind, this.metric, this.thread].map(
      (select) => /** @type {HTMLElement} */ (select.parentNode),
    );
    const finder = [this.matched, this.position, this.steppers, this.search];
    this.node = element(
      "div",
      { class: "view-bar" },
      this.heading,
      ...switches,
      element("span", { class: "finder" }, ...finder),
    );
  }

  /** @param {string} event */
  chooseKind(event) {
    const { explorer } = this;
    const kind = explorer.kinds.find(({ name }) => name === event) ?? explorer.kinds[0];
    const times = kind.hasTimes ? {} : { from: -Infinity, to: Infinity };
    const name = kind === explorer.kinds[0] ? "" : event;
    explorer.change({ event: name, metric: "", zoom: [], callers: [], ...times });
  }

  /** @param {number} by */
  step(by) {
    if (this.explorer.view.search)
      this.position.textContent = this.explorer.stepMatches?.(by) ?? "";
  }

  updateThreads() {
    const { selection, view } = this.explorer;
    const chosen = JSON.stringify(view.threads);
    const choosable = selection.threads.filter(({ option }) => option !== undefined);
    const listed = choosable.length > 1 ? choosable.slice(0, MOST_THREAD_OPTIONS) : [];
    const options = listed.map(({ option, label }) => [JSON.stringify([option]), label]);
    options.sort((a, b) => (a[1].toLowerCase() < b[1].toLowerCase() ? -1 : 1));
    options.unshift(["[]", "All threads"]);
    if (!options.some(([value]) => value === chosen))
      options.push([chosen, view.threads.join(", ")]);
    fillSwitch(this.thread, options, chosen);
  }

  /** @param {Uint8Array} found */
  matchText(found) {
    const { selection } = this.explorer;
    const { self, total, isExact } = selection.costOfSet(found);
    const [cost, part] = Number.isNaN(total.net) ? [self, " as self cost"] : [total, ""];
    const inexact = selection.kind.isSigned ? "about " : "at least ";
    const bound = isExact ? "" : inexact;
    if (selection.kind.isDifference) return `Matched ${bound}${costText(selection, cost)}${part}`;
    return `Matched ${bound}${formatShare(cost.net, selection.whole.net)}${part}`;
  }

  update() {
    const { kinds, selection, view, state, stepMatches } = this.explorer;
    const byName = (/** @type {{name: string}} */ { name }) => [name, name];
    this.heading.textContent = headingOf(selection);
    fillSwitch(this.kind, kinds.map(byName), selection.kind.name);
    fillSwitch(this.metric, selection.kind.metrics.map(byName), selection.metric.name);
    this.updateThreads();
    if (this.search.value !== view.search) this.search.value = view.search;
    this.matched.textContent = state.found ? this.matchText(state.found) : "";
    this.position.textContent = "";
    this.steppers.hidden = !state.found || !stepMatches || selection.kind.hasArcs;
  }
}

/** The filters in force, the command that repeats them, and what the reader should know. */
export class ViewSummary {
  /** @param {Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    this.chips = element("span", { class: "chips" });
    this.command = element("code");
    this.copy = button("Copy", () => this.copyCommand(), { "aria-label": "Copy the command" });
    this.commandLine = element("span", { class: "command" }, this.command, this.copy);
    this.notes = element("ul", { class: "note", role: "status" });
    const { sides } = explorer.source;
    const side = (/** @type {string} */ label, /** @type {string} */ path) =>
      element("span", {}, `${label} `, element("b", {}, path));
    const inputs = sides ? [side("Before", sides.before), side("After", sides.after)] : [];
    this.node = element(
      "div",
      { class: "view-summary" },
      element("p", { class: "sides" }, ...inputs),
      element("div", { class: "toolbar" }, this.chips, this.commandLine),
      this.notes,
    );
  }

  async copyCommand() {
    getSelection()?.selectAllChildren(this.command);
    // A page that is served without TLS has no clipboard. The command is then left selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(this.command.textContent ?? "");
    this.copy.textContent = "Copied";
  }

  makeChips() {
    const { explorer } = this;
    const { threads, from, to, steps } = explorer.view;
    /** @type {[string, Partial<import("./link.js").View>][]} each with the change that removes it */
    const chips = threads.map((thread, at) => [
      `thread ${thread}`,
      { threads: threads.toSpliced(at, 1) },
    ]);
    const bounds = [];
    if (from > -Infinity) bounds.push(`from ${spellTime(from)}`);
    if (to < Infinity) bounds.push(`to ${spellTime(to)}`);
    if (bounds.length) chips.push([bounds.join(" "), { from: -Infinity, to: Infinity }]);
    steps.forEach((step, at) => {
      chips.push([step.join(" "), { steps: steps.toSpliced(at, 1), zoom: [] }]);
    });
    const buttons = chips.map(([label, change]) =>
      element(
        "button",
        { class: "chip", "aria-label": `Remove ${label}`, onclick: () => explorer.change(change) },
        element("span", {}, label),
      ),
    );
    const { event, metric, tab } = explorer.view;
    const reset = () => explorer.change({ ...plainView(), event, metric, tab });
    return buttons.length ? [...buttons, button("Reset", reset)] : [];
  }

  update() {
    const { selection, view, source, state } = this.explorer;
    refill(this.chips, this.makeChips());
    this.command.textContent = commandFor(selection, view, source.words);
    this.commandLine.hidden = !this.command.textContent;
    this.copy.textContent = "Copy";
    const approximate = approximationsOf(selection).join(" ");
    const items = state.problems.map((problem) => element("li", {}, problem));
    if (approximate) items.push(element("li", {}, element("b", {}, "Approximate"), approximate));
    this.notes.replaceChildren(...items);
  }
}
