// The audit: how many findings each rule has, and the findings of one rule or since a moment.

import { list } from "../../api.js";
import { html } from "../../dom.js";
import { badge, count, number, pageLink, readable, time } from "../../format.js";
import { deferred, fromStart, listing } from "../../listing.js";
import { aside, card, csvLink, empty, filter, heading, table } from "../../parts.js";
import { route } from "../../routes.js";
import { coverage } from "../coverage.js";
import { momentField, momentName } from "../moment.js";
import { patience } from "../patience.js";
import { siteField } from "../sitefield.js";

function tallies(rules, { site, since, rule }) {
  const layout = [
    { title: "Rule", wide: true, cell: (r) => [html("a", { href: route("audit", { site, since, rule: r.rule }) }, r.rule), aside(r.mend)] },
    { title: "Severity", cell: (r) => badge(r.severity) },
    { title: since ? "New" : "Findings", numeric: true, cell: (r) => number(r.count) },
    since && { title: "Fixed", numeric: true, cell: (r) => number(r.fixed) },
  ].filter(Boolean);
  const found = rules.filter((r) => rule || r.count + r.fixed > 0);
  const quiet = rules.filter((r) => !found.includes(r));
  return html("div", { id: "rules" },
    found.length > 0 ? table(layout, found) : empty(since ? "Nothing is new or fixed since then." : "No rule has a finding."),
    quiet.length > 0 && html("details", {},
      html("summary", {}, `${count(quiet.length, "rule")} with ${since ? "no change" : "no finding"}`),
      aside(quiet.map((r) => r.rule).join(", "))));
}

const fault = (f) => [
  f.target && html("div", {}, readable(f.target)),
  f.target ? aside(f.message) : f.message,
  aside(f.cause && f.cause !== f.url && ["caused by a change of ", pageLink(f.cause)]),
];

function findings(parameters, signal) {
  const layout = [
    { title: "Page", wide: true, cell: (f) => [pageLink(f.url), aside(f.line && `line ${f.line}`)] },
    { title: "Finding", wide: true, cell: fault },
    !parameters.rule && { title: "Rule", cell: (f) => f.rule },
    parameters.since ? { title: "Status", cell: (f) => badge(f.status) } : { title: "Since", cell: (f) => time(f.since) },
  ].filter(Boolean);
  return html("div", { id: "findings" }, listing(layout, "No findings.", fromStart("audit", parameters, { signal }), signal));
}

export const title = "Audit";

export function view({ site = "", since = "", rule = "" }, signal) {
  const parameters = { site, since, rule };
  const { notice, during } = patience("Auditing. The first audit reads every page, which takes a while on a large site. Later ones read only what has changed.");
  const rules = async () => tallies((await during(list("audit/rules", parameters, { signal }))).records, parameters);
  return [
    heading(title, since ? ["What is new or fixed since ", momentName(since), "."] : "What is wrong with the pages, by rule.",
      rule && html("a", { class: "button", href: route("audit", { site, since }) }, "All rules"), csvLink("audit", parameters)),
    card(null,
      filter("audit", "Show", siteField(site, signal), momentField(since, signal, "any time"), html("input", { type: "hidden", name: "rule", value: rule })),
      notice, deferred(rules), coverage(site, signal)),
    (rule || since) && card("Findings", findings(parameters, signal)),
  ];
}
