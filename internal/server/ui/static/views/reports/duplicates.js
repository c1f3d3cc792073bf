// The clusters of duplicates.

import { badge, pageLink } from "../../format.js";
import { report, several } from "../report.js";

export const title = "Duplicates";

export const view = report({
  summary: "Pages with the same content (exact), or nearly the same prose (near).",
  nothing: "No duplicates.",
  separator: ',"http',
  layout: [
    { title: "Canonical page", wide: true, cell: (c) => pageLink(c.canonical) },
    { title: "Kind", cell: (c) => badge(c.kind) },
    { title: "Copies", wide: true, cell: (c) => several(c.pages.filter((url) => url !== c.canonical), pageLink, c.clipped) },
  ],
});
