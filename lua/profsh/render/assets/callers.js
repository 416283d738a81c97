// The callers and callees of a function, as `profsh callers` has them, with a trail back.
import { neighbourCosts } from "./costs.js";
import { actionButtons, actionsOn, costCells, costText, detailsOf } from "./describe.js";
import { button, element, refill } from "./dom.js";
import { formatValue } from "./format.js";
import { matcherFor } from "./patterns.js";
import { firstInOrder } from "./ranking.js";
import { matchedBy } from "./selection.js";
import { LIGHTER } from "./unpack.js";

const MOST_NEIGHBOURS = 100;

export class CallersPane {
  /** @param {import("./explorer.js").Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    /** @type {Uint8Array} by function */
    this.isPicked = new Uint8Array();
    /** @type {{selection?: import("./selection.js").Selection, trail?: string}} */
    this.drawn = {};
    this.node = element("aside", { "aria-label": "Callers and callees", tabindex: -1 });
    explorer.revealCallers = () => this.node.focus();
  }

  /**
   * @param {"callers" | "callees"} side
   * @param {string[]} trail
   */
  makeList(side, trail) {
    const { explorer, isPicked } = this;
    const { selection, words } = explorer;
    const net = neighbourCosts(selection.forest, selection.net, isPicked, side);
    const before = neighbourCosts(selection.forest, selection.before, isPicked, side);
    const all = [...net.keys()].filter((id) => net[id]);
    const ids = firstInOrder(
      all,
      MOST_NEIGHBOURS,
      (a, b) => Math.abs(net[b]) - Math.abs(net[a]) || a - b,
    );
    const items = ids.map((id) => {
      const name = selection.nameOf(id);
      const follow = () => explorer.change({ callers: [...trail, matcherFor(name)] });
      const cells = costCells(selection, { net: net[id], before: before[id] }, net[ids[0]]);
      const title = `${name} ${detailsOf(selection, id)}`;
      const made = element("button", { title, onclick: follow }, element("b", {}, name), ...cells);
      made.disabled = id === LIGHTER;
      return element("li", {}, made);
    });
    if (all.length > ids.length)
      items.push(element("li", {}, `and ${formatValue(all.length - ids.length)} more`));
    if (!items.length) items.push(element("li", {}, "None"));
    return [element("h4", {}, words[side]), element("ul", { "aria-label": words[side] }, ...items)];
  }

  /** @param {string[]} trail */
  makeTrail(trail) {
    const steps = trail.slice(0, -1).map((matcher, at) => {
      const back = () => this.explorer.change({ callers: trail.slice(0, at + 1) });
      return button(matcher, back, { title: `Back to ${matcher}` });
    });
    return element("nav", { class: "trail", "aria-label": "Trail" }, ...steps);
  }

  /** @param {string[]} trail its last matcher is the one to show */
  makeContent(trail) {
    const { explorer, isPicked } = this;
    const { selection, words } = explorer;
    const matcher = trail[trail.length - 1];
    const ids = [...isPicked.keys()].filter((id) => isPicked[id]);
    const { self, total } = selection.costOfSet(isPicked);
    const details = ids.length === 1 ? detailsOf(selection, ids[0]) : `${ids.length} match`;
    const actions = actionButtons(actionsOn(explorer, matcher));
    const search = ids.length === 1 ? selection.nameOf(ids[0]) : matcher;
    actions.append(button("Search", () => explorer.change({ search }), { "data-key": "search" }));
    return [
      this.makeTrail(trail),
      element("h3", {}, search),
      element("p", {}, details),
      element("p", { class: "costs" }, `${words.self} ${costText(selection, self)}`),
      element("p", { class: "costs" }, `${words.total} ${costText(selection, total)}`),
      actions,
      ...this.makeList("callers", trail),
      ...this.makeList("callees", trail),
    ];
  }

  /** @param {number} [firstId] the function to show until the reader picks one */
  update(firstId) {
    const { selection, view } = this.explorer;
    const first = firstId === undefined ? [] : [matcherFor(selection.nameOf(firstId))];
    const trail = view.callers.length ? view.callers : first;
    if (this.drawn.selection === selection && this.drawn.trail === JSON.stringify(trail)) return;
    this.drawn = { selection, trail: JSON.stringify(trail) };
    this.node.hidden = !trail.length;
    if (this.node.hidden) return;
    this.isPicked = matchedBy(selection.kind, trail[trail.length - 1]);
    refill(this.node, this.makeContent(trail));
  }
}
