// The change feed, newest first.

import { get, list } from "../../api.js";
import { html } from "../../dom.js";
import { badge, pageLink, time } from "../../format.js";
import { batch, listing } from "../../listing.js";
import { aside, card, csvLink, heading } from "../../parts.js";
import { reload } from "../../routes.js";

const layout = [
  { title: "Page", wide: true, cell: (c) => [pageLink(c.url), aside(c.to && ["to ", pageLink(c.to)])] },
  { title: "Change", cell: (c) => badge(c.kind) },
  { title: "Time", cell: (c) => time(c.time) },
];

/** The batch that ends at a cursor. The feed only reads forwards, but its cursors have no gaps. */
async function upTo(last, signal) {
  const read = async (since) => (await list("changes", { since }, { limit: batch, signal })).records.filter((c) => c.cursor <= last);
  const since = Math.max(0, last - batch);
  try {
    return { records: await read(since), more: since > 0 };
  } catch (error) {
    if (error.code !== "expired") throw error;
    return { records: await read(0), more: false };
  }
}

export const title = "Changes";

export function view(_, signal) {
  const read = async (shown) => {
    const last = shown.length > 0 ? shown.at(-1).cursor - 1 : (await get("status", {}, signal)).cursor;
    const { records, more } = await upTo(last, signal);
    return { records: shown.concat(records.reverse()), more };
  };
  return [
    heading(title, "What joined the index, changed or left it, newest first.", html("button", { click: reload }, "Show newest"), csvLink("changes")),
    card(null, listing(layout, "No changes yet.", read)),
  ];
}
