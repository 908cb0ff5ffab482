// The form for the next question.

import { NO_DETAILS, NO_PANEL, go, newTurn, state } from "../address.js";
import { byId, fill, problem } from "../dom.js";
import { onAbout } from "../server.js";
import { pictureChip, readPicture } from "./picture.js";
import { chooseScope, scopeChips } from "./scope.js";

const question = byId("question");
let picture, limits;

function attach(chosen) {
  picture = chosen;
  byId("picture").value = "";
  fill(byId("attached"), picture && pictureChip(picture, () => { attach(); byId("attach").focus(); }));
}

export function showComposer({ turns, scope }, isNew) {
  const remove = (pair) => { go({ scope: scope.filter((each) => each !== pair) }); byId("limit").focus(); };
  if (limits !== (limits = JSON.stringify(scope))) fill(byId("limits"), scopeChips(scope, remove));
  question.placeholder = turns.length ? "Ask another question" : "Ask your files a question";
  byId("afresh").hidden = !turns.length;
  byId("ask-view").classList.toggle("begun", turns.length > 0);
  if (isNew) question.focus({ preventScroll: true });
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  if (!question.value.trim()) return;
  go({ ...NO_PANEL, ...NO_DETAILS, turns: [...state.turns, newTurn(question.value.trim(), state.scope, picture)] });
  question.value = "";
  attach();
};
byId("afresh").onclick = () => { go({ ...NO_PANEL, ...NO_DETAILS, turns: [], scope: [] }); question.focus(); };
byId("limit").onclick = async () => go({ scope: await chooseScope(state.scope) ?? state.scope });
byId("attach").onclick = () => byId("picture").click();
byId("picture").onchange = ({ target }) =>
  readPicture(target.files[0]).then(attach, (error) => { attach(); fill(byId("attached"), problem(error)); });
onAbout(({ pictures }) => { byId("attach").hidden = !pictures; });
