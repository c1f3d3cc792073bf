// Content that takes time to come, and lists that are read a batch at a time.

import { get, list } from "./api.js";
import { html, update } from "./dom.js";
import { number } from "./format.js";
import { empty, problem, table } from "./parts.js";
import { recall, reload, remember } from "./routes.js";
import { watch } from "./status.js";

export const batch = 50;

/** A box that fills with what load resolves to, or with its failure and a way to try again. */
export function deferred(load) {
  const box = html("div", { class: "stack" });
  const attempt = async () => {
    box.ariaBusy = "true";
    update(box, empty("Loading…"));
    update(box, await load().catch((error) => problem(error, html("button", { class: "again", click: attempt }, "Try again"))));
    box.ariaBusy = null;
  };
  attempt();
  return box;
}

/** What in the status moves when a list may have. */
const version = ({ cursor, pages, sites, jobs }) => JSON.stringify([cursor, pages, sites.map((site) => [site.seeds, site.cause]), jobs]);

/** A notice that appears once the index is no longer as it is now. */
async function staleNotice(signal) {
  const box = html("div", { class: "stale", role: "status" });
  const [now, at] = [version(await get("status", {}, signal)), performance.now()];
  watch(({ status }) => {
    if (status?.asked > at && version(status) !== now) update(box, "The index has changed since this list was read.", html("button", { click: reload }, "Read it again"));
  }, signal);
  return box;
}

/**
 * A table that grows on request. Given the records shown, read resolves to a longer { records, more }.
 * With the view's signal, it says when it has gone stale.
 */
export function listing(layout, nothing, read, signal) {
  const place = `rows of ${layout[0].title}`;
  return deferred(async () => {
    const wanted = recall(place);
    const notice = signal && (await staleNotice(signal));
    const box = html("div", { class: "listing" });
    const show = ({ records, more }) => {
      const click = async ({ target }) => {
        if (target.ariaDisabled) return;
        target.ariaDisabled = "true";
        try {
          const longer = await read(records);
          show(longer);
          if (box.isConnected) remember(place, longer.records.length);
          const rows = box.querySelectorAll("tbody tr");
          (rows[records.length] ?? rows[rows.length - 1])?.querySelector("a")?.focus();
        } catch (error) {
          show({ records, more });
          box.append(problem(error));
        }
      };
      if (records.length === 0) return box.replaceChildren(empty(nothing));
      box.replaceChildren(table(layout, records), html("div", { class: "foot" },
        `${number(records.length)} ${more ? "shown" : "in all"}`,
        more && html("button", { class: "more", click }, "Show more")));
    };
    let first = await read([]);
    while (first.more && first.records.length < wanted) first = await read(first.records);
    show(first);
    return [notice, box];
  });
}

/**
 * Reads a list that has no cursor. It starts again each time, so that the rows are of one
 * snapshot, and doubles, so that all the reading comes to twice what is shown.
 */
export const fromStart = (operation, parameters, options) => (shown) =>
  list(operation, parameters, { ...options, limit: Math.max(batch, 2 * shown.length) });
