// The KnowledgeMap: a tile for each topic.

import * as api from "./api.js";
import { counted, el, empty } from "./dom.js";
import { openUnit } from "./panel.js";

export async function knowledgeMap(signal) {
  const { units, notes } = await api.json("map", undefined, signal);
  if (!units.length) return empty("There is nothing to map", el("p", {}, "The index has no documents yet."));
  const total = units.reduce((sum, unit) => sum + unit.size, 0);
  const tile = (unit) =>
    el("button.tile", { "--share": unit.size / units[0].size, onclick: () => openUnit(unit) },
      el("strong", { dir: "auto" }, unit.title),
      el("span.muted", { dir: "auto" }, unit.description),
      el("span.size", {}, `${counted(unit.size, "document")} from ${counted(unit.sources, "file")}`));
  return [
    el("h1", {}, "KnowledgeMap"),
    el("p.muted", {}, `${counted(total, "document")}, in ${counted(units.length, "topic")}. Open one to browse it.`),
    notes.map((note) => el("p.note", {}, note)),
    el("div.tiles", {}, units.map(tile)),
  ];
}
