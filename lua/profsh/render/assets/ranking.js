// Picks the first few of many items without sorting them all.

/**
 * @template Item
 * @param {Iterable<Item>} items
 * @param {number} count
 * @param {(a: Item, b: Item) => number} compare
 * @returns {Item[]} the first `count`, in order
 */
export function firstInOrder(items, count, compare) {
  /** @type {Item[]} */
  let kept = [];
  /** @type {Item | undefined} an item after this one cannot be among the first */
  let last;
  for (const item of items) {
    if (last !== undefined && compare(item, last) >= 0) continue;
    kept.push(item);
    if (kept.length < 2 * count) continue;
    kept = kept.sort(compare).slice(0, count);
    last = kept.at(-1);
  }
  return kept.sort(compare).slice(0, count);
}
