// The map: the collection in a few groups, which open into smaller ones.

import { NO_PANEL, addressWith, askWithin, linking, state } from "./address.js";
import * as api from "./api.js";
import { byId, counted, el, empty, growing, load } from "./dom.js";
import { listed, shortName } from "./evidence.js";
import { onChange } from "./server.js";

const PAGE = 20;
const KINDS = { folder: "Folder", files: "Files", file: "File", section: "Section" };
const view = byId("map-view");
let shown;

function link(name, id, ...children) {
  const place = { ...NO_PANEL, map: id };
  return el(name, { href: addressWith(place), onclick: linking(place), "data-key": id }, children);
}

function size({ documents, files, pages }) {
  const range = pages && (pages[0] === pages[1] ? `page ${pages[0]}` : `pages ${pages[0]}–${pages[1]}`);
  return [files > 1 && counted(files, "file"), range, counted(documents, "passage")].filter(Boolean).join(" · ");
}

const namesOf = ({ names, files }) => names.map(shortName).join(", ") + (files > names.length ? ` and ${files - names.length} more` : "");

const tile = (group, largest) =>
  el("li", { "--share": group.documents / largest }, link("a.tile", group.id,
    el("span.tag", {}, KINDS[group.kind]),
    el("strong", { dir: "auto" }, group.title),
    el("span.muted", { dir: "auto" }, group.description),
    group.kind !== "section" && el("span.source", { dir: "auto" }, namesOf(group)),
    el("span.size", {}, size(group))));

async function members(group, signal) {
  async function next(offset) {
    const hits = await api.json(api.route("members", "", { group: group.id, offset, k: PAGE }), { signal });
    return { rows: hits.map((hit) => listed(hit)), more: hits.length === PAGE && offset + PAGE < group.documents };
  }
  return growing(await next(0), next);
}

async function opened(id, signal) {
  let group;
  try {
    group = await api.json(api.route("groups", "", { group: id }), { signal });
  } catch (error) {
    if (!api.isGone(error)) throw error;
    return [heading("Map"), empty("This group is no longer there", el("p", {}, "The files have changed since. ", link("a", "", "Open the map again"), "."))];
  }
  if (!group.documents) return [heading("Map"), empty("There is nothing to map", el("p", {}, "No file has been added yet."))];
  const largest = Math.max(...group.groups.map((each) => each.documents));
  return [
    id && el("nav.crumbs", { "aria-label": "Groups above" }, group.above.map((each) => link("a", each.id, each.id ? each.title : "Map"))),
    el("div.heading", {},
      heading(id ? group.title : "Map"),
      id && el("button.primary", { "data-key": "within", onclick: () => askWithin([["within", id]]) }, "Ask within this")),
    el("p.muted", { dir: "auto" }, [id && namesOf(group), size(group)].filter(Boolean).join(" · ")),
    group.groups.length ? el("ul.tiles", {}, group.groups.map((each) => tile(each, largest))) : await members(group, signal),
  ];
}

const heading = (title) => el("h1", { dir: "auto", tabindex: -1, "data-key": "title" }, title);

export async function showMap({ map }, isNew) {
  if (!isNew && shown === map) return;
  shown = map;
  await load(view, "Mapping the files", (signal) => opened(map, signal));
  if (!isNew) view.querySelector("h1")?.focus();
}

onChange(() => view.hidden || load(view, null, (signal) => opened(state.map, signal)));
