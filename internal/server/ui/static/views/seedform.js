// The form that adds a seed.

import { perform } from "../actions.js";
import { get, post } from "../api.js";
import { html, update } from "../dom.js";
import { count } from "../format.js";
import { aside, card, field, input, problem, select } from "../parts.js";
import { afterJob } from "../status.js";

const unset = ["", ""];
const choice = (name) => select(name, [unset, ["true", "Yes"], ["false", "No"]]);

const options = () =>
  html("details", {},
    html("summary", {}, "Options"),
    html("div", { class: "options" },
      field("Scope", select("scope", [unset, ["dir", "Directory"], ["host", "Host"], ["domain", "Domain"]])),
      field("Maximum depth", input("max_depth", { type: "number", min: -1 })),
      field("Maximum pages", input("max_pages", { type: "number", min: 0 })),
      field("Include (regular expression)", input("include")),
      field("Exclude (regular expression)", input("exclude")),
      field("Read sitemaps", choice("sitemaps")),
      field("Check external links", choice("check_external")),
      field("Check images, scripts and styles", choice("check_assets"))),
    aside("A blank option keeps what the site has. A new site covers the seed's host, with no page limit and no extra checks."));

const startsURL = /^(https?:\/\/|localhost\b|[^\s/]+\.[^\s/]+\/)/i;
const inPath = /[^/]\/.*[^/]$/;

/** The URLs in what was typed or pasted. A space in the middle of a path stays, unless another URL plainly follows. */
function split(text) {
  const urls = [];
  for (const word of text.trim().split(/[,;]?\s+/)) {
    if (!startsURL.test(word) && inPath.test(urls.at(-1)?.replace("://", "") ?? "")) urls.push(`${urls.pop()} ${word}`);
    else urls.push(word);
  }
  return urls;
}

/** The form, in a card. It calls added once a seed is durable. */
export function seedForm(signal, added) {
  const failure = html("div");
  const button = html("button", { class: "primary" }, "Add seed");
  const reportFailures = async ({ id }, refused) => {
    const { failures } = await get("wait", { job: id }, signal);
    update(failure, refused, failures?.map(({ url, reason }) => problem({ message: `${url} could not be fetched.`, hint: reason })));
  };
  const fail = ({ message }) => update(failure, problem({ message }));
  const add = async () => {
    update(failure);
    const { url, ...settings } = Object.fromEntries(new FormData(form));
    const { job, rejections } = await post("ingest", split(url).map((url) => ({ url })), settings);
    const refused = rejections.map(({ reason }) => problem({ message: reason }));
    update(failure, refused);
    afterJob(job, signal, () => reportFailures(job, refused).catch(fail));
    form.reset();
    added?.();
    // What was typed may hold a password.
    return `Added ${count(job.targets, "seed")}`;
  };
  const submit = (event) => {
    event.preventDefault();
    perform(button, add, fail);
  };
  const form = html("form", { id: "add-seed", submit },
    html("div", { class: "row" },
      field("Seed URL", input("url", { required: true, inputmode: "url", placeholder: "https://example.com/" })), button),
    options(), failure);
  return card(null, form);
}
