// The orphans, and their deletion.

import { action, confirmed } from "../../actions.js";
import { get, post } from "../../api.js";
import { html } from "../../dom.js";
import { count, pageLink, readable, time } from "../../format.js";
import { onRequest } from "../../parts.js";
import { reload } from "../../routes.js";
import { afterJob } from "../../status.js";
import { storedText } from "../page.js";
import { report } from "../report.js";

async function deleteOrphans(site, signal) {
  const { orphans } = await get("orphans/count", { site }, signal);
  if (orphans === 0) return "There are no orphans to delete";
  const question = `Delete all that is stored of ${count(orphans, "orphan")} of ${site ? `the site of ${readable(site)}` : "every site"}?`;
  if (!(await confirmed(question, "Delete all"))) return null;
  const job = await post("forget", { orphans: true, keep_excluded: true, site: site || undefined });
  afterJob(job, signal, reload);
  return `Deleted ${count(job.targets, "orphan")}`;
}

/** An orphan's title has to be read from its body, so it is asked for only once its row is in sight. */
function titleOf(url) {
  const box = html("div", { class: "aside" });
  const sight = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    sight.disconnect();
    box.textContent = await get("page", { url }).then((p) => p.title, () => "");
  });
  sight.observe(box);
  return box;
}

export const title = "Orphans";

export const view = report({
  summary: "Pages that were fetched once, and that nothing leads to now.",
  nothing: "No orphans.",
  extra: (site, signal) => action("Delete all", () => deleteOrphans(site, signal)),
  layout: [
    { title: "Page", wide: true, cell: (p) => [pageLink(p.url), titleOf(p.url), onRequest("Text", () => storedText(p.url))] },
    { title: "Last fetched", cell: (p) => time(p.fetched_at) },
  ],
});
