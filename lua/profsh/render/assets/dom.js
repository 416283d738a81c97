// Making elements. Text from a trace or a link only ever becomes a text node, or is drawn on a
// canvas.

/**
 * An attribute whose name begins with "on" is a listener.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | ((event: any) => unknown)>} attributes
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, String(value));
  }
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Record<string, string | number | boolean>} attributes
 */
export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

/**
 * Replaces an element's children. If one of them had the keyboard's focus, it goes to the new child
 * with the same `data-key`, or else to the element.
 * @param {HTMLElement} parent
 * @param {(Node | string)[]} children
 */
export function refill(parent, children) {
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  const hadFocus = focused !== parent && parent.contains(focused);
  parent.replaceChildren(...children);
  if (!hadFocus) return;
  const keyed = /** @type {NodeListOf<HTMLElement>} */ (parent.querySelectorAll("[data-key]"));
  const heir = [...keyed].find((child) => child.dataset.key === focused?.dataset.key);
  if (!heir) parent.tabIndex = -1;
  (heir ?? parent).focus({ preventScroll: true });
}

const tooltip = element("div", { class: "tooltip", hidden: "" });

/**
 * Shows a floating element beside the pointer, within the window.
 * @param {HTMLElement} floating
 * @param {MouseEvent} event
 */
export function floatAt(floating, event) {
  floating.hidden = false;
  floating.style.left = "0";
  document.body.append(floating);
  const { offsetWidth: width, offsetHeight: height } = floating;
  const fitsBelow = event.clientY + height + 24 < innerHeight;
  floating.style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - width - 24), 0)}px`;
  floating.style.top = `${event.clientY + (fitsBelow ? 18 : -height - 10)}px`;
}

/**
 * @param {MouseEvent} event
 * @param {(Node | string)[]} content
 */
export function showTooltip(event, content) {
  tooltip.replaceChildren(...content);
  floatAt(tooltip, event);
}

export function hideTooltip() {
  tooltip.hidden = true;
}
