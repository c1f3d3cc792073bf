// The orphans, and their deletion.

import { action } from "../../actions.js";
import { post } from "../../api.js";
import { count, pageLink, time } from "../../format.js";
import { aside } from "../../parts.js";
import { reload } from "../../routes.js";
import { afterJob } from "../../status.js";
import { report } from "../report.js";

async function deleteOrphans(site, signal) {
  const job = await post("forget", { orphans: true, site: site || undefined });
  afterJob(job, signal, reload);
  return `Deleted ${count(job.targets, "orphan")}`;
}

export const title = "Orphans";

export const view = report({
  summary: "Pages that were fetched once, and that nothing leads to now.",
  nothing: "No orphans.",
  extra: (site, signal) => action("Delete all", () => deleteOrphans(site, signal), {
    question: `Delete all that is stored of the orphans and excluded pages of ${site ? `the site of ${site}` : "every site"}?`,
  }),
  layout: [
    { title: "Page", wide: true, cell: (p) => [pageLink(p.url), aside(p.title)] },
    { title: "Last fetched", cell: (p) => time(p.fetched_at) },
  ],
});
