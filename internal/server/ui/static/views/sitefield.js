// The choice of a site.

import { list } from "../api.js";
import { readable } from "../format.js";
import { field, input, select } from "../parts.js";

const mostSeeds = 1000;

/** A menu of the sites, each given by one of its seeds. With too many seeds to read, it is a box for any URL in a site. */
export function siteField(chosen, signal) {
  const menu = (sites) => select("site", [["", "All sites"], ...sites], chosen);
  const first = menu(chosen ? [[chosen, readable(chosen)]] : []);
  const fill = ({ records, more }) => {
    if (more) return first.replaceWith(input("site", { type: "search", value: chosen, placeholder: "Any URL in a site, or blank for all" }));
    const seeds = new Map(records.map((seed) => [seed.site, seed.url]));
    if (chosen) seeds.set(records.find((seed) => seed.url === chosen)?.site ?? chosen, chosen);
    first.replaceChildren(...menu([...seeds].map(([site, url]) => [url, readable(site)])).children);
    first.value = chosen;
  };
  list("seeds", {}, { limit: mostSeeds, signal }).then(fill, () => {}); // the list beside it reports any failure
  return field("Site", first);
}
