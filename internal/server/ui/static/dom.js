// Makes elements. A string is always a text node, so nothing crawled becomes markup.

const present = (value) => value !== null && value !== undefined && value !== false;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (present(value)) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (present(child)) element.append(child);
  return element;
}

/** An HTML element. An attribute whose value is a function listens for that event. */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** An SVG element. */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The SVG marker for the end of a line. */
export const arrowhead = (id) =>
  svg("marker", { id, viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, svg("path", { d: "M0 0L8 4L0 8z" }));

/** Replaces what a container holds, unless nothing changed. Focus goes to the control in the same place. */
export function update(container, ...children) {
  const next = fill(container.cloneNode(), {}, children);
  if (next.isEqualNode(container)) return;
  const controls = () => [...container.querySelectorAll("a, button")];
  const focused = controls().indexOf(document.activeElement);
  container.replaceChildren(...next.childNodes);
  controls()[focused]?.focus({ preventScroll: true });
}
