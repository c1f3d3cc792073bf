// The choice of a moment in the past: a duration ago, a mark, or a date.

import { list } from "../api.js";
import { html } from "../dom.js";
import { time } from "../format.js";
import { field, input } from "../parts.js";

const durations = new Map([["1h", "an hour ago"], ["24h", "24 hours ago"], ["7d", "7 days ago"]]);
const mostMarks = 100;
const byDate = " date"; // no mark's name has a space

const isDate = (moment) => /^\d{4}-\d\d-\d\d(T|$)/.test(moment) && !Number.isNaN(Date.parse(moment));

/** A moment, as it reads after "since". */
export const momentName = (moment) => durations.get(moment) ?? (isDate(moment) ? time(moment) : moment);

/** A time as a datetime-local input holds it. */
function local(moment) {
  const date = new Date(moment);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** The fields that give a form its parameter `since`. With a `blank` label, no moment is a choice too. */
export function momentField(chosen, signal, blank) {
  const option = (value, label) => html("option", { value }, label);
  const since = html("input", { type: "hidden", name: "since", value: chosen });
  const showDate = () => (dateField.hidden = date.disabled = menu.value !== byDate);
  const change = () => {
    showDate();
    since.value = menu.value !== byDate ? menu.value : date.value && new Date(date.value).toISOString();
  };
  const date = input(null, { type: "datetime-local", required: true, value: isDate(chosen) && local(chosen), change });
  const dateField = field("Date and time", date);
  // It stands for the chosen mark until the marks have come, and for good if the moment is of another sort.
  const other = chosen && !durations.has(chosen) && !isDate(chosen) ? option(chosen, chosen) : null;
  const menu = html("select", { class: "moment", change },
    blank && option("", blank), [...durations].map(([value, label]) => option(value, label)), option(byDate, "a date…"), other);
  menu.value = isDate(chosen) ? byDate : chosen;
  showDate();

  const addMarks = ({ records }) => {
    const [names, selected] = [records.slice(-mostMarks).reverse().map((mark) => mark.name), menu.value];
    if (names.includes(chosen)) other?.remove();
    if (names.length > 0) menu.append(html("optgroup", { label: "Marks" }, names.map((name) => option(name, name))));
    menu.value = selected;
  };
  list("marks", {}, { signal }).then(addMarks, () => {}); // the list beside it reports any failure
  return [field("Since", menu), dateField, since];
}
