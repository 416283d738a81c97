// The timeline: a lane for each thread. Dragging chooses a range of time, and a click a thread.
import { valueWithin } from "./costs.js";
import { button, element, hideTooltip, refill, showTooltip } from "./dom.js";
import { DROPPED } from "./forest.js";
import { formatChange, formatValue, parseTime, spellTime } from "./format.js";
import { axisOf, plotOf, rangeOf, roundLength } from "./plot.js";

/** @import { Explorer } from "./explorer.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Thread } from "./threads.js" */

/**
 * @typedef {object} Lane
 * @property {Thread} [thread] missing for the lane of all threads
 * @property {HTMLElement} row
 * @property {HTMLElement} label
 * @property {HTMLElement} amount
 */

const LANES_AT_A_TIME = 60;
const MOST_BINS = 300;
/** With fewer events in a bin than this, a plot shows mostly chance. */
const EVENTS_IN_A_BIN = 4;
const FEWEST_BINS = 60;
/** A pointer that moves fewer pixels than this has clicked, not dragged. */
const SHORTEST_DRAG = 4;

/** @param {import("./unpack.js").Kind} kind */
function binCountOf({ start, end, step, timed }) {
  if (step) return Math.round((end - start) / step);
  return Math.min(Math.max(Math.floor(timed.count / EVENTS_IN_A_BIN), FEWEST_BINS), MOST_BINS);
}

/**
 * The metric of some tracks in equal bins of time, whichever threads and range are chosen.
 * @param {Selection} selection
 * @param {Iterable<number>} tracks
 */
function binsOf({ kind, metricIndex, shape, window }, tracks) {
  const { starts, stacks, times, durations } = kind.timed;
  const values = kind.timed.values[metricIndex];
  const bins = new Float64Array(binCountOf(kind));
  const binLength = (kind.end - kind.start) / bins.length;
  for (const track of tracks) {
    for (let row = starts[track]; kind.tracks[track].hasTimes && row < starts[track + 1]; row++) {
      if (shape.map[stacks[row]] === DROPPED) continue;
      const first = Math.floor((times[row] - kind.start) / binLength);
      const end = (times[row] + durations[row] - kind.start) / binLength;
      if (end <= first + 1 || window.accrual === "start") {
        bins[first] += values[row];
        continue;
      }
      for (let bin = first; bin < Math.min(end, bins.length); bin++) {
        const from = kind.start + bin * binLength;
        bins[bin] += valueWithin(kind.timed, row, { ...window, from, to: from + binLength });
      }
    }
  }
  return bins;
}

/**
 * The threads, the busiest over all time first.
 * @param {Selection} selection
 */
function busiestThreads({ kind, metricIndex, threads }) {
  const { starts, values } = kind.whole;
  const weightOf = (/** @type {Thread} */ { tracks }) => {
    let weight = 0;
    for (const track of tracks)
      for (let row = starts[track]; row < starts[track + 1]; row++)
        weight += Math.abs(values[metricIndex][row]);
    return weight;
  };
  const weighted = threads.map((thread) => ({ thread, weight: weightOf(thread) }));
  return weighted.sort((a, b) => b.weight - a.weight).map(({ thread }) => thread);
}

