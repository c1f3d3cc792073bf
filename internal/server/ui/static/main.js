// Shows the view that the address names, and the state of the daemon.

import { html, update } from "./dom.js";
import { badge } from "./format.js";
import { heading, problem } from "./parts.js";
import { currentRoute, restoreScroll, route } from "./routes.js";
import { poll, watch } from "./status.js";
import { diffs } from "./views/diffs.js";
import { concerns } from "./views/health.js";
import { markdown, pageHistory } from "./views/history.js";
import { overview } from "./views/overview.js";
import { page } from "./views/page.js";
import { pages } from "./views/pages.js";
import { loadReports } from "./views/report.js";
import { search } from "./views/search.js";
import { seeds } from "./views/seeds.js";
import { site } from "./views/site.js";

// A view takes its parameters, and a signal that aborts when it is left.
const views = new Map(Object.entries({ "": overview, seeds, site, pages, page, search, diffs, history: pageHistory, markdown }));
const unknown = () => heading("No such view", html("a", { href: "#/" }, "Go to the overview"));
const loading = () => heading("Loading…");

const main = document.getElementById("view");
let visit;
let reports = "absent"; // then "loading" and "loaded"

function show() {
  visit?.abort();
  visit = new AbortController();
  const { name, parameters } = currentRoute();
  const view = views.get(name) ?? (reports === "loaded" ? unknown : loading);
  main.replaceChildren(html("div", { class: "stack" }, view(parameters, visit.signal)));
  markTab(name);
  document.title = [main.querySelector(".key"), main.querySelector("h1")].filter(Boolean).map((e) => `${e.textContent} · `).join("") + "Percolator";
  restoreScroll(main, visit.signal);
}

function markTab(name) {
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  // On a phone the tabs scroll. Unlike scrollIntoView, this moves neither the page nor where Tab goes next.
  const tab = document.querySelector("nav [aria-current]");
  tab?.parentElement.scrollTo(tab.offsetLeft - (tab.parentElement.clientWidth - tab.clientWidth) / 2, 0);
}

/** Gives each report its tab. After a failure, the next status that comes tries again. */
async function addReports() {
  reports = "loading";
  const loaded = await loadReports().catch(() => null);
  reports = loaded ? "loaded" : "absent";
  const awaited = !views.has(currentRoute().name);
  for (const { name, title, view } of loaded ?? []) {
    views.set(name, view);
    document.querySelector("nav").append(html("a", { href: route(name) }, title));
  }
  if (awaited) show();
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  show();
  main.focus({ preventScroll: true });
});

// Following the link would change the route.
document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});

const explanations = {
  unauthorized: {
    message: currentRoute().parameters.login === "refused" ? "That login link is wrong or out of date." : "You are not logged in.",
    hint: "Open the link that 'percolator serve' printed when it started.",
  },
  unreachable: {
    message: "The daemon does not answer.",
    hint: "What you see may be out of date. The page goes on by itself when 'percolator serve' is back.",
  },
};

let failed = false;

watch(({ status, error }) => {
  main.hidden = error?.code === "unauthorized";
  const activity = main.hidden ? "logged out" : error ? "offline" : status.busy ? "working" : "idle";
  update(document.getElementById("activity"), badge(activity));
  const due = status && !main.hidden ? concerns(status) : 0;
  update(document.getElementById("concerns"), due > 0 && html("a", { class: "badge", "data-tone": "failing", href: "#/" }, `${due} need${due === 1 ? "s" : ""} attention`));
  update(document.getElementById("connection"), error && problem(explanations[error.code] ?? error));
  if (failed && !error) for (const button of main.querySelectorAll(".again")) button.click();
  failed = Boolean(error);
  if (!error && reports === "absent") addReports();
});

show();
poll();
