// The seeds, and what can be done to them.

import { action } from "../actions.js";
import { post } from "../api.js";
import { html, update } from "../dom.js";
import { badge, pageLink, readable } from "../format.js";
import { fromStart, listing } from "../listing.js";
import { aside, card, heading } from "../parts.js";
import { afterJob, watch } from "../status.js";
import { health, siteLink } from "./health.js";
import { seedForm } from "./seedform.js";

export function seeds(_, signal) {
  const box = html("div", { tabindex: -1 });
  const reload = () => {
    if (box.contains(document.activeElement)) box.focus({ preventScroll: true });
    box.replaceChildren(listing(layout, "No seeds yet. Add one to start a crawl.", fromStart("seeds", {}, { signal }), signal));
  };
  const follow = (job) => afterJob(job, signal, reload);
  const refresh = async (url) => {
    follow(await post("refresh", { site: url }));
    return `Refreshing the site of ${readable(url)}`;
  };
  const state = ({ site, failure }) => {
    if (failure) return [badge("failing"), aside(failure)];
    const cell = html("span");
    watch(({ status }) => {
      const listed = status?.sites.find(({ name }) => name === site);
      // A failing site may owe that to another of its seeds.
      update(cell, listed && [health(listed, status.jobs), aside(listed.cause)]);
    }, signal);
    return cell;
  };
  const forget = async (url) => {
    await post("forget", { urls: [url] });
    reload();
    box.focus();
    return `Forgot ${url}`;
  };
  const actions = ({ url }) => html("div", { class: "actions" },
    action("Refresh site", () => refresh(url), { subject: url }),
    action("Forget", () => forget(url), { subject: url, question: `Forget ${url}? The pages that only it leads to become orphans.` }));
  const layout = [
    { title: "Seed", wide: true, cell: (seed) => pageLink(seed.url) },
    { title: "Site", wide: true, cell: (seed) => siteLink({ name: seed.site, seed: seed.url }) },
    { title: "State", wide: true, cell: state },
    { title: "Actions", cell: actions },
  ];
  const added = (job) => {
    reload();
    follow(job);
  };
  reload();
  return [heading("Seeds", "Where crawls start. A site's link leads to its settings."), seedForm(added), card(null, box)];
}
