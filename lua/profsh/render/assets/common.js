// What the page's scripts share. They are joined into one module, in the order of render/html.lua.
// Text from a trace only ever becomes a text node or is drawn on a canvas.

/** Functions that bring a `data-widget` element to life, by its name. */
const widgets = {};

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...children);
  return made;
}

const SCALES = {
  ns: { step: 1000, suffixes: ["ns", "µs", "ms", "s"] },
  bytes: { step: 1024, suffixes: ["B", "KiB", "MiB", "GiB", "TiB"] },
};

/** As profsh.format.value does it. */
function formatValue(value, unit) {
  const scale = SCALES[unit];
  if (!scale) return value.toLocaleString("en-US");
  let index = 0;
  for (; index + 1 < scale.suffixes.length && Math.abs(value) >= scale.step - 0.5; index++) {
    value /= scale.step;
  }
  const size = Math.abs(value);
  const digits = index === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  const options = {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    roundingMode: "halfEven",
  };
  return `${value.toLocaleString("en-US", options)} ${scale.suffixes[index]}`;
}

function formatPercent(ratio) {
  return `${(ratio * 100).toFixed(ratio && Math.abs(ratio) < 0.001 ? 3 : 1)}%`;
}

/** Text that is no valid regular expression is looked for as it is. */
function patternOf(text) {
  const flags = text === text.toLowerCase() ? "i" : "";
  try {
    return new RegExp(text, flags);
  } catch {
    return new RegExp(escapePattern(text), flags);
  }
}

function escapePattern(text) {
  return text.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&");
}

const tooltip = document.body.appendChild(element("div", { class: "tooltip", hidden: "" }));

function showTooltip(event, ...content) {
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = event.clientY + height + 24 < innerHeight;
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - width - 24), 0)}px`;
  tooltip.style.top = `${event.clientY + (fitsBelow ? 18 : -height - 10)}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}
