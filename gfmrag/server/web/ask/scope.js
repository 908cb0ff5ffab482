// What a question is limited to, as pairs: "file", "within" a group of the map, "kind", "from" and "to".

import * as api from "../api.js";
import { answerOf, byId, counted, cut, debounced, el, fill, growing, load } from "../dom.js";
import { shortName } from "../evidence.js";
import { about } from "../server.js";

const PAGE = 30, MAX_FILES = 200, MAX_CHIPS = 4;
const KINDS = { text: "Text", table: "Tables", image: "Pictures", audio: "Sound", video: "Video" };

const valuesOf = (scope, key) => scope.filter(([own]) => own === key).map(([, value]) => value);

/** The parts of a request's body. */
export function filterOf(scope) {
  const [files, kind, [group], [from], [to]] = ["file", "kind", "within", "from", "to"].map((key) => valuesOf(scope, key));
  return {
    ...(files.length && { files }),
    ...(kind.length && { kind }),
    ...(group && { group }),
    ...((from || to) && { where: { date: { ">=": from, "<=": to } } }),
  };
}

function label([key, value]) {
  if (key === "file") return value.endsWith("/") ? `${shortName(value.slice(0, -1))}/` : shortName(value);
  if (key === "kind") return KINDS[value] ?? value;
  if (key !== "within") return `${key === "from" ? "From" : "Up to"} ${value}`;
  const title = el("span", {}, "A group of the map");
  api.json(api.route("groups", "", { group: value })).then((group) => fill(title, cut(group.title, 50)), () => {});
  return title;
}

/** With `remove`, each is a button that calls it with its pair. */
export function scopeChips(scope, remove) {
  const rest = scope.filter(([key]) => key === "file").slice(MAX_CHIPS);
  const chip = (pair) => remove
    ? el("button.chip", { type: "button", dir: "auto", onclick: () => remove(pair) }, el("span.unseen", {}, "Remove the limit to "), label(pair), el("span", { "aria-hidden": true }, "✕"))
    : el("span.chip", { dir: "auto", title: pair[0] === "file" ? pair[1] : undefined }, label(pair));
  return [
    scope.length && !remove && el("span.source", {}, "Only in"),
    scope.filter((pair) => !rest.includes(pair)).map(chip),
    rest.length && el("span.source", {}, `and ${counted(rest.length, "more file")}`),
  ];
}

function choice(name, chosen, ...text) {
  function onchange({ target }) {
    if (target.checked) chosen.add(name);
    else chosen.delete(name);
    const boxes = [...target.closest("fieldset").querySelectorAll("[type=checkbox]")];
    for (const box of boxes) box.setCustomValidity(chosen.size > MAX_FILES ? `Choose at most ${MAX_FILES} files, or their folder.` : "");
  }
  return el("label", {}, el("input", { type: "checkbox", checked: chosen.has(name), onchange }), text);
}

async function fileChoices(chosen, signal) {
  const find = byId("scope-find").value;
  const fetch = (offset) => api.json(api.route("files", "", { find, offset, k: PAGE }), { signal });
  const row = (name, remark) => el("li", {}, choice(name, chosen, el("bdi", {}, name), remark && el("span.source", {}, remark)));
  const page = ({ files, total }, offset) => ({
    rows: files.map((file) => file.documents ? row(file.source) : el("li", { hidden: true })),
    more: offset + files.length < total,
  });
  const first = await fetch(0), listed = [...first.folders.map(({ name }) => name), ...first.files.map(({ source }) => source)];
  const above = [
    ...(find ? [] : [...chosen].filter((name) => !listed.includes(name)).map((name) => row(name))),
    ...first.folders.map(({ name, files }) => row(name, `Folder, ${counted(files, "file")}`)),
  ];
  if (!above.length && !first.total) return el("p.muted", {}, "No file has that in its name or title.");
  return [above.length && el("ul.list", {}, above), growing(page(first, 0), async (offset) => page(await fetch(offset), offset))];
}

/** Return the scope that the person chose, or nothing if they think better of it. */
export async function chooseScope(scope) {
  const files = new Set(valuesOf(scope, "file")), kinds = new Set(valuesOf(scope, "kind"));
  const [find, from, to] = ["find", "from", "to"].map((name) => byId(`scope-${name}`));
  const list = (what) => load(byId("scope-files"), what, (signal) => fileChoices(files, signal));
  Object.assign(find, { value: "", oninput: debounced(list), onkeydown: (event) => event.key !== "Enter" });
  [from.value = "", to.value = ""] = ["from", "to"].map((key) => valuesOf(scope, key)[0]);
  (from.onchange = () => { to.min = from.value; })();
  list("Loading");
  load(byId("scope-kinds"), null, async () => {
    const present = (await about()).index.kinds;
    return Object.entries(KINDS).filter(([kind]) => present[kind] || kinds.has(kind)).map(([kind, text]) => choice(kind, kinds, text));
  });
  const answer = await answerOf(byId("scope"));
  if (answer !== "apply") return answer === "clear" ? [] : undefined;
  return [
    ...scope.filter(([key]) => key === "within"),
    ...[...files].map((name) => ["file", name]),
    ...[...kinds].map((kind) => ["kind", kind]),
    ...[["from", from.value], ["to", to.value]].filter(([, date]) => date),
  ];
}
