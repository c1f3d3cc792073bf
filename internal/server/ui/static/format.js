// How values are written.

import { html } from "./dom.js";
import { route } from "./routes.js";

export const states = ["pending", "ok", "redirect", "broken", "unverified", "blocked", "skipped", "external", "orphan"];

export const none = "–";

export const number = (n) => n?.toLocaleString("en") ?? none;

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const clock = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const time = (stamp) => (stamp ? html("time", { datetime: stamp }, clock.format(new Date(stamp))) : none);

/** A word, such as a state, in that word's colour. */
export const badge = (word) => html("span", { class: "badge", "data-tone": word }, word);

/** A page's state. One that shows an earlier answer is not called ok. */
export const stateBadge = ({ state, stale }) => (stale ? [state !== "ok" && [badge(state), " "], badge("stale")] : badge(state));

/** A key with its letters of other scripts decoded. What is ASCII, unseen or not UTF-8 stays encoded, so that it cannot mislead. */
export const readable = (url) =>
  url.replace(/%[c-f][0-9a-f](%[89ab][0-9a-f]){1,3}/gi, (encoded) => {
    const letter = new TextDecoder().decode(Uint8Array.from(encoded.slice(1).split("%"), (hex) => parseInt(hex, 16)));
    return /^[\p{L}\p{M}\p{N}]$/u.test(letter) && !/\p{Default_Ignorable_Code_Point}/u.test(letter) ? letter : encoded;
  });

/** A link to a page's record. */
export const pageLink = (url) => html("a", { class: "url", href: route("page", { url }) }, readable(url));

/** A link out to the page itself, if it is on the web. */
export const visitLink = (url) =>
  /^https?:\/\//.test(url) && html("a", { class: "button", href: url, target: "_blank", rel: "noopener noreferrer" }, "Visit");
