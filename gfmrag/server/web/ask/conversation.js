// The questions so far, each with its answer; or before the first, a word on how to begin.

import { addressWith, linking, state } from "../address.js";
import { byId, el, empty, fill, load } from "../dom.js";
import { about, activity, onChange } from "../server.js";
import { Turn } from "./turn.js";

const welcome = byId("welcome");
let shown = new Map();

const link = (place, text) => el("a", { href: addressWith(place), onclick: linking(place) }, text);

async function greeting() {
  const { index, writable } = await about();
  if (index.documents) {
    return empty("Ask, and see why",
      el("p", {}, "You get an answer from your files, with the page that proves it, or an honest “not found”."),
      el("p", {}, "Not sure what is here? Browse the ", link({ map: "" }, "map"), " or the ", link({ library: "" }, "library"), "."));
  }
  if (activity.busy) return empty("Your files are being read", el("p", {}, "You can ask as soon as that is done."));
  return empty("There are no files yet", writable
    ? el("p", {}, "Drop some on this page, or ", link({ library: "" }, "choose them in the library"), ".")
    : el("p", {}, "Whoever runs this server can add some, and they will be here at once."));
}

export function showConversation(next, isNew) {
  const earlier = shown, turns = [];
  for (const asked of next.turns) turns.push(earlier.get(asked.id) ?? new Turn(asked, [...turns]));
  shown = new Map(next.turns.map(({ id }, at) => [id, turns[at]]));
  for (const [id, turn] of earlier) {
    if (!shown.has(id)) {
      turn.stop();
      turn.node.remove();
    }
  }
  const added = turns.filter((turn) => !turn.node.isConnected);
  for (const turn of added) byId("turns").insertBefore(turn.node, byId("turns").children[turns.indexOf(turn)] ?? null);
  for (const turn of turns) turn.show(next);
  if (added.length || isNew) reveal(turns[Number(next.turn) - 1] ?? turns.at(-1), added.length > 1);
  if (isNew) recheck();
  welcome.hidden = turns.length > 0;
  if (turns.length) fill(welcome);
  else if (isNew || !welcome.children.length) load(welcome, "Opening", greeting);
}

/** The turns above one that a link names grow as their answers come. */
async function reveal(turn, mustWait) {
  if (mustWait) await turn.settled;
  turn?.node.scrollIntoView();
}

function recheck() {
  for (const turn of shown.values()) turn.recheck();
}

onChange(() => {
  if (byId("ask-view").hidden) return;
  recheck();
  if (!state.turns.length) load(welcome, null, greeting);
});
