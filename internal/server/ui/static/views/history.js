// One page's versions and its Markdown.

import { address, get, getText } from "../api.js";
import { html } from "../dom.js";
import { badge, count, none, readable, time } from "../format.js";
import { deferred, fromStart, listing } from "../listing.js";
import { aside, card, empty, filter, heading, onRequest } from "../parts.js";
import { route } from "../routes.js";
import { difference, parts } from "./difference.js";
import { momentField, momentName } from "./moment.js";

const longestText = 200_000;

const viewLink = (label, view, url) => html("a", { class: "button", href: route(view, { url }) }, label);

const key = (url) => html("span", { class: "key" }, readable(url));

/** The start of a text, as it is written. A page may well have none, which is no failure. */
async function source(operation, parameters, signal, ...actions) {
  try {
    const text = await getText(operation, parameters, signal);
    return [
      actions.length > 0 && html("div", { class: "actions" }, actions),
      html("pre", { class: "source" }, text.slice(0, longestText)),
      aside(text.length > longestText && `These are the first ${count(longestText, "character")}.`),
    ];
  } catch (error) {
    if (error.code !== "not_found") throw error;
    return empty(error.message);
  }
}

async function comparison(url, since, until, signal) {
  const d = await get("diff/page", { url, since, until }, signal);
  if (!d.kind) return empty(since ? "The page is as it was then." : "No earlier version that is kept differs from this one.");
  return [html("div", { class: "headline" }, badge(d.kind), html("span", { class: "aside" }, parts(d.what))), difference(d)];
}

const textAt = (url, at, signal) => onRequest("The text of this version", () => deferred(() => source("history/body", { url, at, text: true }, signal)));

/** It compares the page with what it was `since` a moment, or else the version `at` a time, or the newest, with the one before. */
export function pageHistory({ url = "", since = "", at = "" }, signal) {
  const layout = [
    { title: "Version", wide: true, cell: (v) => html("a", { href: route("history", { url, at: v.time }), "aria-current": v.time === at && "true" }, time(v.time)) },
    { title: "State", cell: (v) => badge(v.state) },
    { title: "HTTP status", numeric: true, cell: (v) => v.status ?? none },
    { title: "Differs in", wide: true, cell: (v) => parts(v.what) || none },
  ];
  const title = since ? ["Since ", momentName(since)] : at ? ["The change of ", time(at)] : "The latest change";
  return [
    heading("History", key(url), viewLink("Record", "page", url), viewLink("Markdown", "markdown", url)),
    card(title,
      filter("history", "Compare", momentField(since, signal, "the version before"), html("input", { type: "hidden", name: "url", value: url })),
      deferred(() => comparison(url, since, at, signal)),
      at && textAt(url, at, signal)),
    card("Versions", listing(layout, "This page has not been fetched.", fromStart("history", { url }, { signal }), signal)),
  ];
}

export function markdown({ url = "" }, signal) {
  const download = html("a", { class: "button", download: "page.md", href: address("markdown", { url }) }, "Download Markdown");
  return [
    heading("Markdown", key(url), viewLink("Record", "page", url), viewLink("History", "history", url)),
    card(null, deferred(() => source("markdown", { url }, signal, download))),
  ];
}
