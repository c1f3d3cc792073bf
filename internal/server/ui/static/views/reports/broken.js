// The broken targets.

import { badge, pageLink, readable, time } from "../../format.js";
import { fromStart, listing } from "../../listing.js";
import { aside, card, csvLink, field, filter, heading, select } from "../../parts.js";
import { coverage } from "../coverage.js";
import { several } from "../report.js";
import { siteField } from "../sitefield.js";

// Only pages have records.
function brokenTarget({ kind, url }) {
  return kind === "page" || kind === "anchor" ? pageLink(url) : url;
}

const referrer = (r) => [pageLink(r.from), aside(r.text), aside(r.via && `through ${readable(r.via)}`)];

const layout = [
  { title: "Target", wide: true, cell: (b) => [brokenTarget(b), aside(b.reason), aside(b.since && ["since ", time(b.since)])] },
  { title: "Kind", cell: (b) => [badge(b.kind), " ", !b.lasting && badge("temporary")] },
  { title: "Linked from", wide: true, cell: (b) => several(b.referrers ?? [], referrer, b.clipped) },
];

export const title = "Broken links";

export function view({ site = "", lasting = "" }, signal) {
  const parameters = { site, lasting };
  return [
    heading(title, "Each target that is not there, with the pages that link to it.", csvLink("broken", parameters)),
    card(null,
      filter("broken", "Filter", siteField(site, signal), field("Failures", select("lasting", [["", "all"], ["true", "lasting only"]], lasting))),
      listing(layout, "No broken links.", fromStart("broken", parameters, { signal, separator: ',{"from":' }), signal),
      coverage(site, signal)),
  ];
}
