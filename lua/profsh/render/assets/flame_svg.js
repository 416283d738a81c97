// Zoom and search for a flame graph in SVG. Its boxes come depth first, placed in percent.
import { searchTest } from "./patterns.js";

/**
 * @typedef {object} SvgBox
 * @property {Element} node
 * @property {string} name
 * @property {string} costs
 * @property {number} index
 * @property {number} end the index after those of its callees
 * @property {number} start
 * @property {number} width
 * @property {number} y
 * @property {SvgBox} [parent]
 */

const CHARACTER_WIDTH = 7;
const SHORTEST_LABEL = 2;
const KEYS_HELP = "Click to zoom. Arrow keys move, Enter zooms, Escape resets, / searches.";
const statusLine = /** @type {Element} */ (document.getElementById("status"));
const leftOut = statusLine.textContent ?? "";

function readBoxes() {
  const nodes = [...(document.getElementById("boxes")?.children ?? [])];
  /** @type {SvgBox[]} */
  const path = [];
  return nodes.map((node, index) => {
    const [name, costs] = (node.firstChild?.textContent ?? "").split("\n");
    const numberOf = (/** @type {string} */ key) => parseFloat(node.getAttribute(key) ?? "");
    const [start, width, y] = ["x", "width", "y"].map(numberOf);
    for (; path.length && path[path.length - 1].y >= y; path.pop())
      path[path.length - 1].end = index;
    const parent = path.at(-1);
    path.push({ node, index, name, costs, start, width, y, parent, end: nodes.length });
    return path[path.length - 1];
  });
}

const boxes = readBoxes();
let zoomed = boxes[0];
let selected = boxes[0];

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes, namespace = "http://www.w3.org/2000/svg") {
  const made = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  return made;
}

/**
 * As layout.label does it.
 * @param {string} name
 * @param {number} room
 * @returns {string}
 */
function labelOf(name, room) {
  const rest = name.length > room && /^[\w$(*)-]+[./:]+([a-z_(].*)/i.exec(name)?.[1];
  return rest ? labelOf(rest, room) : name;
}

/** @param {SvgBox} [box] */
function describe(box) {
  statusLine.textContent = box?.parent ? `${box.costs}  ${box.name}` : leftOut || KEYS_HELP;
}

/** @param {SvgBox} box */
function select(box) {
  selected.node.classList.remove("selected");
  selected = box;
  box.node.classList.toggle("selected", box.parent !== undefined);
  describe(box);
}

/** @param {SvgBox} target */
function zoom(target) {
  const characters = innerWidth / CHARACTER_WIDTH;
  zoomed = target;
  select(target);
  for (const { node, index, name, start, width, end } of boxes) {
    const isCaller = index < target.index && end > target.index;
    const isInside = index >= target.index && index < target.end;
    node.setAttribute("display", isCaller || isInside ? "inline" : "none");
    node.classList.toggle("caller", isCaller);
    if (!isCaller && !isInside) continue;
    const shownWidth = isCaller ? 100 : (width / target.width) * 100;
    node.setAttribute("x", `${isCaller ? 0 : ((start - target.start) / target.width) * 100}%`);
    node.setAttribute("width", `${shownWidth}%`);
    node.querySelector("text")?.remove();
    const room = (shownWidth / 100) * characters;
    if (room >= SHORTEST_LABEL)
      add(node, "text", { x: 4, y: 13 }).textContent = labelOf(name, room);
  }
}

/** @param {string} text */
function search(text) {
  const names = boxes.map(({ name }) => name);
  const test = searchTest(text, names);
  let share = 0;
  let counted = 1;
  for (const box of boxes) {
    const isMatch = text !== "" && box.index > 0 && test(box.name);
    box.node.classList.toggle("match", isMatch);
    if (isMatch && box.index >= counted) [share, counted] = [share + box.width, box.end];
  }
  document.documentElement.classList.toggle("searching", text !== "");
  matched.textContent = text && `Matched ${leftOut && "at least "}${share.toFixed(1)}%`;
}

/**
 * The box that an arrow key leads to, if any.
 * @param {string} key
 */
function neighbour(key) {
  if (key === "ArrowUp") return selected.parent;
  if (key === "ArrowDown") return boxes.find((box) => box.parent === selected);
  const siblings = boxes.filter((box) => box.parent === selected.parent);
  return siblings[siblings.indexOf(selected) + (key === "ArrowLeft" ? -1 : 1)];
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.target === input) {
    if (event.key === "Enter" || event.key === "Escape") input.blur();
    return;
  }
  if (!boxes.length || event.altKey || event.metaKey) return;
  if (event.key === "Escape") zoom(boxes[0]);
  else if (event.key === "Enter") zoom(selected);
  else if (event.key === "/") input.focus();
  else if (event.key.startsWith("Arrow")) {
    const box = neighbour(event.key) ?? selected;
    if (box.index < zoomed.index || box.index >= zoomed.end) zoom(box);
    else select(box);
    box.node.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
}

const corner = add(document.documentElement, "svg", { x: "99%", overflow: "visible" });
const matched = add(corner, "text", { id: "matched", x: -232, y: 26, "text-anchor": "end" });
const field = add(corner, "foreignObject", { x: -224, y: 6, width: 226, height: 32 });
const input = /** @type {HTMLInputElement} */ (
  add(
    field,
    "input",
    { type: "search", placeholder: "Search: a name or a regex", "aria-label": "Search frames" },
    "http://www.w3.org/1999/xhtml",
  )
);
input.addEventListener("input", () => search(input.value));
for (const box of boxes) {
  box.node.addEventListener("click", () => zoom(box));
  box.node.addEventListener("mouseenter", () => describe(box));
  box.node.addEventListener("mouseleave", () => describe(selected));
}
document.addEventListener("keydown", press);
describe();
