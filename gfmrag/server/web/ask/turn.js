// One question of a conversation, with its answer and, if it is the one being looked into, its grounds.

import { NO_DETAILS, NO_PANEL, go, newTurn, state } from "../address.js";
import * as api from "../api.js";
import { announce, cancel, el, empty, fill, load, loading, note, problem } from "../dom.js";
import { look, readiness } from "../server.js";
import { VERDICTS, answerCard, draft } from "./answer.js";
import { asCited, changedFiles, gather, keep, kept } from "./answers.js";
import { Graph } from "./graph.js";
import { compared, grounds } from "./grounds.js";
import { pictureChip } from "./picture.js";
import { filterOf, scopeChips } from "./scope.js";

/** The server reads no further back. */
const HISTORY_TURNS = 4;
const TABS = { evidence: "Evidence", graph: "Graph", flat: "Flat search" };

export class Turn {
  #card = el("div.reply");
  #notice = el("div", { role: "status" });
  #tabs = el("div.tabs", { role: "group", "aria-label": "Why" });
  #details = el("div.details");
  #asked;
  #earlier;
  #result;
  #shown;
  #graph;
  #drawn;
  #said;

  /** `earlier` are the turns before it, whose answers it waits for. */
  constructor(asked, earlier) {
    this.#asked = asked;
    this.#earlier = earlier;
    this.node = el("article.turn", {},
      el("h2.question", { dir: "auto", tabindex: 0 }, asked.question),
      el("div.chips", {}, scopeChips(asked.scope), asked.picture && pictureChip(asked.picture)),
      this.#notice, this.#card, this.#tabs, this.#details);
    this.settled = this.#answer();
  }

  stop() {
    cancel(this.#card);
    cancel(this.#details);
  }

  #request() {
    const { question, scope, picture } = this.#asked;
    const history = this.#earlier.slice(-HISTORY_TURNS).flatMap((turn) => [
      { role: "user", content: turn.#asked.question },
      ...(turn.#result?.answer.answered ? [{ role: "assistant", content: turn.#result.answer.answer }] : []),
    ]);
    return { question, history, image: picture?.image, ...filterOf(scope) };
  }

  #answer() {
    return load(this.#card, "Searching", async (signal) => {
      const { id, question, scope, picture, hasPicture } = this.#asked;
      if (hasPicture && !picture) return empty("This question came with a picture", el("p", {}, "A link cannot carry it. Add it, and ask again."));
      const earlier = kept(id), result = earlier ?? await this.#ask(signal);
      if (signal.aborted) return;
      if (!result) return this.#unlimiting("This limit cannot be used. What it names may have changed since.");
      const { answer, found, error } = result;
      this.#result = result;
      this.#shown = this.#graph = undefined;
      for (const each of found.values()) asCited.set(each.document.reference, each);
      if (earlier) this.recheck();
      else if (!error) {
        keep(id, result);
        announce(`${VERDICTS[answer.certainty]}. ${answer.short_answer ?? answer.answer}`);
      }
      this.show(state);
      if (error) return [problem(error, () => this.#answer()), answer.notes.map(note)];
      if (scope.length && !answer.hits.length && !answer.answered) return this.#unlimiting("Nothing lies within this limit, so nothing was searched.");
      return [
        answerCard(question, answer, found, () => this.#said),
        answer.notes.map(note),
        scope.length && !answer.answered && this.#unlimiting("Only a part of the files was searched."),
      ];
    });
  }

  /** If a model fails, the evidence that was found is still shown, beside its `error`. A limit that the server refuses gives nothing. */
  async #ask(signal) {
    await this.#earlier.at(-1)?.settled;
    const changes = await readiness(signal, () => fill(this.#card, loading("Waiting for the files to be read")));
    let written = "", answer, error;
    try {
      answer = await api.ask(this.#request(), signal, (piece) => signal.aborted || fill(this.#card, draft(written += piece)));
    } catch (failure) {
      if (this.#asked.scope.length && [410, 422].includes(failure.status)) return undefined;
      if (!failure.result) throw failure;
      [answer, error] = [failure.result, failure];
    }
    return { answer, error, changes, found: await gather(answer, signal) };
  }

  /** Ask it anew in its own place, where it follows the same turns. Back returns to the old answer. */
  #again(scope) {
    const { id, question, picture } = this.#asked, isLast = state.turns.at(-1).id === id;
    const turns = state.turns.map((each) => each.id === id ? newTurn(question, scope, picture) : each);
    go({ ...NO_PANEL, ...NO_DETAILS, turns, turn: isLast ? undefined : this.#earlier.length + 1, ...(isLast && { scope }) });
  }

  #unlimiting(text) {
    return el("div.warning", {}, el("p", {}, text), el("button", { onclick: () => this.#again([]) }, "Ask without the limit"));
  }

  /** Say so if a file that the answer cites is no longer as it was; or where nothing was found, any file. */
  async recheck() {
    if (!this.#result || this.#result.error) return;
    const { answer, changes } = this.#result, files = await changedFiles(this.#result);
    const mayBeFound = !answer.answered && (await look().catch(() => ({ changes }))).changes !== changes;
    const warning = mayBeFound ? "The files have changed since this was asked."
      : files.length ? `Changed or removed since this answer: ${files.join(", ")}.` : "";
    if (this.#said === (this.#said = warning)) return;
    this.node.classList.toggle("stale", Boolean(warning));
    fill(this.#notice, warning && el("div.warning", {},
      el("p", {}, warning), el("button", { onclick: () => this.#again(this.#asked.scope) }, "Ask again")));
  }

  async #choose(tab) {
    const turn = this.#earlier.length + 1, isOpen = Number(state.turn ?? state.turns.length) === turn;
    go({ ...NO_DETAILS, turn, tab, path: isOpen ? state.path : undefined });
    await this.#drawn;
    this.#tabs.scrollIntoView({ block: tab === "none" ? "nearest" : "start" });
  }

  show({ turns, turn = turns.length, tab = "evidence", path = 0, wide }) {
    if (!this.#result?.answer.hits.length) return;
    const { answer, found } = this.#result, number = this.#earlier.length + 1;
    const open = Number(turn) === number ? tab : "", chosen = answer.paths[path] ? Number(path) : 0;
    if (!this.#tabs.children.length) {
      fill(this.#tabs, Object.entries(TABS).map(([name, title]) =>
        el("button.quiet", { "data-tab": name, onclick: ({ target }) => this.#choose(target.ariaPressed === "true" ? "none" : name) }, title)));
    }
    for (const button of this.#tabs.children) button.ariaPressed = button.dataset.tab === open;
    if (this.#shown === (this.#shown = `${open} ${chosen}`)) return this.#graph?.widen(wide);
    this.#graph = open === "graph" ? new Graph(answer, found, chosen) : undefined;
    this.#drawn = load(this.#details, open === "flat" ? "Searching both ways" : null, async (signal) =>
      open === "flat" ? compared(this.#request(), signal) : open === "evidence" ? grounds(answer, found, chosen) : this.#graph?.node,
    ).then(() => this.#graph?.widen(wide));
  }
}
