"""Folders of files with questions, and what counts as finding or answering one."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from gfmrag import Answer, Filter, Hit, Index, InputError
from gfmrag.evaluate.sets import find_set
from gfmrag.terminal import progress_bars

_RUN = 4
_LONGEST_ANSWER = 600
_HITS, _SHOWN_CHARACTERS = 5, 6_000


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    quote: str | None = None
    page: int | None = None

    def has(self, hit: Hit) -> bool:
        return f"/{hit.source}".endswith(f"/{self.file}") and self.page in (None, hit.page)


@dataclass(frozen=True, slots=True)
class Labelled:
    """With no `places`, the files hold no answer. `within` is the one file that it is about."""

    question: str
    answer: str
    places: tuple[Place, ...]
    within: str | None
    history: Sequence[dict[str, str]] = ()

    @property
    def where(self) -> Filter | None:
        return Filter(source=f"*{self.within}") if self.within else None

    def found(self, hits: Sequence[Hit]) -> float:
        """Return the share of its places that the start of the best hits shows."""
        shown, room = [], _SHOWN_CHARACTERS
        for hit in hits[:_HITS]:
            shown += [(hit, hit.text[:room])] * (room > 0)
            room -= len(hit.text)
        held = 0
        for place in self.places:
            texts = [text for hit, text in shown if place.has(hit)]
            held += bool(texts) and (not place.quote or _has_half(" ".join(texts), place.quote))
        return held / len(self.places)

    def is_right(self, answer: Answer) -> bool:
        """It must be short, and have the known answer or come from where that is stated."""
        said = answer.answer
        if not (self.places and answer.answered and _words(said)) or len(said) > _LONGEST_ANSWER:
            return False
        if f" {' '.join(_words(self.answer))} " in f" {' '.join(_words(said))} ":
            return True
        return not self.within and any(
            not place.quote or _has_half(said, place.quote) or _has_half(place.quote, said)
            for hit in answer.hits
            for place in self.places
            if hit.id in answer.citations[:1] and place.has(hit)
        )


def field_sets(arguments: argparse.Namespace) -> Iterator[tuple[str, Index, list[Labelled]]]:
    """Yield each set that was asked for and is present, indexed."""
    try:
        folder = find_set("field", arguments.data, arguments.cache / "sets")
    except InputError as error:
        print(f"Skipped the field sets: {error}", file=sys.stderr)
        return
    for name in (name for name in arguments.sets if (folder / name).is_dir()):
        with Index(arguments.cache / "indexes" / name, progress=progress_bars) as index:
            index.add(folder / name / "files", pictures="none")  # as with no extra
            yield name, index, read_labelled(folder / name / "questions.json")


def read_labelled(path: Path) -> list[Labelled]:
    return [
        Labelled(
            row["question"],
            row["answer"] or "",
            tuple(Place(**each) for each in row["evidence"]),
            row.get("within"),
            row.get("history") or (),
        )
        for row in json.loads(path.read_bytes())
    ]


def _words(text: str) -> list[str]:
    return regex.findall(r"[\p{L}\p{N}_]+", text.lower())


def _has_half(text: str, part: str) -> bool:
    """Compare by runs of four words, or as a whole if `part` is shorter."""
    whole, words = " ".join(_words(text)), _words(part)
    runs = {" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}
    if not runs:
        return " ".join(words) in whole
    return 2 * sum(f" {run} " in f" {whole} " for run in runs) >= len(runs)
