// The addresses of views.

import { query } from "./api.js";

/** The address of a view. */
export const route = (view, parameters) => `#/${view}${query(parameters)}`;

/** The view that the address bar names, and its parameters. */
export function currentRoute() {
  const [, name, parameters] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  return { name, parameters: Object.fromEntries(new URLSearchParams(parameters)) };
}

/** Reads the current view again. */
export const reload = () => dispatchEvent(new Event("hashchange"));

/** What the present entry of the browser's history remembers under a name, so that Back finds the same place. */
export const recall = (name) => history.state?.[name];

export const remember = (name, value) => history.replaceState({ ...history.state, [name]: value }, "");

// The browser would scroll before the rows have come.
history.scrollRestoration = "manual";
addEventListener("click", () => remember("scroll", scrollY), { capture: true });

/** Scrolls to where the view was left, once all of it has loaded. */
export function restoreScroll(view, signal) {
  const top = recall("scroll");
  if (!top) return;
  const loading = new MutationObserver(() => {
    if (view.querySelector("[aria-busy]")) return;
    loading.disconnect();
    scrollTo(0, top);
  });
  loading.observe(view, { subtree: true, attributeFilter: ["aria-busy"] });
  signal.addEventListener("abort", () => loading.disconnect());
}
