// Send files one after another, and say how each fared.

import * as api from "../api.js";
import { announce, byId, counted, el, fill, message } from "../dom.js";
import { about, changed, watchServer } from "../server.js";

const OUTCOMES = {
  added: ["ready", "Added"],
  updated: ["ready", "Replaced"],
  unchanged: ["ready", "Already here"],
  skipped: ["skipped", "Skipped"],
  failed: ["failed", "Not added"],
  taken: ["partial", "Not replaced"],
};
const NO_KEY = 401, NAME_IS_TAKEN = 412;

const summary = el("p", { role: "status" }), bar = el("progress", { "aria-label": "Files done" }), current = el("p.source");
const rows = el("ul.list", { tabindex: 0, "aria-label": "How each file fared" });
const stop = el("button", { onclick: () => { hold(); tally(); } }, "Stop");
const resume = el("button", { onclick: () => enqueue(held.splice(0)) }, "Continue");
const replaceAll = el("button", { onclick: () => replace([...taken.keys()]) }, "Replace all");
const dismiss = el("button.quiet", { onclick: () => { clear(); byId("choose-files").focus(); } }, "Dismiss");
const box = fill(byId("uploads"), el("div.heading", {}, summary, el("div.actions", {}, stop, resume, replaceAll, dismiss)), bar, current, rows);

/** Files are `held` when the person stops, or gives no key. */
const waiting = [], held = [], outcomes = [];
/** The files whose names another has, each with its row. */
const taken = new Map();
let sending;

function hold() {
  for (const each of waiting.splice(0)) held.push(each);
}

function clear() {
  held.splice(0);
  outcomes.splice(0);
  taken.clear();
  fill(rows);
  box.hidden = true;
}

function tally() {
  const total = outcomes.length + waiting.length + Boolean(sending);
  const counts = Object.entries(OUTCOMES).map(([status, [, words]]) => [outcomes.filter((each) => each === status).length, words.toLowerCase()]);
  counts.push([held.length, "not sent"]);
  fill(summary, sending ? `Adding ${counted(total, "file")}` : counts.filter(([n]) => n).map((pair) => pair.join(" ")).join(", ") || "There were no files in that.");
  Object.assign(bar, { max: total || 1, value: outcomes.length, hidden: !sending });
  stop.hidden = !waiting.length;
  resume.hidden = !held.length || Boolean(sending);
  replaceAll.hidden = taken.size < 2;
  dismiss.hidden = Boolean(sending);
  rows.hidden = !rows.children.length;
  box.hidden = false;
}

function replace(given) {
  for (const each of given) {
    taken.get(each).remove();
    taken.delete(each);
    outcomes.splice(outcomes.indexOf("taken"), 1);
  }
  byId("choose-files").focus();
  enqueue(given.map((each) => ({ ...each, replaces: true })));
}

async function outcomeOf({ name, file, replaces }) {
  const limit = (await about()).upload_limit;
  if (!file) throw new Error("The browser may not read it. Check that you can open it yourself.");
  if (file.size > limit) throw new Error(`It is over ${Math.floor(limit / 2 ** 20)} MB, which is the most that can be sent. Split it, or ask whoever runs the server to add it.`);
  const tell = (share) => fill(current, `${outcomes.length + 1}. `, el("bdi", {}, name), share < 1 ? `: sending, ${Math.floor(100 * share)}%` : ": reading…");
  tell(0);
  const [report] = await api.upload(name, file, replaces, (share) => { tell(share); if (share === 1) watchServer(); });
  return { status: report?.status in OUTCOMES ? report.status : "skipped", said: report?.message, source: report?.source };
}

function report(given, { status, said, source = given.name }) {
  const [kind, words] = OUTCOMES[status];
  const row = el("li.file", {},
    el("div.about", {}, el("p", {}, el(`span.state.${kind}`, {}, words), " ", el("bdi", {}, source)), said && message(said)),
    status === "taken" && el("button", { "aria-label": `Replace ${given.name}`, onclick: () => replace([given]) }, "Replace"));
  if (status === "taken") taken.set(given, row);
  rows[kind === "ready" && !said ? "append" : "prepend"](row); // what needs a look comes first
  outcomes.push(status);
}

async function enqueue(files) {
  for (const each of files) waiting.push(each);
  if (sending) return tally();
  while ((sending = waiting.shift())) {
    tally();
    try {
      report(sending, await outcomeOf(sending));
    } catch ({ status, message: said }) {
      if (status === NO_KEY) {
        held.push(sending);
        hold();
      } else report(sending, { status: status === NAME_IS_TAKEN ? "taken" : "failed", said });
    }
  }
  fill(current);
  tally();
  announce(`Done: ${summary.textContent}.`);
  changed();
  watchServer();
}

export function send(files) {
  if (!sending && !taken.size && !held.length) clear();
  enqueue(files.toSorted((a, b) => a.name.localeCompare(b.name)));
}

addEventListener("beforeunload", (event) => sending && event.preventDefault());
