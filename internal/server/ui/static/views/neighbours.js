// The drawing of a page among those that link to it and those that it links to.

import { arrowhead, svg } from "../dom.js";
import { number, readable } from "../format.js";
import { route } from "../routes.js";

/** How many neighbours are drawn on each side. */
export const drawn = 8;

const pitch = 34;
const height = 26;
const characterWidth = 7.3;

/** A key without the origin that it shares with the centre, cut in the middle to fit. */
function shorten(url, centre, width) {
  const origin = centre.slice(0, centre.indexOf("/", "https://".length));
  const text = readable(url.startsWith(`${origin}/`) ? url.slice(origin.length) : url);
  const room = Math.floor((width - 20) / characterWidth);
  const head = Math.floor(room / 2);
  return text.length <= room ? text : `${text.slice(0, head)}…${text.slice(head + 1 - room)}`;
}

function node({ url, rest }, centre, { x, y, width }) {
  const label = svg("text", { x: x + 10, y: y + 4 }, url ? shorten(url, centre, width) : `and ${number(rest)} more`);
  const content = [url && svg("title", {}, url), svg("rect", { x, y: y - height / 2, width, height, rx: 6 }), label];
  if (!url) return svg("g", { class: "rest" }, content);
  return url === centre ? svg("g", { class: "centre" }, content) : svg("a", { href: route("page", { url }) }, content);
}

function side(urls, total) {
  const nodes = urls.map((url) => ({ url }));
  return total > urls.length ? [...nodes, { rest: total - urls.length }] : nodes;
}

// A layout places the sources, the page and the targets, and draws the way from one place to another.

function beside(sources, targets) {
  const rows = Math.max(sources, targets, 1);
  const column = (x, n) => (i) => ({ x, y: ((rows - n) / 2 + i + 0.5) * pitch, width: 300 });
  return {
    name: "when-wide", size: [1100, rows * pitch],
    source: column(2, sources), centre: column(400, 1)(0), target: column(798, targets),
    way: (a, b) => `M${a.x + a.width} ${a.y}C${b.x - 45} ${a.y} ${a.x + a.width + 45} ${b.y} ${b.x - 8} ${b.y}h8`,
  };
}

function stacked(sources, targets) {
  const row = (x, i) => ({ x, y: (i + 0.5) * pitch, width: 258 });
  const centre = { ...row(2, sources + 0.5), width: 292 };
  return {
    name: "when-narrow", size: [296, (sources + targets + 2) * pitch],
    source: (i) => row(36, i), centre, target: (i) => row(36, sources + 2 + i),
    way: (a, b) => (b === centre ? `M${a.x} ${a.y}H16V${b.y - height / 2}` : `M16 ${a.y + height / 2}V${b.y}H${b.x}`),
  };
}

/** Both drawings, from the first keys on each side. The style sheet shows the one that fits. */
export function neighbours(page, from, to) {
  const [sources, targets] = [side(from, page.inlinks), side(to, page.outlinks)];
  return [beside, stacked].map((arrange) => {
    const { name, size, source, centre, target, way } = arrange(sources.length, targets.length);
    const link = (a, b) => svg("path", { class: "link", d: way(a, b), "marker-end": `url(#arrow-${name})` });
    return svg("svg", { class: `neighbours ${name}`, viewBox: [0, 0, ...size], role: "group", "aria-label": "Sources, the page, then targets" },
      arrowhead(`arrow-${name}`),
      sources.map((n, i) => [link(source(i), centre), node(n, page.url, source(i))]),
      node(page, page.url, centre),
      targets.map((n, i) => [link(centre, target(i)), node(n, page.url, target(i))]));
  });
}
