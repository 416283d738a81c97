// A selection as a tree, top down or bottom up. A node's children are found when they are needed.
import { NO_STACK, addCost, widthOf } from "./selection.js";

/** @import { Cost, Selection } from "./selection.js" */

/**
 * @typedef {object} TreeNode
 * @property {number} id its function; NO_STACK for the root
 * @property {TreeNode} [parent]
 * @property {Cost} total
 * @property {Cost} [self] missing in a bottom-up tree
 * @property {() => TreeNode[]} children widest first
 */

/**
 * @param {() => TreeNode[]} find
 * @returns {() => TreeNode[]}
 */
function foundOnce(find) {
  /** @type {TreeNode[] | undefined} */
  let children;
  return () =>
    (children ??= find().sort((a, b) => widthOf(b.total) - widthOf(a.total) || a.id - b.id));
}

/**
 * @param {Selection} selection
 * @param {number} stack
 * @param {TreeNode} [parent]
 * @returns {TreeNode}
 */
export function topDownTree(selection, stack = 0, parent = undefined) {
  const { ids, ends } = selection.forest;
  const children = foundOnce(() => {
    const found = [];
    for (let child = stack + 1; child < ends[stack]; child = ends[child])
      if (widthOf(selection.costOf(child, "total")))
        found.push(topDownTree(selection, child, node));
    return found;
  });
  const [self, total] = [selection.costOf(stack, "self"), selection.costOf(stack, "total")];
  const node = { id: stack ? ids[stack] : NO_STACK, parent, total, self, children };
  return node;
}

/**
 * The nodes for the next frames outwards.
 * @param {Selection} selection
 * @param {TreeNode} parent
 * @param {number[]} walks pairs of a stack with a cost, and the part of it that is left to walk
 * @returns {TreeNode[]}
 */
function callersOf(selection, parent, walks) {
  const { ids, parents } = selection.forest;
  /** @type {Map<number, {total: Cost, walks: number[]}>} */
  const groups = new Map();
  for (let at = 0; at < walks.length; at += 2) {
    const rest = walks[at + 1];
    let group = groups.get(ids[rest]);
    if (!group) groups.set(ids[rest], (group = { total: { net: 0, before: 0 }, walks: [] }));
    addCost(group.total, selection.costOf(walks[at], "self"));
    if (parents[rest]) group.walks.push(walks[at], parents[rest]);
  }
  return Array.from(groups, ([id, group]) => {
    const children = foundOnce(() => callersOf(selection, node, group.walks.splice(0)));
    /** @type {TreeNode} */
    const node = { id, parent, total: group.total, children };
    return node;
  });
}

/**
 * @param {Selection} selection
 * @returns {TreeNode}
 */
export function bottomUpTree(selection) {
  const children = foundOnce(() => {
    const walks = [];
    for (let stack = 1; stack < selection.forest.ids.length; stack++)
      if (widthOf(selection.costOf(stack, "self"))) walks.push(stack, stack);
    return callersOf(selection, root, walks);
  });
  /** @type {TreeNode} */
  const root = { id: NO_STACK, total: selection.whole, children };
  return root;
}

/**
 * Follows functions from the root, for as far as the tree has them.
 * @param {TreeNode} root
 * @param {number[]} path
 */
export function nodeAt(root, path) {
  let node = root;
  for (const id of path) {
    const child = node.children().find((candidate) => candidate.id === id);
    if (!child) break;
    node = child;
  }
  return node;
}

/**
 * The nodes from the root to this one.
 * @param {TreeNode} node
 */
export function lineageOf(node) {
  const lineage = [node];
  for (let outer = node.parent; outer; outer = outer.parent) lineage.push(outer);
  return lineage.reverse();
}

/**
 * The functions that lead to a node, as `nodeAt` takes them.
 * @param {TreeNode} node
 */
export function pathTo(node) {
  return lineageOf(node)
    .slice(1)
    .map(({ id }) => id);
}
