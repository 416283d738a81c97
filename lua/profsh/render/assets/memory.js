// Memory over time for an explorer's view, as `profsh timeline` gives it with the same options.
import { DROPPED } from "./forest.js";
import { formatValue } from "./format.js";
import { roundLength } from "./plot.js";

/** @import { Chart, Series } from "./chart.js" */
/** @import { Selection } from "./selection.js" */

/** @typedef {{time: number, bytes: number}} Change */

/**
 * The allocations that a view keeps, and their releases as negative changes, in order of time.
 * @param {Selection} selection of the metric alloc_bytes
 */
function changesOf({ kind, metricIndex, shape, window, isChosen }) {
  const { starts, stacks, times, values, lifetimes } = kind.timed;
  /** @type {Change[]} */
  const changes = [];
  kind.tracks.forEach(({ hasTimes }, track) => {
    if (!hasTimes || !isChosen[track]) return;
    for (let row = starts[track]; row < starts[track + 1]; row++) {
      const [time, bytes] = [times[row], values[metricIndex][row]];
      if (shape.map[stacks[row]] === DROPPED || time < window.from || time >= window.to) continue;
      changes.push({ time, bytes });
      const freed = lifetimes?.[row] ? time + lifetimes[row] - 1 : Infinity;
      if (freed < window.to) changes.push({ time: freed, bytes: -bytes });
    }
  });
  return changes.sort((a, b) => a.time - b.time);
}

/** @param {Change[]} changes */
function describePeak(changes) {
  let level = 0;
  let peak = { time: 0, bytes: 0 };
  changes.forEach(({ time, bytes }, at) => {
    level += bytes;
    if (changes[at + 1]?.time !== time && level > peak.bytes) peak = { time, bytes: level };
  });
  return `peak ${formatValue(peak.bytes, "bytes")} at ${formatValue(peak.time, "ns")}`;
}

/**
 * @param {Series} lane
 * @param {Change[]} changes
 * @param {{start: number, step: number, count: number}} steps
 * @returns {Series}
 */
function refillLane(lane, changes, { start, step, count }) {
  const values = new Array(count).fill(0);
  for (const { time, bytes } of changes)
    if (lane.isLevel || bytes > 0) values[Math.floor((time - start) / step)] += bytes;
  if (!lane.isLevel) return { ...lane, values };
  for (let at = 1; at < count; at++) values[at] += values[at - 1];
  return { ...lane, values, peak: describePeak(changes) };
}

/**
 * The chart of the whole trace, narrowed to a selection. It keeps about as many steps.
 * @param {Chart} whole
 * @param {Selection} selection of the metric alloc_bytes
 * @returns {Chart}
 */
export function narrowChart(whole, selection) {
  const { kind, window } = selection;
  const changes = changesOf(selection);
  const wholeCount = Math.max(1, ...whole.lanes.map((lane) => lane.values.length));
  const from = Math.max(window.from, whole.start);
  const to = Math.max(Math.min(window.to, whole.start + wholeCount * whole.step), from + 1);
  const step = kind.step || roundLength((to - from) / wholeCount);
  const start = Math.floor(from / step) * step;
  const steps = { start, step, count: Math.ceil((to - start) / step) };
  return { start, step, lanes: whole.lanes.map((lane) => refillLane(lane, changes, steps)) };
}
