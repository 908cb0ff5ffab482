// Calls to the server, which ask for the key when it is needed.

import { answerOf, byId } from "./dom.js";

const KEY = "gfmrag-key";
const UNREACHABLE = "The server cannot be reached. Check that it is still running.";
const MALFORMED = "The server cannot use something in this address. It may have been cut short or edited.";
let unlocking = null;

async function askForKey() {
  const earlier = sessionStorage.getItem(KEY);
  byId("lock-reason").textContent = earlier
    ? "That key was not accepted. Check it, and try again."
    : "Enter the one that you were given. It is kept until you close this tab.";
  byId("key").value = "";
  if (!await answerOf(byId("lock"))) throw failure({ detail: "This server needs a key. Ask whoever runs it for one, and try again." }, 401);
  sessionStorage.clear();
  sessionStorage.setItem(KEY, byId("key").value.trim());
  if (earlier) { // nothing that was shown to another key may stay
    location.reload();
    await new Promise(() => {});
  }
}

const unlock = () => unlocking ??= askForKey().finally(() => { unlocking = null; });

function authorization() {
  const key = sessionStorage.getItem(KEY);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** If a model failed, `result` has the evidence that was found. */
const failure = ({ detail, result }, status) =>
  Object.assign(new Error(detail ?? `The server failed, with the code ${status}. Try again.`), { result, status });

/** Whether what was asked for is not in the index, or no longer. */
export const isGone = (error) => [404, 410].includes(error.status);

/** A call that is made `inBackground` fails where others would ask for the key. */
async function call(path, options = {}) {
  const { body, method = body ? "POST" : "GET", signal, inBackground } = options;
  const headers = { "Content-Type": "application/json", ...authorization() };
  const response = await fetch(`api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) })
    .catch(() => { throw new Error(UNREACHABLE); });
  if (response.ok) return response;
  if (response.status === 422) throw failure({ detail: MALFORMED }, 422);
  if (response.status !== 401 || inBackground) throw failure(await response.json().catch(() => ({})), response.status);
  await unlock();
  return call(path, options);
}

/** The path of a route, for the document, file or group of this `name`, if it takes one. */
export const route = (base, name, query) =>
  `${base}${name ? `/${encodeURIComponent(name)}` : ""}${query ? `?${new URLSearchParams(query)}` : ""}`;

export const json = async (path, options) => (await call(path, options)).json();
export const blob = async (path, options) => (await call(path, options)).blob();
export const evidence = (id, options) => json(route("documents", id), options);

/** Pass on the answer's text as it is written, and return the whole result. */
export async function ask(body, signal, onText) {
  const response = await call("ask/stream", { body, signal });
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

/** Send a file, and return the reports on it. `fetch` cannot tell `onProgress` what share has gone. */
export async function upload(name, file, replaces, onProgress) {
  const request = new XMLHttpRequest();
  request.open("PUT", `api/${route("sources", name)}`);
  request.responseType = "json";
  const headers = { ...authorization(), ...(!replaces && { "If-None-Match": "*" }) };
  for (const header of Object.entries(headers)) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
  await new Promise((resolve) => { request.onloadend = resolve; request.send(file); });
  if (request.status === 200) return request.response;
  if (!request.status) throw new Error("It could not be sent. Check that the file is still there, and that the server is running.");
  if (request.status !== 401) throw failure(request.response ?? {}, request.status);
  await unlock();
  return upload(name, file, replaces, onProgress);
}
