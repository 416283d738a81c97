// The boxes of one flame graph, and how they are drawn. They come depth first, so a box's callees
// are the boxes from it up to its `end`.

const ROW_HEIGHT = 20;
const CELLS_OF_A_BOX = 6;

function unpackBoxes(graph, palette) {
  const cells = JSON.parse(`[${graph.cells}]`);
  const boxes = [];
  const path = [];
  for (let at = 0; at < cells.length; at += CELLS_OF_A_BOX) {
    const [depth, id, total, self, before, shade] = cells.slice(at, at + CELLS_OF_A_BOX);
    const index = boxes.length;
    const previous = path[depth];
    while (path.length > depth) path.pop().end = index;
    const parent = path.at(-1);
    const start = previous ? previous.start + previous.width : (parent?.start ?? 0);
    const width = Math.abs(total) + before;
    const box = { index, depth, id, total, self, before, start, width, parent, previous };
    box.colour = palette[shade];
    if (previous) previous.next = box;
    boxes.push(box);
    path.push(box);
  }
  for (const box of path) box.end = boxes.length;
  return boxes;
}

/** The width under the boxes that match, counted once where they nest. */
function matchedWidth(boxes, isMatch) {
  let width = 0;
  for (let index = 1; index < boxes.length;) {
    const box = boxes[index];
    width += isMatch[box.id] ? box.width : 0;
    index = isMatch[box.id] ? box.end : index + 1;
  }
  return width;
}

/** How many calls nearly all stacks begin with. */
function trunkDepth(boxes) {
  let depth = 0;
  while (boxes[depth + 1]?.depth === depth + 1 && boxes[depth + 1].width > boxes[0].width * 0.9)
    depth++;
  return depth;
}

/** The boxes that show when `zoomed` fills `pixels`, each with its place. */
function placeBoxes(boxes, zoomed, pixels) {
  const placed = [];
  for (let box = zoomed.parent; box; box = box.parent) placed.push({ box, x: 0, width: pixels });
  const scale = pixels / (zoomed.width || 1);
  for (let index = zoomed.index; index < zoomed.end;) {
    const box = boxes[index];
    const width = box.width * scale;
    if (width >= 0.4) placed.push({ box, x: (box.start - zoomed.start) * scale, width });
    index = width >= 0.4 ? index + 1 : box.end;
  }
  return placed;
}

/** A name that does not fit loses its parameters, then its scope, then its end. */
function fitLabel(context, name, room) {
  const fits = (text) => context.measureText(text).width <= room;
  if (fits(name)) return name;
  const bare = name.replace(/(?<=[\w>])\(.*\)( const)?$/, "");
  const parts = /[<[ ]/.test(bare) ? [bare] : bare.split(/(?<=\.|::|\/)/);
  while (parts.length > 1 && !fits(parts.join(""))) parts.shift();
  const label = parts.join("");
  if (fits(label)) return label;
  const length = Math.floor((label.length * room) / context.measureText(label).width) - 2;
  return length > 1 ? `${label.slice(0, length)}…` : "";
}

function drawBoxes(canvas, placed, { top, names, isMatch, zoomed, selected }) {
  const context = canvas.getContext("2d");
  const height = canvas.clientHeight;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  for (const { box, x, width } of placed) {
    const y = box.depth * ROW_HEIGHT - top;
    if (y < -ROW_HEIGHT || y > height) continue;
    const isFaded = isMatch ? !isMatch[box.id] : box.depth < zoomed.depth;
    context.fillStyle = isFaded ? "#8884" : isMatch ? "#c08af5" : box.colour;
    context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
    context.fillStyle = isFaded ? "#808080" : "#1a1814";
    if (width > 24) context.fillText(fitLabel(context, names[box.id], width - 9), x + 4, y + 14);
    if (box === selected) {
      context.lineWidth = 2;
      context.strokeStyle = "#1a1814";
      context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
    }
  }
}
