// All that is open is in the address, so Back, reload and a copied link show it again.
// A turn's id and its picture stay with the tab's history: a copied link asks its questions anew.

/** These follow the question that they limit. After an empty question, they limit the next one. */
const SCOPE = ["file", "within", "kind", "from", "to"];
const VIEW = ["library", "problems", "map"];
const DETAILS = ["turn", "tab", "path"];
const PANEL = ["doc", "quote", "words", "context", "page", "entity"];

const without = (keys) => Object.fromEntries(keys.map((key) => [key, undefined]));
export const NO_PANEL = without(PANEL);
export const NO_DETAILS = { ...without(DETAILS), wide: [] };
export const ASK_VIEW = without(VIEW);

const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
export const newTurn = (question, scope, picture) => ({ id: newId(), question, scope, picture, hasPicture: Boolean(picture) });

function read() {
  const turns = [], found = { wide: [] };
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    if (key === "q") turns.push(newTurn(value.trim(), []));
    else if (SCOPE.includes(key)) turns.at(-1)?.scope.push([key, value]);
    else if (key === "picture" && turns.length) turns.at(-1).hasPicture = true;
    else if (key === "wide") found.wide.push(value);
    else if ([...VIEW, ...DETAILS, ...PANEL].includes(key)) found[key] = value;
  }
  const asked = turns.filter((turn) => turn.question).map((turn, at) => ({ ...turn, ...history.state?.turns[at] }));
  return { ...found, turns: asked, scope: turns.at(-1)?.scope ?? [], panels: history.state?.panels ?? 0 };
}

function hashOf({ turns, scope, wide, ...rest }) {
  const pairs = turns.flatMap((turn) => [["q", turn.question], ...turn.scope, ...(turn.hasPicture ? [["picture", ""]] : [])]);
  if (JSON.stringify(scope) !== JSON.stringify(turns.at(-1)?.scope ?? [])) pairs.push(["q", ""], ...scope);
  pairs.push(...[...VIEW, ...DETAILS, ...PANEL].map((key) => [key, rest[key]]).filter(([, value]) => value !== undefined));
  return `#${new URLSearchParams([...pairs, ...wide.map((node) => ["wide", node])])}`;
}

export let state;
let show;

function enter(next, method) {
  const turns = next.turns.map(({ id, picture }) => ({ id, picture }));
  history[method]({ turns, panels: next.panels }, "", hashOf(next));
  show(state = read());
}

export const addressWith = (changes) => hashOf({ ...state, ...changes });

/** Go to a place that Back returns from. `panels` counts those in a row that had the panel open. */
export function go(changes) {
  const next = { ...state, ...changes };
  if (hashOf(next) === hashOf(state) && next.turns.every(({ id }, at) => id === state.turns[at].id)) return;
  enter({ ...next, panels: next.doc || next.entity ? state.panels + 1 : 0 }, "pushState");
}

/** Change a detail of the present place. */
export const amend = (changes) => enter({ ...state, ...changes }, "replaceState");

export function follow(onChange) {
  show = onChange;
  function arrive() {
    for (const dialog of document.querySelectorAll("dialog.box:not(#lock)")) dialog.close();
    enter(read(), "replaceState");
  }
  addEventListener("popstate", arrive);
  arrive();
}

/** `cited` may have the `quote` to mark, the `words` of it that answer, and for a cell its `context`. */
export const openDocument = (doc, cited) => go({ ...NO_PANEL, ...cited, doc });
export const openEntity = (entity) => go({ ...NO_PANEL, entity });
export const askWithin = (scope) => go({ ...NO_PANEL, ...ASK_VIEW, scope });

/** A click handler for a link to a place on this page. Other clicks open its address elsewhere. */
export const linking = (changes) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
};
