// A path among the entities and documents around it, as nodes and edges.
// A node's key is "e:" and an entity's name in lower case, or "d:" and a document's id.

import * as api from "../api.js";
import { endsInText, startsInText } from "./path.js";

/** How many neighbours a node of the path starts with, and how many each widening adds. */
const AT_FIRST = 3, STEP = 5;

const entity = (name) => ({ key: `e:${name.toLowerCase()}`, name });
const document = (hit, cited) => ({ key: `d:${hit.id}`, hit, cited });

export class Neighbourhood {
  #steps;
  #hits;
  #fetched = new Map();

  /** With no `steps`, it starts from the best of the `hits`, which are by id. */
  constructor(steps, hits) {
    this.#steps = steps;
    this.#hits = hits;
  }

  /** `widened` has a node's key for each time that it was widened. A node that could be again has `more`. */
  async build(widened) {
    const nodes = new Map(), edges = new Map();
    const add = (node) => nodes.get(node.key) ?? nodes.set(node.key, { more: true, ...node }).get(node.key);
    const join = (from, to, rest) => {
      const key = JSON.stringify([from.key, to.key].sort());
      if (!edges.has(key)) edges.set(key, { from: from.key, to: to.key, ...rest });
    };
    this.#steps.forEach((step, at) => {
      const hit = this.#hits.get(step.document);
      if (!hit) return;
      const hasStart = at || !startsInText(step), hasEnd = at < this.#steps.length - 1 || !endsInText(step);
      const start = hasStart && add({ ...entity(step.from), onPath: true }), middle = add({ ...document(hit, step.cited), onPath: true });
      if (start) join(start, middle, { onPath: true, label: hasEnd ? undefined : step.relation });
      if (hasEnd) join(middle, add({ ...entity(step.to), onPath: true }), { onPath: true, label: step.relation });
    });
    if (!nodes.size) for (const hit of [...this.#hits.values()].slice(0, AT_FIRST)) add(document(hit));
    const start = [...nodes.keys()];
    await Promise.all([...nodes.values()].map((node) => this.#neighbours(node, 0)));
    for (const [at, key] of [...start, ...widened].entries()) {
      const node = nodes.get(key);
      let wanted = at < start.length ? AT_FIRST : STEP;
      while (node?.more && wanted) {
        const { found, more } = await this.#neighbours(node, node.offset ??= 0);
        for (const neighbour of found.slice(node.seen ??= 0)) {
          if (!nodes.has(neighbour.key) && !wanted) break;
          wanted -= !nodes.has(neighbour.key);
          join(node, add(neighbour));
          node.seen += 1;
        }
        if (node.seen === found.length) Object.assign(node, { more: more && found.length > 0, offset: node.offset + found.length, seen: 0 });
      }
    }
    return { nodes: [...nodes.values()], edges: [...edges.values()] };
  }

  /** A value, or a document that has changed since, has none. */
  #neighbours(node, offset) {
    const key = `${offset} ${node.key}`;
    if (!this.#fetched.has(key)) {
      this.#fetched.set(key, (node.hit ? namesIn(node.hit) : holdersOf(node.name, offset)).catch((error) => {
        if (api.isGone(error)) return { found: [], more: false };
        this.#fetched.delete(key);
        throw error;
      }));
    }
    return this.#fetched.get(key);
  }
}

async function namesIn(hit) {
  const names = await api.json(api.route("names", hit.reference));
  return { found: names.map(({ name, documents }) => ({ ...entity(name), more: documents > 1 })), more: false };
}

async function holdersOf(name, offset) {
  const { documents, facts, more } = await api.json(api.route("entity", "", { name, offset, k: 20 }));
  const quoteIn = (hit) => facts.find((fact) => fact.document === hit.id)?.quote ?? name;
  return { found: documents.map((hit) => document(hit, { quote: quoteIn(hit) })), more };
}
