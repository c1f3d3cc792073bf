// The pieces that views are made of.

import { address } from "./api.js";
import { html } from "./dom.js";
import { none } from "./format.js";
import { reload, route } from "./routes.js";

export const heading = (title, summary, ...actions) =>
  html("div", { class: "heading" },
    html("div", {}, html("h1", {}, title), html("p", {}, summary)),
    html("div", { class: "actions" }, actions));

export const card = (title, ...content) => html("section", { class: "card" }, title && html("h2", {}, title), content);

export const columns = (...cards) => html("div", { class: "columns" }, cards);

export const empty = (...text) => html("p", { class: "empty" }, text);

export const aside = (text) => text && html("div", { class: "aside" }, text);

/** A disclosure whose content is made when it is first opened. */
export function onRequest(label, make) {
  const toggle = ({ target }) => target.children.length === 1 && target.append(html("div", {}, make()));
  return html("details", { toggle }, html("summary", {}, label));
}

export const facts = (pairs) => html("dl", {}, Object.entries(pairs).map(([term, value]) => [html("dt", {}, term), html("dd", {}, value ?? none)]));

export const problem = ({ message, hint }, ...actions) =>
  html("div", { class: "problem", role: "alert" }, html("strong", {}, message), hint && html("p", {}, hint), actions);

/** A table. A column is { title, cell(record), numeric, wide }. On a narrow screen each row is a block. */
export function table(layout, records) {
  const kind = (column) => (column.numeric ? "numeric" : column.wide ? "wide" : null);
  return html("table", {},
    html("thead", {}, html("tr", {}, layout.map((c) => html("th", { scope: "col", class: kind(c) }, c.title)))),
    html("tbody", {}, records.map((record) =>
      html("tr", {}, layout.map((c) => html("td", { class: kind(c), "data-title": c.title }, c.cell(record)))))));
}

export const field = (label, control) => html("label", {}, html("span", {}, label), control);

export const input = (name, attributes) => html("input", { name, autocapitalize: "off", spellcheck: "false", ...attributes });

/** A menu of [value, label] pairs. */
export const select = (name, options, chosen) =>
  html("select", { name }, options.map(([value, label]) => html("option", { value, selected: value === chosen }, label)));

/** A form whose fields become the parameters of a view. */
export function filter(view, label, ...fields) {
  const submit = (event) => {
    event.preventDefault();
    const target = route(view, Object.fromEntries(new FormData(event.target)));
    if (location.hash === target) reload();
    else location.hash = target;
  };
  return html("form", { class: "row", role: "search", submit }, fields, html("button", {}, label));
}

export const csvLink = (operation, parameters, label = "Download CSV") =>
  html("a", { class: "button", download: true, href: address(operation, { ...parameters, format: "csv" }) }, label);
