// One page: its record, its path from a seed, and its links.

import { action } from "../actions.js";
import { address, get, getText, list, post } from "../api.js";
import { html } from "../dom.js";
import { number, pageLink, readable, stateBadge, time, visitLink } from "../format.js";
import { deferred, fromStart, listing } from "../listing.js";
import { aside, card, columns, empty, facts, heading } from "../parts.js";
import { reload, route } from "../routes.js";
import { afterJob } from "../status.js";
import { drawn, neighbours } from "./neighbours.js";

const longestPath = 200;
const longestText = 20_000;

const hash = (hex) => hex && html("code", {}, hex);

const record = (p) => facts({
  Title: p.title ? html("span", { id: "title" }, p.title) : null,
  State: [stateBadge(p), aside(p.reason)],
  "HTTP status": p.stale && p.status ? [p.status, aside("That is the last good answer.")] : p.status,
  Depth: p.depth,
  Fetched: time(p.fetched_at),
  Changed: time(p.changed_at),
});

const hashes = (p) => facts({ Fingerprint: hash(p.fingerprint), Content: hash(p.content), Text: hash(p.text), Simhash: hash(p.simhash) });

async function path(p, signal) {
  if (p.depth === null) return empty("No seed leads to this page.");
  const { records, more } = await list("path", { to: p.url }, { limit: longestPath, signal });
  return [
    html("ol", { id: "path", start: 0 }, records.map((step) => html("li", {}, pageLink(step.url)))),
    aside(more && `These are the first ${longestPath} steps.`),
  ];
}

async function drawing(p, signal) {
  const first = async (operation, end) => (await list(operation, { url: p.url }, { limit: drawn, signal })).records.map((link) => link[end]);
  return neighbours(p, ...(await Promise.all([first("links/in", "from"), first("links/out", "to")])));
}

const extensions = { "text/html": ".html", "application/xhtml+xml": ".html", "application/pdf": ".pdf", "text/plain": ".txt", "application/json": ".json", "application/xml": ".xml", "text/xml": ".xml" };

/** The name under which a page's body is saved. */
function filename({ url, content_type, text }) {
  const name = readable(new URL(url).pathname.split("/").at(-1)) || "index";
  const extension = extensions[content_type?.split(";")[0]] ?? (/\.\w+$/.test(name) ? "" : text ? ".html" : ".bin");
  return name.endsWith(extension) ? name : name + extension;
}

/** The start of the visible text of a page's stored body. */
export const storedText = (url) =>
  deferred(async () => {
    const text = await getText("body", { url, text: true }).catch((error) => (error.code === "unreachable" ? Promise.reject(error) : ""));
    return text ? html("div", { class: "stored", tabindex: 0 }, text.slice(0, longestText)) : empty("No text is stored.");
  });

/** Whether the crawl fetches a page. Of those outside every site, it fetches only the links that it checks. */
const isCrawled = ({ state, fetched_at }) => (state === "external" ? Boolean(fetched_at) : state !== "orphan" && state !== "skipped");

/** What stands in for a URL that a report names, and that has no record. */
const unrecorded = (url) =>
  card("No record",
    html("p", {}, "The index has no page at this URL. It may be a sitemap or an asset, or a page that has left the index. Pages lists every URL that it knows."),
    html("div", { class: "actions" }, visitLink(url)));

function actions(p, signal) {
  const { url, content, fetched_at, state } = p;
  const refresh = async () => {
    afterJob(await post("refresh", { urls: [url] }), signal, reload);
    return `Refreshing ${readable(url)}`;
  };
  return html("div", { class: "actions" },
    visitLink(url),
    isCrawled(p) && action("Refresh", refresh),
    fetched_at && html("a", { class: "button", href: route("history", { url }) }, "History"),
    content && html("a", { class: "button", href: route("markdown", { url }) }, "Markdown"),
    (content || state === "orphan") && html("a", { class: "button", download: filename(p), href: address("body", { url }) }, "Download body"));
}

export function page({ url = "" }, signal) {
  const load = async () => {
    const p = await get("page", { url }, signal).catch((error) => (error.code === "not_found" ? null : Promise.reject(error)));
    if (!p) return unrecorded(url);
    const links = (operation, end, title, nothing) =>
      listing([{ title, wide: true, cell: (link) => [pageLink(link[end]), aside([link.text, link.rel && `rel=${link.rel}`].filter(Boolean).join(" · "))] }],
        nothing, fromStart(operation, { url: p.url }, { signal }));
    return [
      actions(p, signal),
      p.state === "orphan" && card(p.title || "Stored text", storedText(p.url)),
      columns(card("Record", record(p)), card("Hashes", hashes(p))),
      card("Path from the seed", deferred(() => path(p, signal))),
      card("Neighbours", deferred(() => drawing(p, signal))),
      columns(
        card(`Inlinks (${number(p.inlinks)})`, links("links/in", "from", "From", "No reachable page links here.")),
        card(`Outlinks (${number(p.outlinks)})`, links("links/out", "to", "To", "No links are recorded on this page."))),
    ];
  };
  return [heading("Page", html("span", { class: "key" }, readable(url))), deferred(load)];
}
