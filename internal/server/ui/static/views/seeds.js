// The seeds, and what can be done to them.

import { action } from "../actions.js";
import { post } from "../api.js";
import { html } from "../dom.js";
import { pageLink } from "../format.js";
import { fromStart, listing } from "../listing.js";
import { card, heading } from "../parts.js";
import { seedForm } from "./seedform.js";

export function seeds(_, signal) {
  const box = html("div", { tabindex: -1 });
  const reload = () => box.replaceChildren(listing(layout, "No seeds yet. Add one to start a crawl.", fromStart("seeds", {}, { signal }), signal));
  const forget = async (url) => {
    await post("forget", { urls: [url] });
    reload();
    box.focus();
    return `Forgot ${url}`;
  };
  const actions = ({ url }) => html("div", { class: "actions" },
    action("Refresh site", () => post("refresh", { site: url }).then(() => `Refreshing the site of ${url}`), { subject: url }),
    action("Forget", () => forget(url), { subject: url, question: `Forget ${url}? The pages that only it leads to become orphans.` }));
  const layout = [
    { title: "Seed", wide: true, cell: (seed) => pageLink(seed.url) },
    { title: "Site", wide: true, cell: (seed) => seed.site },
    { title: "Actions", cell: actions },
  ];
  reload();
  return [heading("Seeds", "Where crawls start. Adding a known seed again changes its site's options."), seedForm(signal, reload), card(null, box)];
}
