// How a page differs between two moments: its values, its text and its links.

import { html } from "../dom.js";
import { count, none, readable } from "../format.js";
import { aside, onRequest } from "../parts.js";
import { several } from "./report.js";

const firstLines = 12;
const mostLines = 2000;

export const partNames = { main: "main content", template: "template", links: "links", meta: "metadata", fields: "fields" };

export const parts = (what) => (what ?? []).map((part) => partNames[part] ?? part).join(", ");

/** A line, with the words marked that lie between what it shares with another at each end. */
function marked(line, other) {
  const [these, those] = [line, other].map((text) => text.split(/(\s+)/));
  const shortest = Math.min(these.length, those.length);
  let [head, tail] = [0, 0];
  while (head < shortest && these[head] === those[head]) head++;
  while (head + tail < shortest && these.at(-1 - tail) === those.at(-1 - tail)) tail++;
  if (head + tail === 0) return line;
  const end = these.length - tail;
  return [these.slice(0, head).join(""), head < end && html("mark", {}, these.slice(head, end).join("")), these.slice(end).join("")];
}

/** The lines of a unified diff, after its header. One that came in the place of another has that as its `other`. */
function parse(diff) {
  const lines = diff.split("\n").slice(3, -1).map((line) => ({ sign: line[0], text: line.slice(1) }));
  for (const { index, 1: went, 2: came } of lines.map((line) => line.sign).join("").matchAll(/(-+)(\+*)/g)) {
    for (let i = index; i < index + Math.min(went.length, came.length); i++) {
      const [before, after] = [lines[i], lines[i + went.length]];
      [before.other, after.other] = [after.text, before.text];
    }
  }
  return lines;
}

function drawLine({ sign, text, other }) {
  if (sign === "@") return html("div", { class: "gap" }, "⋯");
  return html({ "-": "del", "+": "ins" }[sign] ?? "div", { "data-sign": sign }, other === undefined ? text : marked(text, other));
}

function drawDiff(diff) {
  const lines = parse(diff);
  const block = (from, to) => html("div", { class: "diff" }, lines.slice(from, to).map(drawLine));
  const rest = () => [block(firstLines, mostLines), aside(lines.length > mostLines && `These are the first ${count(mostLines, "line")}.`)];
  return html("div", {}, block(0, firstLines),
    lines.length > firstLines && onRequest(count(lines.length - firstLines, "more line"), rest));
}

const value = (v) => (v === null || v === "" ? none : String(v));

/** All that a difference of the API holds, but for its URL and its kind. */
export function difference({ values, diff, links_added, links_removed }) {
  const plainlyAdded = values?.state?.[0] === null && values.state[1] === "ok"; // as its kind says
  const facts = [
    ...Object.entries(plainlyAdded ? {} : values ?? {}).map(([name, [before, after]]) => [name, [before !== null && [html("del", {}, value(before)), " → "], html("ins", {}, value(after))]]),
    links_added && ["links added", several(links_added, readable)],
    links_removed && ["links removed", several(links_removed, readable)],
  ].filter(Boolean);
  return (facts.length > 0 || diff) && html("div", { class: "difference" },
    facts.length > 0 && html("dl", {}, facts.map(([term, content]) => [html("dt", {}, term), html("dd", {}, content)])),
    diff && drawDiff(diff));
}
