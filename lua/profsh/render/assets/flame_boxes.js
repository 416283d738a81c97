// The boxes of a flame graph, and how any boxes are drawn.
import { lineageOf } from "./call_tree.js";
import { widthOf } from "./selection.js";
import { NEUTRAL_COLOUR } from "./unpack.js";

/** @import { TreeNode } from "./call_tree.js" */
/** @import { Cost } from "./selection.js" */

/**
 * @typedef {object} Box
 * @property {number} id its function; NO_STACK for a root or a thread
 * @property {number} depth its row
 * @property {number} x
 * @property {number} width
 * @property {Cost} total
 * @property {string} [label] in place of the function's name
 * @property {boolean} [isOutside] it calls the zoomed box
 * @property {TreeNode} [node] in a flame graph
 * @property {{from: number, to: number}} [span] in a flame chart
 */

export const ROW_HEIGHT = 20;
export const NARROWEST_BOX = 0.5;
const MATCH_COLOUR = "#c9a0f7";
const INK = "#1a1814";
/** A smaller change than this is drawn as none. */
const LEAST_CHANGE = 0.02;

/**
 * The boxes that show when `zoomed` fills the width, down to the row `deepest`.
 * @param {TreeNode} zoomed
 * @param {number} pixels
 * @param {number} deepest
 * @returns {Box[]}
 */
export function placeFlame(zoomed, pixels, deepest) {
  /** @type {Box[]} */
  const boxes = lineageOf(zoomed).map((node, depth) => {
    const isOutside = node !== zoomed;
    return { id: node.id, total: node.total, node, depth, x: 0, width: pixels, isOutside };
  });
  boxes[0].label = "(all)";
  const scale = pixels / (widthOf(zoomed.total) || 1);
  for (let at = boxes.length - 1; at < boxes.length; at++) {
    let { x } = boxes[at];
    const depth = boxes[at].depth + 1;
    for (const node of depth <= deepest ? (boxes[at].node?.children() ?? []) : []) {
      const width = widthOf(node.total) * scale;
      if (width < NARROWEST_BOX) break;
      boxes.push({ id: node.id, total: node.total, node, depth, x, width });
      x += width;
    }
  }
  return boxes;
}

/**
 * @param {import("./explorer.js").Explorer} explorer
 * @param {Box} box
 */
function colourOf({ selection, source }, { id, total: { net, before } }) {
  if (!selection.kind.isSigned) return selection.kind.functions[id]?.colour ?? NEUTRAL_COLOUR;
  const change = net / Math.max(before + net, before, 1);
  const middle = (source.changeColours.length - 1) / 2;
  const shade = Math.abs(change) < LEAST_CHANGE ? 0 : Math.ceil(Math.abs(change) * middle);
  return source.changeColours[middle + Math.sign(change) * shade];
}

/**
 * A name that does not fit loses its parameters, then its scope, then its end.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name
 * @param {number} room
 */
function fitLabel(context, name, room) {
  const fits = (/** @type {string} */ text) =>
    text.length < room && context.measureText(text).width <= room;
  if (fits(name)) return name;
  const bare = name.slice(0, 2000).replace(/(?<=[\w>])\(.*\)( const)?$/, "");
  const parts = /[<[ ]/.test(bare) ? [bare] : bare.split(/(?<=\.|::|\/)(?=[^\d])/);
  while (parts.length > 1 && !fits(parts.join(""))) parts.shift();
  const label = parts.join("");
  if (fits(label)) return label;
  const length = Math.floor((label.length * room) / context.measureText(label).width) - 2;
  return length > 1 ? `${label.slice(0, length)}…` : "";
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Box[]} boxes
 * @param {{explorer: import("./explorer.js").Explorer, top: number, selected?: Box}} scene
 */
export function drawBoxes(canvas, boxes, { explorer, top, selected }) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { clientWidth, clientHeight } = canvas;
  const { fontFamily, color: textColour } = getComputedStyle(canvas);
  const { found } = explorer.state;
  canvas.width = clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${fontFamily}`;
  for (const box of boxes) {
    const { x, width } = box;
    const y = box.depth * ROW_HEIGHT - top;
    if (y < -ROW_HEIGHT || y > clientHeight) continue;
    const isFaded = found ? !found[box.id] : box.isOutside;
    if (isFaded) context.fillStyle = "#8883";
    else context.fillStyle = found ? MATCH_COLOUR : colourOf(explorer, box);
    context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
    context.fillStyle = isFaded ? textColour : INK;
    if (width > 24) {
      const name = box.label ?? explorer.selection.nameOf(box.id);
      context.fillText(fitLabel(context, name, width - 9), x + 4, y + 14);
    }
    if (box === selected) {
      context.lineWidth = 2;
      context.strokeStyle = isFaded ? textColour : INK;
      context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
    }
  }
}
