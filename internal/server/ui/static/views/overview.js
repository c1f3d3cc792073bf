// The live state of the whole index.

import { action } from "../actions.js";
import { list, post } from "../api.js";
import { html, update } from "../dom.js";
import { count, number, states, sum } from "../format.js";
import { deferred } from "../listing.js";
import { aside, card, columns, empty, heading, table } from "../parts.js";
import { route } from "../routes.js";
import { watch } from "../status.js";
import { attention, jobsTable, sitesTable } from "./health.js";
import { pipeline } from "./pipeline.js";
import { seedForm } from "./seedform.js";

// The status counts all deeper pages at this depth.
const deepestCounted = 30;

const total = (pages) => sum(Object.values(pages));

function figures({ pages, cursor }) {
  const figure = (label, value, href) => html("a", { class: "card figure", href }, html("span", {}, label), html("strong", {}, number(value)));
  return html("div", { class: "figures" },
    figure("Known URLs", total(pages), route("pages")),
    figure("Pages ok", pages.ok, route("pages", { state: "ok" })),
    figure("Pending", pages.pending, route("pages", { state: "pending" })),
    figure("Broken pages", pages.broken, route("broken")),
    figure("Changes", cursor, route("changes")));
}

function bars(rows) {
  const most = Math.max(0, ...rows.map((row) => row.value));
  if (most === 0) return empty("No pages yet.");
  return html("ul", { class: "bars" }, rows.map(({ label, value, tone }) => {
    const bar = html("span", { class: "bar", "data-tone": tone });
    bar.style.width = value && `max(2px, ${(100 * value) / most}%)`;
    return html("li", {}, html("span", {}, label), html("span", { class: "track" }, bar), html("span", { class: "numeric" }, number(value)));
  }));
}

const byState = ({ pages }) =>
  bars(states.map((state) => ({ label: html("a", { href: route("pages", { state }) }, state), value: pages[state], tone: state })));

const byDepth = ({ depths, no_depth }) =>
  bars((depths ?? [])
    .map((value, depth) => ({ label: `depth ${depth}${depth === deepestCounted ? "+" : ""}`, value }))
    .concat(no_depth > 0 ? [{ label: "by sitemap", value: no_depth }] : []));

function parkedRows({ parked, observers }) {
  if (parked.length === 0) return null;
  const retry = async () => `${count((await post("retry")).rows, "parked row")} queued again`;
  return card("Parked rows",
    table([
      { title: "Observer", cell: (p) => p.observer },
      { title: "Row", wide: true, cell: (p) => p.row },
      { title: "Error", wide: true, cell: (p) => p.error },
    ], parked),
    html("div", { class: "foot" }, `${count(sum(observers.map((o) => o.parked)), "row")} set aside after failing again and again`, action("Retry all", retry)));
}

export function overview(_, signal) {
  const live = (id, draw) => {
    const box = html("div", { id });
    watch(({ status }) => status && update(box, draw(status)), signal);
    return box;
  };
  const picture = async () => {
    const { records } = await list("pipeline", {}, { signal });
    return live("pipeline", (status) => pipeline(records, status.observers));
  };
  const refresh = action("Refresh all", () => post("refresh").then(() => "Refreshing every site"));
  return [
    heading("Overview", "The index as it is now.", refresh),
    card("Needs attention", live("attention", attention)),
    live("parked", parkedRows),
    seedForm(),
    live("figures", figures),
    card("Sites", live("sites", sitesTable)),
    card("Jobs", live("jobs", jobsTable)),
    columns(card("Pages by state", live("states", byState)), card("Pages in scope by depth", live("depths", byDepth))),
    card("Pipeline", deferred(picture), aside("An arc leads from a stage to each one that it gives work. One run can take many changes.")),
  ];
}
