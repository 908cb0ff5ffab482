// The answer, its paths and its evidence; or flat search's hits, set against the graph's.

import * as api from "./api.js";
import { counted, cut, el, empty, fill, section } from "./dom.js";
import { KINDS, body, citation, pictureOf, shortCitation, table } from "./evidence.js";
import { openDocument } from "./panel.js";
import { drawPath } from "./path.js";
import { quoted, written } from "./wording.js";

function quotesIn(id, { paths, facts }, path = paths[0]) {
  const stated = path?.steps ?? facts.slice(0, 1);
  return stated.filter((step) => step.document === id && step.quote).map((step) => step.quote);
}

/** Fetch what the hits and paths cite. One that has changed since is shown from its hit. */
async function gather(result, signal) {
  const hits = new Map(result.hits.map((hit) => [hit.id, hit]));
  const cited = [...result.hits, ...result.paths.flatMap((path) => path.steps)];
  const references = new Map(cited.map((each) => [each.id ?? each.document, each.reference]));
  const plain = (hit) => hit && { document: hit, prose: hit.text, tables: [], has_page: false };
  const fetched = [...references].map(async ([id, reference]) => [id, await api.evidence(reference, signal).catch(() => plain(hits.get(id)))]);
  return new Map((await Promise.all(fetched)).filter(([, found]) => found));
}

function card(hit, number, found, quotes, remark) {
  return el("article.card", {},
    el("header", {},
      el("span.number", {}, String(number)),
      el("h3", {}, el("button.link", { dir: "auto", onclick: () => openDocument(hit.reference, quotes) }, hit.title || cut(hit.excerpts[0] ?? hit.source, 50))),
      el(`span.tag.${hit.kind}`, {}, KINDS[hit.kind])),
    body(found, quotes, true),
    el("footer", {},
      el("span.source", {}, citation(hit)),
      found.has_page && el("button.link", { onclick: () => openDocument(hit.reference, quotes) }, "See the page"),
      remark && el("span.remark", {}, remark)));
}

/** A dataset's documents all have one source, and are known by their titles. */
const chipText = (hit) => hit.id.startsWith(`${hit.source}#`) || hit.id === hit.source ? shortCitation(hit) : cut(hit.title || hit.id, 50);

function answerCard(answer, found) {
  const open = (id) => () => openDocument(found.get(id).document.reference, quotesIn(id, answer));
  const numberOf = (id) => answer.hits.findIndex((hit) => hit.id === id) + 1;
  const cited = answer.citations.filter((id) => found.has(id)).map((id) =>
    el("button.cite", { title: found.get(id).document.title, onclick: open(id) },
      numberOf(id) && el("span.number", {}, String(numberOf(id))),
      chipText(found.get(id).document)));
  const quotations = answer.quotation ? [{ text: answer.answer, context: answer.context }] : answer.sides;
  const kind = answer.quotation ? "Answer · a quotation" : quotations.length ? "Answer · each side, quoted"
    : answer.picture ? "Answer · from a picture" : answer.paths[0]?.steps.at(-1).rows ? "Answer · by a query" : "Answer";
  return el(answer.answered ? "section.answer" : "section.answer.declined", {},
    el("h2.eyebrow", {}, answer.answered ? kind : "No answer"),
    answer.short_answer && el("p.short", { dir: "auto" }, answer.short_answer),
    quotations.length
      ? quotations.map(({ text, context }) =>
        [quoted(text, answer.short_answer), context && el("p.context", { dir: "auto" }, context)])
      : written(answer, open),
    answer.picture && [pictureOf(answer.picture, answer.answer), answer.context && el("p.context", { dir: "auto" }, answer.context)],
    answer.answered && answer.confidence !== null && el("label.confidence", {},
      el("meter", { value: answer.confidence }), `Confidence ${Math.round(100 * answer.confidence)}%`),
    answer.table && table(answer.table, []),
    cited.length && el("div.cites", { role: "group", "aria-label": "Citations" }, cited));
}

const notes = (result) => result.notes.map((note) => el("p.note", {}, note));

const nothing = (result) =>
  empty("Nothing was found", el("p", {}, result.notes.join(" ") || "The index has no documents yet."));

export const draft = (text) =>
  el("section.answer", { "aria-busy": true }, el("h2.eyebrow", {}, "Answer"), el("p.written", { dir: "auto" }, text));

export async function answered(answer, signal) {
  if (!answer.hits.length && !answer.answered) return nothing(answer);
  const found = await gather(answer, signal);
  return [answerCard(answer, found), grounds(answer, found, answer.answered ? "Evidence" : "Closest documents, which may not answer")];
}

/** What was found for a question that the model then failed to answer. */
export const evidence = async (result, signal) => grounds(result, await gather(result, signal), "Evidence");

const query = ({ quote, rows }) =>
  rows && el("div.query", { role: "group", "aria-label": "The query and its rows" }, el("pre", {}, el("code", {}, quote)), table(rows, []));

function grounds(result, found, title) {
  const hits = new Map([...found].map(([id, each]) => [id, each.document]));
  const drawing = el("div"), cards = el("div.cards");
  const choices = result.paths.map((path, at) =>
    el("button.quiet", { onclick: () => choose(at) }, at || result.sides?.length ? `Path ${at + 1}` : "Best path"));
  function choose(at) {
    const path = result.paths[at];
    choices.forEach((choice, n) => choice.setAttribute("aria-pressed", n === at));
    fill(drawing, path && [drawPath(path, hits), path.steps.map(query)]);
    fill(cards, result.hits.map((hit, n) => card(hit, n + 1, found.get(hit.id), quotesIn(hit.id, result, path))));
  }
  choose(0);
  return [
    notes(result),
    choices.length && section("Path", choices.length > 1 && el("div.choices", {}, choices), drawing),
    result.hits.length && section(title, cards),
  ];
}

export async function compared(flat, graph, signal) {
  if (!flat.hits.length) return nothing(flat);
  const [found, others] = await Promise.all([gather(flat, signal), gather(graph, signal)]);
  const has = (result, hit) => result.hits.some(({ id }) => id === hit.id);
  const onPath = (hit) => graph.paths[0]?.steps.some((step) => step.document === hit.id);
  const missed = graph.hits.filter((hit) => !has(flat, hit)), extra = flat.hits.filter((hit) => !has(graph, hit));
  const both = flat.hits.filter((hit) => has(graph, hit));
  const flatCards = (hits) => el("div.cards", {}, hits.map((hit) => card(hit, flat.hits.indexOf(hit) + 1, found.get(hit.id), [])));
  return [
    el("section.answer", {},
      el("h2.eyebrow", {}, "Flat search · keywords and vectors, with no graph"),
      el("p.written", {}, missed.length || extra.length
        ? `Both find ${counted(both.length, "document")}. Flat search finds ${extra.length} more, and the graph ${missed.length}.`
        : "It finds the same documents as the graph.")),
    notes(flat),
    extra.length && section("What only flat search finds", flatCards(extra)),
    missed.length && section("What only the graph finds", el("div.cards", {}, missed.map((hit) =>
      card(hit, graph.hits.indexOf(hit) + 1, others.get(hit.id), quotesIn(hit.id, graph), onPath(hit) && "On the best path")))),
    both.length && section("What both find", flatCards(both)),
  ];
}
