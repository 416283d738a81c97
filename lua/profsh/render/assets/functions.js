// The table of functions. A search narrows it, and a click shows a function's callers beside it.
import { CallersPane } from "./callers.js";
import { costCells, nameNodes } from "./describe.js";
import { button, element, refill } from "./dom.js";
import { formatValue } from "./format.js";
import { matcherFor } from "./patterns.js";
import { firstInOrder } from "./ranking.js";
import { LIGHTER } from "./unpack.js";

/** @import { FunctionRow } from "./selection.js" */
/** @typedef {"self" | "total" | "name"} SortColumn */

const FUNCTIONS_AT_FIRST = 15;
const MORE_FUNCTIONS = 100;

/** @param {import("./selection.js").Cost} cost */
function sizeOf({ net }) {
  return Math.abs(net) || 0;
}

export class FunctionsPanel {
  /** @param {import("./explorer.js").Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    /** @type {SortColumn} */
    this.order = "self";
    this.shown = FUNCTIONS_AT_FIRST;
    this.title = element("h3");
    this.caption = element("span", { class: "caption" });
    this.table = element("table");
    this.more = button("Show more", () => {
      this.shown += MORE_FUNCTIONS;
      this.update();
    });
    this.callers = new CallersPane(explorer);
    const toolbar = element("div", { class: "toolbar" }, this.title, this.caption);
    const footer = element("p", { class: "footer" }, this.more);
    const list = element("div", {}, toolbar, this.table, footer);
    this.node = element("div", { class: "functions panel" }, list, this.callers.node);
  }

  /**
   * As `profsh top` orders rows: in a difference, by the size of the change.
   * @returns {(a: FunctionRow, b: FunctionRow) => number}
   */
  comparison() {
    const { selection } = this.explorer;
    /** @type {(a: FunctionRow, b: FunctionRow) => number} */
    const byName = (a, b) => {
      const [first, second] = [selection.nameOf(a.id), selection.nameOf(b.id)];
      return first === second ? a.id - b.id : first < second ? -1 : 1;
    };
    const { order } = this;
    if (order === "name") return byName;
    const other = order === "self" ? "total" : "self";
    return (a, b) =>
      sizeOf(b[order]) - sizeOf(a[order]) || sizeOf(b[other]) - sizeOf(a[other]) || byName(a, b);
  }

  /** @param {SortColumn} column */
  makeHeader(column) {
    const { words } = this.explorer;
    const sort = () => {
      this.order = column;
      this.update();
    };
    const label = column === "name" ? words.function : words[column];
    const header = element("th", {}, button(label, sort, { "data-key": column }));
    header.classList.toggle("text", column === "name");
    if (column === this.order)
      header.setAttribute("aria-sort", column === "name" ? "ascending" : "descending");
    return header;
  }

  /**
   * @param {FunctionRow} row
   * @param {{self: number, total: number}} scales the amounts that fill a bar
   */
  makeRow({ id, self, total }, scales) {
    const { explorer } = this;
    const { selection } = explorer;
    const made = element(
      "tr",
      { "data-key": id },
      element("td", {}, ...costCells(selection, self, scales.self)),
      element("td", {}, ...costCells(selection, total, scales.total)),
      element(
        "td",
        { class: "text" },
        element("div", { class: "name" }, ...nameNodes(selection, id)),
      ),
    );
    if (id <= LIGHTER) return made;
    const pick = () => explorer.change({ callers: [matcherFor(selection.nameOf(id))] });
    made.tabIndex = 0;
    made.onclick = pick;
    made.addEventListener("keydown", (event) => event.key === "Enter" && pick());
    made.classList.toggle("picked", Boolean(this.callers.isPicked[id]));
    return made;
  }

  update() {
    const { selection, state, words } = this.explorer;
    const { isDifference } = selection.kind;
    const rows = selection.functions().filter(({ id }) => !state.found || state.found[id]);
    const shown = firstInOrder(rows, this.shown, this.comparison());
    this.callers.update(shown.find(({ id }) => id > LIGHTER)?.id);
    const scaleOf = (/** @type {"self" | "total"} */ part) =>
      isDifference
        ? rows.reduce((most, row) => Math.max(most, sizeOf(row[part])), 0)
        : selection.whole.net;
    const scales = { self: scaleOf("self"), total: scaleOf("total") };
    const columns = /** @type {const} */ (["self", "total", "name"]);
    refill(this.table, [
      element("thead", {}, element("tr", {}, ...columns.map((column) => this.makeHeader(column)))),
      element("tbody", {}, ...shown.map((row) => this.makeRow(row, scales))),
    ]);
    this.title.textContent = isDifference ? "Largest changes" : words.functions;
    const among = selection.exactCosts ? "the costliest " : "";
    const which = state.found ? " that the search finds" : "";
    this.caption.textContent = `${shown.length} of ${among}${formatValue(rows.length)}${which}`;
    this.more.hidden = shown.length === rows.length;
  }
}
