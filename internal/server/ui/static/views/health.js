// How sites and jobs stand, as the status tells it.

import { action } from "../actions.js";
import { post } from "../api.js";
import { html } from "../dom.js";
import { badge, count, none, number, readable, sum, time } from "../format.js";
import { aside, empty, table } from "../parts.js";
import { route } from "../routes.js";

const covers = (job, name) => job.sites.length === 0 || job.sites.includes(name);

const isBusy = (site, jobs) => jobs.some((job) => !job.ended && covers(job, site.name));

/** A site's host in its own script. It only ever stands beside the ASCII name, since it may look like another host. */
export const unicodeHost = (site) => site.unicode_host && [" ", html("bdi", { class: "aside" }, site.unicode_host)];

export const siteLink = (site) => [html("a", { class: "url", href: route("site", { url: site.seed }) }, readable(site.name)), unicodeHost(site)];

/** A site's state. One is not called ok while a job may still find otherwise. */
export const health = (site, jobs) => badge(site.health === "ok" && isBusy(site, jobs) ? "working" : site.health);

export const cause = ({ cause, hold }) => [aside(cause), aside(hold && ["It keeps its last good pages until ", time(hold.until), "."])];

/** The buttons that suit a site's state. */
export function siteActions(site, jobs) {
  const subject = readable(site.name);
  const send = (operation, doing, more) => () => post(operation, { site: site.seed, ...more }).then(() => `${doing} ${subject}`);
  return html("div", { class: "actions" },
    site.health === "stopped" ? action("Resume", send("refresh", "Resuming"), { subject }) : action("Refresh", send("refresh", "Refreshing"), { subject }),
    site.hold && action("Accept", send("refresh", "Accepting the answers of", { accept: true }), {
      subject, question: `Take what ${subject} answers now? The pages that it has lost leave the index.`,
    }),
    site.pages.pending > 0 && site.health !== "stopped" && isBusy(site, jobs) && action("Stop", send("stop", "Stopping the crawl of"), { subject }));
}

/** The holds of the sites that are too far down to be listed. */
const unlistedHolds = ({ held = [], sites }) => held.filter((hold) => !sites.some((site) => site.name === hold.site));

const troubled = ({ sites }) => sites.filter((site) => site.health !== "ok");

/** How many things need attention. */
export const concerns = (status) =>
  troubled(status).length + unlistedHolds(status).length + (status.notices?.length ?? 0) + Math.min(1, status.parked.length);

/** What needs attention, for as long as its cause lasts. */
export function attention(status) {
  const item = (state, subject, details, actions) => html("li", {}, html("div", {}, badge(state), " ", subject, details), actions);
  const { broken } = status.pages;
  const items = [
    troubled(status).map((site) => item(site.health, siteLink(site), cause(site), siteActions(site, status.jobs))),
    unlistedHolds(status).map((hold) => item("held", readable(hold.site), cause({ cause: hold.reason, hold }))),
    (status.notices ?? []).map(({ subject, text }) => item("notice", readable(subject), aside(text))),
    status.parked.length > 0 ? [item("parked", "Some work keeps failing", aside("The rows are listed below."))] : [],
    broken > 0 ? [item("broken", html("a", { href: route("broken") }, count(broken, "broken page")))] : [],
  ].flat();
  return [
    items.length > 0 ? html("ul", { class: "attention" }, items) : html("p", {}, status.busy ? "Nothing so far." : "Nothing."),
    aside(status.more_sites && `Past the first ${status.sites.length} sites, only holds show here. Seeds lists every seed that fails.`),
  ];
}

export function sitesTable({ sites, more_sites, jobs }) {
  if (sites.length === 0) return empty("No sites yet. Add a seed to start a crawl.");
  return [
    table([
      { title: "Site", wide: true, cell: siteLink },
      { title: "State", cell: (site) => health(site, jobs) },
      { title: "Ok", numeric: true, cell: (site) => number(site.pages.ok) },
      { title: "Pending", numeric: true, cell: (site) => number(site.pages.pending) },
      { title: "Broken", numeric: true, cell: (site) => number(site.pages.broken) },
      { title: "Stale", numeric: true, cell: (site) => number(site.stale) },
      { title: "Actions", cell: (site) => siteActions(site, jobs) },
    ], sites),
    aside(more_sites && `These are the first ${sites.length} sites.`),
  ];
}

function duration({ started, ended }) {
  const seconds = (new Date(ended) - new Date(started)) / 1000;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${number(Math.round(seconds / 60))} min`;
}

/** The sites' present state is the result of a job only where no later job has been at them. */
function result(job, { jobs, sites, more_sites }) {
  if (!job.ended) return badge("working");
  const later = jobs.filter((other) => other.id > job.id && other.kind !== "forget");
  const own = job.kind === "forget" ? [] : sites.filter((site) => covers(job, site.name) && !later.some((other) => covers(other, site.name)));
  const bad = own.filter((site) => site.health !== "ok");
  if (bad.length > 0) return [badge(bad[0].health), aside(bad[0].cause), aside(bad.length > 1 && `and ${count(bad.length - 1, "more site")}`)];
  const whole = own.length > 0 && own.length === (job.sites.length || (more_sites ? Infinity : sites.length));
  return badge(whole ? "ok" : "ended");
}

function progress(job, { sites, pages }) {
  if (job.ended) return `took ${duration(job)}`;
  const counts = job.sites.length === 0 ? [pages] : sites.filter((site) => covers(job, site.name)).map((site) => site.pages);
  const total = (...states) => sum(counts.flatMap((c) => states.map((state) => c[state] ?? 0)));
  return counts.length === 0 ? none : `${number(total("ok", "redirect", "broken", "unverified"))} fetched, ${number(total("pending"))} pending`;
}

export function jobsTable(status) {
  if (status.jobs.length === 0) return empty("No jobs yet.");
  return table([
    { title: "Job", cell: (job) => [html("span", { title: job.id }, job.kind), aside(time(job.started))] },
    { title: "Sites", wide: true, cell: (job) => job.sites.map(readable).join(", ") || (job.kind === "forget" ? none : job.kind === "ingest" ? "many" : "all") },
    { title: "Progress", cell: (job) => progress(job, status) },
    { title: "Result", wide: true, cell: (job) => result(job, status) },
  ], status.jobs);
}
