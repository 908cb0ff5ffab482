// The library: the files that are in the index, and those that could not be read.

import { amend, askWithin, openDocument, state } from "../address.js";
import * as api from "../api.js";
import { answerOf, byId, counted, cut, debounced, el, empty, fill, growing, load, message, note, problem } from "../dom.js";
import { download } from "../evidence.js";
import { about, changed, onChange } from "../server.js";
import "./dropping.js";

const PAGE = 50;
const list = byId("files"), find = byId("find"), onlyProblems = byId("problems");
let shown;

function standing({ status, message: said, omissions, outdated }) {
  if (outdated) return ["failed", "Out of date"];
  if (status !== "indexed") return [status, status === "failed" ? "Could not be read" : "Skipped"];
  return said || omissions.length ? ["partial", "Read, with a note"] : ["ready", "Ready"];
}

async function remove({ source, uploaded }) {
  fill(byId("confirm-title"), "Remove ", el("bdi", {}, cut(source, 120)), "?");
  fill(byId("confirm-text"), uploaded
    ? "It will no longer be searched, and the server's copy is deleted. Your own copy is not touched."
    : "It will no longer be searched, even if it changes. The file itself is not touched, but only whoever runs the server can bring it back.");
  if (!await answerOf(byId("confirm"))) return;
  const [report] = await api.json(api.route("sources", source), { method: "DELETE" });
  fill(byId("removed"), note(`Removed ${source}. ${report?.message ?? ""}`));
  find.focus();
  changed();
}

function row(file) {
  const { source, title, documents, first } = file, [kind, words] = standing(file), fault = el("div");
  const action = (text, act) => el("button.quiet", {
    "aria-label": `${text} ${source}`,
    "data-key": `${text} ${source}`,
    onclick: async () => {
      try {
        fill(fault);
        await act();
      } catch (error) {
        fill(fault, problem(error));
      }
    },
  }, text);
  return el("li.file", {},
    el("div.about", {},
      documents
        ? el("button.link.name", { dir: "auto", "data-key": source, onclick: () => openDocument(first) }, source)
        : el("span.name", { dir: "auto" }, source),
      el("p.source", {}, el(`span.state.${kind}`, {}, words), documents && [` · ${counted(documents, "passage")}`, title && [" · ", el("bdi", {}, cut(title, 100))]]),
      file.message && message(file.message),
      [...new Set(file.omissions.map(({ reason }) => reason))].slice(0, 3).map(message),
      fault),
    el("div.actions", {},
      documents && action("Ask about", () => askWithin([["file", source]])),
      file.downloadable && action("Download", () => download(source)),
      file.removable && action("Remove", () => remove(file))));
}

/** At least `least` rows are fetched, so that a list that is read again keeps its length. */
async function listing({ library, problems }, least, signal) {
  const rights = await about(), query = { find: library, ...(problems !== undefined && { problems: true }), k: PAGE };
  let found;
  async function next(offset) {
    found = await api.json(api.route("files", "", { ...query, offset }), { signal });
    return { rows: found.files.map(row), more: offset + found.files.length < found.total };
  }
  const first = await next(0);
  while (first.more && first.rows.length < least) {
    const { rows, more } = await next(first.rows.length);
    Object.assign(first, { rows: [...first.rows, ...rows], more });
  }
  byId("problems-choice").hidden = !found.problems && problems === undefined;
  fill(byId("problems-label"), `Only those with a note or a problem (${found.problems.toLocaleString("en")})`);
  if (found.total) return [el("p.muted", { role: "status" }, counted(found.total, "file")), growing(first, next)];
  if (library || problems !== undefined) return el("p.muted", { role: "status" }, "No file matches.");
  return !rights.writable && empty("There are no files yet", el("p", {}, "Whoever runs this server can add some."));
}

export function showLibrary(next, isNew) {
  if (shown === (shown = JSON.stringify([next.library, next.problems])) && !isNew) return;
  if (isNew) fill(byId("removed"));
  if (document.activeElement !== find) find.value = next.library;
  onlyProblems.checked = next.problems !== undefined;
  load(list, isNew ? "Loading" : null, (signal) => listing(next, 0, signal));
}

find.oninput = debounced(() => "library" in state && amend({ library: find.value }));
onlyProblems.onchange = () => amend({ problems: onlyProblems.checked ? "" : undefined });
onChange(() => "library" in state && load(list, null, (signal) => listing(state, list.querySelectorAll(".file").length, signal)));
