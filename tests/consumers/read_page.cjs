// Reads the numbers that an explorer shows for a link. It is sent to a browser as text, so it must
// not use anything outside itself. tests/spec/page_views.lua makes what it is compared with.
module.exports = async function readPage(frame, link) {
  const { document } = frame;
  while (!document.body?.classList.contains("ready"))
    await new Promise((resolve) => setTimeout(resolve, 10));
  frame.history.pushState(null, "", link);
  frame.dispatchEvent(new Event("popstate"));
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector)?.textContent;
  const line = (row) => {
    const exact = all(".amount", row).map(({ title }) => title.replace(/,| .*/g, ""));
    const shown = all(".amount, .share", row).map(({ textContent }) => textContent);
    const isDifference = !text(".heading").startsWith("100%");
    return [row.querySelector("b").textContent, ...exact, ...(isDifference ? [] : shown)].join(" ");
  };
  const neighbours = (at) => all("button", all("aside ul")[at]).map(line).sort();
  const hasCallers = link.includes("callers=");
  return {
    heading: text(".heading").replace(/^From .*: ([^,]*).*/, "change $1"),
    matched: text(".matched").replace(/ \(.*|, from .*/, ""),
    functions: link.includes("search=") ? [] : all(".functions tbody tr").map(line),
    callers: hasCallers ? neighbours(0) : [],
    callees: hasCallers ? neighbours(1) : [],
  };
};
