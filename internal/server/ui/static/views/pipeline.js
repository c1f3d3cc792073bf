// The picture of the observers.

import { arrowhead, svg } from "../dom.js";
import { number } from "../format.js";

// Each observer's step along the pipeline, its lane, and its job.
const stages = {
  depth: [0, 0, "Keeps each page's distance from the seeds"],
  reach: [1, 0, "Decides whether a page is fetched"],
  fetch: [2, 0, "Asks the servers"],
  extract: [3, 0, "Parses a new version and passes on how its links differ"],
  incoming: [4, 0, "Folds the links that arrive at a page"],
  fingerprint: [5, 0, "Hashes content, outlinks and inlinks"],
  sweep: [0, 1, "Goes over a site that was refreshed or changed"],
  retire: [1, 1, "Lets go of pages that are no longer reachable"],
  feed: [2, 1, "Numbers the changes"],
  state: [3, 1, "Works out each page's state"],
  census: [4, 1, "Counts pages by state and depth"],
  duplicates: [5, 1, "Groups pages that are alike"],
};

const flows = [
  ["depth", "reach"], ["reach", "fetch"], ["fetch", "extract"], ["extract", "incoming"], ["incoming", "fingerprint"],
  ["extract", "depth"], ["sweep", "reach"], ["reach", "retire"], ["extract", "state"],
  ["state", "feed"], ["state", "census"], ["state", "duplicates"],
];

// The pipeline runs across a wide screen and down a narrow one. Sizes are [along, across] it.
const across = { name: "when-wide", box: [148, 76], gap: [40, 36], point: (along, side) => [along, side] };
const down = { name: "when-narrow", box: [76, 120], gap: [28, 26], point: (along, side) => [side, along] };
const margin = [2, 22];

function corner({ box, gap }, name) {
  return [0, 1].map((axis) => margin[axis] + stages[name][axis] * (box[axis] + gap[axis]));
}

function course(layout, from, to) {
  const [length, breadth] = layout.box;
  const [a, b] = [corner(layout, from), corner(layout, to)];
  const [steps, lanes] = [0, 1].map((axis) => stages[to][axis] - stages[from][axis]);
  if (Math.abs(steps) > 1) {
    // Round the outside of the lane, past the boxes between.
    const [edge, out] = stages[from][1] === 0 ? [a[1], -18] : [a[1] + breadth, 18];
    const [start, end] = [a[0] + length / 2, b[0] + length / 2];
    return [[start, edge], [start, edge + out], [end, edge + out], [end, edge]];
  }
  const side = ([along, side], sign) => [along + (length * (1 + sign * steps)) / 2, side + (breadth * (1 + sign * lanes)) / 2];
  return [side(a, 1), side(b, -1)];
}

const rateOf = ({ rate }) => `${rate > 0 && rate < 10 ? rate.toFixed(1) : number(Math.round(rate))} runs/s`;

function stage(layout, observer) {
  const { name, backlog, parked, rate, runs, failures } = observer;
  const [width, height] = layout.point(...layout.box);
  const tone = parked > 0 ? "broken" : backlog > 0 || rate > 0 ? "working" : "idle";
  return svg("g", { class: "stage", "data-tone": tone, transform: `translate(${layout.point(...corner(layout, name))})` },
    svg("title", {}, `${stages[name][2]}. Runs: ${number(runs)}. Failures: ${number(failures)}. Parked: ${number(parked)}.`),
    svg("rect", { width, height, rx: 8 }),
    svg("circle", { cx: width - 14, cy: 18, r: 4 }),
    svg("text", { x: 12, y: 23, class: "name" }, name),
    svg("text", { x: 12, y: 45 }, `${number(backlog)} waiting`),
    svg("text", { x: 12, y: 63 }, rateOf(observer)));
}

function drawing(layout, observers) {
  const size = corner(layout, "duplicates").map((start, axis) => start + layout.box[axis] + margin[axis]);
  const arrow = `arrow-${layout.name}`;
  return svg("svg", { class: `pipeline ${layout.name}`, viewBox: [0, 0, ...layout.point(...size)], role: "group", "aria-label": "Observers" },
    arrowhead(arrow),
    flows.map((flow) => svg("polyline", { points: course(layout, ...flow).map((p) => layout.point(...p)), "marker-end": `url(#${arrow})` })),
    observers.filter(({ name }) => name in stages).map((observer) => stage(layout, observer)));
}

/** Both drawings. The style sheet shows the one that fits. */
export const pipeline = (observers) => [across, down].map((layout) => drawing(layout, observers));
