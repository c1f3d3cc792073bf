// A site's settings: their fields, and what sending them with some seeds would change.

import { confirmed } from "../actions.js";
import { get } from "../api.js";
import { html } from "../dom.js";
import { readable } from "../format.js";
import { field, input, select } from "../parts.js";

const scopes = [["dir", "Directory"], ["host", "Host"], ["domain", "Domain"]];
const yesOrNo = [["true", "Yes"], ["false", "No"]];

// A setting is a menu, a number in which `unlimited` stands for no limit, or else a list.
const settings = [
  { name: "scope", label: "Scope", menu: scopes },
  { name: "max_depth", label: "Maximum depth", unlimited: -1 },
  { name: "max_pages", label: "Maximum pages", unlimited: 0 },
  { name: "sitemaps", label: "Read sitemaps", menu: yesOrNo },
  { name: "check_external", label: "Check external links", menu: yesOrNo },
  { name: "check_assets", label: "Check images, scripts and styles", menu: yesOrNo },
  { name: "render", label: "Run scripts in a browser", menu: yesOrNo },
  { name: "ignore_robots", label: "Ignore robots.txt", menu: yesOrNo },
  { name: "obey_nofollow", label: "Obey nofollow", menu: yesOrNo },
  { name: "no_trap_budget", label: "Follow traps without limit", menu: yesOrNo },
  { name: "keep_params", label: "Keep tracking parameters", menu: yesOrNo },
  { name: "include", label: "Include (regular expressions)" },
  { name: "exclude", label: "Exclude (regular expressions)" },
  { name: "drop_param", label: "Drop query parameters" },
  { name: "main", label: "Main content (CSS)" },
  { name: "noise", label: "Noise (CSS)" },
  { name: "noise_text", label: "Noise (regular expressions)" },
  { name: "field", label: "Fields (NAME=CSS)" },
];

/** A value as its field has it. */
const typed = ({ unlimited }, value) => (value === unlimited || value === undefined ? "" : [value].flat().join("\n"));

/** The fields, filled from a site's settings, or else blank. */
export const settingsFields = (stored) =>
  html("div", { class: "options" }, settings.map((setting) => {
    const { name, label, menu, unlimited } = setting;
    const value = typed(setting, stored?.[name]);
    if (menu) return field(label, select(name, stored ? menu : [["", ""], ...menu], value));
    if (unlimited !== undefined) return field(label, input(name, { type: "number", min: unlimited, value, placeholder: stored && "No limit" }));
    return field(label, html("textarea", { name, rows: 2, autocapitalize: "off", spellcheck: "false" }, value));
  }));

/** The settings whose fields were altered, as the parameters of ingest. One that was emptied is cleared. */
export const alteredSettings = (form, stored) =>
  Object.fromEntries(settings.flatMap((setting) => {
    const { name, menu, unlimited } = setting;
    const { value } = form.elements[name];
    if (value === typed(setting, stored?.[name])) return [];
    if (menu) return [[name, value]];
    return [[name, unlimited === undefined ? value.split("\n").map((line) => line.trim()) : value || String(unlimited)]];
  }));

const spoken = (setting, value) => setting.menu?.find(([option]) => option === String(value))[1] ?? (typed(setting, value).replaceAll("\n", ", ") || "none");

/** The sentences about what a seed would do to the sites that exist. */
function effects({ site, leaves, before, after, overlaps }) {
  const name = readable(site);
  const changed = before ? settings.filter((s) => typed(s, before[s.name]) !== typed(s, after[s.name])) : [];
  return [
    leaves && `The seed leaves the site ${readable(leaves)} for ${name}.`,
    overlaps.length > 0 && `This makes a new site, ${name}, which overlaps ${overlaps.map(readable).join(", ")}. A page in both is crawled if either site admits it.`,
    ...changed.map((s) => `${s.label} changes from ${spoken(s, before[s.name])} to ${spoken(s, after[s.name])} for all of ${name}.`),
  ].filter(Boolean);
}

/** Resolves to whether to go on. It asks first if the seeds would bear on a site that exists. */
export async function agreed(urls, given, verb) {
  const sentences = new Set();
  for (const url of urls) {
    // Ingest reports what is invalid, and takes the other seeds.
    const preview = await get("ingest/preview", { url, ...given }).catch((error) => (error.code === "invalid" ? null : Promise.reject(error)));
    if (preview) for (const sentence of effects(preview)) sentences.add(sentence);
  }
  return sentences.size === 0 || confirmed([...sentences].join(" "), verb);
}
