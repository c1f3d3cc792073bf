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
