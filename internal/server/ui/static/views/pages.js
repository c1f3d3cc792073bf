// The search for pages.

import { list } from "../api.js";
import { number, pageLink, stateBadge, states } from "../format.js";
import { batch, listing } from "../listing.js";
import { aside, card, csvLink, field, filter, heading, input, select } from "../parts.js";

const layout = [
  { title: "Page", wide: true, cell: (p) => [pageLink(p.url), aside(p.stale ? p.reason : p.title || p.reason)] },
  { title: "State", cell: stateBadge },
  { title: "Depth", numeric: true, cell: (p) => number(p.depth) },
  { title: "Inlinks", numeric: true, cell: (p) => number(p.inlinks) },
  { title: "Outlinks", numeric: true, cell: (p) => number(p.outlinks) },
];

export function pages({ q = "", state = "" }, signal) {
  const read = async (shown) => {
    const parameters = { q: q.trim(), state, after: shown.at(-1)?.url, limit: batch + 1 };
    const { records, more } = await list("search", parameters, { limit: batch, signal });
    return { records: shown.concat(records), more };
  };
  return [
    heading("Pages", "Every URL that the index knows.", csvLink("search", { q: q.trim(), state, all: true }), csvLink("export/links", {}, "All links as CSV")),
    card(null,
      filter("pages", "Search",
        field("URL", input("q", { type: "search", value: q, placeholder: "Any part of a URL" })),
        field("State", select("state", [["", "any"], ...states.map((s) => [s, s])], state))),
      listing(layout, q || state ? "No page matches." : "No pages yet. Add a seed to start a crawl.", read, signal)),
  ];
}
