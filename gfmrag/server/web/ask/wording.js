// The words of an answer: a model's with its citations and doubts, or a quotation with its point.

import { el } from "../dom.js";

// As the server reads them: [1], [1, 2], [1-3], [^1] and 【1】.
const CITATION = /([[【]\^?[\d\s,;–-]{1,40}[\]】])/;
const NUMBERS = /(\d{1,4})(?:\s*[-–]\s*(\d{1,2}))?/g;

const numbersIn = (citation) => [...citation.matchAll(NUMBERS)].flatMap(([, first, last = first]) =>
  Array.from({ length: last - first + 1 }, (_, n) => Number(first) + n));

function withCitations(text, hits, open) {
  return text.split(CITATION).map((part, at) => {
    const numbers = at % 2 ? numbersIn(part) : [];
    if (!numbers.length || !numbers.every((n) => hits[n - 1])) return part;
    return numbers.map((n) => el("button.number", { "aria-label": `Citation ${n}`, onclick: open(hits[n - 1].id) }, String(n)));
  });
}

/** `open` gives the handler that shows a document, by its id. */
export function written({ answer, claims, confidence, hits }, open) {
  const linked = (text) => confidence === null ? withCitations(text, hits, open) : text;
  const parts = [];
  let at = 0;
  for (const { text, supported, reason } of claims) {
    const start = answer.indexOf(text, at);
    parts.push(linked(answer.slice(at, start)), supported === false ? el("span.unsupported", { title: reason }, linked(text)) : linked(text));
    at = start + text.length;
  }
  return [
    el("p.written", { dir: "auto" }, parts, linked(answer.slice(at))),
    claims.filter(({ supported }) => supported === false).map(({ text, reason }) =>
      el("p.doubt", {}, el("strong", {}, "No support found"), " for “", el("bdi", {}, text), "” ", reason)),
  ];
}

/** Mark `part` where it stands as whole words, if it does. */
export function quoted(text, part) {
  const words = part && new RegExp(`(?<![\\p{L}\\p{N}])${part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}(?![\\p{L}\\p{N}])`, "u");
  const at = part ? text.match(words)?.index ?? text.indexOf(part) : -1;
  return el("blockquote", { dir: "auto" },
    at < 0 ? text : [text.slice(0, at), el("mark", {}, part), text.slice(at + part.length)]);
}
