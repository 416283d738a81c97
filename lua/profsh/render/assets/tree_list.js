// The call tree as rows that expand.
import { lineageOf, pathTo } from "./call_tree.js";
import { costCells, nameNodes } from "./describe.js";
import { element, refill } from "./dom.js";
import { formatValue } from "./format.js";
import { widthOf } from "./selection.js";

/** @import { TreeNode } from "./call_tree.js" */

/** A row with `hidden` stands for that many more children of its node. */
/** @typedef {{node: TreeNode, key: number, depth: number, hidden?: number}} TreeRow */

const CHILDREN_AT_A_TIME = 40;
/** Opening a node also opens the calls beneath it that have most of its cost, up to this deep. */
const OPENED_AT_ONCE = 40;
const MOST_OF_A_COST = 0.5;
/** Of a longer path to the selected node, only the end is opened and listed. */
const LONGEST_LISTED_PATH = 1000;

export class TreeList {
  /**
   * @param {import("./explorer.js").Explorer} explorer
   * @param {(node: TreeNode | undefined) => void} showSelected
   */
  constructor(explorer, showSelected) {
    this.explorer = explorer;
    this.showSelected = showSelected;
    /** @type {Map<string, number>} a key for each path, which outlasts a selection's nodes */
    this.keys = new Map();
    /** @type {Map<number, number>} how many children each open node shows */
    this.opened = new Map();
    /** @type {TreeRow[]} */
    this.rows = [];
    /** @type {TreeNode | undefined} */
    this.root = undefined;
    this.selectedKey = 0;
    this.head = element("div", { class: "tree-row head", "aria-hidden": true });
    this.list = element("div", { role: "tree", "aria-label": "Call tree" });
    this.list.onkeydown = (event) => this.press(event);
    this.node = element("div", { class: "tree" }, this.head, this.list);
  }

  /**
   * @param {number} parentKey
   * @param {number} id
   */
  keyOf(parentKey, id) {
    const path = `${parentKey} ${id}`;
    if (!this.keys.has(path)) this.keys.set(path, this.keys.size + 1);
    return this.keys.get(path) ?? 0;
  }

  /**
   * @param {TreeNode} node
   * @param {number} key
   */
  open(node, key) {
    for (let count = 0; count < OPENED_AT_ONCE; count++) {
      this.opened.set(key, this.opened.get(key) ?? CHILDREN_AT_A_TIME);
      const [widest] = node.children();
      if (!widest || widthOf(widest.total) <= widthOf(node.total) * MOST_OF_A_COST) return;
      [node, key] = [widest, this.keyOf(key, widest.id)];
    }
  }

  /**
   * @param {TreeNode} root
   * @param {TreeNode} target is opened up to, and selected
   */
  show(root, target) {
    if (!this.root) this.open(root, 0);
    const lineage = lineageOf(target).slice(-LONGEST_LISTED_PATH);
    this.root = lineage[0];
    let key = 0;
    for (const node of lineage.slice(1)) {
      const needed = (node.parent?.children().indexOf(node) ?? 0) + 1;
      this.opened.set(key, Math.max(this.opened.get(key) ?? CHILDREN_AT_A_TIME, needed));
      key = this.keyOf(key, node.id);
    }
    this.selectedKey = key || this.selectedKey;
    this.draw();
  }

  findRows() {
    /** @type {TreeRow[]} */
    const pending = this.root ? [{ node: this.root, key: 0, depth: -1 }] : [];
    this.rows = [];
    for (let row; (row = pending.pop());) {
      if (row.depth >= 0) this.rows.push(row);
      const { node, key } = row;
      const shown = row.hidden ? 0 : (this.opened.get(key) ?? 0);
      const depth = row.depth + 1;
      const children = shown ? node.children() : [];
      if (children.length > shown)
        pending.push({ node, key, depth, hidden: children.length - shown });
      for (const child of children.slice(0, shown).reverse())
        pending.push({ node: child, key: this.keyOf(key, child.id), depth });
    }
  }

  /** @param {TreeRow} row */
  makeRow(row) {
    const { selection, state } = this.explorer;
    const { node, key, depth, hidden } = row;
    const name = element("span", { class: "name", style: `--depth:${depth}` });
    const made = element("div", {
      class: "tree-row",
      role: "treeitem",
      "aria-level": depth + 1,
      "data-key": hidden ? `more ${key}` : key,
      tabindex: -1,
      onclick: () => this.toggle(row),
    });
    if (hidden) {
      name.append(`${formatValue(hidden)} more…`);
      made.append(name);
      return made;
    }
    if (node.children().length) made.setAttribute("aria-expanded", String(this.opened.has(key)));
    made.setAttribute("aria-selected", String(key === this.selectedKey));
    made.classList.toggle("match", Boolean(state.found?.[node.id]));
    name.append(...nameNodes(selection, node.id));
    const scale = widthOf(selection.whole);
    const self = costCells(selection, node.self ?? node.total, scale);
    made.append(...costCells(selection, node.total, scale), ...self, name);
    return made;
  }

  draw() {
    const { words } = this.explorer;
    const titles = [words.total, "", words.self, "", words.function];
    this.head.replaceChildren(...titles.map((title) => element("span", {}, title)));
    this.findRows();
    const elements = this.rows.map((row) => this.makeRow(row));
    const at = this.rows.findIndex(({ key, hidden }) => key === this.selectedKey && !hidden);
    const current = elements[Math.max(at, 0)];
    if (current) current.tabIndex = 0;
    refill(this.list, elements);
    this.showSelected(this.rows[at]?.node);
    if (at >= 0) this.reveal(current);
  }

  /**
   * Scrolls the tree, and not the page, to show a row.
   * @param {HTMLElement} row
   */
  reveal(row) {
    const least = row.offsetTop + row.offsetHeight - this.node.clientHeight;
    const most = row.offsetTop - this.head.offsetHeight;
    this.node.scrollTop = Math.min(Math.max(this.node.scrollTop, least), most);
  }

  /** @param {TreeRow} row */
  select({ node, key }) {
    this.selectedKey = key;
    this.explorer.change({ zoom: pathTo(node) }, "tree");
  }

  /** @param {TreeRow} row */
  toggle(row) {
    const { node, key, hidden } = row;
    const shown = this.opened.get(key);
    if (hidden) {
      this.opened.set(key, (shown ?? 0) + CHILDREN_AT_A_TIME);
      return this.select({ ...row, node: node.children()[shown ?? 0] });
    }
    if (shown) this.opened.delete(key);
    else this.open(node, key);
    this.select(row);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const at = [...this.list.children].indexOf(/** @type {Element} */ (event.target));
    const row = this.rows[at];
    if (!row || event.altKey || event.metaKey) return;
    const isOpen = !row.hidden && this.opened.has(row.key) && row.node.children().length > 0;
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowUp: at - 1,
      ArrowDown: at + 1,
      ArrowRight: at + 1,
      ArrowLeft: this.rows.findLastIndex(({ depth }, index) => index < at && depth < row.depth),
      Home: 0,
      End: this.rows.length - 1,
    };
    const next = moves[event.key];
    const toggles = ["Enter", " ", isOpen ? "ArrowLeft" : "ArrowRight"].includes(event.key);
    if (!toggles && next === undefined) return;
    event.preventDefault();
    if (toggles) return this.toggle(row);
    if (next === undefined || !this.rows[next]) return;
    /** @type {HTMLElement} */ (this.list.children[next]).focus();
    if (!this.rows[next].hidden) this.select(this.rows[next]);
  }
}
