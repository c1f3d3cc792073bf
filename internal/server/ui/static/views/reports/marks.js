// The marks, which name moments to compare with.

import { action, perform } from "../../actions.js";
import { post, remove } from "../../api.js";
import { html, update } from "../../dom.js";
import { time } from "../../format.js";
import { fromStart, listing } from "../../listing.js";
import { card, field, heading, input, problem } from "../../parts.js";
import { route } from "../../routes.js";

export const title = "Marks";

export function view(_, signal) {
  const [marks, failure] = [html("div", { tabindex: -1 }), html("div")];
  const show = () => marks.replaceChildren(listing(layout, "No marks yet.", fromStart("marks", {}, { signal })));
  const discard = async (name) => {
    await remove("marks", { name });
    show();
    marks.focus();
    return `Deleted the mark ${name}`;
  };
  const controls = ({ name }) => html("div", { class: "actions" },
    html("a", { class: "button", href: route("diffs", { since: name }) }, "Diffs"),
    html("a", { class: "button", href: route("audit", { since: name }) }, "Audit"),
    action("Delete", () => discard(name), { subject: name, question: `Delete the mark ${name}? Old versions that only it keeps will go too.` }));
  const layout = [
    { title: "Name", wide: true, cell: (m) => m.name },
    { title: "Time", cell: (m) => time(m.time) },
    { title: "Actions", cell: controls },
  ];
  const add = async () => {
    update(failure);
    const { name, was } = await post("marks", Object.fromEntries(new FormData(form)));
    form.reset();
    show();
    return was ? `Moved the mark ${name} to now` : `Marked now as ${name}`;
  };
  const submit = (event) => {
    event.preventDefault();
    perform(button, add, (error) => update(failure, problem(error)));
  };
  const button = html("button", { class: "primary" }, "Mark now");
  const form = html("form", { submit },
    html("div", { class: "row" }, field("Name", input("name", { required: true, placeholder: "before-deploy" })), button), failure);
  show();
  return [heading(title, "A mark names the present state of the index, to compare with later. A name that is in use moves."), card(null, form), card(null, marks)];
}
