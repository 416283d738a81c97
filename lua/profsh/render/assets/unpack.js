// Unpacks one kind of event. src/writers/packed.c and render/packed_kind.lua describe the data.
import { makeForest } from "./forest.js";

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} [alias]
 * @property {string} unit
 * @property {string} quantity
 * @property {boolean} needsKind --metric alone would choose another kind
 *
 * @typedef {"start" | "evenly" | "end"} Accrual When a value arises in an event that lasts.
 *
 * @typedef {{name: string, metrics: Metric[], names: string, events: string}} PackedKind
 *
 * @typedef {object} Callable A function, or in a heap dump a class.
 * @property {string} name
 * @property {string} colour
 * @property {string} [signature]
 * @property {string} [module]
 * @property {string} [bareName] without parameters
 * @property {boolean} [lacksTotal] in a trace of arcs
 *
 * @typedef {{tid?: string, thread?: string, hasTimes: boolean, isNegative: boolean}} Track
 *
 * @typedef {object} Rows Events or their sums, by track and then by time.
 * @property {number} count
 * @property {Int32Array} starts the first row of each track, and then the count
 * @property {Float64Array} stacks
 * @property {Float64Array} times
 * @property {Float64Array} durations
 * @property {Float64Array[]} values by metric
 * @property {Float64Array} [lifetimes] 1 + the time until an allocation is released; 0 for never
 * @property {boolean} hasLighter some stacks are merged
 *
 * @typedef {object} Kind
 * @property {string} name
 * @property {Metric[]} metrics
 * @property {Callable[]} functions
 * @property {Track[]} tracks
 * @property {import("./forest.js").Forest} forest
 * @property {Rows} timed
 * @property {Rows} whole the rows for a view of all time
 * @property {Rows} overall those for all time and all threads, whose tracks may mean nothing
 * @property {number} step if not 0, the timed rows are sums over steps of this length
 * @property {number} start
 * @property {number} end
 * @property {boolean} lostThreads there were too many to keep apart
 * @property {boolean} hasArcs
 * @property {boolean} hasTimes
 * @property {boolean} hasLengths the timed rows are single events, and some of them last
 * @property {Accrual[]} accruals by metric
 * @property {boolean} isDifference negative events are those of a baseline
 * @property {boolean} isSigned it is a difference, or has negative events of its own
 * @property {[number, number, number][][]} [exactCosts] by metric: function, self and total
 */

/** The function that stands for the merged calls of a stack. */
export const LIGHTER = 0;
export const NEUTRAL_COLOUR = "#dcdad5";

/** @param {string} base64 */
async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

class VarintReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /**
   * @param {number} count
   * @param {Float64Array} [durations]
   * @returns {Float64Array}
   */
  column(count, durations) {
    const factor = this.next();
    if (!factor && durations) return durations;
    const values = new Float64Array(count);
    for (let row = 0; row < count; row++) {
      const isNegative = this.bytes[this.at] & 1;
      const zigzag = this.next();
      values[row] = ((isNegative ? -zigzag - 1 : zigzag) / 2) * factor;
    }
    return values;
  }
}

/** @param {VarintReader} reader */
function readForest(reader) {
  const parents = new Int32Array(reader.next());
  const ids = new Int32Array(parents.length);
  for (let stack = 0; stack < parents.length; stack++) parents[stack] = stack - reader.next();
  for (let stack = 0; stack < parents.length; stack++) ids[stack] = reader.next();
  return makeForest(parents, ids);
}

/**
 * @param {VarintReader} reader
 * @param {number} trackCount
 * @param {Metric[]} metrics
 * @param {boolean} hasLifetimes
 * @returns {Rows}
 */
function readRows(reader, trackCount, metrics, hasLifetimes) {
  const hasLighter = reader.next() > 0;
  const count = reader.next();
  const trackSteps = reader.column(count);
  const stacks = reader.column(count);
  const durations = reader.column(count);
  const times = reader.column(count);
  const values = metrics.map(() => reader.column(count, durations));
  const lifetimes = hasLifetimes ? reader.column(count, durations) : undefined;
  const starts = new Int32Array(trackCount + 1).fill(count);
  let nextTrack = 0;
  for (let row = 0, track = 0; row < count; row++) {
    track += trackSteps[row];
    while (nextTrack <= track) starts[nextTrack++] = row;
    if (row === 0) continue;
    stacks[row] += stacks[row - 1];
    times[row] += times[row - 1] + durations[row - 1];
  }
  return { count, starts, stacks, times, durations, values, lifetimes, hasLighter };
}

/**
 * @param {Rows} rows
 * @param {Track[]} tracks
 * @param {number} step
 */
function extentOf({ starts, times, durations }, tracks, step) {
  let [start, end] = [Infinity, -Infinity];
  tracks.forEach(({ hasTimes }, track) => {
    for (let row = starts[track]; hasTimes && row < starts[track + 1]; row++) {
      start = Math.min(start, times[row]);
      end = Math.max(end, times[row] + Math.max(durations[row], step, 1));
    }
  });
  return { start, end };
}

/**
 * @param {PackedKind} packed
 * @returns {Promise<Kind>}
 */
export async function unpackKind({ name, metrics, ...packed }) {
  const names = await (await inflate(packed.names)).json();
  const reader = new VarintReader(
    new Uint8Array(await (await inflate(packed.events)).arrayBuffer()),
  );
  /** @type {Track[]} */
  const tracks = names.tracks;
  const forest = readForest(reader);
  const nextRows = () => readRows(reader, tracks.length, metrics, names.hasLifetimes);
  const timed = nextRows();
  const sums = nextRows();
  const whole = sums.count ? sums : timed;
  const overall = nextRows();
  const { start, end } = extentOf(timed, tracks, names.step);
  return {
    ...names,
    name,
    metrics,
    functions: [{ name: "(lighter calls)", colour: NEUTRAL_COLOUR }, ...names.functions],
    forest,
    timed,
    whole,
    overall: overall.count ? overall : whole,
    start,
    end,
    hasTimes: start < end,
    isSigned: names.isDifference || tracks.some((track) => track.isNegative),
  };
}
