// Numbers as people read and type them. profsh.format does the same in Lua.

/** @type {Record<string, {step: number, suffixes: string[]} | undefined>} */
const SCALES = {
  ns: { step: 1000, suffixes: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, suffixes: ["B", "KiB", "MiB", "GiB", "TiB"] },
};
const TIME_UNITS = new Map([
  ["h", 3600e9],
  ["min", 60e9],
  ["s", 1e9],
  ["ms", 1e6],
  ["us", 1e3],
  ["µs", 1e3],
  ["ns", 1],
  ["", 1],
]);

/**
 * Rounds as C's printf does: like toFixed, but an exact half goes to the even digit.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const rounded = isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value;
  return rounded.toFixed(digits).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} value NaN if it is not known
 * @param {string} unit
 */
export function formatValue(value, unit = "count") {
  if (Number.isNaN(value)) return "-";
  const scale = SCALES[unit];
  if (!scale) return fixed(value, 0);
  let index = 0;
  for (; index + 1 < scale.suffixes.length && Math.abs(value) >= scale.step - 0.5; index++) {
    value /= scale.step;
  }
  const size = Math.abs(value);
  const digits = index === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${fixed(value, digits)} ${scale.suffixes[index]}`;
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function formatChange(value, unit) {
  return (value > 0 ? "+" : "") + formatValue(value, unit);
}

/**
 * @param {number} value
 * @param {{unit: string, quantity: string}} metric
 */
export function formatAmount(value, { unit, quantity }) {
  return `${formatValue(value, unit)} ${unit === "count" ? "" : "of "}${quantity}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  return Number.isNaN(part) ? "" : `${fixed(whole ? (part / whole) * 100 : 0, 1)}%`;
}

/**
 * A change in proportion to what there was before.
 * @param {number} change
 * @param {number} before
 */
export function formatGrowth(change, before) {
  if (Number.isNaN(before) || (!before && !change)) return "";
  return before ? (change > 0 ? "+" : "") + formatShare(change, before) : "new";
}

/**
 * "1.5s" in nanoseconds, or undefined if the text is no time.
 * @param {string} text
 */
export function parseTime(text) {
  const [, digits, suffix] = /^([-+]?[\d.]+(?:e[-+]?\d+)?) *(\S*)$/.exec(text.trim()) ?? [];
  const time = Math.round(Number(digits) * (TIME_UNITS.get(suffix) ?? NaN));
  return Math.abs(time) < 2 ** 63 ? time : undefined;
}

/**
 * A time with all its digits, as an option takes it.
 * @param {number} time
 */
export function spellTime(time) {
  const size = Math.abs(time);
  if (size >= 1e9 || !size) return `${time / 1e9}s`;
  if (size >= 1e6) return `${time / 1e6}ms`;
  return size >= 1e3 ? `${time / 1e3}us` : `${time}ns`;
}
