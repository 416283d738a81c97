// Sorts and filters a table. Each row is in the page from the start, and most are hidden.

const MORE_ROWS = 200;
const FEWEST_ROWS_TO_FILTER = 8;

/** Nothing comes last in either direction. */
function compareKeys(a, b, sign) {
  if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
  return sign * (a < b ? -1 : a > b ? 1 : 0);
}

function sortKey(cell) {
  if (cell.classList.contains("text")) return cell.textContent.toLowerCase();
  return cell.dataset.value && Number(cell.dataset.value);
}

widgets.table = (host) => {
  const body = host.querySelector("tbody");
  const headers = [...host.querySelectorAll("th")];
  const count = element("span", { class: "count", role: "status" });
  const more = element("button", { onclick: showMore }, "Show more");
  const filter = element("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter rows",
  });
  let rows = [...body.rows];
  let shown = Number(host.dataset.shown);

  function update() {
    const pattern = patternOf(filter.value);
    const matches = (row) =>
      [...row.cells].some((cell) => pattern.test(cell.firstChild?.textContent ?? ""));
    let matched = 0;
    for (const row of rows) row.hidden = (filter.value && !matches(row)) || ++matched > shown;
    more.hidden = matched <= shown;
    const isComplete = more.hidden && !filter.value;
    count.textContent = isComplete
      ? ""
      : `${Math.min(matched, shown)} of ${formatValue(matched)} rows`;
  }

  function showMore() {
    shown += MORE_ROWS;
    update();
  }

  function sortBy(header) {
    const first = header.classList.contains("text") ? "ascending" : "descending";
    const second = first === "ascending" ? "descending" : "ascending";
    const order = header.getAttribute("aria-sort") === first ? second : first;
    const keys = new Map(rows.map((row) => [row, sortKey(row.cells[header.cellIndex])]));
    rows = rows.sort((a, b) =>
      compareKeys(keys.get(a), keys.get(b), order === "ascending" ? 1 : -1),
    );
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", order);
    for (const row of rows) body.append(row);
    update();
  }

  for (const header of headers) {
    header.replaceChildren(
      element("button", { onclick: () => sortBy(header) }, header.textContent),
    );
  }
  filter.addEventListener("input", update);
  if (rows.length >= FEWEST_ROWS_TO_FILTER) host.querySelector(".toolbar").append(filter);
  host.querySelector(".footer").prepend(more, count);
  update();
};
