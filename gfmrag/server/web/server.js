// What the server holds and allows, and what it is doing. Views listen for changes of the index.

import * as api from "./api.js";
import { byId, counted, el, fill, message } from "./dom.js";

const IDLE_MILLISECONDS = 2500, BUSY_MILLISECONDS = 700;
const listeners = [], aboutListeners = [];
let known, seen, timer, said;

/** What the server is doing, as last heard. */
export let activity = { busy: false };

export const onChange = (listener) => listeners.push(listener);
/** `listener` is given each fresh reply of `about`. */
export const onAbout = (listener) => aboutListeners.push(listener);

export function about(options) {
  return known ??= api.json("info", options).then((found) => {
    fill(byId("counts"), counted(found.index.sources, "file"));
    for (const listener of aboutListeners) listener(found);
    return found;
  }, (error) => {
    known = undefined;
    throw error;
  });
}

function showActivity({ busy, task, done, total, error }) {
  if (said === (said = JSON.stringify([busy, task, done, total, error]))) return;
  fill(byId("activity"), error ? el("div.problem", {}, message(error))
    : busy && el("div.working", {},
      el("span", {}, "Adding files. They can be searched when this is done."),
      el("label", { "aria-live": "off" }, task, el("progress", total ? { value: done, max: total } : {}))));
}

export const look = (options = { inBackground: true }) => api.json("activity", options);

/** Look now, and again in a while. A hidden tab does not ask. */
export async function watchServer() {
  clearTimeout(timer);
  const now = !document.hidden && await look().catch((error) => !error.status && { error: error.message });
  clearTimeout(timer);
  timer = setTimeout(watchServer, now.busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  if (!now) return;
  showActivity(now);
  const mark = JSON.stringify([now.changes, now.busy]), hasChanged = seen === undefined ? now.busy : seen !== mark;
  seen = mark;
  if (now.changes === undefined) return; // the server is away, and the views keep what they show
  activity = now;
  if (hasChanged) changed();
  else about({ inBackground: true }).catch(() => {}); // each view shows its own error
}

/** Wait for the first files, if they are being read. Return the number that changes with the index. */
export async function readiness(signal, onWait) {
  for (;;) {
    const { busy, changes } = await look({ signal });
    if (!busy || (await api.json("info", { signal })).index.documents) return changes;
    onWait();
    await new Promise((resolve) => setTimeout(resolve, BUSY_MILLISECONDS));
  }
}

/** Have the views read the index again. */
export function changed() {
  known = undefined;
  about({ inBackground: true }).catch(() => {});
  for (const listener of listeners) listener();
}

document.addEventListener("visibilitychange", watchServer);
