// An answer's card: how far to trust it, what it says, and what it cites.

import { openDocument } from "../address.js";
import { announce, el, fill, message } from "../dom.js";
import { citation, pictureOf, shortCitation, table } from "../evidence.js";
import { citedIn } from "./answers.js";
import { quoted, written } from "./wording.js";

export const VERDICTS = { sure: "Confident answer", doubtful: "Doubtful: check the source", none: "Not found" };

const quotationsOf = (answer) => answer.quotation ? [{ text: answer.answer, context: answer.context }] : answer.sides;

function kindOf(answer) {
  if (quotationsOf(answer).length) return answer.quotation ? "A quotation" : "Each side, quoted";
  return answer.picture ? "From a picture" : answer.paths[0]?.steps.at(-1).rows ? "By a query" : "Written by a language model";
}

/** Each cited document with its number, which is its place among the hits. */
function citations(answer, found) {
  const ids = [...new Set([...answer.hits.map((hit) => hit.id), ...answer.citations])];
  return answer.citations.filter((id) => found.has(id)).map((id) => [ids.indexOf(id) + 1, found.get(id).document]);
}

function asText(question, answer, found, warning) {
  const quotations = quotationsOf(answer).map(({ text, context }) => `“${text}”${context ? ` (${context})` : ""}`);
  const unsupported = answer.claims.filter((claim) => claim.supported === false).map((claim) => `No support found for “${claim.text}”`);
  return [
    [question],
    [answer.short_answer !== answer.answer && answer.short_answer, ...(quotations.length ? quotations : [answer.answer])],
    [warning, answer.certainty === "doubtful" && `${VERDICTS.doubtful}.`, ...unsupported],
    citations(answer, found).map(([number, hit]) => `[${number}] ${citation(hit)}`),
  ].map((lines) => lines.filter(Boolean).join("\n")).filter(Boolean).join("\n\n");
}

/** A page that comes by plain HTTP from another machine has no clipboard, so it offers the text to copy by hand. */
function copying(textNow) {
  const spare = el("div.spare");
  async function copy() {
    const text = textNow();
    try {
      await navigator.clipboard.writeText(text);
      announce("The answer and its citations are copied.");
      fill(button, "Copied");
      setTimeout(() => fill(button, "Copy"), 2000);
    } catch {
      fill(spare, el("label", {}, "Copy this by hand:", el("textarea", { readonly: "", rows: 6 }, text))).querySelector("textarea").select();
    }
  }
  const button = el("button.quiet.copy", { onclick: copy }, "Copy");
  return [button, spare];
}

/** `warning` gives what is said of changed files by then, for a copy. */
export function answerCard(question, answer, found, warning) {
  const open = (id) => () => openDocument(answer.hits.find((hit) => hit.id === id)?.reference ?? found.get(id).document.reference, citedIn(answer, id));
  const chips = citations(answer, found).map(([number, hit]) =>
    el("button.cite", { title: citation(hit), onclick: open(hit.id) }, el("span.number", {}, String(number)), shortCitation(hit)));
  const quotations = quotationsOf(answer);
  const isJustShort = answer.quotation && answer.short_answer === answer.answer;
  return el(`div.answer.${answer.certainty}`, {},
    el("div.standing", {},
      el("strong.verdict", {}, VERDICTS[answer.certainty]),
      answer.answered && el("span.muted", {}, kindOf(answer), answer.confidence !== null && ` · Confidence ${Math.round(100 * answer.confidence)}%`)),
    answer.short_answer && !isJustShort && el("p.short", { dir: "auto" }, answer.short_answer),
    !answer.answered ? message(answer.answer)
      : quotations.length ? quotations.map(({ text, context }) => [quoted(text, answer.short_answer), context && el("p.context", { dir: "auto" }, context)])
        : written(answer, open),
    answer.picture && [pictureOf(found.get(answer.picture)?.document.reference ?? answer.picture, answer.answer), answer.context && el("p.context", { dir: "auto" }, answer.context)],
    answer.table && table(answer.table, []),
    answer.answered && el("div.foot", {},
      chips.length && el("div.chips", { role: "group", "aria-label": "Citations" }, chips),
      copying(() => asText(question, answer, found, warning()))));
}

export const draft = (text) =>
  el("div.answer", { "aria-busy": true }, el("p.muted", {}, "Writing…"), el("p.written", { dir: "auto" }, text));
