"""An answer as the text of a chat message, and its citations as data."""

from collections.abc import Iterator
from typing import Any

import regex

from gfmrag.answer.citations import CITATION
from gfmrag.records import Answer, Hit, Quotation, Table
from gfmrag.server.chat_markdown import defused, inline, literal

_HEADINGS = _SOURCES, _CLOSEST, _NOTES = (
    "**Sources**",
    "**Closest documents, which may not answer**",
    "**Notes**",
)
_APPENDIX = regex.compile(rf"(?m)^(?:{'|'.join(map(regex.escape, _HEADINGS))})\r?$")
_MARKUP = regex.compile(r"(?m)^> ?|\*\*|\\(?=\W|_)")
_MOST_CLOSEST, _MOST_ROWS, _EXCERPT_CHARACTERS = 3, 20, 200
_CITED_FIELDS = ("id", "reference", "record", "source", "page", "place", "title", "outdated")


def body(answer: Answer) -> str:
    """Return the answer itself. A model's has its own citations and its own Markdown."""
    if _is_written(answer):
        return defused(answer.answer)
    table = [_table(answer.table)] if answer.table else []
    if not answer.answered:
        return "\n\n".join([literal(answer.answer), *table])
    numbers = {hit.id: number for number, hit in cited(answer).items()}
    first = answer.picture or next(iter(answer.citations), "")
    short = answer.short_answer if answer.short_answer != answer.answer else None
    blocks = [f"**{inline(short)}**"] if short else []
    for each in answer.sides or [Quotation(answer.answer, answer.context, first)]:
        mark = f" [{numbers[each.document]}]" if each.document in numbers else ""
        quoted = "  \n".join(f"> {line}" for line in literal(each.text).splitlines())
        blocks += [quoted + mark, inline(each.context)]
    return "\n\n".join(filter(None, [*blocks, *table]))


def appendix(answer: Answer) -> str:
    """Return what follows the body: the sources, and all that a reader should be warned of."""
    sources = [f"[{number}] {inline(_label(hit))}" for number, hit in cited(answer).items()]
    closest = [] if answer.answered or sources else answer.hits[:_MOST_CLOSEST]
    sections = {
        _SOURCES: sources,
        _CLOSEST: [inline(_label(hit) + _excerpt(hit)) for hit in closest],
        _NOTES: [*map(inline, _notes(answer))],
    }
    return "".join(
        f"\n\n{heading}\n" + "".join(f"\n- {item}" for item in items)
        for heading, items in sections.items()
        if items
    )


def as_said(message: str) -> str:
    """Return an earlier reply's own words, without its appendix, citations and markup."""
    return CITATION.sub("", _MARKUP.sub("", _APPENDIX.split(message, 1)[0])).strip()


def cited(answer: Answer) -> dict[int, Hit]:
    """Return the cited hits by their numbers in the text."""
    if _is_written(answer):
        return {n: hit for n, hit in enumerate(answer.hits, 1) if hit.id in answer.citations}
    hits = {hit.id: hit for hit in answer.hits}
    return dict(enumerate((hits[id_] for id_ in answer.citations if id_ in hits), 1))


def as_data(answer: Answer) -> dict[str, Any]:
    """Return the answer and its citations for a program, with no markup and no escapes."""
    citations = [
        {"number": number, **{name: getattr(hit, name) for name in _CITED_FIELDS}, "text": hit.text}
        for number, hit in cited(answer).items()
    ]
    names = ("answer", "answered", "certainty", "confidence", "context", "notes")
    return {name: getattr(answer, name) for name in names} | {"citations": citations}


def open_webui_sources(answer: Answer) -> list[dict[str, Any]]:
    """Open WebUI takes [n] for the nth distinct source, so a model's numbers may have no gaps."""
    numbered = cited(answer)
    hits = answer.hits[: max(numbered, default=0)] if _is_written(answer) else numbered.values()
    named = ((defused(f"{number}. {_label(hit)}"), hit) for number, hit in enumerate(hits, 1))
    return [
        {
            "source": {"name": name},
            "document": [defused(hit.text)],
            "metadata": [{"source": name, "name": name, "reference": hit.reference}],
        }
        for name, hit in named
    ]


def _is_written(answer: Answer) -> bool:
    """Tell a model's answer from the reader's."""
    return answer.confidence is None


def _label(hit: Hit) -> str:
    """A dataset's documents share one source, so they are told apart by id."""
    own_id = None if hit.id.startswith(f"{hit.source}#") else hit.id
    place = hit.place or (f"page {hit.page}" if hit.page else None)
    parts = hit.record or hit.source, place, own_id, "out of date" * hit.outdated
    where = ", ".join(filter(None, parts))
    return f"{where} ({hit.title})" if hit.title not in where else where


def _excerpt(hit: Hit) -> str:
    if not hit.excerpts or hit.text == hit.title:
        return ""
    text = hit.excerpts[0]
    return f": “{text[:_EXCERPT_CHARACTERS]}{'…' * (len(text) > _EXCERPT_CHARACTERS)}”"


def _notes(answer: Answer) -> Iterator[str]:
    if answer.certainty == "doubtful":
        yield "This answer is doubtful. Check its source."
    for claim in answer.claims:
        if claim.supported is False:
            yield f"No support was found for “{claim.text}” {claim.reason}"
    for step in (step for path in answer.paths for step in path.steps if step.origin == "query"):
        yield f"Worked out by this query: {step.quote}"
    yield from answer.notes


def _table(table: Table) -> str:
    width = max(map(len, (table.columns, *table.rows)))
    rows = [table.columns, *table.rows[:_MOST_ROWS]]
    lines = [" | ".join([*map(inline, row), *[""] * (width - len(row))]) for row in rows]
    lines.insert(1, " | ".join(["---"] * width))
    rest = f"\n\nThese are {_MOST_ROWS} of {len(table.rows)} rows." * (len(table.rows) > _MOST_ROWS)
    return "\n".join(f"| {line} |" for line in lines) + rest
