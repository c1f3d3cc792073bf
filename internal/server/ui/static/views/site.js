// One site: its state, and its settings.

import { perform } from "../actions.js";
import { get, post } from "../api.js";
import { html, update } from "../dom.js";
import { count, number, readable } from "../format.js";
import { deferred } from "../listing.js";
import { aside, card, facts, heading, problem } from "../parts.js";
import { reload } from "../routes.js";
import { watch } from "../status.js";
import { cause, health, siteActions, unicodeHost } from "./health.js";
import { agreed, alteredSettings, settingsFields } from "./settings.js";

const state = (site, jobs) => [
  facts({
    Site: [readable(site.name), unicodeHost(site)],
    State: [health(site, jobs), cause(site)],
    Seeds: number(site.seeds),
    Pages: Object.entries(site.pages).filter(([, n]) => n > 0).map(([name, n]) => `${number(n)} ${name}`).join(", ") || null,
    "Stale pages": number(site.stale),
    Traps: site.traps?.length ? site.traps.map((trap) => html("div", {}, `${trap.family}: ${count(trap.skipped, "URL")} skipped`)) : null,
  }),
  siteActions(site, jobs),
];

function settingsForm(url, stored) {
  const failure = html("div");
  const button = html("button", { class: "primary" }, "Save and refresh");
  const save = async () => {
    update(failure);
    const given = alteredSettings(form, stored);
    if (Object.keys(given).length === 0) return "No setting was changed";
    if (!(await agreed([url], given, "Save"))) return null;
    await post("ingest", [{ url }], given);
    reload();
    return "Saved the settings";
  };
  const submit = (event) => {
    event.preventDefault();
    perform(button, save, ({ message }) => update(failure, problem({ message })));
  };
  const form = html("form", { id: "settings", submit },
    aside("A list has one item a line. Empty a field to clear it."), settingsFields(stored), button, failure);
  return form;
}

export function site({ url = "" }, signal) {
  const load = async () => {
    const first = await get("site", { url }, signal);
    const box = html("div", { id: "state", class: "stack" });
    watch(async ({ status }) => {
      if (!status) return;
      // The status lists only the first sites.
      const now = status.sites.find(({ name }) => name === first.name) ?? (await get("site", { url }, signal).catch((error) => ({ error })));
      update(box, now.error ? problem(now.error) : state(now, status.jobs));
    }, signal);
    return [card(null, box), card("Settings", settingsForm(first.seed, first.settings))];
  };
  return [heading("Site", html("span", { class: "key" }, readable(url))), deferred(load)];
}
