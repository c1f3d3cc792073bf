// The search of the pages' text.

import { list } from "../api.js";
import { html } from "../dom.js";
import { number, pageLink } from "../format.js";
import { batch, listing } from "../listing.js";
import { card, empty, field, filter, heading, input } from "../parts.js";
import { patience } from "./patience.js";
import { siteField } from "./sitefield.js";

const mostMatches = 1000; // the API's limit

/** Returns a function that marks, in a text, where a word begins with one of the query's. */
function highlighter(query) {
  const words = query.match(/[\p{L}\p{M}\p{N}]+/gu)?.sort((a, b) => b.length - a.length);
  if (!words) return (text) => text;
  const pattern = new RegExp(`(?<![\\p{sc=Latin}\\p{N}])(${words.join("|")})`, "iu");
  return (text) => text.split(pattern).map((piece, i) => (i % 2 ? html("mark", {}, piece) : piece));
}

function matches(text, site, signal) {
  const { notice, during } = patience("Searching. The first search indexes every page, which takes a while on a large site. Later ones index only what has changed.");
  const read = (shown) => {
    const limit = Math.max(batch, 2 * shown.length);
    return during(list("search/text", { text, site, limit: Math.min(limit + 1, mostMatches) }, { limit, signal }));
  };
  const highlight = highlighter(text);
  const cell = (m) => [m.title && html("div", {}, html("strong", {}, m.title)), pageLink(m.url), html("p", {}, highlight(m.snippet))];
  return [notice, listing([{ title: "Best matches", wide: true, cell }], "No page has those words.", read, signal)];
}

export const search = ({ text = "", site = "" }, signal) => [
  heading("Search", `The pages whose text matches best, ${number(mostMatches)} at most.`),
  card(null,
    filter("search", "Search", field("Words", input("text", { type: "search", value: text, required: true })), siteField(site, signal)),
    text.trim() ? matches(text, site, signal) : empty("Type some words. Put a phrase in quotation marks.")),
];
