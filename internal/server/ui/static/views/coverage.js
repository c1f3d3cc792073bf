// How much a report speaks for.

import { get } from "../api.js";
import { html } from "../dom.js";
import { count } from "../format.js";
import { deferred } from "../listing.js";

function sentences(c) {
  if (c.sites === 0) return "There is no site, so nothing was checked.";
  const unchecked = [
    c.outages.length > 0 && `the pages of ${count(c.outages.length, "site")} down or held`,
    c.walls > 0 && `${count(c.walls, "URL")} behind a wall against robots`,
    c.unasked > 0 && `${count(c.unasked, "URL")} that could not be asked`,
    c.skipped > 0 && count(c.skipped, "skipped page"),
    c.pending > 0 && count(c.pending, "pending page"),
    !c.external && "links to other sites",
    !c.assets && "images, scripts and style sheets",
  ].filter(Boolean);
  return `This covers ${count(c.pages, "page")}.${unchecked.length > 0 ? ` Not checked: ${unchecked.join("; ")}.` : ""}`;
}

/** A note of what was checked of a site, or of all, and what was not. */
export const coverage = (site, signal) =>
  deferred(async () => html("p", { class: "aside coverage" }, sentences(await get("coverage", { site }, signal))));
