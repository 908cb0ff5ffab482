"""What the picture model can tell the reader of the pictures among the hits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.chances import softmax
from gfmrag.models.word_table import word_table
from gfmrag.records import SearchResult
from gfmrag.retrieve.pixels import DESCRIBED, Look, confidence, model_of, score_pixels
from gfmrag.retrieve.query.description import COLOURS
from gfmrag.retrieve.query.parsing import parse_question
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.retrieve.rerank import READ
from gfmrag.store.view import View
from gfmrag.text.words import terms_of

_COLOUR = regex.compile(rf"(?i)\b(?:{'|'.join(COLOURS)}|gray)\b")
_ASKS_COLOUR = regex.compile(
    r"(?i)\b(?:(?:what|which) colou?rs? (?:is|are|was|were)|(?:what is|what['’]s) the colou?r of) $"
)
_ARTICLE = regex.compile(r"(?i)^(?:(?:the|an?) )?")
_WHERE = regex.compile(r"\b(?:in|on|at|near|by|behind)\b")
"""The model would give a flower's colour whether or not that is "in the lobby"."""
_LEAST = 0.15
_SLACK = 1.0
"""By how many logits another colour may fit better, as in a striped thing it does."""
_NARROWER = 2.0
"""A thing in one colour is a part of what is seen, so it has a smaller margin than a caption."""


def looks_at(result: SearchResult, view: View) -> dict[int, Look]:
    """Return, by position, the hits whose pixels say something that their words do not."""
    hits = result.hits[:READ]
    if not (len(view.graph.pixels) and any(hit.pictures for hit in hits)):
        return {}
    text = corrected(result.question, view, word_table()).text
    question = parse_question(text, view.graph, word_table())
    pixels, _ = score_pixels(question, view, result.question)
    if not (pixels and (described := pixels.description).words):
        return {}
    numbers = np.array([view.number(hit.id) for hit in hits], np.int64)
    if _ASKS_COLOUR.search(text[: question.words[described.words[0]].start]):
        if _WHERE.search(described.text):
            return {}
        colours = _colours(described.text, numbers, view)
        return {at: look for at, look in colours.items() if not names_colour(hits[at].text)}
    found = {
        at: replace(look, share=float(pixels.share(numbers[[at]], DESCRIBED)[0]))
        for at, (hit, number) in enumerate(zip(hits, numbers.tolist(), strict=True))
        if (look := pixels.look(number)) and look.confidence >= _LEAST
        if not terms_of(look.description) <= terms_of(f"{hit.title} {hit.text}")
    }
    wrong = _miscoloured(described.text, numbers, view) if found else set()
    return {at: look for at, look in found.items() if at not in wrong}


def names_colour(text: str) -> bool:
    return bool(_COLOUR.search(text))


def _colours(thing: str, numbers: Array, view: View) -> dict[int, Look]:
    """Name the thing in each colour, and take the one that fits best."""
    bare = _ARTICLE.sub("", thing)
    owners, margins = _margins([f"the {colour} {bare}" for colour in COLOURS], numbers, view)
    is_there = np.array([confidence(own.max() + _NARROWER) for own in margins])
    found = {}
    for owner, own, there in zip(owners.tolist(), margins, is_there, strict=True):
        chance, share = softmax(own).max() * there, there / is_there.sum()
        found[owner] = Look(f"the {bare}", float(chance), float(share), COLOURS[own.argmax()])
    return found


def _miscoloured(description: str, numbers: Array, view: View) -> set[int]:
    """A description fits fairly well even with its colour wrong, so the other colours are tried."""
    if not _COLOUR.search(description):
        return set()
    others = [_COLOUR.sub(colour, description, 1) for colour in COLOURS]
    owners, margins = _margins([description, *others], numbers, view)
    return set(owners[margins.max(1) > margins[:, 0] + _SLACK].tolist())


def _margins(texts: Sequence[str], numbers: Array, view: View) -> tuple[Array, Array]:
    if not len(pixels := view.graph.pixels.part(numbers)):
        return numbers[:0], np.zeros((0, len(texts)))
    return pixels.margins(model_of(view).read(texts))
