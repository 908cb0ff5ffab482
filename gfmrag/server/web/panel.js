// The side panel, which shows a document, an entity or a unit of the map, and can go back.

import * as api from "./api.js";
import { byId, cut, el, fill, load, problem, section } from "./dom.js";
import { KINDS, body, citation } from "./evidence.js";

const PAGE = 20;
const panel = byId("panel");
let trail = [];

function open(kind, title, make) {
  trail.push([kind, title, make]);
  fill(byId("panel-kind"), kind);
  fill(byId("panel-title"), title);
  byId("back").hidden = trail.length < 2;
  if (!panel.open) panel.showModal();
  byId("panel-title").focus();
  load(byId("panel-body"), "Loading", make);
}

byId("back").onclick = () => open(...trail.splice(-2)[0]);
byId("close").onclick = () => panel.close();
panel.onclick = (event) => event.target === panel && panel.close();
panel.onclose = () => { trail = []; };
addEventListener("popstate", () => panel.close());

export function openDocument(reference, quotes = []) {
  open("Document", "", async (signal) => {
    const found = await api.evidence(reference, signal);
    fill(byId("panel-kind"), KINDS[found.document.kind]);
    fill(byId("panel-title"), found.document.title || found.document.id);
    return [el("p.source", {}, citation(found.document)), body(found, quotes, false)];
  });
}

const listed = (hit) =>
  el("li", {}, el("button.row", { onclick: () => openDocument(hit.reference) },
    el(`span.tag.${hit.kind}`, {}, KINDS[hit.kind]),
    el("strong", { dir: "auto" }, hit.title || cut(hit.text, 60)),
    el("span.source", {}, citation(hit))));

function neighbour(fact, name) {
  const end = (text) => text.toLowerCase() === name.toLowerCase()
    ? el("span.muted", {}, text)
    : el("button.entity", { dir: "auto", onclick: () => openEntity(text) }, cut(text, 80));
  return el("li.fact", {},
    el("div", {}, end(fact.head), el("em", {}, fact.relation), end(fact.tail)),
    el("button.link.source", { onclick: () => openDocument(fact.reference, [fact.quote].filter(Boolean)) }, citation(fact)));
}

export function openEntity(name) {
  open("Entity", name, async (signal) => {
    const found = await api.json(`entity?${new URLSearchParams({ name })}`, undefined, signal);
    return [
      section("Neighbours", found.facts.length
        ? el("ul.list", {}, found.facts.map((fact) => neighbour(fact, name)))
        : el("p.muted", {}, "No fact joins it to another name.")),
      found.documents.length && section("Sources", el("ul.list", {}, found.documents.map(listed))),
      found.more && el("p.muted", {}, "There are more than are shown here."),
    ];
  });
}

export function openUnit(unit) {
  open("Topic", unit.title, async () => {
    const list = el("ul.list"), fault = el("div");
    const more = el("button", { onclick: () => add().catch((error) => fill(fault, problem(error))) }, "Show more");
    async function add() {
      const offset = list.children.length;
      const hits = await api.json(`map/${unit.id}?offset=${offset}&k=${PAGE}`);
      if (offset !== list.children.length) return; // a second click got there first
      list.append(...hits.map(listed));
      if (offset) list.children[offset]?.firstChild.focus();
      more.hidden = hits.length < PAGE || list.children.length >= unit.size;
      fill(fault);
    }
    await add();
    return [el("p", {}, unit.description), section("Documents, most central first", list), more, fault];
  });
}
