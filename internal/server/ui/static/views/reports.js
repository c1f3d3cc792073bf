// Broken links, duplicates and orphans.

import { action } from "../actions.js";
import { post } from "../api.js";
import { html } from "../dom.js";
import { badge, count, number, pageLink, time } from "../format.js";
import { fromStart, listing } from "../listing.js";
import { aside, card, csvLink, field, filter, heading, input } from "../parts.js";
import { reload } from "../routes.js";
import { afterJob } from "../status.js";

const shownAtOnce = 5;

/** The first few items, and the rest on request. Those of a clipped record are not all there. */
function several(items, draw, clipped) {
  const rows = (some) => html("ul", { class: "several" }, some.map((item) => html("li", {}, draw(item))));
  const rest = items.slice(shownAtOnce);
  const toggle = ({ target }) => {
    if (target.children.length === 1) target.append(html("div", {}, rows(rest), aside(clipped && "The CSV has all the others.")));
  };
  return [
    rows(items.slice(0, shownAtOnce)),
    rest.length > 0 && html("details", { toggle }, html("summary", {}, `${clipped ? "over " : ""}${number(rest.length)} more`)),
  ];
}

/** A view of the operation with the same name. */
const report = ({ name, title, summary, nothing, layout, separator, extra }) => ({ site = "" }, signal) => [
  heading(title, summary, extra?.(signal), csvLink(name, { site })),
  card(null,
    filter(name, "Filter", field("Site", input("site", { type: "search", value: site, placeholder: "Any URL in a site, or blank for all" }))),
    listing(layout, nothing, fromStart(name, { site }, { signal, separator }))),
];

// Only pages have records.
function brokenTarget({ kind, url }) {
  return kind === "page" || kind === "anchor" ? pageLink(url) : url;
}

export const broken = report({
  name: "broken",
  title: "Broken links",
  summary: "Each target that is not there, with the pages that link to it.",
  nothing: "No broken links.",
  separator: ',{"from":',
  layout: [
    { title: "Target", wide: true, cell: (b) => [brokenTarget(b), aside(b.reason)] },
    { title: "Kind", cell: (b) => badge(b.kind) },
    { title: "Linked from", wide: true, cell: (b) => several(b.referrers ?? [], (r) => [pageLink(r.from), aside(r.text)], b.clipped) },
  ],
});

export const duplicates = report({
  name: "duplicates",
  title: "Duplicates",
  summary: "Pages with the same content (exact), or nearly the same prose (near).",
  nothing: "No duplicates.",
  separator: ',"http',
  layout: [
    { title: "Canonical page", wide: true, cell: (c) => pageLink(c.canonical) },
    { title: "Kind", cell: (c) => badge(c.kind) },
    { title: "Copies", wide: true, cell: (c) => several(c.pages.filter((url) => url !== c.canonical), pageLink, c.clipped) },
  ],
});

async function deleteOrphans(signal) {
  const job = await post("forget", { orphans: true });
  afterJob(job, signal, reload);
  return `Deleted ${count(job.targets, "orphan")}`;
}

export const orphans = report({
  name: "orphans",
  title: "Orphans",
  summary: "Pages that were fetched once, and that nothing leads to now.",
  nothing: "No orphans.",
  extra: (signal) => action("Delete all", () => deleteOrphans(signal), { question: "Delete the orphans of every site, with their stored bodies?" }),
  layout: [
    { title: "Page", wide: true, cell: (p) => [pageLink(p.url), aside(p.title)] },
    { title: "Last fetched", cell: (p) => time(p.fetched_at) },
  ],
});
