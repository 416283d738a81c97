// Zoom and search for a flame graph in SVG. Its boxes come depth first, placed in percent.
(() => {
  const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
  const CHARACTER_WIDTH = 7;
  const SHORTEST_LABEL = 2;
  const status = document.getElementById("status");
  const leftOut = status.textContent;

  const boxes = [...document.getElementById("boxes").children].map((node, index) => {
    const [name, costs] = node.firstChild.textContent.split("\n");
    const [start, width, y] = ["x", "width", "y"].map((key) => parseFloat(node.getAttribute(key)));
    return { node, index, name, costs, start, width, y };
  });
  const path = [];
  for (const box of boxes) {
    while (path.at(-1)?.y >= box.y) path.pop().end = box.index;
    box.end = boxes.length;
    path.push(box);
  }

  function add(parent, tag, attributes, namespace = SVG_NAMESPACE) {
    const made = parent.appendChild(document.createElementNS(namespace, tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  }

  /** As layout.label does it. */
  function labelOf(name, room) {
    const rest = name.length > room && /^[\w$(*)-]+[./:]+([a-z_(].*)/i.exec(name)?.[1];
    return rest ? labelOf(rest, room) : name;
  }

  function zoom(target) {
    const characters = innerWidth / CHARACTER_WIDTH;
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

  function patternOf(text) {
    const flags = text === text.toLowerCase() ? "i" : "";
    try {
      return new RegExp(text, flags);
    } catch {
      return { test: (name) => name.includes(text) };
    }
  }

  function search(text) {
    const pattern = patternOf(text);
    let share = 0;
    let counted = 1;
    for (const box of boxes) {
      const isMatch = text !== "" && box.index > 0 && pattern.test(box.name);
      box.node.classList.toggle("match", isMatch);
      if (isMatch && box.index >= counted) [share, counted] = [share + box.width, box.end];
    }
    document.documentElement.classList.toggle("searching", text !== "");
    matched.textContent = text && `Matched ${leftOut && "at least "}${share.toFixed(1)}%`;
  }

  const corner = add(document.documentElement, "svg", { x: "99%", overflow: "visible" });
  const matched = add(corner, "text", { id: "matched", x: -232, y: 26, "text-anchor": "end" });
  const field = add(corner, "foreignObject", { x: -224, y: 6, width: 226, height: 32 });
  const attributes = {
    type: "search",
    placeholder: "Search (regex)",
    "aria-label": "Search frames",
  };
  const input = add(field, "input", attributes, "http://www.w3.org/1999/xhtml");
  input.addEventListener("input", () => search(input.value));

  for (const box of boxes) {
    box.node.addEventListener("click", () => zoom(box));
    box.node.addEventListener(
      "mouseenter",
      () => (status.textContent = `${box.costs}  ${box.name}`),
    );
    box.node.addEventListener("mouseleave", () => (status.textContent = leftOut));
  }
  document.addEventListener("keydown", (event) => {
    if (event.target === input) return;
    if (event.key === "Escape" && boxes.length) zoom(boxes[0]);
    if (event.key === "/") (event.preventDefault(), input.focus());
  });
})();
