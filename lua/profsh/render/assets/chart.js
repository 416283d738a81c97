// The chart of memory over time. Unlike an explorer's timeline, it is worked out in advance.
import { element, hideTooltip, showTooltip } from "./dom.js";
import { formatValue } from "./format.js";
import { axisOf, plotOf, rangeOf } from "./plot.js";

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
export function startChart(host, { lanes, start, step }) {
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
