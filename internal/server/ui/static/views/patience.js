// What a view says while a slow answer is on its way.

import { html, update } from "../dom.js";

const unnoticed = 400; // milliseconds

/** Returns a notice, and a function that shows the explanation in it for as long as a promise is pending. */
export function patience(explanation) {
  const notice = html("div", { class: "patience", role: "status" });
  const during = (promise) => {
    const timer = setTimeout(() => update(notice, html("progress", { "aria-label": "Working" }), explanation), unnoticed);
    return promise.finally(() => {
      clearTimeout(timer);
      update(notice);
    });
  };
  return { notice, during };
}
