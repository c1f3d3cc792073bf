// The pages that differ from what they were at a moment.

import { html } from "../dom.js";
import { badge, count, readable } from "../format.js";
import { fromStart, listing } from "../listing.js";
import { card, csvLink, filter, heading } from "../parts.js";
import { route } from "../routes.js";
import { difference, parts } from "./difference.js";
import { momentField, momentName } from "./moment.js";
import { siteField } from "./sitefield.js";

const subject = (d, since) =>
  d.kind === "template"
    ? html("span", {}, `${count(d.pages, "page")} of ${readable(d.url)}`)
    : html("a", { class: "url", href: route("history", { url: d.url, since }) }, readable(d.url));

export function diffs({ site = "", since = "24h" }, signal) {
  const cell = (d) => [
    html("div", { class: "headline" }, badge(d.kind), subject(d, since), html("span", { class: "aside" }, parts(d.what))),
    difference(d),
  ];
  return [
    heading("Diffs", ["What has changed since ", momentName(since), ". An edit that many pages share is listed once, at the end."], csvLink("diff", { site, since })),
    card(null,
      filter("diffs", "Compare", siteField(site, signal), momentField(since, signal)),
      listing([{ title: "Difference", wide: true, cell }], "No page differs from what it was then.", fromStart("diff", { site, since }, { signal }), signal)),
  ];
}
