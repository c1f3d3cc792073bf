// The reports: a tab for each that the daemon declares, with its view from the folder reports, or else a plain table.

import { list } from "../api.js";
import { html } from "../dom.js";
import { none, number, pageLink } from "../format.js";
import { fromStart, listing } from "../listing.js";
import { aside, card, csvLink, filter, heading, onRequest } from "../parts.js";
import { siteField } from "./sitefield.js";

const shownAtOnce = 5;

/** The first few items, and the rest on request. Those of a clipped record are not all there. */
export function several(items, draw, clipped) {
  const rows = (some) => html("ul", { class: "several" }, some.map((item) => html("li", {}, draw(item))));
  const rest = items.slice(shownAtOnce);
  return [
    rows(items.slice(0, shownAtOnce)),
    rest.length > 0 && onRequest(`${clipped ? "over " : ""}${number(rest.length)} more`, () => [rows(rest), aside(clipped && "The CSV has all the others.")]),
  ];
}

/** A view that is a table of a report's records. */
export const report = ({ summary, nothing, layout, separator, extra }) => ({ site = "" }, signal, declared) => {
  const parameters = declared.site ? { site } : {};
  return [
    heading(declared.title, summary, extra?.(site, signal), declared.csv && csvLink(declared.name, parameters)),
    card(null,
      declared.site && filter(declared.name, "Filter", siteField(site, signal)),
      listing(layout, nothing, fromStart(declared.name, parameters, { signal, separator }), signal)),
  ];
};

const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");

function plainCell(name, value) {
  if (value === null || value === undefined || value === "") return none;
  if (name === "url") return pageLink(value);
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function plain({ name, summary, fields }) {
  const layout = fields.map((field) => ({ title: words(field), wide: true, cell: (record) => plainCell(field, record[field]) }));
  return { title: words(name), view: report({ summary: `${summary}.`, nothing: "There is nothing to list.", layout }) };
}

/** Resolves to the { name, title, view } of each report. */
export async function loadReports() {
  const { records } = await list("reports", {}, {});
  return Promise.all(records.map(async (declared) => {
    const { title, view } = declared.view ? await import(`./reports/${declared.name}.js`) : plain(declared);
    return { name: declared.name, title, view: (parameters, signal) => view(parameters, signal, { ...declared, title }) };
  }));
}
