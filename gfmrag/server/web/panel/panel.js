// The panel that shows a document or an entity: beside the page where there is room, and else over it.

import { NO_PANEL, go, state } from "../address.js";
import { byId, cancel, fill, load } from "../dom.js";
import { onChange } from "../server.js";
import { documentView, hasChanged } from "./document.js";
import { entityView } from "./entity.js";

const panel = byId("panel"), body = byId("panel-body"), roomy = matchMedia("(min-width: 1100px)");
let shown;

function name(kind, title) {
  fill(byId("panel-kind"), kind);
  fill(byId("panel-title"), title);
}

export function showPanel({ doc, quote, words, context, entity, panels }) {
  const wanted = (doc || entity) && JSON.stringify([doc, quote, words, context, entity]);
  byId("back").hidden = panels < 2;
  if (shown === (shown = wanted)) return;
  if (!wanted) {
    cancel(body);
    return panel.close();
  }
  name(doc ? "Passage" : "Name", entity ?? "Opening");
  if (!panel.open) panel[roomy.matches ? "show" : "showModal"]();
  byId("panel-title").focus({ preventScroll: true });
  load(body, "Loading", (signal) => doc ? documentView(doc, { quote, words, context }, name, signal) : entityView(entity, signal));
}

const close = () => go(NO_PANEL);

byId("back").onclick = () => history.back();
byId("close").onclick = close;
panel.onclick = (event) => event.target === panel && close();
panel.onclose = () => panel.open || close();
addEventListener("keydown", (event) => event.key === "Escape" && panel.open && !document.querySelector(":modal") && close());
function reopen() {
  shown = undefined;
  showPanel(state);
}

addEventListener("popstate", () => { shown = null; }); // the same document may be wanted at another page
roomy.onchange = () => { panel.close(); reopen(); };
onChange(async () => state.doc && await hasChanged(state.doc) && reopen());
