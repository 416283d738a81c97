// The panel of stacks: flame graphs, the flame chart and the call tree, and the selected frame.
import { bottomUpTree, lineageOf, nodeAt, pathTo, topDownTree } from "./call_tree.js";
import { actionButtons, costText, frameActions, nameNodes } from "./describe.js";
import { button, element, floatAt, refill } from "./dom.js";
import { ROW_HEIGHT, placeFlame } from "./flame_boxes.js";
import { FlameCanvas } from "./flame_canvas.js";
import { MOST_CHARTED_THREADS, chartSpan, chartedTracks, placeChart } from "./flame_chart.js";
import { outermostMatches, pathOf } from "./forest.js";
import { formatValue } from "./format.js";
import { axisOf } from "./plot.js";
import { widthOf } from "./selection.js";
import { TreeList } from "./tree_list.js";

/** @import { TreeNode } from "./call_tree.js" */
/** @import { Box } from "./flame_boxes.js" */
/** @import { Selection } from "./selection.js" */
/** @typedef {Pick<Box, "id" | "total" | "label" | "node" | "span">} Frame */

/** @type {Record<string, string>} */
const TAB_HELP = {
  "top-down":
    "Click to zoom, or right-click for more. Arrow keys move, Enter zooms, Escape resets.",
  "bottom-up": "Each frame has those that lead to it beneath it. Click to zoom; Escape resets.",
  chart: "Time runs from left to right. Double-click a frame, or press Enter, to choose its time.",
  tree: "Click to expand. Arrow keys move, open and close.",
};
/** Of the calls above the first one that matters, this many show at first. */
const ROWS_OF_CONTEXT = 6;
const TRUNK_SHARE = 0.9;

/**
 * How many calls nearly all of a node's stacks go on with.
 * @param {TreeNode} node
 */
function trunkLength(node) {
  const least = widthOf(node.total) * TRUNK_SHARE;
  let length = 0;
  for (; (node = node.children()[0]) && widthOf(node.total) > least; length++);
  return length;
}

