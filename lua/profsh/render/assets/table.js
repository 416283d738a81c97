// Sorts and filters a table. Each row is in the page from the start, and most are hidden.
import { element } from "./dom.js";
import { formatValue } from "./format.js";
import { searchTest } from "./patterns.js";

const MORE_ROWS = 200;
const FEWEST_ROWS_TO_FILTER = 8;

/**
 * Nothing comes last in either direction.
 * @param {string | number | undefined} a
 * @param {string | number | undefined} b
 * @param {number} sign
 */
function compareKeys(a, b, sign) {
  if (a === undefined || b === undefined) return Number(a === undefined) - Number(b === undefined);
  return sign * (a < b ? -1 : a > b ? 1 : 0);
}

/** @param {HTMLElement} cell */
function sortKey(cell) {
  if (cell.classList.contains("text")) return cell.textContent?.toLowerCase();
  return cell.dataset.value && Number(cell.dataset.value);
}

/** @param {HTMLElement} host */
export function startTable(host) {
  const body = /** @type {HTMLTableSectionElement} */ (host.querySelector("tbody"));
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
    const test = searchTest(filter.value);
    const matches = (/** @type {HTMLTableRowElement} */ row) =>
      [...row.cells].some((cell) => test(cell.firstChild?.textContent ?? ""));
    let matched = 0;
    for (const row of rows)
      row.hidden = (filter.value !== "" && !matches(row)) || ++matched > shown;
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

  /** @param {HTMLTableCellElement} header */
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
      element("button", { onclick: () => sortBy(header) }, header.textContent ?? ""),
    );
  }
  // On a narrow screen a row is a block, whose numbers are labelled one by one.
  for (const row of rows)
    for (const cell of row.cells) cell.dataset.label = headers[cell.cellIndex].textContent ?? "";
  filter.addEventListener("input", update);
  if (rows.length >= FEWEST_ROWS_TO_FILTER) host.querySelector(".toolbar")?.append(filter);
  host.querySelector(".footer")?.prepend(more, count);
  update();
}
