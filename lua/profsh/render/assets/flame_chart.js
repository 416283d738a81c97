// The boxes of a flame chart: each thread's stacks in time order, the busiest thread first.
import { valueWithin } from "./costs.js";
import { NARROWEST_BOX } from "./flame_boxes.js";
import { DROPPED } from "./forest.js";
import { NO_STACK } from "./selection.js";
import { threadLabel } from "./threads.js";

/** @import { Box } from "./flame_boxes.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Kind } from "./unpack.js" */

export const MOST_CHARTED_THREADS = 24;
/** A sample reaches the next one, unless that is this many times later than usual. */
const LONGEST_GAP = 2;
/** A box goes on across a pause between samples that is narrower than this many pixels. */
const WIDEST_BRIDGE = 12;
const GAPS_SAMPLED = 1000;

/**
 * The median time between a track's events.
 * @param {Kind} kind
 * @param {number} first
 * @param {number} after
 */
function usualGap({ timed: { times }, start, end }, first, after) {
  const gaps = [];
  const stride = Math.ceil((after - first) / GAPS_SAMPLED);
  for (let row = first + 1; row < after; row += stride) gaps.push(times[row] - times[row - 1]);
  return gaps.sort((a, b) => a - b)[gaps.length >> 1] || (end - start) / GAPS_SAMPLED;
}

/**
 * When each row of a track is drawn, by its position in the track. An event that lasts has its own
 * length. A sample lasts about until the next. The sums of a step share it by their weights.
 * @param {Selection} selection
 * @param {number} track
 */
function spansOf({ kind, metric, metricIndex }, track) {
  const [first, after] = kind.timed.starts.subarray(track, track + 2);
  const starts = kind.timed.times.slice(first, after);
  const values = kind.timed.values[metricIndex].subarray(first, after);
  if (kind.hasLengths)
    return { starts, ends: starts.map((start, at) => start + kind.timed.durations[first + at]) };
  const ends = new Float64Array(starts.length);
  const usual = usualGap(kind, first, after);
  for (let at = 0, next = 0; at < starts.length;) {
    const time = starts[at];
    let sum = 0;
    for (; next < starts.length && starts[next] === time; next++) sum += values[next];
    const expected = metric.unit === "ns" ? sum : usual;
    const gap = (starts[next] ?? Infinity) - time;
    const length = kind.step || (gap <= LONGEST_GAP * expected ? gap : expected);
    for (let done = 0; at < next; at++) {
      starts[at] = time + (sum ? (length * done) / sum : 0);
      done += values[at];
      ends[at] = time + (sum ? (length * done) / sum : 0);
    }
  }
  return { starts, ends };
}

/**
 * The rows of a track that are drawn between two times, each with the part of its span there.
 * @param {Selection} selection
 * @param {number} track
 * @param {number} from
 * @param {number} to
 */
function visibleSpans(selection, track, from, to) {
  const { timed } = selection.kind;
  const { starts, ends } = spansOf(selection, track);
  const spans = [];
  for (let at = 0; at < starts.length && starts[at] < to; at++) {
    const row = timed.starts[track] + at;
    const isBefore = starts[at] < from && ends[at] <= from;
    if (selection.shape.map[timed.stacks[row]] !== DROPPED && !isBefore)
      spans.push({ row, start: Math.max(starts[at], from), end: Math.min(ends[at], to) });
  }
  return spans;
}

/** Joins the frames of consecutive events into boxes. */
class CallTracer {
  /**
   * @param {Selection} selection
   * @param {Box[]} boxes gains the boxes
   * @param {{from: number, to: number, pixels: number, top: number}} place `top` is the first row
   */
  constructor(selection, boxes, place) {
    this.forest = selection.forest;
    this.boxes = boxes;
    this.place = place;
    const bridge = selection.kind.hasLengths ? NARROWEST_BOX : WIDEST_BRIDGE;
    this.longestPause = (bridge * (place.to - place.from)) / place.pixels;
    /** @type {{stack: number, from: number, sumBefore: number}[]} */
    this.open = [];
    /** @type {number[]} by depth, where the latest box ends */
    this.edges = [];
    this.sum = 0;
    this.time = -Infinity;
  }

  /** Ends the innermost open frame. Of boxes too narrow to see, one in each pixel is kept. */
  close() {
    const { stack, from, sumBefore } = this.open[this.open.length - 1];
    const depth = --this.open.length;
    const { place } = this;
    const scale = place.pixels / (place.to - place.from);
    const x = (from - place.from) * scale;
    const width = (this.time - from) * scale;
    if (width < NARROWEST_BOX && (!width || x < (this.edges[depth] ?? 0))) return;
    this.edges[depth] = x + Math.max(width, 1);
    this.boxes.push({
      id: this.forest.ids[stack],
      depth: place.top + depth,
      x,
      width: Math.max(width, NARROWEST_BOX),
      total: { net: this.sum - sumBefore, before: 0 },
      span: { from: Math.floor(from), to: Math.ceil(this.time) },
    });
  }

  /**
   * @param {number} stack
   * @param {number} from
   * @param {number} to
   * @param {number} value
   */
  add(stack, from, to, value) {
    const { open } = this;
    const { parents, ends } = this.forest;
    const innermost = () => (open.length ? open[open.length - 1].stack : 0);
    const isAfterPause = from > this.time + this.longestPause;
    while (open.length && (isAfterPause || stack < innermost() || stack >= ends[innermost()]))
      this.close();
    const entered = [];
    for (let outer = stack; outer !== innermost(); outer = parents[outer]) entered.push(outer);
    for (const inner of entered.reverse()) open.push({ stack: inner, from, sumBefore: this.sum });
    this.sum += value;
    this.time = to;
  }
}

/**
 * The time that a flame chart shows.
 * @param {Selection} selection
 */
export function chartSpan({ kind, window }) {
  const from = Math.max(window.from, kind.start);
  return { from, to: Math.max(Math.min(window.to, kind.end), from + 1) };
}

/**
 * The tracks that have any cost in the selection, the busiest first.
 * @param {Selection} selection
 */
export function chartedTracks({ kind, isChosen, byTrack }) {
  return [...kind.tracks.keys()]
    .filter((track) => isChosen[track] && byTrack[track] && kind.tracks[track].hasTimes)
    .sort((a, b) => byTrack[b] - byTrack[a]);
}

/**
 * @param {Selection} selection
 * @param {number} pixels
 */
export function placeChart(selection, pixels) {
  const { kind, shape, window } = selection;
  const { from, to } = chartSpan(selection);
  /** @type {Box[]} */
  const boxes = [];
  let top = 0;
  for (const track of chartedTracks(selection).slice(0, MOST_CHARTED_THREADS)) {
    const total = { net: selection.byTrack[track], before: 0 };
    const label = threadLabel(kind.tracks[track]);
    boxes.push({ id: NO_STACK, depth: top++, x: 0, width: pixels, total, label, isOutside: true });
    const tracer = new CallTracer(selection, boxes, { from, to, pixels, top });
    const spans = visibleSpans(selection, track, from, to);
    spans.forEach(({ row, start, end }, at) => {
      // Where events overlap, as markers may, each is drawn until the next begins.
      const until = Math.min(end, spans[at + 1]?.start ?? end);
      const value = valueWithin(kind.timed, row, window);
      tracer.add(shape.map[kind.timed.stacks[row]], start, until, value);
    });
    while (tracer.open.length) tracer.close();
    top += tracer.edges.length + 1;
  }
  return boxes;
}
