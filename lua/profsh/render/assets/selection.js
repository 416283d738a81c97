// What a view selects of a trace: the numbers that every panel draws from.
import { functionCosts, isRanged, sumByStack, sumByTrack, withTotals } from "./costs.js";
import { DROPPED, outermostMatches, rewriteForest } from "./forest.js";
import { matcherTest, searchTest } from "./patterns.js";
import { threadTest, threadsOf } from "./threads.js";
import { LIGHTER } from "./unpack.js";

/** @import { View } from "./link.js" */
/** @import { Kind, Callable } from "./unpack.js" */

/**
 * A cost. In a difference, `net` is the change and `before` is the baseline's cost; NaN is unknown.
 * @typedef {{net: number, before: number}} Cost
 * @typedef {{id: number, self: Cost, total: Cost}} FunctionRow
 */

/** Stands for the empty stack among the functions. */
export const NO_STACK = -1;

/**
 * How wide a cost is drawn: in a difference, both sides together.
 * @param {Cost} cost
 */
export function widthOf({ net, before }) {
  return net + 2 * before;
}

/**
 * @param {Kind} kind
 * @param {(named: Callable) => boolean} test
 */
function functionSet({ functions }, test) {
  return Uint8Array.from(functions, (named, id) => Number(id !== LIGHTER && test(named)));
}

/**
 * @param {Kind} kind
 * @param {string} matcher
 */
export function matchedBy(kind, matcher) {
  return functionSet(kind, matcherTest(matcher));
}

/**
 * @param {Kind} kind
 * @param {string} text
 */
export function foundBy(kind, text) {
  const names = kind.functions.map(({ name }) => name);
  const test = searchTest(text, names);
  return functionSet(kind, ({ name }) => test(name));
}

/**
 * The stacks after a view's verbs. It is kept while only the threads or the time change.
 * @param {Kind} kind
 * @param {View["steps"]} steps
 */
function shapeStacks(kind, steps) {
  let forest = kind.forest;
  let map = forest.ids.map((_, stack) => stack);
  const unmatched = [];
  for (const [verb, matcher] of steps) {
    const isMatch = matchedBy(kind, matcher);
    if (!isMatch.includes(1)) unmatched.push(`'${matcher}' matches no function.`);
    const rewrite = rewriteForest(forest, verb, isMatch);
    forest = rewrite.forest;
    map = map.map((stack) => (stack === DROPPED ? DROPPED : rewrite.map[stack]));
  }
  return { kind, key: JSON.stringify(steps), forest, map, unmatched };
}

export class Selection {
  /**
   * @param {Kind[]} kinds
   * @param {Kind} kind
   * @param {number} metricIndex
   * @param {View} view which must suit the kind
   * @param {Selection} [earlier] its work is reused where possible
   */
  constructor(kinds, kind, metricIndex, view, earlier) {
    this.kind = kind;
    this.isOwnKind = kind === kinds[0];
    this.metricIndex = metricIndex;
    this.metric = kind.metrics[metricIndex];
    const isSameKind = earlier?.kind === kind;
    /** @type {import("./threads.js").Thread[]} */
    this.threads = isSameKind ? earlier.threads : threadsOf(kind);
    const isSameShape = isSameKind && earlier.shape.key === JSON.stringify(view.steps);
    /** @type {ReturnType<typeof shapeStacks>} */
    this.shape = isSameShape ? earlier.shape : shapeStacks(kind, view.steps);
    this.forest = this.shape.forest;

    const tests = view.threads.map(threadTest);
    this.isChosen = kind.tracks.map((track) => !tests.length || tests.some((test) => test(track)));
    const absent = view.threads.filter((_, index) => !kind.tracks.some(tests[index]));
    this.problems = [
      ...absent.map((thread) => `These events have no thread '${thread}'.`),
      ...this.shape.unmatched,
    ];

    const accrual = kind.accruals[metricIndex];
    this.window = { from: view.from, to: Math.max(view.to, view.from), metricIndex, accrual };
    this.isTimed = isRanged(this.window);
    this.isWhole = !this.isTimed && !view.threads.length && !view.steps.length;
    const untimedRows = view.threads.length ? kind.whole : kind.overall;
    this.rows = this.isTimed ? kind.timed : untimedRows;
    const hasSameTracks =
      isSameShape && JSON.stringify(earlier.window) === JSON.stringify(this.window);
    /** @type {Float64Array} */
    this.byTrack = hasSameTracks ? earlier.byTrack : sumByTrack(kind, this.window, this.shape);
    const sums = sumByStack(kind, this.rows, this.window, this.shape, this.isChosen);
    this.net = withTotals(this.forest, sums.net, kind.hasArcs);
    this.before = withTotals(this.forest, sums.before, kind.hasArcs);
    this.whole = this.costOf(0, "total");
    /** The command line's own numbers, for as long as nothing is filtered. */
    this.exactCosts =
      this.isWhole && this.rows.hasLighter ? kind.exactCosts?.[metricIndex] : undefined;
    /** @type {FunctionRow[] | undefined} */
    this.knownFunctions = undefined;
  }

