// Starts the widgets, and adds the links to the sections and the switch between light and dark.

for (const host of document.querySelectorAll("[data-widget]")) {
  const json = host.querySelector(":scope > script");
  widgets[host.dataset.widget]?.(host, json && JSON.parse(json.textContent));
}

function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
}

const sectionLinks = [...document.querySelectorAll("section > h2")].map((heading, index) => {
  heading.parentNode.id = `section-${index + 1}`;
  return element("a", { href: `#${heading.parentNode.id}` }, heading.textContent.split(/[:;,]/)[0]);
});
document
  .querySelector("header")
  .append(
    element("nav", {}, ...(sectionLinks.length > 1 ? sectionLinks : [])),
    element("button", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
  );

document.addEventListener("keydown", (event) => {
  const search = (event.target.closest("section") ?? document).querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.select();
  }
});
document.addEventListener("scroll", hideTooltip, true);
