// The threads of a kind, and how --thread chooses among them.
import { escapePattern, isSlashed, textTest } from "./patterns.js";

/** @import { Kind, Track } from "./unpack.js" */

/**
 * The tracks of one thread id and name.
 * @typedef {object} Thread
 * @property {string} label
 * @property {number[]} tracks
 * @property {string} [option] what --thread takes for it; missing for events without a thread
 */

/**
 * @param {string} wanted an id, a name or a /regex/
 * @returns {(track: Track) => boolean}
 */
export function threadTest(wanted) {
  if (/^\d+$/.test(wanted)) return ({ tid }) => tid === String(BigInt(wanted));
  const test = textTest(wanted);
  return ({ thread }) => test(thread);
}

/**
 * A thread goes by its name, unless its id is shared by fewer threads.
 * @param {Track} track
 * @param {Map<string, number>} sharing how many threads have each name and each id
 */
function threadOption({ tid, thread }, sharing) {
  const id = tid?.startsWith("-") ? undefined : tid;
  if (thread === undefined) return id;
  const isPlain = !/^\d+$/.test(thread) && !isSlashed(thread) && !/\\[xu]/.test(thread);
  const isIdRarer = (sharing.get(`id ${id}`) ?? Infinity) < (sharing.get(`name ${thread}`) ?? 0);
  if (id !== undefined && (isIdRarer || !isPlain)) return id;
  return /^\d+$/.test(thread) || isSlashed(thread) ? `/^${escapePattern(thread)}$/` : thread;
}

/** @param {Track} track */
export function threadLabel({ tid, thread }) {
  return thread ?? (tid === undefined ? "(no thread)" : `thread ${tid}`);
}

/**
 * @param {Kind} kind
 * @returns {Thread[]}
 */
export function threadsOf({ tracks, isDifference }) {
  // The two runs of a difference give a thread different ids.
  const groups = Map.groupBy(tracks.keys(), (at) => {
    const { tid, thread } = tracks[at];
    return `${isDifference && thread ? "" : tid} ${thread}`;
  });
  /** @type {Map<string, number>} */
  const sharing = new Map();
  for (const [first] of groups.values())
    for (const key of [`id ${tracks[first].tid}`, `name ${tracks[first].thread}`])
      sharing.set(key, (sharing.get(key) ?? 0) + 1);
  return [...groups.values()].map((members) => {
    const track = tracks[members[0]];
    const hasTwin = track.thread && track.tid && sharing.get(`name ${track.thread}`) !== 1;
    const label = threadLabel(track) + (hasTwin ? ` (${track.tid})` : "");
    return { label, tracks: members, option: threadOption(track, sharing) };
  });
}
