// Values over time as an SVG, which is stretched to its place, and the axis that goes with it.
import { element } from "./dom.js";
import { spellTime } from "./format.js";

const MOST_TICKS = 8;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * The values that a plot must have room for.
 * @param {Iterable<number>[]} series
 */
export function rangeOf(series) {
  let [low, high] = [0, 0];
  for (const values of series)
    for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return { low, high: high === low ? 1 : high };
}

/**
 * @param {ArrayLike<number>} values one for each step
 * @param {number} stepCount
 * @param {{low: number, high: number}} range
 */
export function plotOf(values, stepCount, { low, high }) {
  // The least value that is not 0 must still show.
  const least = (high - low) * 0.06;
  const y = (/** @type {number} */ value) => {
    const shown = value && Math.sign(value) * Math.max(Math.abs(value), least);
    return (((high - shown) / (high - low)) * 100).toFixed(1);
  };
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", `0 0 ${stepCount} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  const steps = Array.from(values, (value, index) => `V${y(value)}H${index + 1}`);
  const path = svg.appendChild(document.createElementNS(SVG_NAMESPACE, "path"));
  path.setAttribute("d", `M0 ${y(0)}${steps.join("")}V${y(0)}Z`);
  return svg;
}

/**
 * The least round length of time that is not below this one.
 * @param {number} length
 */
export function roundLength(length) {
  const power = 10 ** Math.max(Math.floor(Math.log10(length)), 0);
  return ([1, 2, 5].find((digit) => digit * power >= length) ?? 10) * power;
}

/**
 * @param {number} start
 * @param {number} end
 */
export function axisOf(start, end) {
  const span = Math.max(end - start, 1);
  const gap = roundLength(span / MOST_TICKS);
  const axis = element("div", { class: "axis", "aria-hidden": true });
  for (let tick = 0; tick <= MOST_TICKS; tick++) {
    const time = (Math.ceil(start / gap) + tick) * gap;
    const style = `left:${((time - start) / span) * 100}%`;
    const label = spellTime(time)
      .replace("us", "µs")
      .replace(/\d(?=\D+$)/, "$& ");
    if (time < start + span * 0.95) axis.append(element("span", { style }, label));
  }
  return axis;
}