export class GraphPanel {
  /** @param {import("./explorer.js").Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    this.tab = "";
    /** @type {Selection | undefined} the selection that `root` is of */
    this.drawn = undefined;
    this.root = this.zoomed = topDownTree(explorer.selection);
    /** @type {Frame | undefined} */
    this.selected = undefined;
    /** @type {{of?: unknown[], position: number}} */
    this.stepping = { position: 0 };
    this.tabs = element("span", { class: "choice", role: "group", "aria-label": "View" });
    this.caption = element("span", { class: "caption" });
    this.reset = button("Reset zoom", () => this.resetZoom());
    this.axis = element("div");
    this.flame = new FlameCanvas(this);
    this.tree = new TreeList(explorer, (node) => this.showSelected(node && { ...node, node }));
    this.status = element("div", { class: "status", role: "status" });
    this.menu = element("div", { class: "menu", hidden: "" });
    this.node = element(
      "div",
      { class: "stacks panel", onkeydown: (event) => this.press(event) },
      element("div", { class: "toolbar" }, this.tabs, this.caption, this.reset),
      this.axis,
      this.flame.node,
      this.tree.node,
      this.status,
    );
    for (const name of ["click", "keydown", "wheel"])
      addEventListener(name, () => (this.menu.hidden = true));
    explorer.stepMatches = (by) => this.stepMatches(by);
  }

  /** The tabs that suit the kind, each with its label. */
  availableTabs() {
    const { selection, words } = this.explorer;
    const hasChart = selection.kind.hasTimes && !selection.kind.isSigned;
    const chart = hasChart ? [["chart", "Flame chart"]] : [];
    return [["top-down", "Top down"], ["bottom-up", "Bottom up"], ...chart, ["tree", words.tree]];
  }

  /** @param {string} tab */
  chooseTab(tab) {
    const turns = (tab === "bottom-up") !== (this.tab === "bottom-up");
    const { source, view } = this.explorer;
    this.explorer.change({ tab: tab === source.tab ? "" : tab, zoom: turns ? [] : view.zoom });
  }

  /**
   * @param {number} pixels
   * @param {number} deepest
   */
  placeBoxes(pixels, deepest) {
    if (this.tab === "chart") return placeChart(this.explorer.selection, pixels);
    return placeFlame(this.zoomed, pixels, deepest);
  }

  /** @param {Frame} frame */
  describeBox({ id, total, label, node, span }) {
    const { selection, words } = this.explorer;
    const costs = [`${words.total} ${costText(selection, total)}`];
    if (node?.self && node.parent) costs.push(`${words.self} ${costText(selection, node.self)}`);
    if (span) {
      const length = formatValue(span.to - span.from, "ns");
      const about = selection.kind.hasLengths ? "" : "about ";
      costs.push(`at ${formatValue(span.from, "ns")} for ${about}${length}`);
    }
    const name = label ? [element("b", {}, label)] : nameNodes(selection, id);
    return [
      element("span", { class: "name" }, ...name),
      " ",
      element("span", {}, costs.join("; ")),
    ];
  }

  /** @param {Frame | undefined} frame */
  showSelected(frame) {
    this.selected = frame;
    if (!frame || (frame.node && !frame.node.parent))
      return refill(this.status, [TAB_HELP[this.tab]]);
    const actions = actionButtons(frameActions(this.explorer, frame.id));
    refill(this.status, [...this.describeBox(frame), actions]);
  }

  /**
   * @param {Box} box
   * @param {boolean} isSure
   */
  zoomTo(box, isSure) {
    if (box.node) this.explorer.change({ zoom: pathTo(box.node) });
    else if (box.span && isSure) this.explorer.change(box.span);
  }

  resetZoom() {
    this.explorer.change(this.tab === "chart" ? { from: -Infinity, to: Infinity } : { zoom: [] });
    if (this.tab !== "tree") this.flame.canvas.focus({ preventScroll: true });
  }

  /**
   * @param {Box} box
   * @param {MouseEvent} event
   */
  offerActions(box, event) {
    const actions = frameActions(this.explorer, box.id);
    this.menu.replaceChildren(actionButtons(actions));
    if (actions.length) floatAt(this.menu, event);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const actions = this.selected ? frameActions(this.explorer, this.selected.id) : [];
    if (event.key === "Escape" && this.menu.hidden) this.resetZoom();
    else actions.find(({ key }) => key === event.key)?.run();
  }

  /**
   * The matches in order, each as a function that goes to it. Top down they are the outermost
   * matching frames, heaviest first. Elsewhere they are the matching boxes that show.
   * @param {Uint8Array} found
   */
  findMatches(found) {
    const { explorer, flame } = this;
    const { selection } = explorer;
    if (this.tab === "chart" || this.tab === "bottom-up") {
      const boxes = flame.boxes.filter((box) => found[box.id]);
      boxes.sort((a, b) => a.x - b.x || a.depth - b.depth);
      return boxes.map((box) => () => flame.select(box));
    }
    const weightOf = (/** @type {number} */ stack) => widthOf(selection.costOf(stack, "total"));
    return outermostMatches(selection.forest, found)
      .filter(weightOf)
      .sort((a, b) => weightOf(b) - weightOf(a))
      .map((stack) => () => explorer.change({ zoom: pathOf(selection.forest, stack) }, "match"));
  }

  /** @param {number} by */
  stepMatches(by) {
    const { selection, state } = this.explorer;
    const matches = state.found ? this.findMatches(state.found) : [];
    if (!matches.length) return "none here";
    const of = [selection, state.found, this.tab];
    const goesOn = of.every((part, at) => part === this.stepping.of?.[at]);
    const next = goesOn ? this.stepping.position + by : Math.min(by, 0);
    const position = (next + matches.length) % matches.length;
    this.stepping = { of, position };
    matches[position]();
    return `${formatValue(position + 1)} of ${formatValue(matches.length)}`;
  }

  captionText() {
    const { selection } = this.explorer;
    const sides = selection.kind.isDifference ? "before and after" : "gains and losses";
    if (selection.kind.isSigned && this.tab !== "tree")
      return `Width is ${sides} together. Orange grew, and blue fell.`;
    if (this.tab !== "chart") return "";
    const left = chartedTracks(selection).length - MOST_CHARTED_THREADS;
    const threads = left > 0 ? `${formatValue(left)} less busy threads show only if chosen. ` : "";
    return threads + (selection.kind.step ? "Within a step, stacks are not in time order." : "");
  }

  /**
   * @param {boolean} isNewTree
   * @param {boolean} isNewZoom
   */
  updateFlame(isNewTree, isNewZoom) {
    const { flame, zoomed } = this;
    if (!isNewTree && !isNewZoom) return flame.draw();
    const isChart = this.tab === "chart";
    const depth = isChart ? 0 : lineageOf(zoomed).length - 1;
    const trunk = this.tab === "top-down" && !depth ? trunkLength(zoomed) : 0;
    const context = Math.max(depth + trunk - ROWS_OF_CONTEXT, 0);
    const scrolled = Math.floor(flame.node.scrollTop / ROW_HEIGHT);
    const staysPut = !isNewTree && depth >= scrolled && depth < scrolled + flame.rows - 3;
    const firstRow = staysPut ? scrolled : context;
    flame.place(firstRow);
    if (!staysPut) flame.node.scrollTop = firstRow * ROW_HEIGHT;
    flame.select(depth ? flame.boxes[depth] : undefined);
  }

  update() {
    const { selection, view, source } = this.explorer;
    this.node.hidden = selection.kind.hasArcs;
    if (this.node.hidden) return;
    const tabs = this.availableTabs();
    const tab = tabs.some(([name]) => name === view.tab) ? view.tab : source.tab;
    const isNewTree = selection !== this.drawn || tab !== this.tab;
    if (isNewTree)
      this.root = tab === "bottom-up" ? bottomUpTree(selection) : topDownTree(selection);
    const zoomed = nodeAt(this.root, tab === "chart" ? [] : view.zoom);
    const isNewZoom = zoomed !== this.zoomed;
    [this.drawn, this.tab, this.zoomed] = [selection, tab, zoomed];
    const tabButton = (/** @type {string[]} */ [name, label]) =>
      button(label, () => this.chooseTab(name), { "aria-pressed": name === tab, "data-key": name });
    refill(this.tabs, tabs.map(tabButton));
    this.caption.textContent = this.captionText();
    this.reset.hidden = tab === "chart" ? !selection.isTimed : tab === "tree" || !zoomed.parent;
    const { from, to } = chartSpan(selection);
    this.axis.replaceChildren(tab === "chart" ? axisOf(from, to) : "");
    this.flame.node.hidden = tab === "tree";
    this.tree.node.hidden = tab !== "tree";
    if (tab === "tree") this.tree.show(this.root, zoomed);
    else this.updateFlame(isNewTree, isNewZoom);
  }
}
