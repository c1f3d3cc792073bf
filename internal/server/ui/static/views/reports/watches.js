// The watches, and how their webhooks are answering.

import { action, perform } from "../../actions.js";
import { list, post, remove } from "../../api.js";
import { html, update } from "../../dom.js";
import { badge, count, readable, time } from "../../format.js";
import { fromStart, listing } from "../../listing.js";
import { aside, card, field, heading, input, problem, select } from "../../parts.js";
import { watch } from "../../status.js";
import { partNames, parts } from "../difference.js";

const usualParts = ["main", "fields"];

const delivery = (w) => [
  badge(w.error ? "failing" : w.pending > 0 ? "pending" : w.delivered_at ? "ok" : "nothing sent"),
  aside(w.error && ["since ", time(w.failing_since), ": ", w.error]),
  aside(w.pending > 0 && `${count(w.pending, "message")} to send`),
  aside(w.delivered_at && ["last delivered ", time(w.delivered_at)]),
];

async function test({ id }) {
  const { status } = await post("watches/test", { id }).catch((error) => {
    throw error.code === "invalid" ? { message: error.message, hint: "See that the target is running and takes a JSON POST." } : error;
  });
  return `The webhook answered ${status}`;
}

/** The list, and a function that reads it again. The state of each delivery follows the daemon's status. */
function watchList(signal) {
  const box = html("div", { id: "watches", tabindex: -1 });
  const deliveries = new Map();
  const discard = async ({ id, url }) => {
    await remove("watches", { id });
    show();
    box.focus();
    return `Deleted the watch on ${readable(url)}`;
  };
  const controls = (w) => html("div", { class: "actions" },
    action("Test", () => test(w), { subject: w.url }),
    action("Delete", () => discard(w), { subject: w.url, question: `Delete the watch on ${readable(w.url)}, and any messages that it has not delivered?` }));
  const layout = [
    { title: "Watch", wide: true, cell: (w) => [readable(w.url), aside([w.page ? "this page" : "whole site", parts(w.what), w.every && `every ${w.every}`].filter(Boolean).join(" · "))] },
    { title: "Webhook", wide: true, cell: (w) => w.target },
    { title: "Delivery", wide: true, cell: (w) => deliveries.set(w.id, html("span", {}, delivery(w))).get(w.id) },
    { title: "Actions", cell: controls },
  ];
  const show = () => {
    deliveries.clear();
    box.replaceChildren(listing(layout, "No watches yet.", fromStart("watches", {}, { signal })));
  };
  const follow = ({ records }) => {
    for (const w of records) if (deliveries.has(w.id)) update(deliveries.get(w.id), delivery(w));
  };
  watch(({ error }) => {
    if (!error && deliveries.size > 0) list("watches", {}, { limit: deliveries.size, signal }).then(follow, () => {}); // the next status tries again
  }, signal);
  show();
  return { box, show };
}

const secretNotice = ({ url, secret }) =>
  html("div", { class: "secret", tabindex: -1 },
    html("strong", {}, "Copy the secret now. Nothing shows it again."),
    field(`It signs the messages about ${readable(url)}`, input(null, { readonly: true, value: secret, focus: ({ target }) => target.select() })));

function watchForm(added) {
  const [failure, secrets] = [html("div"), html("div")];
  const add = async () => {
    update(failure);
    const data = new FormData(form);
    const [url, webhook, every] = ["url", "webhook", "every"].map((name) => data.get(name).trim());
    if (!data.has("what")) throw new Error("Choose at least one part whose changes count.");
    const created = await post("watches", { url, webhook, every, page: data.get("scope") === "page", what: data.getAll("what") });
    form.reset();
    secrets.append(secretNotice(created));
    secrets.lastChild.focus();
    added();
    return `Watching ${readable(created.url)}`;
  };
  const submit = (event) => {
    event.preventDefault();
    perform(button, add, ({ message }) => update(failure, problem({ message })));
  };
  const part = ([value, label]) => html("label", {}, html("input", { type: "checkbox", name: "what", value, checked: usualParts.includes(value) }), label);
  const button = html("button", { class: "primary" }, "Add watch");
  const form = html("form", { id: "add-watch", submit },
    html("div", { class: "options" },
      field("URL", input("url", { required: true, inputmode: "url", placeholder: "https://example.com/" })),
      field("Watch", select("scope", [["site", "Its whole site"], ["page", "Only that page"]])),
      field("Webhook", input("webhook", { required: true, inputmode: "url", autocomplete: "off", placeholder: "https://chat.example.com/hooks/abc" })),
      field("Check every (optional)", input("every", { placeholder: "1h" }))),
    html("fieldset", { class: "choices" }, html("legend", {}, "Changes that count"), Object.entries(partNames).map(part)),
    button, failure);
  return card("Add a watch", form, secrets);
}

export const title = "Watches";

export function view(_, signal) {
  const { box, show } = watchList(signal);
  return [heading(title, "Each watch posts the changes of a site or a page to a webhook."), card(null, box), watchForm(show)];
}