export class Timeline {
  /** @param {Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {Selection | undefined} the selection that the lanes were drawn for */
    this.drawn = undefined;
    this.laneLimit = LANES_AT_A_TIME;
    this.bounds = { from: this.makeBound("from"), to: this.makeBound("to") };
    this.range = element(
      "span",
      { class: "range" },
      element("label", {}, "From", this.bounds.from),
      element("label", {}, "to", this.bounds.to),
    );
    this.title = element("h3");
    this.help = element("span", { class: "caption" });
    this.overview = element("div", { class: "overview" });
    this.list = element("div", { class: "lanes" });
    this.node = element(
      "div",
      { class: "timeline panel" },
      element("div", { class: "toolbar" }, this.title, this.help, this.range),
      this.overview,
      this.list,
    );
  }

  /** @param {"from" | "to"} name */
  makeBound(name) {
    const input = element("input", {
      "aria-label": name === "from" ? "From time" : "To time",
      placeholder: name === "from" ? "start" : "end",
      onchange: () => {
        const open = name === "from" ? -Infinity : Infinity;
        const time = input.value.trim() ? parseTime(input.value) : open;
        input.setCustomValidity(time === undefined ? "A time such as 1.5s or 200ms" : "");
        if (time === undefined) input.reportValidity();
        else this.explorer.change({ [name]: time });
      },
    });
    return input;
  }

  /**
   * A plain click chooses only this thread, or all again. With a modifier it adds or removes it.
   * @param {Thread | undefined} thread
   * @param {MouseEvent} event
   */
  chooseThread(thread, event) {
    const { view, selection } = this.explorer;
    const option = thread?.option;
    if (!thread) return this.explorer.change({ threads: [] });
    if (option === undefined) return;
    const isOn = (/** @type {Thread} */ { tracks }) =>
      view.threads.length > 0 && selection.isChosen[tracks[0]];
    const others = selection.threads
      .filter((other) => isOn(other) && other.option !== option)
      .flatMap((other) => other.option ?? []);
    const adds = event.shiftKey || event.ctrlKey || event.metaKey;
    const kept = adds ? [...new Set(others)] : [];
    const isRemoved = isOn(thread) && (adds || !others.length);
    this.explorer.change({ threads: isRemoved ? kept : [...kept, option] });
  }

  /**
   * The time under the pointer, rounded to about a pixel.
   * @param {HTMLElement} plot
   * @param {MouseEvent} event
   */
  timeAt(plot, event) {
    const { start, end } = this.explorer.selection.kind;
    const { left, width } = plot.getBoundingClientRect();
    const share = (event.clientX - left) / width;
    const pixel = roundLength((end - start) / width);
    if (share <= 0) return Math.floor(start / pixel) * pixel;
    if (share >= 1) return Math.ceil(end / pixel) * pixel;
    return Math.round((start + share * (end - start)) / pixel) * pixel;
  }

  /**
   * @param {HTMLElement} plot
   * @param {PointerEvent} down
   * @param {Thread | undefined} thread
   */
  drag(plot, down, thread) {
    if (down.button !== 0) return;
    const rangeTo = (/** @type {PointerEvent} */ event) => {
      const times = [this.timeAt(plot, down), this.timeAt(plot, event)];
      return { from: Math.min(...times), to: Math.max(...times) };
    };
    const stop = () => {
      plot.onpointermove = plot.onpointerup = plot.onpointercancel = null;
      this.shade(this.explorer.view);
    };
    plot.setPointerCapture(down.pointerId);
    plot.onpointermove = (event) => this.shade(rangeTo(event));
    plot.onpointercancel = stop;
    plot.onpointerup = (event) => {
      stop();
      if (Math.abs(event.clientX - down.clientX) >= SHORTEST_DRAG)
        this.explorer.change(rangeTo(event));
      else if (thread) this.chooseThread(thread, event);
      else this.explorer.change({ from: -Infinity, to: Infinity });
    };
  }

  /** @param {{from: number, to: number}} range */
  shade({ from, to }) {
    const { start, end } = this.explorer.selection.kind;
    const place = (/** @type {number} */ time) =>
      `${Math.min(Math.max((time - start) / (end - start), 0), 1) * 100}%`;
    this.node.style.setProperty("--from", place(from));
    this.node.style.setProperty("--to", place(to));
    this.node.classList.toggle("ranged", from > -Infinity || to < Infinity);
  }

  /**
   * @param {Thread | undefined} thread
   * @param {Float64Array} bins
   * @param {{low: number, high: number}} range
   */
  makePlot(thread, bins, range) {
    const { kind, metric } = this.explorer.selection;
    const plot = element("div", { class: "plot" }, plotOf(bins, bins.length, range));
    plot.onpointerdown = (event) => this.drag(plot, event, thread);
    plot.onmouseleave = hideTooltip;
    plot.onmousemove = (event) => {
      const time = this.timeAt(plot, event);
      const binLength = (kind.end - kind.start) / bins.length;
      const value = Math.round(bins[Math.floor((time - kind.start) / binLength)] ?? 0);
      const amount = `${formatValue(value, metric.unit)} in ${formatValue(binLength, "ns")}`;
      showTooltip(event, [element("b", {}, spellTime(time)), element("span", {}, amount)]);
    };
    return plot;
  }

  /**
   * @param {Thread | undefined} thread
   * @param {HTMLElement} plot
   */
  addLane(thread, plot) {
    const name = thread?.label ?? "All threads";
    const amount = element("span");
    const label = element(
      "button",
      {
        class: "label",
        title: name,
        "data-key": `lane ${name}`,
        onclick: (/** @type {MouseEvent} */ event) => this.chooseThread(thread, event),
      },
      element("b", {}, name),
      amount,
    );
    const row = element("div", { class: "lane" }, label, plot);
    this.lanes.push({ thread, row, label, amount });
    return row;
  }

  drawLanes() {
    const { selection } = this.explorer;
    const { kind } = selection;
    const all = selection.threads.length > 1 ? busiestThreads(selection) : [];
    const threads = all.slice(0, this.laneLimit);
    const bins = threads.map(({ tracks }) => (kind.hasTimes ? binsOf(selection, tracks) : null));
    const range = rangeOf(bins.filter((values) => values !== null));
    this.lanes = [];
    const rows = threads.map((thread, at) => {
      const bar = () => element("div", { class: "share" });
      return this.addLane(thread, bins[at] ? this.makePlot(thread, bins[at], range) : bar());
    });
    const showMore = () => {
      this.laneLimit += LANES_AT_A_TIME;
      this.drawn = undefined;
      this.update();
    };
    const rest = all.length - threads.length;
    const more = rest ? [button(`Show more of ${formatValue(rest)} other threads`, showMore)] : [];
    refill(this.list, [...rows, ...more]);
    if (!kind.hasTimes) return refill(this.overview, []);
    const whole = binsOf(selection, kind.tracks.keys());
    const lane = this.addLane(undefined, this.makePlot(undefined, whole, rangeOf([whole])));
    refill(this.overview, [axisOf(kind.start, kind.end), lane]);
  }

  update() {
    const { selection, view } = this.explorer;
    const { kind, metric, byTrack, isChosen } = selection;
    const hasThreads = selection.threads.length > 1;
    this.node.hidden = !kind.hasTimes && !hasThreads;
    this.title.textContent = kind.hasTimes ? "Timeline" : "Threads";
    const timeHelp = kind.hasTimes ? "Drag to choose a range. " : "";
    this.help.textContent = timeHelp + (hasThreads ? "Click a thread; Shift adds one." : "");
    this.range.hidden = !kind.hasTimes;
    if (this.drawn?.shape !== selection.shape || this.drawn.metric !== metric) this.drawLanes();
    this.drawn = selection;
    const whole = byTrack.reduce((sum, value) => sum + Math.abs(value), 0);
    for (const { thread, row, label, amount } of this.lanes) {
      const tracks = thread?.tracks ?? [...kind.tracks.keys()];
      const sum = tracks.reduce((total, track) => total + byTrack[track], 0);
      amount.textContent = (kind.isDifference ? formatChange : formatValue)(sum, metric.unit);
      const isOn = thread ? view.threads.length > 0 && isChosen[tracks[0]] : !view.threads.length;
      label.setAttribute("aria-pressed", String(isOn));
      row.classList.toggle("off", thread !== undefined && !isChosen[tracks[0]]);
      if (!kind.hasTimes) row.style.setProperty("--part", String(Math.abs(sum) / whole || 0));
    }
    for (const name of /** @type {const} */ (["from", "to"])) {
      this.bounds[name].value = Number.isFinite(view[name]) ? spellTime(view[name]) : "";
      this.bounds[name].setCustomValidity("");
    }
    this.shade(view);
  }
}
