// Lanes of values over one axis of time. A lane is an SVG that is stretched to its place, with one
// unit across for each step.

const MOST_TICKS = 8;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function rangeOf(lanes) {
  const values = lanes.flatMap((lane) => lane.values);
  return { low: Math.min(0, ...values), high: Math.max(1, ...values) };
}

function plotOf(values, stepCount, { low, high }) {
  const y = (value) => (((high - value) / (high - low)) * 100).toFixed(2);
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.setAttribute("viewBox", `0 0 ${stepCount} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  const steps = values.map((value, index) => `V${y(value)}H${index + 1}`);
  const path = svg.appendChild(document.createElementNS(SVG_NAMESPACE, "path"));
  path.setAttribute("d", `M0 ${y(0)}${steps.join("")}V${y(0)}Z`);
  return svg;
}

function axisOf(start, step, stepCount) {
  const span = step * stepCount;
  const power = 10 ** Math.floor(Math.log10(span / MOST_TICKS));
  const gap = Math.max(
    [1, 2, 5, 10].find((digit) => span / (digit * power) <= MOST_TICKS) * power,
    1,
  );
  const axis = element("div", { class: "axis" });
  for (let time = Math.ceil(start / gap) * gap; time < start + span * 0.96; time += gap) {
    const label = time ? formatValue(time, "ns") : "0";
    axis.append(element("span", { style: `left:${((time - start) / span) * 100}%` }, label));
  }
  return axis;
}

widgets.chart = (host, { lanes, start, step, note }) => {
  const stepCount = Math.max(1, ...lanes.map((lane) => lane.values.length));
  const shared = rangeOf(lanes.filter((lane) => !lane.isTall));
  for (const lane of lanes) {
    const { name, values, unit, isTall, isLevel, peak } = lane;
    const range = isTall ? rangeOf([lane]) : shared;
    const highest = `up to ${formatValue(rangeOf([lane]).high, unit)}`;
    const sum = formatValue(
      values.reduce((total, value) => total + value, 0),
      unit,
    );
    const label = element("div", { class: "label", title: name }, element("b", {}, name));
    label.append(
      element("span", {}, isLevel ? `${formatValue(values.at(-1) ?? 0, unit)} at the end` : sum),
    );
    if (peak) label.append(element("span", {}, peak));
    if (isTall && !isLevel) label.append(element("span", {}, `${highest} a step`));
    const plot = element("div", { class: isTall ? "plot tall" : "plot", role: "img" });
    plot.setAttribute("aria-label", `${name} over time, ${highest}`);
    plot.append(plotOf(values, stepCount, range));
    plot.onmouseleave = hideTooltip;
    plot.onmousemove = (event) => {
      const { left, width } = plot.getBoundingClientRect();
      const index = Math.max(Math.floor(((event.clientX - left) / width) * stepCount), 0);
      const value = values[index] ?? (isLevel ? (values.at(-1) ?? 0) : 0);
      const when = `${name}, at ${formatValue(start + index * step, "ns")}`;
      showTooltip(event, element("b", {}, formatValue(value, unit)), element("span", {}, when));
    };
    host.append(label, plot);
  }
  const scale = lanes.some((lane) => !lane.isTall) ? "The threads share one scale." : "";
  const level = lanes.some((lane) => lane.isLevel) ? ", and live memory is as of its end" : "";
  const footer = `A step is ${formatValue(step, "ns")}${level}. ${scale} ${note ?? ""}`;
  host.append(axisOf(start, step, stepCount), element("p", { class: "footer" }, footer));
};
