// Why an answer was given: its path and its evidence; or flat search's hits, set against the graph's.

import { go, openDocument } from "../address.js";
import * as api from "../api.js";
import { counted, el, section } from "../dom.js";
import { KINDS, body, citation, table, titleOf } from "../evidence.js";
import { citedIn, gather, stepsOf } from "./answers.js";
import { drawPath } from "./path.js";

function card(result, hit, found, path, remark) {
  const cited = citedIn(result, hit.id, path ? [path] : []), open = () => openDocument(hit.reference, cited);
  const quotes = (path?.steps ?? result.facts.slice(0, 1)).filter((step) => step.document === hit.id && step.quote).map((step) => step.quote);
  return el("div.card", {},
    el("div.head", {},
      el("span.number", {}, String(result.hits.indexOf(hit) + 1)),
      el("h4", {}, el("button.link", { dir: "auto", onclick: open }, titleOf(hit))),
      el(`span.tag.${hit.kind}`, {}, KINDS[hit.kind])),
    body(found.get(hit.id), quotes, true, cited),
    el("div.foot", {},
      el("span.source", {}, citation(hit)),
      found.get(hit.id).has_page && el("button.link", { onclick: open }, "See the page"),
      remark && el("span.remark", {}, remark)));
}

const query = ({ quote, rows }) =>
  rows && el("div.query", { role: "group", "aria-label": "The query and its rows" }, el("pre", {}, el("code", {}, quote)), table(rows, []));

export const pathChoices = (result, chosen) => result.paths.length > 1 && el("div.choices", { role: "group", "aria-label": "Paths" },
  result.paths.map((_, at) =>
    el("button.quiet", { "aria-pressed": at === chosen, "data-key": `path ${at}`, onclick: () => go({ path: at || undefined, wide: [] }) },
      at || result.sides?.length ? `Path ${at + 1}` : "Best path")));

export const hitsIn = (found) => new Map([...found].map(([id, each]) => [id, each.document]));

export function grounds(result, found, chosen) {
  const path = result.paths[chosen];
  return [
    path && section("Path", pathChoices(result, chosen), drawPath(stepsOf(result, path), hitsIn(found)), path.steps.map(query)),
    section(result.answered === false ? "Closest passages, which may not answer" : "Evidence",
      el("div.cards", {}, result.hits.map((hit) => card(result, hit, found, path)))),
  ];
}

export async function compared(request, signal) {
  const [flat, graph] = await Promise.all([{ ...request, scorer: "flat" }, request].map((each) => api.json("search", { body: each, signal })));
  const found = new Map((await Promise.all([gather(flat, signal), gather(graph, signal)])).flatMap((each) => [...each]));
  const has = (result, hit) => result.hits.some(({ id }) => id === hit.id);
  const onPath = (hit) => graph.paths[0]?.steps.some((step) => step.document === hit.id);
  const missed = graph.hits.filter((hit) => !has(flat, hit)), extra = flat.hits.filter((hit) => !has(graph, hit));
  const both = flat.hits.filter((hit) => has(graph, hit));
  const flatCards = (hits) => el("div.cards", {}, hits.map((hit) => card(flat, hit, found)));
  return [
    el("p.comparison", {}, "Flat search uses keywords and vectors, with no graph. ", missed.length || extra.length
      ? `Both find ${counted(both.length, "passage")}. Flat search finds ${extra.length} more, and the graph ${missed.length}.`
      : "It finds the same passages as the graph."),
    extra.length && section("What only flat search finds", flatCards(extra)),
    missed.length && section("What only the graph finds",
      el("div.cards", {}, missed.map((hit) => card(graph, hit, found, graph.paths[0], onPath(hit) && "On the best path")))),
    both.length && section("What both find", flatCards(both)),
  ];
}
