// The neighbourhood of a path, drawn. Dagre places the nodes, which are buttons, so a keyboard and a screen reader can use them.

import { amend, openDocument, openEntity, state } from "../address.js";
import { announce, counted, cut, el, fill, problem } from "../dom.js";
import { KINDS, shortCitation, titleOf } from "../evidence.js";
import { Graph as Layout, layout } from "../vendor/dagre.esm.js";
import { stepsOf } from "./answers.js";
import { hitsIn, pathChoices } from "./grounds.js";
import { Neighbourhood } from "./neighbourhood.js";

const MARGIN = 20, PATH_WEIGHT = 20;
const LEAST_FITTED_ZOOM = 0.7, LEAST_ZOOM = 0.3, MOST_ZOOM = 2, ZOOM_STEP = 1.25;

export class Graph {
  #lines = el("svg", { "aria-hidden": true });
  #canvas = el("div.canvas", {}, this.#lines);
  #frame = el("div.frame", { role: "group", "aria-label": "The graph around the path", tabindex: 0 }, el("div.extent", {}, this.#canvas));
  #fault = el("div");
  #boxes = new Map();
  #labels = [];
  #neighbourhood;
  #widened;
  #zoom;

  constructor(result, found, chosen) {
    const path = result.paths[chosen];
    this.#neighbourhood = new Neighbourhood(path ? stepsOf(result, path) : [], hitsIn(found));
    const zoom = (label, sign, factor) => el("button", { "aria-label": label, onclick: () => this.#scale(this.#zoom * factor) }, sign);
    this.node = el("div.graph", {},
      el("div.toolbar", {},
        el("p.source", {}, "Names, and the passages that hold them. Choose one with a + to see more around it."),
        pathChoices(result, chosen), zoom("Zoom out", "−", 1 / ZOOM_STEP), zoom("Zoom in", "+", ZOOM_STEP)),
      this.#fault, this.#frame);
    this.#frame.onpointermove = ({ pointerType, buttons, movementX, movementY }) =>
      pointerType === "mouse" && buttons === 1 && this.#frame.scrollBy(-movementX, -movementY);
  }

  async widen(keys) {
    const wanted = JSON.stringify(keys);
    if (!this.node.isConnected || this.#widened === wanted) return;
    this.#widened = wanted;
    try {
      const graph = await this.#neighbourhood.build(keys);
      if (this.#widened !== wanted) return;
      const before = this.#boxes.size;
      this.#draw(graph);
      const centre = this.#boxes.get(keys.at(-1) ?? graph.nodes[0]?.key);
      if (centre) this.#frame.scrollTo(
        (centre.offsetLeft + centre.offsetWidth) * this.#zoom - this.#frame.clientWidth * (keys.length ? 0.5 : 1),
        (centre.offsetTop + centre.offsetHeight / 2) * this.#zoom - this.#frame.clientHeight / 2);
      if (before) announce(`${counted(this.#boxes.size - before, "neighbour")} added.`);
      fill(this.#fault);
    } catch (error) {
      this.#widened = undefined;
      fill(this.#fault, problem(error, () => this.widen(keys)));
    }
  }

  #box(node) {
    const { key, name, hit, cited, onPath } = node, title = hit ? cut(titleOf(hit), 44) : cut(name, 60);
    const open = () => hit ? openDocument(hit.reference, cited) : openEntity(name);
    const box = el(`div.node.${hit ? `document.${hit.kind}` : "name"}${onPath ? ".on-path" : ""}`, {},
      el("button.widen", { dir: "auto", onclick: () => box.matches(".more") ? amend({ wide: [...state.wide, key] }) : open() },
        hit && hit.kind !== "text" && el(`span.tag.${hit.kind}`, {}, KINDS[hit.kind]), el("span", {}, title), hit && el("span.source", {}, shortCitation(hit)),
        onPath && el("span.unseen", {}, ", on the path"), el("span.plus", {}, el("span.unseen", {}, ", show more around it"))),
      el("button.open", { "aria-label": `Open ${title}`, title: "Open", onclick: open }, "↗"));
    return this.#canvas.appendChild(box);
  }

  #draw({ nodes, edges }) {
    const boxes = new Map(nodes.map((node) => [node.key, this.#boxes.get(node.key) ?? this.#box(node)]));
    for (const [key, box] of this.#boxes) if (!boxes.has(key)) box.remove();
    for (const label of this.#labels) label?.remove();
    this.#boxes = boxes;
    this.#labels = edges.map(({ label }) => label && this.#canvas.appendChild(el("span.relation", { dir: "auto" }, cut(label, 48))));
    for (const { key, more } of nodes) boxes.get(key).classList.toggle("more", more);

    const sizeOf = (node) => ({ width: node?.offsetWidth ?? 0, height: node?.offsetHeight ?? 0 });
    const placed = new Layout().setGraph({ rankdir: "LR", nodesep: 12, edgesep: 8, ranksep: 36, marginx: MARGIN, marginy: MARGIN });
    for (const [key, box] of boxes) placed.setNode(key, sizeOf(box));
    edges.forEach(({ from, to, onPath }, at) => placed.setEdge(from, to, { ...sizeOf(this.#labels[at]), labelpos: "c", weight: onPath ? PATH_WEIGHT : 1 }));
    layout(placed);

    const put = (node, { x, y, width, height }) => Object.assign(node.style, { left: `${x - width / 2}px`, top: `${y - height / 2}px` });
    for (const [key, box] of boxes) put(box, placed.node(key));
    const columns = new Map();
    for (const { x, width } of placed.nodes().map((key) => placed.node(key))) columns.set(x, Math.max(width, columns.get(x) ?? 0));
    fill(this.#lines, edges.map(({ from, to, onPath }, at) => {
      const edge = placed.edge(from, to);
      if (this.#labels[at]) put(this.#labels[at], edge);
      return el(onPath ? "path.on-path" : "path", { d: curve(placed.node(from), edge.points.length > 3 || this.#labels[at] ? edge.points.slice(1, -1) : [], placed.node(to), columns) });
    }));
    const { width, height } = placed.graph();
    for (const [name, value] of Object.entries({ width, height })) this.#frame.style.setProperty(`--${name}`, `${value}px`);
    this.#scale(this.#zoom ?? Math.max(Math.min(this.#frame.clientWidth / width, 1), LEAST_FITTED_ZOOM));
  }

  #scale(zoom = 1) {
    this.#frame.style.setProperty("--zoom", this.#zoom = Math.min(Math.max(zoom || 1, LEAST_ZOOM), MOST_ZOOM));
  }
}

/** From one box to another. It bends only between the `columns`, whose widths are by their x, so it passes behind no box. */
function curve(from, through, to, columns) {
  const way = Math.sign(to.x - from.x), side = ({ x, y }, sign, width) => ({ x: x + sign * width / 2, y });
  const points = [
    side(from, way, from.width), side(from, way, columns.get(from.x)),
    ...through,
    side(to, -way, columns.get(to.x)), side(to, -way, to.width),
  ];
  return points.map(({ x, y }, at) => {
    const last = points[at - 1], middle = last && (last.x + x) / 2;
    return last ? `C${middle} ${last.y} ${middle} ${y} ${x} ${y}` : `M${x} ${y}`;
  }).join("");
}
