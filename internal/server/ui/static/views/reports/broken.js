// The broken targets.

import { badge, pageLink } from "../../format.js";
import { aside } from "../../parts.js";
import { report, several } from "../report.js";

// Only pages have records.
function brokenTarget({ kind, url }) {
  return kind === "page" || kind === "anchor" ? pageLink(url) : url;
}

export const title = "Broken links";

export const view = report({
  summary: "Each target that is not there, with the pages that link to it.",
  nothing: "No broken links.",
  separator: ',{"from":',
  layout: [
    { title: "Target", wide: true, cell: (b) => [brokenTarget(b), aside(b.reason)] },
    { title: "Kind", cell: (b) => badge(b.kind) },
    { title: "Linked from", wide: true, cell: (b) => several(b.referrers ?? [], (r) => [pageLink(r.from), aside(r.text)], b.clipped) },
  ],
});
