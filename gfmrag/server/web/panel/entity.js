// An entity: the facts that join it to its neighbours, and the documents that hold it.

import { openDocument, openEntity } from "../address.js";
import * as api from "../api.js";
import { cut, el, growing, section } from "../dom.js";
import { citation, listed } from "../evidence.js";

const PAGE = 20;

function neighbour(fact, name) {
  const end = (text) => text.toLowerCase() === name.toLowerCase()
    ? el("span.muted", {}, cut(text, 80))
    : el("button.entity", { dir: "auto", onclick: () => openEntity(text) }, cut(text, 80));
  return el("li.fact", {},
    el("div", {}, end(fact.head), el("em", {}, cut(fact.relation, 80)), end(fact.tail)),
    el("button.link.source", { onclick: () => openDocument(fact.reference, { quote: fact.quote ?? undefined }) }, citation(fact)));
}

export async function entityView(name, signal) {
  const fetch = (offset) => api.json(api.route("entity", "", { name, offset, k: PAGE }), { signal });
  const first = await fetch(0).catch((error) => { if (error.status !== 404) throw error; });
  if (!first) return el("p.muted", {}, "The files have nothing more under this name.");
  function list(part, row, label) {
    const page = (found) => ({ rows: found[part].map(row), more: found.more && found[part].length === PAGE });
    return growing(page(first), async (offset) => page(await fetch(offset)), label);
  }
  return [
    section("Neighbours", first.facts.length
      ? list("facts", (fact) => neighbour(fact, name), "Show more neighbours")
      : el("p.muted", {}, "No fact joins it to another name.")),
    first.documents.length && section("Sources", list("documents", (hit) => listed(hit, { quote: name }), "Show more sources")),
  ];
}
