// A document as evidence: where it is from, its quotations and rows marked, and its pictures.

import { openDocument } from "./address.js";
import * as api from "./api.js";
import { counted, cut, el } from "./dom.js";

export const KINDS = { text: "Passage", table: "Table", image: "Picture", audio: "Sound", video: "Video" };
const BRIEF_ROWS = 5;
const BRIEF_LEAD = 140;
const BRIEF_CELL = 12;
const NAME_END = 18;

export function citation({ source, place, page, id, document, outdated }) {
  const own = id ?? document;
  return [source, place ?? (page && `page ${page}`), !own.startsWith(`${source}#`) && own, outdated && "out of date"]
    .filter(Boolean).join(", ");
}

const baseName = (source) => source.split(/[/\\]/).at(-1);

/** A file's name with no folders. A long one loses its middle, since its end often tells it apart. */
export function shortName(source) {
  const letters = [...baseName(source)];
  return (letters.length > 2 * NAME_END ? [...letters.slice(0, NAME_END), "…", ...letters.slice(-NAME_END)] : letters).join("");
}

/** A citation short enough for a chip. A dataset's documents all have one source, and are known by their titles. */
export function shortCitation({ id, title, source, place, page }) {
  if (!id.startsWith(`${source}#`) && id !== source) return cut(title || id, 50);
  return [shortName(source), page ? `page ${page}` : place && cut(place, 2 * NAME_END)].filter(Boolean).join(", ");
}

export const titleOf = (hit) => hit.headings.at(-1) || hit.title || cut(hit.excerpts[0] ?? hit.text, 60);

export const listed = (hit, cited) =>
  el("li", {}, el("button.row", { onclick: () => openDocument(hit.reference, { quote: cited?.quote }) },
    el(`span.tag.${hit.kind}`, {}, KINDS[hit.kind]),
    el("strong", { dir: "auto" }, cut(titleOf(hit), 120)),
    hit.kind === "text" && el("span.opening", { dir: "auto" }, cut(hit.text, 200)),
    el("span.source", {}, citation(hit))));

/** Pictures are fetched, not linked, because an <img> cannot send the key. */
export async function image(path, alt, signal) {
  const src = URL.createObjectURL(await api.blob(path, { signal })), node = el("img", { alt, src });
  await node.decode().finally(() => URL.revokeObjectURL(src));
  return node;
}

export function pictureOf(id, alt, number = 0) {
  const frame = el("span.picture");
  image(api.route("pictures", id, { number }), alt).catch((error) => el("span.muted", {}, error.message)).then((node) => frame.append(node));
  return frame;
}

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

/** In a quoted row, the cell that has just the `words` stands out: if several do, the one whose column ends the `context`. */
export function table({ name, columns, rows }, quotes, brief, { words, context = "" } = {}) {
  const isQuoted = (row) => quotes.some((quote) => quote.trim() === `Row: ${row.join(" | ")}`.trim());
  const first = brief ? Math.max(Math.min(rows.findIndex(isQuoted) - 1, rows.length - BRIEF_ROWS), 0) : 0;
  const shown = brief ? rows.slice(first, first + BRIEF_ROWS) : rows;
  const answers = (row, at) => row[at] === words && (row.indexOf(words) === row.lastIndexOf(words) || context.endsWith(`; ${columns[at]}`));
  const cells = (row) => row.map((cell, at) => el(cell.length > BRIEF_CELL ? "td" : "td.brief", {}, isQuoted(row) ? el(answers(row, at) ? "mark.strong" : "mark", {}, cell) : cell));
  return [
    el("div.sheet", { tabindex: 0, role: "group", "aria-label": name || "Table" }, el("table", {},
      name && el("caption", {}, name),
      el("thead", {}, el("tr", {}, columns.map((each) => each.trim() ? el("th", { scope: "col" }, each) : el("td")))),
      el("tbody", {}, shown.map((row) => el(isQuoted(row) ? "tr.quoted" : "tr", {}, cells(row)))))),
    shown.length < rows.length && el("p.muted", {}, counted(rows.length - shown.length, "more row")),
  ];
}

const sighting = ({ relation, text, confidence }) =>
  `${relation === "shows" ? text : `“${text}”`} (${Math.round(100 * confidence)}%)`;

/** With `brief`, only as much as fits on a card. */
export function body({ document: hit, prose, tables }, quotes, brief, cell) {
  const pictures = hit.pictures.slice(0, brief ? 1 : undefined);
  return [
    pictures.map((_, number) => pictureOf(hit.reference, hit.title, number)),
    prose.trim() && marked(prose.trim(), quotes, brief),
    hit.seen.length && el("p.muted", { dir: "auto" }, `A model sees: ${hit.seen.map(sighting).join(", ")}`),
    tables.slice(0, brief ? 1 : undefined).map((each) => table(each, quotes, brief, cell)),
  ];
}

export async function download(source) {
  const href = URL.createObjectURL(await api.blob(api.route("originals", source)));
  el("a", { href, download: baseName(source) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