  /**
   * @param {number} stack
   * @param {"self" | "total"} part
   * @returns {Cost}
   */
  costOf(stack, part) {
    const before = this.kind.isSigned ? this.before[part][stack] : 0;
    return { net: this.net[part][stack], before };
  }

  /** @param {number} id */
  nameOf(id) {
    return id === NO_STACK ? "(no stack)" : this.kind.functions[id].name;
  }

  /**
   * The rows of `profsh top`, in no order.
   * @returns {FunctionRow[]}
   */
  functions() {
    const before = this.kind.isSigned ? NaN : 0;
    this.knownFunctions ??=
      this.exactCosts?.map(([id, self, total]) => {
        return { id, self: { net: self, before }, total: { net: total, before } };
      }) ?? this.sumFunctions();
    return this.knownFunctions;
  }

  sumFunctions() {
    const { kind, forest } = this;
    const net = functionCosts(kind, forest, this.net);
    const before = functionCosts(kind, forest, this.before);
    /** @type {FunctionRow[]} */
    const rows = [];
    kind.functions.forEach(({ lacksTotal }, id) => {
      const hasTotal = !kind.hasArcs || !(lacksTotal || this.metric.name === "calls");
      if (!net.self[id] && !(hasTotal && net.total[id])) return;
      const self = { net: net.self[id], before: before.self[id] };
      const total = { net: net.total[id], before: before.total[id] };
      rows.push({ id, self, total: hasTotal ? total : { net: NaN, before: NaN } });
    });
    const unplaced = this.costOf(0, "self");
    if (unplaced.net) rows.push({ id: NO_STACK, self: unplaced, total: unplaced });
    return rows;
  }

  /**
   * The cost of a set of functions, which counts a stack once however many of them it has.
   * `isExact` is false if merged stacks may hide some of it.
   * @param {Uint8Array} isMatch by function
   * @returns {{self: Cost, total: Cost, isExact: boolean}}
   */
  costOfSet(isMatch) {
    const only = isMatch.indexOf(1);
    const isSummed = this.exactCosts || this.kind.hasArcs;
    if (isSummed && only === isMatch.lastIndexOf(1)) {
      const row = this.functions().find(({ id }) => id === only && id !== NO_STACK);
      if (row) return { ...row, isExact: true };
    }
    const self = { net: 0, before: 0 };
    const total = { net: 0, before: 0 };
    for (let stack = 1; stack < this.forest.ids.length; stack++)
      if (isMatch[this.forest.ids[stack]]) addCost(self, this.costOf(stack, "self"));
    for (const stack of outermostMatches(this.forest, isMatch))
      addCost(total, this.costOf(stack, "total"));
    const unknown = { net: NaN, before: NaN };
    return { self, total: this.kind.hasArcs ? unknown : total, isExact: !this.rows.hasLighter };
  }
}

/**
 * @param {Cost} sum
 * @param {Cost} cost
 */
export function addCost(sum, cost) {
  sum.net += cost.net;
  sum.before += cost.before;
}
