// The arithmetic of the command line's results: from events to stacks, and from those to functions.
import { DROPPED } from "./forest.js";

/** @import { Forest } from "./forest.js" */
/** @import { Accrual, Kind, Rows } from "./unpack.js" */

/**
 * Which values of the rows count.
 * @typedef {{from: number, to: number, metricIndex: number, accrual: Accrual}} Window
 * @typedef {{forest: Forest, map: Int32Array}} Shape
 */

/**
 * How much of a value arises in the first `offset` of an event, rounded as the core does it.
 * @param {number} offset
 * @param {number} length of the event
 * @param {Accrual} accrual
 * @param {number} value
 */
function accruedBy(offset, length, accrual, value) {
  if (offset <= 0 || !value) return 0;
  if (offset >= length || accrual === "start") return value;
  const accruing = accrual === "end" ? Math.min(Math.abs(value), length) : length;
  const part = Math.max(Math.round(offset) - (length - accruing), 0);
  return Number((BigInt(value) * BigInt(part)) / BigInt(accruing));
}

/**
 * What a row adds to a window: of an event that is partly in, what accrues there.
 * @param {Rows} rows
 * @param {number} row
 * @param {Window} window
 */
export function valueWithin(rows, row, { from, to, metricIndex, accrual }) {
  const start = rows.times[row];
  const length = rows.durations[row] || 1;
  const value = rows.values[metricIndex][row];
  const before = accruedBy(from - start, length, accrual, value);
  return accruedBy(to - start, length, accrual, value) - before;
}

/** @param {Window} window */
export function isRanged({ from, to }) {
  return from > -Infinity || to < Infinity;
}

/**
 * The cost of each track. In a trace of arcs, only self costs add up.
 * @param {Kind} kind
 * @param {Window} window
 * @param {Shape} shape
 */
export function sumByTrack(kind, window, { forest, map }) {
  const rows = isRanged(window) ? kind.timed : kind.whole;
  const sums = new Float64Array(kind.tracks.length);
  for (let track = 0; track < sums.length; track++) {
    if (isRanged(window) && !kind.tracks[track].hasTimes) continue;
    for (let row = rows.starts[track]; row < rows.starts[track + 1]; row++) {
      const stack = map[rows.stacks[row]];
      if (stack !== DROPPED && !(kind.hasArcs && forest.parents[stack]))
        sums[track] += valueWithin(rows, row, window);
    }
  }
  return sums;
}

/**
 * The chosen tracks' cost in each stack. `before` has the negative events, as positive amounts.
 * @param {Kind} kind
 * @param {Rows} rows
 * @param {Window} window
 * @param {Shape} shape
 * @param {boolean[]} isChosen by track
 */
export function sumByStack(kind, rows, window, { forest, map }, isChosen) {
  const net = new Float64Array(forest.ids.length);
  const before = new Float64Array(kind.isSigned ? net.length : 0);
  for (let track = 0; track < isChosen.length; track++) {
    if (!isChosen[track] || (isRanged(window) && !kind.tracks[track].hasTimes)) continue;
    for (let row = rows.starts[track]; row < rows.starts[track + 1]; row++) {
      const stack = map[rows.stacks[row]];
      if (stack === DROPPED) continue;
      const value = valueWithin(rows, row, window);
      net[stack] += value;
      if (value < 0) before[stack] -= value;
    }
  }
  return { net, before };
}

/**
 * Costs by stack: `self` of the stack itself, and `total` with all that it calls.
 * @typedef {{self: Float64Array, total: Float64Array}} Costs
 */

/**
 * In a trace of arcs a stack of two frames is a call, whose cost is already that of the callee.
 * @param {Forest} forest
 * @param {Float64Array} self
 * @param {boolean} hasArcs
 * @returns {Costs}
 */
export function withTotals({ parents }, self, hasArcs) {
  const total = self.slice();
  for (let stack = self.length - 1; stack > 0; stack--) {
    const parent = parents[stack];
    if (!hasArcs) {
      total[parent] += total[stack];
    } else {
      total[parent] += self[stack];
      if (parent) self[stack] = 0;
    }
  }
  return { self, total };
}

/**
 * Sums the stacks' totals by a key. A key counts once in a stack, however often it recurs.
 * @param {Forest} forest
 * @param {Float64Array} total by stack
 * @param {number} keyCount
 * @param {(stack: number) => number} keyOf DROPPED for a stack that has none
 */
function sumByKey({ ends }, total, keyCount, keyOf) {
  const sums = new Float64Array(keyCount);
  const countedUpTo = new Int32Array(keyCount);
  for (let stack = 1; stack < total.length; stack++) {
    const key = total[stack] ? keyOf(stack) : DROPPED;
    if (key !== DROPPED && stack >= countedUpTo[key]) {
      sums[key] += total[stack];
      countedUpTo[key] = ends[stack];
    }
  }
  return sums;
}

/**
 * Costs by function.
 * @param {Kind} kind
 * @param {Forest} forest
 * @param {Costs} costs by stack
 * @returns {Costs}
 */
export function functionCosts({ functions, hasArcs }, forest, costs) {
  const { ids, parents } = forest;
  const self = new Float64Array(functions.length);
  for (let stack = 1; stack < costs.self.length; stack++) self[ids[stack]] += costs.self[stack];
  const keyOf = (/** @type {number} */ stack) => (hasArcs && parents[stack] ? DROPPED : ids[stack]);
  return { self, total: sumByKey(forest, costs.total, functions.length, keyOf) };
}

/**
 * By function, the cost of its calls to the matching functions, or of theirs to it.
 * @param {Forest} forest
 * @param {Costs} costs by stack
 * @param {Uint8Array} isMatch by function
 * @param {"callers" | "callees"} side
 */
export function neighbourCosts(forest, costs, isMatch, side) {
  const { ids, parents } = forest;
  return sumByKey(forest, costs.total, isMatch.length, (stack) => {
    if (!parents[stack]) return DROPPED;
    const caller = ids[parents[stack]];
    if (side === "callers") return isMatch[ids[stack]] ? caller : DROPPED;
    return isMatch[caller] ? ids[stack] : DROPPED;
  });
}
