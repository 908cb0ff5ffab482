// A cited document: on its original page, or else as text between what comes before and after it.

import * as api from "../api.js";
import { asCited, differs } from "../ask/answers.js";
import { el, fill, problem } from "../dom.js";
import { KINDS, body, citation, download } from "../evidence.js";
import { pages } from "./pages.js";

const warning = (text) => el("div.warning", { role: "alert" }, el("p", {}, text));

/** A button that puts the next document of the file, on that `side`, between itself and the cited one. */
function further(hit, side, hasMore) {
  const fault = el("div"), holder = el("div.further");
  async function add() {
    const from = hit, around = await api.json(api.route("around", from.reference));
    const [next] = around[side], found = next && await api.evidence(next.reference);
    if (from !== hit) return; // a second click got there first
    const part = found && el("div.part", { tabindex: -1 }, el("p.source", {}, next.place ?? next.title), body(found, []));
    if (part) holder[side === "before" ? "prepend" : "append"](part);
    hit = next;
    button.hidden = !around[`more_${side}`];
    if (button.hidden) part?.focus();
    fill(fault);
  }
  const button = el("button.more", { hidden: !hasMore, onclick: () => add().catch((error) => fill(fault, problem(error))) }, `Show what comes ${side}`);
  return side === "before" ? [button, fault, holder] : [holder, fault, button];
}

function scrollToMark(node) {
  requestAnimationFrame(() => node.querySelector("mark.strong, mark")?.scrollIntoView({ block: "center", inline: "nearest" }));
  return node;
}

const ifPresent = (reference, options) => api.evidence(reference, options).catch((error) => { if (!api.isGone(error)) throw error; });
const standing = (reference, found) => JSON.stringify([reference, found?.version, found?.changed, found?.document.outdated]);
let shown;

/** Whether the document that is open is no longer as it is shown. */
export const hasChanged = (reference) =>
  ifPresent(reference, { inBackground: true }).then((found) => standing(reference, found) !== shown, () => false);

/** `name` is told the document's kind and title. */
export async function documentView(reference, cited, name, signal) {
  const earlier = asCited.get(reference);
  const text = (found) => el("div.part", {}, body(found, [cited.quote].filter(Boolean), false, cited));
  const found = await ifPresent(reference, { signal });
  shown = standing(reference, found);
  const hit = (found ?? earlier)?.document;
  name(hit ? KINDS[hit.kind] : "Passage", hit ? hit.title || hit.source : "No longer there");
  if (!found) {
    return [
      earlier && el("p.source", {}, citation(hit)),
      warning(`This file has changed or been removed since it was cited, and no longer has this text. ${earlier ? "Here is what it said then." : "Ask again for what it says now."}`),
      earlier && scrollToMark(text({ ...earlier, document: { ...hit, pictures: [] } })),
    ];
  }
  const isUnread = found.changed || hit.outdated, fault = el("div");
  const head = [
    el("div.origin", {}, el("p.source", {}, citation(hit)),
      found.downloadable && el("button.link", { onclick: () => download(hit.source).catch((error) => fill(fault, problem(error))) }, "Download the original")),
    fault,
    differs(found, earlier) && warning(isUnread
      ? "This file has changed or gone since it was read. Here is what it said then."
      : "This file has changed since the answer. It still has this text."),
  ];
  if (found.has_page && !isUnread) {
    const { node, isMarked } = await pages(hit, cited, signal);
    return [
      head,
      cited.quote && !isMarked && el("p.note", {}, "The quotation could not be placed on the page. It is marked in the text below."),
      node,
      el("details", { open: cited.quote && !isMarked }, el("summary", {}, "The text, as it was read"), text(found)),
    ];
  }
  const around = await api.json(api.route("around", reference, { before: 0, after: 0 }), { signal });
  return [head, further(hit, "before", around.more_before), scrollToMark(text(found)), further(hit, "after", around.more_after)];
}
