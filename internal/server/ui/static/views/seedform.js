// The form that adds a seed.

import { perform } from "../actions.js";
import { post } from "../api.js";
import { html, update } from "../dom.js";
import { count } from "../format.js";
import { aside, card, field, input, problem } from "../parts.js";
import { agreed, alteredSettings, settingsFields } from "./settings.js";

const options = () =>
  html("details", {},
    html("summary", {}, "Options"),
    settingsFields(),
    aside("A list has one item a line. A blank option keeps what the site has. A new site covers the seed's host, with no page limit and no extra checks."));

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

/** The form, in a card. It calls added with the job, once the seeds are durable. */
export function seedForm(added) {
  const failure = html("div");
  const button = html("button", { class: "primary" }, "Add seed");
  const fail = ({ message }) => update(failure, problem({ message }));
  const add = async () => {
    update(failure);
    const [urls, given] = [split(form.elements.url.value), alteredSettings(form)];
    if (!(await agreed(urls, given, "Add seed"))) return null;
    const { job, rejections } = await post("ingest", urls.map((url) => ({ url })), given);
    update(failure, rejections.map(({ reason }) => problem({ message: reason })));
    form.reset();
    added?.(job);
    // What was typed may hold a password.
    return `Added ${count(job.targets, "seed")}`;
  };
  const submit = (event) => {
    event.preventDefault();
    perform(button, add, fail);
  };
  const form = html("form", { id: "add-seed", submit, input: () => update(failure) },
    html("div", { class: "row" },
      field("Seed URL", input("url", { required: true, inputmode: "url", placeholder: "https://example.com/" })), button),
    options(), failure);
  return card(null, form);
}
