// The form and the views. The address holds the question, so it can be shared and gone back to.
// A question's picture is too large for that, and is kept with its entry in the tab's history.

import * as api from "./api.js";
import { byId, counted, cut, el, empty, fill, load, problem } from "./dom.js";
import { knowledgeMap } from "./map.js";
import { answered, compared, draft, evidence } from "./results.js";

const MAX_PICTURE_BYTES = 10 * 2 ** 20;
const form = byId("form"), results = byId("results");
let picture, asked = [null, "", "#"];

async function about(signal) {
  const { index } = await api.json("info", undefined, signal);
  fill(byId("counts"), [counted(index.sources, "file"), counted(index.documents, "document"), counted(index.entities, "entity", "entities"), counted(index.facts, "fact")].join(" · "));
  return index;
}

async function welcome(signal) {
  if (!(await about(signal)).documents) {
    return empty("The index is empty", el("p", {}, "Add some files with ", el("code", {}, "gfmrag index FOLDER"), ", and they will be here at once."));
  }
  return empty("Ask, and see why",
    el("p", {}, "Ask something whose answer is spread over passages, tables and pictures. You get the answer, and the chain of evidence that leads to it."),
    el("p", {}, "Not sure what is here? ", el("a", { href: "#map" }, "Browse the map"), "."));
}

async function search(question, mode, signal) {
  const body = { question, image: history.state?.picture?.image };
  let content, written = "";
  if (mode === "flat") {
    const both = [{ ...body, scorer: "flat" }, body].map((each) => api.json("search", each, signal));
    content = await compared(...await Promise.all(both), signal);
  } else {
    try {
      const answer = await api.ask(body, signal, (piece) => signal.aborted || fill(results, draft(written += piece)));
      content = await answered(answer, signal);
    } catch (error) {
      if (!error.result) throw error;
      return [problem(error, route), await evidence(error.result, signal)];
    }
  }
  fill(byId("status"), `Results for ${question} are ready.`);
  about().catch(() => {}); // the counts are not worth an error of their own
  return content;
}

const withoutPicture = () =>
  empty("This question came with a picture", el("p", {}, "A link cannot carry it. Add it again, or ask without it."));

function route() {
  const state = new URLSearchParams(location.hash.slice(1)), isMap = state.has("map");
  for (const [view, isShown] of [["ask", !isMap], ["map", isMap]]) {
    byId(`${view}-view`).hidden = !isShown;
    byId(`to-${view}`).setAttribute("aria-current", isShown ? "page" : "false");
  }
  if (isMap) return load(byId("map-view"), "Mapping the documents", knowledgeMap).then(about).catch(() => {});
  const question = state.get("q") ?? "", mode = state.has("flat") ? "flat" : "graph";
  asked = [history.state, "", location.hash || "#"];
  byId("to-ask").href = asked[2];
  attach(history.state?.picture);
  byId("question").value = question;
  form.mode.value = mode;
  document.title = question ? `${cut(question, 60)} · gfmrag` : "gfmrag";
  if (state.has("picture") && !picture) load(results, "Opening the question", withoutPicture);
  else if (question) load(results, "Searching", (signal) => search(question, mode, signal));
  else load(results, "Opening the index", welcome);
}

function submit() {
  const q = byId("question").value.trim();
  const hash = `#${new URLSearchParams({ q })}${form.mode.value === "flat" ? "&flat" : ""}${picture ? "&picture" : ""}`;
  if (!q) return;
  const isSame = hash === location.hash && picture?.image === history.state?.picture?.image;
  if (!isSame) history.pushState({ picture }, "", hash);
  route();
}

function attach(chosen) {
  const attached = fill(byId("attached"));
  picture = chosen;
  byId("file").value = "";
  if (!picture) return;
  const url = URL.createObjectURL(new Blob([Uint8Array.from(atob(picture.image), (byte) => byte.charCodeAt(0))]));
  const drop = () => { attach(); byId("attach").focus(); };
  fill(attached, el("button.cite", { type: "button", "aria-label": `Remove ${picture.name}`, onclick: drop },
    el("img", { alt: "", src: url, onload: () => URL.revokeObjectURL(url) }), `${cut(picture.name, 24)} ✕`));
}

function choose(file) {
  attach();
  if (!file) return;
  if (file.size > MAX_PICTURE_BYTES) return fill(byId("attached"), problem(new Error("That picture is over 10 MB. Choose a smaller one.")));
  const reader = new FileReader();
  reader.onload = () => attach({ name: file.name, image: reader.result.split(",")[1] });
  reader.readAsDataURL(file);
}

form.onsubmit = (event) => { event.preventDefault(); submit(); };
form.querySelector(".switch").onchange = submit;
byId("attach").onclick = () => byId("file").click();
byId("file").onchange = (event) => choose(event.target.files[0]);
byId("to-ask").onclick = (event) => {
  event.preventDefault();
  if (byId("ask-view").hidden) { history.pushState(...asked); route(); }
};
addEventListener("popstate", route);
route();
