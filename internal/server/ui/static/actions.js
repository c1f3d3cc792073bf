// Buttons that change the index, and what they say afterwards.

import { html, update } from "./dom.js";
import { problem } from "./parts.js";
import { poll, watch } from "./status.js";

const notice = document.getElementById("notice");
let fading, failure;

/** Says what was done, for a few seconds. */
function announce(sentence) {
  failure = null;
  update(notice, sentence && html("p", {}, sentence));
  clearTimeout(fading);
  fading = setTimeout(() => update(notice), 5000);
}

/** Shows a failure in every view, until it is dismissed or a change succeeds. */
function report(error) {
  failure = error;
  clearTimeout(fading);
  update(notice, problem(error, html("button", { click: () => announce() }, "Dismiss")));
}

watch(({ error }) => !error && failure?.code === "unreachable" && announce());

/** Runs a change, one at a time for each control, and announces the sentence that it returns, if any. */
export async function perform(control, change, fail = report) {
  // A disabled control would lose the focus.
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    announce(await change());
    poll();
  } catch (error) {
    fail(error);
  } finally {
    control.ariaDisabled = null;
  }
}

/** Resolves to whether the user answers a question with the verb. */
export function confirmed(question, verb) {
  return new Promise((resolve) => {
    const close = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    const dialog = html("dialog", { "aria-labelledby": "question", close },
      html("p", { id: "question" }, question),
      html("form", { method: "dialog", class: "actions" },
        html("button", {}, "Cancel"), html("button", { value: "yes", class: "primary" }, verb)));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** A button for a change. With a `question` it asks first; a `subject` tells it from others of its label. */
export function action(label, change, { question, subject } = {}) {
  const click = async () => {
    if (!question || (await confirmed(question, label))) await perform(button, change);
  };
  const button = html("button", { type: "button", "aria-label": subject && `${label} ${subject}`, click }, label);
  return button;
}
