// A path as a graph in two tiers: entities and what passages say above, table and picture facts below.

import { openDocument, openEntity } from "../address.js";
import { cut, el, fill } from "../dom.js";
import { KINDS, pictureOf } from "../evidence.js";

const WIDTH_PER_NODE = 128;
const LIKENESS = "looks like";

function fact(step, hit) {
  const kind = hit?.kind ?? "text", isMicro = kind !== "text";
  const label = `${step.from} ${step.reverse ? "←" : "→"} ${step.relation}: open the ${KINDS[kind].toLowerCase()}`;
  return el(`button.step.${kind}.${isMicro ? "micro" : "macro"}`,
    { title: step.context ?? step.quote ?? step.relation, "aria-label": label, onclick: () => openDocument(step.reference, step.cited) },
    isMicro && hit.pictures.length && pictureOf(hit.reference, ""),
    isMicro && el(`span.tag.${kind}`, {}, KINDS[kind]),
    el("span", { dir: "auto" }, cut(step.relation, 48)));
}

const entity = (name) =>
  el("button.entity.macro", { dir: "auto", title: name, onclick: () => openEntity(name) }, cut(name, 60));

/** A path may end on a whole sentence, and start or end on a description. Those are not entities. */
export function endsInText(step) {
  const said = (step.context ?? step.quote)?.split(/\s+/).join(" ") ?? "";
  const isExcerpt = step.rows || step.to === step.document || said === step.to || (step.to.endsWith("…") && said.startsWith(step.to.slice(0, -1)));
  return Boolean(isExcerpt) || step.relation === LIKENESS && !step.reverse;
}

export const startsInText = (step) => Boolean(step.rows) || (step.relation === LIKENESS && step.reverse);

function excerpt(text, step, hit) {
  return el(`button.excerpt.${hit && hit.kind !== "text" ? "micro" : "macro"}`,
    { dir: "auto", onclick: () => openDocument(step.reference, step.cited) }, cut(text, 90));
}

/** Join each node to the next. An arrow points the way in which the document states the fact. */
function wires(graph, nodes, steps, isTall) {
  const frame = graph.getBoundingClientRect();
  const port = (node, side) => {
    const box = node.getBoundingClientRect(), x = box.x - frame.x, y = box.y - frame.y;
    return isTall ? [x + box.width / 2, y + side * box.height] : [x + side * box.width, y + box.height / 2];
  };
  return nodes.slice(1).flatMap((node, at) => {
    const [x1, y1] = port(nodes[at], 1), [x2, y2] = port(node, 0), step = steps[at >> 1];
    const [mx, my] = [(x1 + x2) / 2, (y1 + y2) / 2];
    const bend = isTall ? `${x1} ${my} ${x2} ${my}` : `${mx} ${y1} ${mx} ${y2}`;
    const crosses = node.matches(".micro") !== nodes[at].matches(".micro");
    const line = el(crosses ? "path.cross" : "path", { d: `M${x1} ${y1}C${bend} ${x2} ${y2}` });
    if (Boolean(at % 2) === step.reverse) return [line];
    const place = step.reverse ? `${x1} ${y1}` : `${x2} ${y2}`;
    const turn = (isTall ? 90 : 0) + (step.reverse ? 180 : 0);
    return [line, el("path.arrow", { d: "M0 0l-8 -4.500v9z", transform: `translate(${place}) rotate(${turn})` })];
  });
}

/** `hits` gives the documents that the path passes, by id. */
export function drawPath(steps, hits) {
  const [first] = steps;
  const nodes = [startsInText(first) ? excerpt(first.from, first, hits.get(first.document)) : entity(first.from), ...steps.flatMap((step, at) => {
    const hit = hits.get(step.document);
    return [fact(step, hit), at === steps.length - 1 && endsInText(step) ? excerpt(step.to, step, hit) : entity(step.to)];
  })];
  nodes.forEach((node, at) => node.style.setProperty("--at", at + 2));
  const hasMicro = nodes.some((node) => node.matches(".micro"));
  const lines = el("svg", { "aria-hidden": true });
  const tier = (name, title, holds) =>
    el(`div.tier.${name}`, {}, el("strong", {}, title), el("span", {}, holds));
  const graph = el(hasMicro ? "div.chain" : "div.chain.level",
    { role: "group", "aria-label": "The path, in order", "--nodes": nodes.length },
    tier("macro", "In the text", "the macro graph"),
    hasMicro && tier("micro", "In tables and pictures", "the micro graph"),
    lines, nodes);
  const watcher = new ResizeObserver(() => requestAnimationFrame(() => {
    if (!graph.isConnected) return watcher.disconnect();
    const isTall = graph.classList.toggle("tall", graph.clientWidth < nodes.length * WIDTH_PER_NODE);
    fill(lines, wires(graph, nodes, steps, isTall));
  }));
  for (const node of [graph, ...nodes]) watcher.observe(node);
  return graph;
}
