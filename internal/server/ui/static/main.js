// Shows the view that the address names, and the state of the daemon.

import { html, update } from "./dom.js";
import { badge } from "./format.js";
import { heading, problem } from "./parts.js";
import { currentRoute } from "./routes.js";
import { poll, watch } from "./status.js";
import { changes } from "./views/changes.js";
import { overview } from "./views/overview.js";
import { page } from "./views/page.js";
import { pages } from "./views/pages.js";
import { broken, duplicates, orphans } from "./views/reports.js";
import { seeds } from "./views/seeds.js";

// A view takes its parameters, and a signal that aborts when it is left.
const views = new Map(Object.entries({ "": overview, seeds, pages, page, broken, duplicates, orphans, changes }));
const unknown = () => heading("No such view", html("a", { href: "#/" }, "Go to the overview"));

const main = document.getElementById("view");
let visit;

function show() {
  visit?.abort();
  visit = new AbortController();
  const { name, parameters } = currentRoute();
  const view = views.get(name) ?? unknown;
  main.replaceChildren(html("div", { class: "stack" }, view(parameters, visit.signal)));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  document.title = `${main.querySelector("h1").textContent} · Percolator`;
}

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});

// Following the link would change the route.
document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.focus();
});

const explanations = {
  unauthorized: { message: "You are not logged in.", hint: "Open the link that 'percolator serve' printed when it started." },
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
  update(document.getElementById("connection"), error && problem(explanations[error.code] ?? error));
  if (failed && !error) for (const button of main.querySelectorAll(".again")) button.click();
  failed = Boolean(error);
});

show();
poll();
