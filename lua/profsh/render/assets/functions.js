// Shows the callers and callees of the function that is picked in the table, or among those.
// The table's rows, as the page has them, are functions 0, 1, 2 ...

const MOST_NEIGHBOURS = 100;

widgets.functions = (host, { functions, costs, edges, edgesLeftOut, unit, whole }) => {
  const rows = [...host.querySelectorAll("tbody tr")];
  const panel = element("aside", { "aria-label": "Callers and callees", tabindex: -1 });
  const flameSearch = document.querySelector(".flame [type=search]");
  const amount = (value) =>
    formatValue(value, unit) + (whole ? ` (${formatPercent(value / Math.abs(whole))})` : "");

  function neighbours(title, id, ownEnd) {
    const found = [];
    for (let at = 0; at < edges.length; at += 3) {
      if (edges[at + ownEnd] === id)
        found.push({ other: edges[at + 1 - ownEnd], cost: edges[at + 2] });
    }
    const items = found.slice(0, MOST_NEIGHBOURS).map(({ other, cost }) => {
      const part = `--part:${Math.abs(cost / (costs[id]?.[1] || found[0].cost))}`;
      const name = element("b", {}, functions.names[other]);
      const follow = () => (pick(other), panel.focus({ preventScroll: true }));
      const title = `${functions.names[other]} ${functions.details[other]}`;
      const button = element(
        "button",
        { style: part, title, onclick: follow },
        name,
        element("span", {}, amount(cost)),
      );
      return element("li", {}, button);
    });
    if (found.length > items.length)
      items.push(element("li", {}, `and ${found.length - items.length} more`));
    const list = element(
      "ul",
      { "aria-label": title },
      ...(items.length ? items : [element("li", {}, "None")]),
    );
    return [element("h4", {}, title), list];
  }

  function findInFlame(id) {
    flameSearch.value = `^${functions.names[id].split("…").map(escapePattern).join(".*")}$`;
    flameSearch.dispatchEvent(new Event("input"));
    flameSearch.closest("section").scrollIntoView();
  }

  function pick(id) {
    rows.forEach((row, index) => row.classList.toggle("picked", index === id));
    const figures = (costs[id] ?? []).map(
      (value, index) => `${index ? "total" : "self"} ${amount(value)}`,
    );
    panel.replaceChildren(
      element("h3", {}, functions.names[id]),
      element("p", {}, [functions.details[id], figures.join(", ")].filter(Boolean).join(" · ")),
      flameSearch
        ? element("button", { onclick: () => findInFlame(id) }, "Find in flame graph")
        : "",
      ...neighbours("Callers", id, 1),
      ...neighbours("Callees", id, 0),
      edgesLeftOut ? element("p", {}, `Calls of up to ${amount(edgesLeftOut)} are left out.`) : "",
    );
    panel.scrollTop = 0;
  }

  rows.forEach((row, id) => {
    row.tabIndex = 0;
    row.onclick = () => pick(id);
    row.onkeydown = (event) => event.key === "Enter" && pick(id);
  });
  if (rows.length) {
    host.append(panel);
    pick(0);
  }
};
