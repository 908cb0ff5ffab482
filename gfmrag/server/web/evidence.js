// A document as evidence: its quotations and rows marked, its pictures, and its PDF page.

import * as api from "./api.js";
import { counted, cut, el } from "./dom.js";

export const KINDS = { text: "Passage", table: "Table", image: "Picture", audio: "Sound", video: "Video" };
const BRIEF_ROWS = 5;
const BRIEF_LEAD = 140;
const NAME_END = 18;

export function citation({ source, place, page, id, document, outdated }) {
  const own = id ?? document;
  return [source, place ?? (page && `page ${page}`), !own.startsWith(`${source}#`) && own, outdated && "out of date"]
    .filter(Boolean).join(", ");
}

/** A citation with no folders, short enough for a chip. A long name loses its middle, since its end often tells it apart. */
export function shortCitation({ source, place, page }) {
  const letters = [...source.split(/[/\\]/).at(-1)];
  const name = (letters.length > 2 * NAME_END ? [...letters.slice(0, NAME_END), "…", ...letters.slice(-NAME_END)] : letters).join("");
  return [name, page ? `page ${page}` : place && cut(place, 2 * NAME_END)].filter(Boolean).join(", ");
}

/** Pictures are fetched, not linked, because an <img> cannot send the key. */
export function picture(path, alt) {
  const frame = el("span.picture");
  api.blob(path).then(
    (data) => {
      const url = URL.createObjectURL(data);
      frame.append(el("img", { alt, src: url, onload: () => URL.revokeObjectURL(url) }));
    },
    (error) => frame.append(el("span.muted", {}, error.message)),
  );
  return frame;
}

export const pictureOf = (id, alt, number = 0) => picture(`pictures/${encodeURIComponent(id)}?number=${number}`, alt);

function marked(text, quotes, brief) {
  const spans = quotes.map((quote) => [text.indexOf(quote), quote.length])
    .filter(([start]) => start >= 0).sort((a, b) => a[0] - b[0]);
  let at = brief && spans[0]?.[0] > BRIEF_LEAD ? spans[0][0] : 0;
  const parts = [at > 0 && "… "];
  for (const [start, length] of spans.filter(([start, length]) => start + length > at)) {
    parts.push(text.slice(at, Math.max(start, at)), el("mark", {}, text.slice(Math.max(start, at), start + length)));
    at = Math.max(at, start + length);
  }
  return el("p.prose", { dir: "auto" }, parts, text.slice(at));
}

export function table({ name, columns, rows }, quotes, brief) {
  const isQuoted = (row) => quotes.some((quote) => quote.trim() === `Row: ${row.join(" | ")}`.trim());
  const first = brief ? Math.max(Math.min(rows.findIndex(isQuoted) - 1, rows.length - BRIEF_ROWS), 0) : 0;
  const shown = brief ? rows.slice(first, first + BRIEF_ROWS) : rows;
  const cells = (row) => row.map((cell) => el("td", {}, isQuoted(row) ? el("mark", {}, cell) : cell));
  return [
    el("div.sheet", { tabindex: 0, role: "group", "aria-label": name || "Table" }, el("table", {},
      name && el("caption", {}, name),
      el("thead", {}, el("tr", {}, columns.map((column) => el("th", { scope: "col" }, column)))),
      el("tbody", {}, shown.map((row) => el(isQuoted(row) ? "tr.quoted" : "tr", {}, cells(row)))))),
    shown.length < rows.length && el("p.muted", {}, counted(rows.length - shown.length, "more row")),
  ];
}

const sighting = ({ relation, text, confidence }) =>
  `${relation === "shows" ? text : `“${text}”`} (${Math.round(100 * confidence)}%)`;

/** With `brief`, only as much as fits on a card. */
export function body({ document: hit, prose, tables, has_page }, quotes, brief) {
  const pictures = hit.pictures.slice(0, brief ? 1 : undefined);
  return [
    pictures.map((_, number) => pictureOf(hit.reference, hit.title, number)),
    prose.trim() && marked(prose.trim(), quotes, brief),
    hit.seen.length && el("p.muted", { dir: "auto" }, `A model sees: ${hit.seen.map(sighting).join(", ")}`),
    tables.slice(0, brief ? 1 : undefined).map((each) => table(each, quotes, brief)),
    has_page && !brief && el("figure.page", {},
      el("figcaption.eyebrow", {}, `Page ${hit.page}`),
      picture(`pages/${encodeURIComponent(hit.reference)}`, `Page ${hit.page} of ${hit.source}`)),
  ];
}
