// A flame graph with its controls. The canvas is only as tall as what shows, and stays in place
// while a taller element scrolls behind it.

const FEWEST_ROWS = 6;
const MOST_ROWS = 26;
/** Of a longer trunk, only this much shows at first. */
const TRUNK_ROWS = 8;
const FLAME_HELP = "Click to zoom. Arrow keys move, Enter zooms, Escape goes back, / searches.";

class Flame {
  constructor(host, data) {
    this.data = data;
    this.direction = data.direction;
    this.build(host);
    this.listen();
    this.chooseMetric();
    new ResizeObserver(() => this.place()).observe(this.scroller);
  }

  build(host) {
    const { metrics } = this.data;
    const options = metrics.map(({ name }) => element("option", {}, name));
    this.metric = element("select", { "aria-label": "Metric" }, ...options);
    this.metric.hidden = metrics.length < 2;
    this.thread = element("select", { "aria-label": "Thread" });
    this.directions = ["Top down", "Bottom up"].map((name, direction) =>
      element("button", { onclick: () => this.chooseGraph(direction) }, name),
    );
    const directions = element("span", { class: "choice" }, ...this.directions);
    directions.hidden = metrics[0].threads[0].graphs.length < 2;
    this.reset = element("button", { onclick: () => this.zoom(this.boxes[0]) }, "Reset zoom");
    this.caption = element("span", { class: "caption" });
    this.matched = element("span", { class: "matched", role: "status" });
    this.search = element("input", {
      type: "search",
      placeholder: "Search (regex)",
      "aria-label": "Search frames",
    });
    this.canvas = element("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": `Flame graph. ${FLAME_HELP}`,
    });
    this.track = element("div", {}, this.canvas);
    this.scroller = element("div", { class: "graph", tabindex: -1 }, this.track);
    this.status = element("p", { class: "status", role: "status" });
    this.footer = element("p", { class: "footer" });
    const controls = [
      this.metric,
      this.thread,
      directions,
      this.caption,
      this.reset,
      this.matched,
      this.search,
    ];
    host.append(
      element("div", { class: "toolbar" }, ...controls),
      this.scroller,
      this.status,
      this.footer,
    );
  }

  listen() {
    this.metric.onchange = () => this.chooseMetric();
    this.thread.onchange = () => this.chooseGraph(this.direction);
    this.search.oninput = () => this.find();
    this.scroller.onscroll = () => this.draw();
    this.canvas.onclick = (event) => this.zoom(this.boxAt(event) ?? this.zoomed);
    this.canvas.onkeydown = (event) => this.press(event);
    this.canvas.onmouseleave = hideTooltip;
    this.canvas.onmousemove = (event) => {
      const box = this.boxAt(event);
      this.canvas.style.cursor = box ? "pointer" : "";
      if (box) showTooltip(event, ...this.describe(box));
      else hideTooltip();
    };
  }

  /** Stays with the thread if the metric has it. */
  chooseMetric() {
    const { threads, otherThreads } = this.data.metrics[this.metric.selectedIndex];
    const before = threads.findIndex(({ name }) => name === this.thread.value);
    this.thread.replaceChildren(
      ...threads.map(({ name }) => element("option", { value: name }, name)),
    );
    if (otherThreads) {
      this.thread.append(
        element("option", { disabled: "" }, `${otherThreads} left out; use --thread`),
      );
    }
    this.thread.selectedIndex = Math.max(before, 0);
    this.thread.hidden = this.thread.length < 2;
    this.chooseGraph(this.direction);
  }

  chooseGraph(direction) {
    const { threads } = this.data.metrics[this.metric.selectedIndex];
    this.direction = direction;
    this.directions.forEach((button, index) =>
      button.setAttribute("aria-pressed", index === direction),
    );
    this.graph = threads[this.thread.selectedIndex].graphs[direction];
    this.boxes = unpackBoxes(this.graph, this.data.palette);
    this.caption.textContent = this.graph.caption;
    const depth = this.boxes.reduce(
      (deepest, box) => Math.max(deepest, box.depth + 1),
      FEWEST_ROWS,
    );
    this.canvas.style.height =
      this.scroller.style.height = `${Math.min(depth, MOST_ROWS) * ROW_HEIGHT}px`;
    const scrolls =
      depth > MOST_ROWS ? `The graph scrolls: it is up to ${depth - 1} calls deep. ` : "";
    this.footer.textContent = scrolls + (this.graph.leftOut ?? "");
    this.zoom(this.boxes[0]);
    this.scroller.scrollTop = Math.max(trunkDepth(this.boxes) - TRUNK_ROWS, 0) * ROW_HEIGHT;
    this.find();
  }

  zoom(box) {
    this.zoomed = box;
    this.reset.hidden = !box.parent;
    this.select(box);
    this.place();
  }

  select(box) {
    this.selected = box;
    this.status.replaceChildren(...(box.parent ? this.describe(box) : [FLAME_HELP]));
  }

  find() {
    const pattern = this.search.value && patternOf(this.search.value);
    this.isMatch = pattern && this.data.functions.names.map((name) => pattern.test(name));
    const share = pattern && matchedWidth(this.boxes, this.isMatch) / (this.boxes[0].width || 1);
    const bound = this.graph.leftOut ? "at least " : "";
    this.matched.textContent = pattern && `Matched ${bound}${formatPercent(share)}`;
    this.draw();
  }

  place() {
    this.placed = placeBoxes(this.boxes, this.zoomed, this.canvas.clientWidth);
    const depth = this.placed.reduce((deepest, { box }) => Math.max(deepest, box.depth + 1), 0);
    this.track.style.height = `${Math.max(depth * ROW_HEIGHT, this.canvas.clientHeight)}px`;
    this.draw();
  }

  draw() {
    const { isMatch, zoomed } = this;
    const selected = this.selected === zoomed ? undefined : this.selected;
    const { names } = this.data.functions;
    drawBoxes(this.canvas, this.placed, {
      top: this.scroller.scrollTop,
      names,
      isMatch,
      zoomed,
      selected,
    });
  }

  boxAt({ offsetX, offsetY }) {
    const depth = Math.floor((offsetY + this.scroller.scrollTop) / ROW_HEIGHT);
    const isHit = ({ box, x, width }) => box.depth === depth && offsetX >= x && offsetX < x + width;
    return this.placed.find(isHit)?.box;
  }

  press(event) {
    const { selected, zoomed } = this;
    const callee = selected.end > selected.index + 1 ? this.boxes[selected.index + 1] : undefined;
    const moves = {
      ArrowUp: selected.parent,
      ArrowDown: callee,
      ArrowLeft: selected.previous,
      ArrowRight: selected.next,
    };
    if (event.key === "Enter" || event.key === " ") this.zoom(selected);
    else if (event.key === "Escape") this.zoom(this.boxes[0]);
    else if (!(event.key in moves)) return;
    else if (moves[event.key]) {
      const box = moves[event.key];
      if (box.index < zoomed.index || box.index >= zoomed.end) this.zoom(box);
      else this.select(box);
    }
    event.preventDefault();
    const top = this.selected.depth * ROW_HEIGHT;
    const least = top + ROW_HEIGHT - this.canvas.clientHeight;
    this.scroller.scrollTop = Math.min(Math.max(this.scroller.scrollTop, least), top);
    this.draw();
  }

  describe(box) {
    const { names, details } = this.data.functions;
    const amount = (value) => formatValue(value, this.graph.unit);
    const share = (value) => `${amount(value)} (${formatPercent(value / this.boxes[0].width)})`;
    const change = box.before
      ? formatPercent(box.total / box.before - 1).replace(/^\d/, "+$&")
      : "new";
    let costs = `total ${share(box.total)}`;
    if (this.graph.isDifference)
      costs = `from ${amount(box.before)} to ${amount(box.total)} (${change})`;
    else if (!this.direction && box.parent) costs += `, self ${share(box.self)}`;
    return [
      element("b", {}, names[box.id]),
      " ",
      element("i", {}, details[box.id]),
      " ",
      element("span", {}, costs),
    ];
  }
}

widgets.flame = (host, data) => new Flame(host, data);
