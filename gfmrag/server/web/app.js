// Show what the address names: one of three views, and the panel beside it.

import { ASK_VIEW, NO_PANEL, addressWith, follow, linking } from "./address.js";
import { showComposer } from "./ask/composer.js";
import { showConversation } from "./ask/conversation.js";
import { byId, cut } from "./dom.js";
import { showLibrary } from "./library/files.js";
import { showMap } from "./map.js";
import { showPanel } from "./panel/panel.js";
import { watchServer } from "./server.js";

const VIEWS = { ask: {}, library: { library: "" }, map: { map: "" } };
const TITLES = { library: "Library", map: "Map" };

function show(state) {
  const view = ["library", "map"].find((name) => name in state) ?? "ask";
  const isNew = byId(`${view}-view`).hidden;
  for (const [name, own] of Object.entries(VIEWS)) {
    const link = byId(`to-${name}`), place = { ...NO_PANEL, ...ASK_VIEW, ...own };
    Object.assign(link, { href: addressWith(place), onclick: linking(place) });
    link.setAttribute("aria-current", name === view ? "page" : "false");
    byId(`${name}-view`).hidden = name !== view;
  }
  document.title = [TITLES[view] ?? cut(state.turns.at(-1)?.question ?? "", 60), "gfmrag"].filter(Boolean).join(" · ");
  if (isNew) scrollTo(0, 0);
  if (view === "ask") {
    showConversation(state, isNew);
    showComposer(state, isNew);
  }
  if (view === "library") showLibrary(state, isNew);
  if (view === "map") showMap(state, isNew);
  showPanel(state);
}

follow(show);
watchServer();
