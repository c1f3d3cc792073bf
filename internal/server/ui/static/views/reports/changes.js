// The change feed, newest first.

import { get, list } from "../../api.js";
import { html } from "../../dom.js";
import { badge, pageLink, time } from "../../format.js";
import { batch, listing } from "../../listing.js";
import { aside, card, csvLink, field, filter, heading, input, select } from "../../parts.js";
import { reload } from "../../routes.js";
import { siteField } from "../sitefield.js";

const kinds = ["added", "changed", "edited", "moved", "removed", "broken"];
const parts = ["main", "template", "links", "meta", "fields"];
const widestWindow = 20_000;

const layout = [
  { title: "Page", wide: true, cell: (c) => [pageLink(c.url), aside(c.to && ["to ", pageLink(c.to)])] },
  { title: "Change", cell: (c) => [badge(c.kind), aside(c.what?.join(", "))] },
  { title: "Time", cell: (c) => time(c.time) },
];

/** The newest batch of matches up to a cursor. The feed only reads forwards, so this goes back in ever wider windows. */
async function upTo(until, filters, signal) {
  const read = async (since) => (await list("changes", { ...filters, since, until }, { signal })).records.reverse();
  let records = [];
  for (let width = batch + 1; until > 0 && records.length <= batch; width = Math.min(4 * width, widestWindow)) {
    let since = Math.max(0, until - width);
    records = records.concat(await read(since).catch((error) => (error.code === "expired" ? read((since = 0)) : Promise.reject(error))));
    until = since;
  }
  return { records: records.slice(0, batch), more: records.length > batch };
}

const menu = (name, words, chosen) => select(name, [["", "any"], ...words.map((word) => [word, word])], chosen);

export const title = "Changes";

export function view({ site = "", after = "", kind = "", what = "" }, signal) {
  const filters = { site, after, kind, what };
  const read = async (shown) => {
    const last = shown.length > 0 ? shown.at(-1).cursor - 1 : (await get("status", {}, signal)).cursor;
    const { records, more } = await upTo(last, filters, signal);
    return { records: shown.concat(records), more };
  };
  return [
    heading(title, "What joined the index, changed or left it, newest first.", html("button", { click: reload }, "Show newest"), csvLink("changes", filters)),
    card(null,
      filter("changes", "Filter",
        siteField(site, signal),
        field("After", input("after", { value: after, placeholder: "Date, 24h or mark" })),
        field("Kind", menu("kind", kinds, kind)),
        field("Edits of", menu("what", parts, what))),
      listing(layout, site || after || kind || what ? "No change matches." : "No changes yet.", read, signal)),
  ];
}
