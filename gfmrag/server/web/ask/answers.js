// Answers with the documents that they rest on, kept for as long as the tab is open.
// They are not asked again on reload, so what a person has read stays as it was.

import * as api from "../api.js";

const PREFIX = "gfmrag-answer-";
/** The documents of the answers on the page, as they were then, by their references. */
export const asCited = new Map();

/** Fetch what the hits and paths cite, by id. One that has changed since is shown from its hit. */
export async function gather(result, signal) {
  const hits = new Map(result.hits.map((hit) => [hit.id, hit]));
  const cited = [...result.hits, ...result.paths.flatMap((path) => path.steps)];
  const references = new Map(cited.map((each) => [each.id ?? each.document, each.reference]));
  const plain = (hit) => hit && { document: hit, prose: hit.text, tables: [], has_page: false };
  const fetched = [...references].map(async ([id, reference]) => [id, await api.evidence(reference, { signal }).catch(() => plain(hits.get(id)))]);
  return new Map((await Promise.all(fetched)).filter(([, found]) => found));
}

/** When the tab's storage is full, the other answers give way. A reload then asks them again. */
export function keep(id, { answer, found, changes }) {
  const others = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  do {
    try {
      return sessionStorage.setItem(PREFIX + id, JSON.stringify({ answer, found: [...found], changes }));
    } catch {
      sessionStorage.removeItem(others[0]);
    }
  } while (others.shift());
}

export function kept(id) {
  const { answer, found, changes } = JSON.parse(sessionStorage.getItem(PREFIX + id)) ?? {};
  return answer && { answer, found: new Map(found), changes };
}

/** Whether a file is no longer as it was when an `earlier` form of one of its documents was fetched. */
export const differs = (now, earlier) =>
  now.changed || now.document.outdated || Boolean(earlier?.version && now.version !== earlier.version);

/** The cited files that have changed or gone since the answer. */
export async function changedFiles({ answer, found }) {
  const cited = answer.citations.filter((id) => found.has(id)).map((id) => found.get(id));
  const verdicts = await Promise.all(cited.map((earlier) => api.evidence(earlier.document.reference, { inBackground: true })
    .then((now) => differs(now, earlier), api.isGone)));
  return [...new Set(cited.filter((_, at) => verdicts[at]).map((each) => each.document.source))];
}

/** A path's steps, each with what to mark in its document as `cited`. The step that answers has the answer's words too. */
export const stepsOf = (result, path) => path.steps.map((step) => ({ ...step, cited: marksFor(result, step) }));

function marksFor({ answered, answer, short_answer, context, citations, quotation }, step) {
  if (!step?.quote || step.rows) return {};
  const words = step.origin === "cell" && quotation ? answer : short_answer;
  if (!(answered && words && citations.includes(step.document) && step.quote.includes(words))) return { quote: step.quote };
  return { quote: step.quote, words, context: step.origin === "cell" ? context : undefined };
}

/** What to mark in a document that a result has: what a path quotes of it, or else its best excerpt. */
export function citedIn(result, id, paths = result.paths) {
  const step = paths.map((path) => path.steps.findLast((each) => each.document === id)).find(Boolean)
    ?? result.facts.find((fact) => fact.document === id);
  return step ? marksFor(result, step) : { quote: result.hits.find((hit) => hit.id === id)?.excerpts[0] };
}
