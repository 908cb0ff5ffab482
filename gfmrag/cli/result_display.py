"""Print a search's hits and paths, and an answer."""

import re

import typer

from gfmrag.cli.printing import heading, json_line, line, notice, printable, shortened, table
from gfmrag.errors import ModelError
from gfmrag.records import Answer, Chain, FoundFact, Hit, Quotation, SearchResult, Step

_QUOTE_CHARACTERS = 400
_DOUBTFUL = "Doubtful answer", "yellow"
_MARKS = "«»"
"""Set the short answer apart in its quotation, in a pipe too, where there is no colour."""


class Streaming:
    """Prints a model's answer as it comes, under the question."""

    def __init__(self, question: str) -> None:
        self.has_begun = False
        self._question = question

    def __call__(self, piece: str) -> None:
        if not self.has_begun:
            self.has_begun = True
            line(self._question, bold=True)
            heading("Answer")
        typer.secho("\n".join(map(printable, piece.split("\n"))), nl=False, fg="green")


def result(found: SearchResult, as_json: bool, streaming: Streaming | None = None) -> None:
    if not (found.hits or found.facts):
        notice(
            " ".join(found.notes)
            or "The index has no documents. Add some with: gfmrag index SOURCE"
        )
    if as_json:
        json_line(found.to_dict())
        return
    if isinstance(found, Answer):
        _answer(found, streaming)
    else:
        line(found.question, bold=True)
    for path in found.paths[: max(len(found.sides), 1) if isinstance(found, Answer) else 1]:
        heading("Path")
        _chain(path)
    if found.facts and not isinstance(found, Answer):
        heading("Facts")
        for number, fact in enumerate(found.facts, 1):
            _fact(number, fact)
    if found.hits and not (isinstance(found, Answer) and found.answered):
        heading(
            "Closest documents, which may not answer" if isinstance(found, Answer) else "Documents"
        )
        for rank, hit in enumerate(found.hits, 1):
            _hit(rank, hit)
    typer.echo()
    for note in found.notes if found.hits or found.facts else ():
        notice(f"Note: {note}")


def evidence_alone(error: ModelError, as_json: bool) -> None:
    """Show what was found before the model failed. In JSON it has `error` in place of an answer."""
    if error.result and as_json:
        json_line(error.result.to_dict() | {"error": str(error)})
    elif error.result:
        result(error.result, as_json)


def _answer(answer: Answer, streaming: Streaming | None) -> None:
    if answer.confidence is None:
        if not (streaming and streaming.has_begun):
            Streaming(answer.question)(answer.answer)
        typer.echo()
        _cited(answer)
        _unsupported(answer)
        _doubt(answer)
        return
    line(answer.question, bold=True)
    name, colour = ("Answer", "green") if answer.certainty == "sure" else _DOUBTFUL
    if not answer.answered:
        heading("No answer")
        line(answer.answer, 2, fg="yellow")
    elif picture := next((hit for hit in answer.hits if hit.id == answer.picture), None):
        heading(f"{name} (from a picture; confidence {answer.confidence:.2f})")
        line(answer.answer, 2, fg=colour)
        for detail in filter(None, (answer.context, *_places(picture))):
            line(detail, 4, dim=True)
    else:
        kind = "each side, quoted" if answer.sides else "a quotation"
        heading(f"{name} ({kind}; confidence {answer.confidence:.2f})")
        quoted = answer.answer
        if (short := answer.short_answer) and short != quoted:
            line(short, 2, fg=colour, bold=True)
            quoted = _marked(quoted, short)
        for each in answer.sides or [Quotation(quoted, answer.context, "")]:
            for part in f"“{each.text}”".splitlines():
                line(part, 2, fg=colour)
            line(each.context, 4, dim=True)
    if answer.table:
        heading(": ".join(filter(None, (answer.table.name, answer.hits[0].source))))
        table([answer.table.columns, *answer.table.rows], 2)


def _marked(quotation: str, part: str) -> str:
    """Mark the part where it stands as whole words, if it does: "18" in "In 1887, 18 sailed"."""
    found = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", quotation)
    at = found.start() if found else quotation.find(part)
    if at < 0 or part == quotation:
        return quotation
    return quotation[:at] + part.join(_MARKS) + quotation[at + len(part) :]


def _unsupported(answer: Answer) -> None:
    if claims := [claim for claim in answer.claims if claim.supported is False]:
        heading("No support found")
    for claim in claims:
        line(f"! {claim.text}", 2, fg="yellow")
        line(claim.reason, 4, dim=True)


def _doubt(answer: Answer) -> None:
    """A model's answer is printed as it comes, before it can be judged."""
    if answer.certainty == "doubtful":
        heading("Doubtful")
        line(
            "Not all of this answer could be confirmed. Check it against its sources.",
            2,
            fg="yellow",
        )


def _cited(answer: Answer) -> None:
    if answer.citations:
        heading("Sources")
    for number, hit in enumerate(answer.hits, 1):
        if hit.id in answer.citations:
            line(f"[{number}] {': '.join(filter(None, (hit.title, _citation(hit))))}", 2)


def _chain(chain: Chain) -> None:
    line(chain.steps[0].from_, 2, bold=True, fg="cyan")
    for step in chain.steps:
        line(f"{'↑' if step.reverse else '↓'} {step.relation}", 4, fg="yellow")
        if step.rows:
            line(step.quote or "", 6)
            table([step.rows.columns, *step.rows.rows], 6)
        elif step.context:
            line(shortened(step.context, _QUOTE_CHARACTERS), 6)
        elif step.quote and step.quote != step.to:
            line(f"“{shortened(step.quote, _QUOTE_CHARACTERS)}”", 6)
        made = {"model": ", read by a model", "imported": ", imported"}.get(step.origin, "")
        made += "" if step.confidence is None else f" ({step.confidence:.2f})"
        line(_citation(step) + made, 6, dim=True)
        line(step.to, 2, bold=True, fg="cyan")


def _hit(rank: int, hit: Hit) -> None:
    line(f"{rank}. {hit.title or hit.source} ({hit.kind}, {hit.score:.2f})", 2)
    for excerpt in hit.excerpts if hit.text != hit.title else ():
        line(shortened(excerpt, _QUOTE_CHARACTERS), 5)
    for relation in dict.fromkeys(each.relation for each in hit.seen):
        own = (f"{s.text} ({s.confidence:.2f})" for s in hit.seen if s.relation == relation)
        line(f"By a model, {relation}: {', '.join(own)}", 5)
    for place in _places(hit):
        line(place, 5, dim=True)


def _places(hit: Hit) -> list[str]:
    files = (path for path in hit.pictures if hit.kind != "video" and not path.endswith(hit.source))
    return [_citation(hit), *files]


def _fact(number: int, fact: FoundFact) -> None:
    reached = "" if fact.parent is None else f", from {fact.parent + 1}"
    line(f"{number}. {fact.head} | {fact.relation} | {fact.tail} ({fact.score:.2f}{reached})", 2)
    line(_citation(fact), 5, dim=True)
    for sense in fact.senses:
        made = " (written by a model)" * (sense.origin == "model")
        line(f"{sense.concept}: {sense.description}{made}", 5, dim=True)


def _citation(cited: Hit | Step | FoundFact) -> str:
    """A dataset's documents share one source, so they are told apart by id."""
    id_ = cited.id if isinstance(cited, Hit) else cited.document
    own_id = None if id_.startswith(f"{cited.source}#") else id_
    place = cited.place or (f"page {cited.page}" if cited.page else None)
    return ", ".join(filter(None, [cited.source, place, own_id, "out of date" * cited.outdated]))
