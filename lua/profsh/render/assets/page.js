// Starts the widgets, and adds the links to the sections and the switch between light and dark.
import { startChart } from "./chart.js";
import { button, element, hideTooltip } from "./dom.js";
import { Explorer } from "./explorer.js";
import { FunctionsPanel } from "./functions.js";
import { GraphPanel } from "./graph_panel.js";
import { startTable } from "./table.js";
import { Timeline } from "./timeline.js";
import { unpackKind } from "./unpack.js";
import { ViewBar, ViewSummary } from "./view_bar.js";

const PANELS = { timeline: Timeline, graph: GraphPanel, functions: FunctionsPanel };

/** @type {Map<number, Explorer>} */
const explorers = new Map();

/**
 * Only the first picture of a trace has its `source`, and gets the switches.
 * @param {HTMLElement} host
 * @param {{number: number, panels: (keyof PANELS)[], source?: import("./explorer.js").Source}} data
 */
async function addPanels(host, { number, panels, source }) {
  if (source) {
    const kinds = await Promise.all(source.kinds.map(unpackKind));
    explorers.set(number, new Explorer(number, source, kinds));
  }
  const explorer = /** @type {Explorer} */ (explorers.get(number));
  const makers = [...(source ? [ViewBar, ViewSummary] : []), ...panels.map((name) => PANELS[name])];
  for (const Panel of makers) {
    const panel = new Panel(explorer);
    explorer.panels.push(panel);
    host.append(panel.node);
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function announceTheme() {
  dispatchEvent(new Event("themechange"));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = isDark ? "light" : "dark";
  announceTheme();
}

/** These are buttons and not links, since the link holds the view. */
function sectionButtons() {
  const buttons = [];
  for (const section of document.querySelectorAll("main > section")) {
    const untitled = section.querySelector(".view-bar") ? "Explorer" : "";
    const title = section.querySelector(":scope > h2")?.textContent ?? untitled;
    if (title) buttons.push(button(title.split(/[:;,]/)[0], () => section.scrollIntoView()));
  }
  return buttons.length > 1 ? buttons : [];
}

/** Says where the explorer ends, if sections follow that were worked out in advance. */
function markFixedSections() {
  const last = [...document.querySelectorAll("section:has(> .explorer, > .follows)")].at(-1);
  const text = "The sections below do not follow what is chosen above.";
  if (last?.nextElementSibling?.matches("section"))
    last.after(element("p", { class: "divider" }, text));
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const target = /** @type {Element} */ (event.target);
  const near = target.closest("section")?.querySelector("input[type=search]");
  const search = near ?? document.querySelector("input[type=search]");
  if (
    event.key === "/" &&
    search instanceof HTMLInputElement &&
    !target.matches("input, textarea")
  ) {
    event.preventDefault();
    search.select();
  }
}

for (const host of document.querySelectorAll("div[data-widget]")) {
  if (!(host instanceof HTMLElement)) continue;
  const data = JSON.parse(host.querySelector(":scope > script")?.textContent ?? "{}");
  if (host.dataset.widget === "explorer") await addPanels(host, data);
  else if (host.dataset.widget === "chart") startChart(host, data, explorers.get(data.explorer));
  else if (host.dataset.widget === "table") startTable(host);
}
for (const explorer of explorers.values()) explorer.refresh();
markFixedSections();
document
  .querySelector("header")
  ?.append(
    element("nav", {}, ...sectionButtons()),
    button("◐", switchTheme, { "aria-label": "Switch between light and dark" }),
  );
prefersDark.addEventListener("change", announceTheme);
document.addEventListener("keydown", focusSearch);
document.addEventListener("scroll", hideTooltip, true);
performance.mark("ready");
document.body.classList.add("ready");
