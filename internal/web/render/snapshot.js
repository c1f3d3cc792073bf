// Serialises the page as it is shown: with open shadow trees in place, and without <noscript>.
(() => {
  const inert = document.implementation.createHTMLDocument();
  const copy = (node, parent) => {
    if (node.localName === "noscript") return;
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const clone = parent.appendChild(inert.importNode(node, false));
    for (const child of assigned.length ? assigned : (node.shadowRoot ?? node).childNodes) copy(child, clone);
  };
  const holder = inert.createElement("div");
  if (document.documentElement) copy(document.documentElement, holder);
  const html = "<!DOCTYPE html>" + holder.innerHTML;
  return html.length > 16 << 20 ? "" : html.toWellFormed();
})()
