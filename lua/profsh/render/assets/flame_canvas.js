// Boxes on a canvas, for the mouse and the keyboard. The canvas is only as tall as what shows, and
// stays in place while a taller element scrolls behind it.
import { element, hideTooltip, showTooltip } from "./dom.js";
import { ROW_HEIGHT, drawBoxes } from "./flame_boxes.js";

/** @import { Box } from "./flame_boxes.js" */

/**
 * What the canvas needs from its panel.
 * @typedef {object} CanvasOwner
 * @property {import("./explorer.js").Explorer} explorer
 * @property {(pixels: number, deepest: number) => Box[]} placeBoxes
 * @property {(box: Box) => (Node | string)[]} describeBox
 * @property {(box: Box | undefined) => void} showSelected
 * @property {(box: Box, isSure: boolean) => void} zoomTo `isSure` for Enter or a double click
 * @property {(box: Box, event: MouseEvent) => void} offerActions
 */

const FEWEST_ROWS = 6;
const MOST_ROWS = 22;
/** Rows are placed in blocks as they scroll near, since deep ones may be costly to find. */
const ROWS_AHEAD = 40;

/**
 * The box that an arrow key leads to.
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {string} key
 */
function neighbourOf(boxes, from, key) {
  const rowAt = (/** @type {number} */ depth) =>
    boxes.filter((box) => box.depth === depth).sort((a, b) => a.x - b.x);
  const overlaps = (/** @type {Box} */ box) =>
    box.x + box.width > from.x + 0.01 && box.x < from.x + from.width - 0.01;
  const headings = boxes.filter((box) => box.label);
  if (key === "ArrowUp")
    return (
      rowAt(from.depth - 1).find(overlaps) ?? headings.findLast((box) => box.depth < from.depth)
    );
  if (key === "ArrowDown")
    return rowAt(from.depth + 1).find(overlaps) ?? headings.find((box) => box.depth > from.depth);
  const row = rowAt(from.depth);
  return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
}

export class FlameCanvas {
  /** @param {CanvasOwner} owner */
  constructor(owner) {
    this.owner = owner;
    /** @type {Box[]} */
    this.boxes = [];
    /** @type {Box | undefined} */
    this.selected = undefined;
    this.deepest = 0;
    this.pixels = 0;
    this.rows = FEWEST_ROWS;
    this.canvas = element("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Flame graph. Arrow keys move, Enter zooms and Escape goes back.",
    });
    this.track = element("div", {}, this.canvas);
    this.node = element("div", { class: "graph", tabindex: -1 }, this.track);
    this.listen();
  }

  listen() {
    const { canvas, owner } = this;
    const onBox = (/** @type {(box: Box, event: MouseEvent) => void} */ handle) => {
      return (/** @type {MouseEvent} */ event) => {
        const box = this.boxAt(event);
        if (!box) return;
        event.preventDefault();
        hideTooltip();
        this.select(box);
        handle(box, event);
      };
    };
    canvas.onclick = onBox((box) => owner.zoomTo(box, false));
    canvas.ondblclick = onBox((box) => box.span && owner.zoomTo(box, true));
    canvas.oncontextmenu = onBox((box, event) => owner.offerActions(box, event));
    canvas.onkeydown = (event) => this.press(event);
    canvas.onmouseleave = hideTooltip;
    canvas.onmousemove = (event) => {
      const box = this.boxAt(event);
      canvas.style.cursor = box ? "pointer" : "";
      if (box) showTooltip(event, owner.describeBox(box));
      else hideTooltip();
    };
    this.node.onscroll = () => {
      if (this.node.scrollTop / ROW_HEIGHT + MOST_ROWS > this.deepest) this.replace();
      else this.draw();
    };
    new ResizeObserver(() => {
      if (canvas.clientWidth && canvas.clientWidth !== this.pixels) this.replace();
    }).observe(this.node);
    addEventListener("themechange", () => this.draw());
  }

  /**
   * Places the boxes anew.
   * @param {number} firstRow the first row that has to show
   */
  place(firstRow) {
    this.deepest = firstRow + MOST_ROWS + ROWS_AHEAD;
    this.pixels = this.canvas.clientWidth;
    this.boxes = this.owner.placeBoxes(this.pixels, this.deepest);
    const depth = this.boxes.reduce((most, box) => Math.max(most, box.depth + 1), 0);
    // The graph never shrinks, so that the panels beneath it stay in place.
    this.rows = Math.max(this.rows, Math.min(depth, MOST_ROWS));
    this.canvas.style.height = this.node.style.height = `${this.rows * ROW_HEIGHT}px`;
    this.track.style.height = `${Math.max(depth, this.rows) * ROW_HEIGHT}px`;
  }

  /** Places the same boxes again, for another width or depth. */
  replace() {
    const { selected } = this;
    this.place(Math.floor(this.node.scrollTop / ROW_HEIGHT));
    const isSame = (/** @type {Box} */ box) =>
      box.depth === selected?.depth &&
      box.node === selected.node &&
      box.span?.from === selected.span?.from;
    this.selected = this.boxes.find(isSame);
    this.draw();
  }

  draw() {
    const { explorer } = this.owner;
    const selected = this.selected?.label && !this.canvas.matches(":focus-visible");
    const scene = { explorer, top: this.node.scrollTop };
    drawBoxes(this.canvas, this.boxes, selected ? scene : { ...scene, selected: this.selected });
  }

  /** @param {Box | undefined} box */
  select(box) {
    this.selected = box;
    this.owner.showSelected(box);
    if (box) {
      const top = box.depth * ROW_HEIGHT;
      const least = top + ROW_HEIGHT - this.canvas.clientHeight;
      this.node.scrollTop = Math.min(Math.max(this.node.scrollTop, least), top);
    }
    this.draw();
  }

  /** @param {MouseEvent} event */
  boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.node.scrollTop) / ROW_HEIGHT);
    return this.boxes.find(
      (box) => box.depth === depth && offsetX >= box.x && offsetX < box.x + Math.max(box.width, 1),
    );
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const from = this.selected ?? this.boxes[0];
    if (!from || event.altKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") this.owner.zoomTo(from, true);
    else if (event.key.startsWith("Arrow"))
      this.select(neighbourOf(this.boxes, from, event.key) ?? from);
    else return;
    event.preventDefault();
  }
}
