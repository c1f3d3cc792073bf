// The picture of the pipeline: a row for each stage, and an arc to each one that it gives work.

import { arrowhead, svg } from "../dom.js";
import { number, sum } from "../format.js";

// Arcs that lead down take the margin on the left, and those that lead back up the one on the right.
const wide = { name: "when-wide", left: 120, width: 900, right: 80, height: 30, waiting: [770, 20], rate: [888, 20], doc: true };
const narrow = { name: "when-narrow", left: 60, width: 210, right: 36, height: 46, waiting: [198, 19], rate: [198, 37] };
const gap = 6;

const top = ({ height }, row) => 1 + row * (height + gap);

function arc(layout, from, to, rows) {
  const down = to > from;
  const [x, room] = down ? [layout.left, -layout.left] : [layout.left + layout.width, layout.right];
  const bulge = x + room * (0.25 + Math.abs(to - from) / rows);
  // An arc leaves on the side of its row that it heads for, so that it is not taken for one that arrives.
  const shift = down ? 5 : -5;
  const [start, end] = [top(layout, from) + shift, top(layout, to) - shift].map((y) => y + layout.height / 2);
  return `M${x} ${start}C${bulge} ${start} ${bulge} ${end} ${x + Math.sign(room) * 8} ${end}H${x}`;
}

const rateOf = (rate) => `${rate > 0 && rate < 10 ? rate.toFixed(1) : number(Math.round(rate))} runs/s`;

const clip = (text, room) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);

function box(layout, { name, doc, wakes, observers, feature }, row) {
  const [backlog, parked, rate, runs, failures] = ["backlog", "parked", "rate", "runs", "failures"].map((figure) => sum(observers.map((o) => o[figure] ?? 0)));
  const tone = parked > 0 ? "broken" : backlog > 0 || rate > 0 ? "working" : "idle";
  const figure = ([x, y], text) => svg("text", { x, y, "text-anchor": "end" }, text);
  const facts = [
    doc,
    wakes.length > 0 && `Gives work to: ${wakes.join(", ")}.`,
    observers.length > 0 && `Observers: ${observers.map((o) => o.name).join(", ")}. Runs: ${number(runs)}. Failures: ${number(failures)}. Parked: ${number(parked)}.`,
  ];
  return svg("g", { "data-tone": tone, class: "stage", transform: `translate(${layout.left},${top(layout, row)})` },
    svg("title", {}, facts.filter(Boolean).join("\n")),
    svg("rect", { width: layout.width, height: layout.height, rx: 6 }),
    svg("circle", { cx: 14, cy: 15, r: 4 }),
    svg("text", { x: 26, y: 20, class: "name" }, name),
    layout.doc && svg("text", { x: 170, y: 20 }, clip(doc, 72)),
    observers.length > 0 ? [figure(layout.waiting, `${number(backlog)} waiting`), figure(layout.rate, rateOf(rate))] : figure(layout.rate, feature && "inline"));
}

function drawing(layout, stages) {
  const size = [layout.left + layout.width + layout.right, top(layout, stages.length)];
  const arrow = `arrow-${layout.name}`;
  const arcs = ({ wakes }, from) => wakes
    .map((name) => stages.findIndex((stage) => stage.name === name))
    .map((to) => svg("path", { class: "link", d: arc(layout, from, to, stages.length), "marker-end": `url(#${arrow})` }));
  return svg("svg", { class: `pipeline ${layout.name}`, viewBox: [0, 0, ...size], role: "group", "aria-label": "Stages" },
    arrowhead(arrow),
    stages.map((stage, row) => svg("g", { class: "flow" }, arcs(stage, row), box(layout, stage, row))));
}

/** Both drawings, from /v1/pipeline and the status. The style sheet shows the one that fits. */
export function pipeline(declared, observers) {
  const stages = declared.map((stage) => ({
    ...stage,
    wakes: declared.filter(({ after }) => after?.includes(stage.name)).map(({ name }) => name),
    observers: observers.filter(({ name }) => stage.observers.includes(name)),
  }));
  return [wide, narrow].map((layout) => drawing(layout, stages));
}
