// Calls to the server, which ask for the key when it is needed.

import { byId } from "./dom.js";

let unlocking = null;

function unlock() {
  unlocking ??= new Promise((resolve) => {
    const lock = byId("lock");
    byId("lock-reason").textContent = sessionStorage.getItem("gfmrag-key")
      ? "That key was not accepted. Check it, and try again."
      : "Enter the one that you were given. It is kept until you close this tab.";
    lock.returnValue = byId("key").value = "";
    lock.addEventListener("close", () => {
      if (lock.returnValue) sessionStorage.setItem("gfmrag-key", byId("key").value.trim());
      unlocking = null;
      resolve(Boolean(lock.returnValue));
    }, { once: true });
    lock.showModal();
  });
  return unlocking;
}

/** If a model failed, `result` has the evidence that was found. */
const failure = ({ detail, result }) => Object.assign(new Error(detail), { result });

async function call(path, body, signal) {
  const key = sessionStorage.getItem("gfmrag-key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const method = body ? "POST" : "GET";
  const response = await fetch(`api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) })
    .catch(() => { throw new Error("The server cannot be reached. Check that it is still running."); });
  if (response.ok) return response;
  if (response.status === 401) {
    if (await unlock()) return call(path, body, signal);
    throw new Error("This server needs a key. Ask whoever runs it for one, and try again.");
  }
  const { detail, result } = await response.json().catch(() => ({}));
  throw failure({ detail: detail ?? `The server answered ${response.status} ${response.statusText}.`, result });
}

export const json = async (path, body, signal) => (await call(path, body, signal)).json();
export const blob = async (path) => (await call(path)).blob();
export const evidence = (id, signal) => json(`documents/${encodeURIComponent(id)}`, undefined, signal);

/** Pass on the answer's text as it is written, and return the whole result. */
export async function ask(body, signal, onText) {
  const response = await call("ask/stream", body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let held = "";
  for (let read; !(read = await reader.read().catch(() => ({ done: true }))).done;) {
    const events = (held + read.value).split("\n\n");
    held = events.pop();
    for (const event of events) {
      const [, name, data] = event.match(/^event: (\w+)\ndata: (.*)$/);
      if (name === "text") onText(JSON.parse(data));
      else if (name === "answer") return JSON.parse(data);
      else throw failure(JSON.parse(data));
    }
  }
  throw new Error("The answer broke off. Check that the server is still running.");
}
