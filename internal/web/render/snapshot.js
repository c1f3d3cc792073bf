// Serialises the page as it is shown: with open shadow trees in place, and without <noscript>.
(() => {
  // routes.go says why. Docsify alone puts a heading's id in the route, as ?id=.
  const routePattern = document.querySelector(".markdown-section") ? /^#(\/.*?)(?:\?id=([^&]*))?$/ : /^#(!?\/.*)/;
  const spellRoute = (link, url) => {
    const [, route, id] = url.hash.match(routePattern) ?? [];
    if (!route || url.origin !== location.origin) return;
    if (!/^!?\/$/.test(route)) url.search += (url.search && "&") + "_hash_route=" + encodeURIComponent(route).replaceAll("%2F", "/");
    url.hash = id ?? "";
    link.setAttribute("href", url);
  };
  const inert = document.implementation.createHTMLDocument();
  const copy = (node, parent) => {
    if (node.localName === "noscript") return;
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const clone = parent.appendChild(inert.importNode(node, false));
    if (node instanceof HTMLAnchorElement && node.hash) spellRoute(clone, new URL(node.href));
    for (const child of assigned.length ? assigned : (node.shadowRoot ?? node).childNodes) copy(child, clone);
  };
  const holder = inert.createElement("div");
  if (document.documentElement) copy(document.documentElement, holder);
  const html = "<!DOCTYPE html>" + holder.innerHTML;
  return html.length > 16 << 20 ? "" : html.toWellFormed();
})()
