// The chart of memory over time. That of the whole trace is worked out in advance.
import { element, hideTooltip, showTooltip } from "./dom.js";
import { suitView } from "./explorer.js";
import { formatValue } from "./format.js";
import { narrowChart } from "./memory.js";
import { axisOf, plotOf, rangeOf } from "./plot.js";
import { Selection } from "./selection.js";

/** @import { Explorer } from "./explorer.js" */

/**
 * @typedef {{name: string, values: number[], unit: string, isLevel: boolean, peak?: string}} Series
 * @typedef {{lanes: Series[], start: number, step: number}} Chart
 */

/** @param {Series} series */
function seriesLabel({ name, values, unit, isLevel, peak }) {
  const sum = values.reduce((total, value) => total + value, 0);
  const lines = isLevel
    ? [`${formatValue(values.at(-1) ?? 0, unit)} at the end`, peak ?? ""]
    : [formatValue(sum, unit), `up to ${formatValue(rangeOf([values]).high, unit)} a step`];
  const spans = lines.map((line) => element("span", {}, line));
  return element("div", { class: "label" }, element("b", {}, name), ...spans);
}

/**
 * @param {HTMLElement} host
 * @param {Chart} chart
 */
function drawChart(host, { lanes, start, step }) {
  host.replaceChildren();
  const stepCount = Math.max(1, ...lanes.map((lane) => lane.values.length));
  for (const lane of lanes) {
    const { name, values, unit, isLevel } = lane;
    const plot = element("div", { class: "plot", role: "img", "aria-label": `${name} over time` });
    plot.append(plotOf(values, stepCount, rangeOf([values])));
    plot.onmouseleave = hideTooltip;
    plot.onmousemove = (event) => {
      const { left, width } = plot.getBoundingClientRect();
      const index = Math.max(Math.floor(((event.clientX - left) / width) * stepCount), 0);
      const value = values[index] ?? (isLevel ? (values.at(-1) ?? 0) : 0);
      const when = `${name}, at ${formatValue(start + index * step, "ns")}`;
      showTooltip(event, [element("b", {}, formatValue(value, unit)), element("span", {}, when)]);
    };
    host.append(seriesLabel(lane), plot);
  }
  const level = lanes.some((lane) => lane.isLevel) ? ", and live memory is as of its end" : "";
  const footer = element("p", { class: "footer" }, `A step is ${formatValue(step, "ns")}${level}.`);
  host.append(axisOf(start, start + step * stepCount), footer);
}

/**
 * Draws the chart, and has it follow the explorer if that holds the events which it needs. Sums by
 * step have no releases, and a difference has no live memory of its own.
 * @param {HTMLElement} host
 * @param {Chart & {kind: string}} whole
 * @param {Explorer} [explorer] of the same trace
 */
export function startChart(host, whole, explorer) {
  drawChart(host, whole);
  const kind = explorer?.kinds.find(({ name }) => name === whole.kind);
  if (!explorer || !kind || kind.isSigned) return;
  const isBytes = (/** @type {{name: string, alias?: string}} */ { name, alias }) =>
    [name, alias].includes("alloc_bytes");
  const metricIndex = kind.metrics.findIndex(isBytes);
  if (metricIndex < 0 || (whole.lanes.some((lane) => lane.isLevel) && !kind.timed.lifetimes))
    return;

  /** @type {Selection | undefined} */
  let selection;
  let drawnKey = "";
  const update = () => {
    const view = { ...explorer.view };
    if (explorer.state.key === drawnKey) return;
    drawnKey = explorer.state.key;
    suitView(kind, view, []);
    selection = new Selection(explorer.kinds, kind, metricIndex, view, selection);
    drawChart(host, selection.isWhole ? whole : narrowChart(whole, selection));
  };
  host.classList.add("follows");
  explorer.panels.push({ node: host, update });
}
