// The form that adds a seed.

import { perform } from "../actions.js";
import { get, post } from "../api.js";
import { html, update } from "../dom.js";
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

/** The form, in a card. It calls added once a seed is durable. */
export function seedForm(signal, added) {
  const failure = html("div");
  const button = html("button", { class: "primary" }, "Add seed");
  const reportFailures = async ({ id }) => {
    const { failures } = await get("wait", { job: id }, signal);
    update(failure, failures?.map(({ url, reason }) => problem({ message: `${url} could not be fetched.`, hint: reason })));
  };
  const fail = ({ message }) => update(failure, problem({ message }));
  const add = async () => {
    update(failure);
    const { url, ...settings } = Object.fromEntries(new FormData(form));
    const { job } = await post("ingest", { url }, settings);
    afterJob(job, signal, () => reportFailures(job).catch(fail));
    form.reset();
    added?.();
    return `Added ${url}`;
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
