// Everything on the page is built here, from elements and text nodes, so nothing is read as markup.

const SVG = "http://www.w3.org/2000/svg";
const COMMAND = /\bpip install\b|\bgfmrag [a-z]+\b|(?:^|\s)--[a-z]|\bGFMRAG_[A-Z]/;

export const byId = (id) => document.getElementById(id);

/** `name` is a tag with classes, as in "p.muted". Children that are empty or false are left out. */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = ["svg", "path"].includes(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) node.style.setProperty(key, value);
    else if (typeof node[key] === "boolean") node[key] = Boolean(value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const section = (title, ...children) => el("div.section", {}, el("h3.eyebrow", {}, title), children);

export const counted = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

export function cut(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most).join("").trimEnd()}…` : text;
}

/** Tell a screen reader. */
export const announce = (text) => fill(byId("status"), text);

/** Show a dialog, and return the value of the button that closed it, or "". */
export function answerOf(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** The server's words. A remedy that takes a terminal is folded away. */
export function message(text) {
  const sentences = text.split(/(?<=[.!?])\s+(?=\p{Lu})/u);
  const commands = sentences.filter((sentence, at) => at && COMMAND.test(sentence));
  return el("div.message", {},
    el("p", { dir: "auto" }, sentences.filter((sentence) => !commands.includes(sentence)).join(" ")),
    commands.length && el("details", {}, el("summary", {}, "For whoever runs the server"), el("p", {}, commands.join(" "))));
}

export const note = (text) => el("div.note", {}, message(text));

export const loading = (what) =>
  el("div.loading", { role: "progressbar", "aria-label": what }, el("p.muted", {}, `${what}…`), el("i"));

export const problem = (error, again) =>
  el("div.problem", { role: "alert" }, message(error.message), again && el("button", { type: "button", onclick: again }, "Try again"));

export const empty = (title, ...children) => el("div.empty", {}, el("h2", {}, title), children);

const latest = new WeakMap();

export const cancel = (node) => latest.get(node)?.abort();

/**
 * Show a loading state, then what `make` gives or its error. A later call cancels this one.
 * With no `what`, the node keeps its content meanwhile, and the focus stays on the same `data-key`.
 */
export async function load(node, what, make) {
  cancel(node);
  const { signal } = latest.set(node, new AbortController()).get(node);
  if (what) fill(node, loading(what));
  const content = await make(signal).catch((error) => problem(error, () => load(node, what ?? "Loading", make)));
  if (signal.aborted) return;
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(node, content);
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** A list that grows. `next` takes the number of rows so far, and gives more `rows` and whether there are yet `more`. */
export function growing(first, next, label = "Show more") {
  const list = el("ul.list", {}, first.rows), fault = el("div");
  async function add() {
    const offset = list.children.length, { rows, more } = await next(offset);
    if (offset !== list.children.length) return; // a second click got there first
    list.append(...rows);
    list.children[offset]?.querySelector("button, input")?.focus();
    button.hidden = !more;
    fill(fault);
  }
  const button = el("button.more", { type: "button", hidden: !first.more, onclick: () => add().catch((error) => fill(fault, problem(error))) }, label);
  return [list, button, fault];
}

export function debounced(act, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, milliseconds);
  };
}
