"""Make a follow-up stand alone, by adding what it leans on in the earlier turns."""

from collections.abc import Mapping, Sequence

import regex

from gfmrag.errors import UsageError
from gfmrag.settings import MAX_QUESTION_CHARACTERS
from gfmrag.text.names import capitalised_runs
from gfmrag.text.words import split_words, terms_of

History = Sequence[Mapping[str, str]]
"""Earlier turns, oldest first, each with a `role` and its `content`."""

_PRONOUN = regex.compile(
    r"(?i)\b(?:it|its|they|them|their|he|him|his|she|her|these|those|(?<!which )ones?)\b"
    r"|\b(?:this|that|there|then)\b(?=\s*(?:[?.,!]|$|(?:mean|is|was|cost|work|do|happen)))"
)
_PERSON = regex.compile(r"(?i)\b(?:he|him|his|she|her)\b")
_ELLIPSIS = regex.compile(r"(?i)\W*(?:and|but|or|what about|how about|same for)\b")
_FILLER = terms_of(
    "I me my we our you your can could should may might must need want know tell please about "
    "any some get many much more mean like thanks ok okay yes so just way"
)
_SELF_CONTAINED = 6
"""A question with more terms than this says enough by itself."""
_MOST_WORDS, _MOST_TURNS, _TURN_CHARACTERS = 6, 8, 1_000


def in_context(question: str, history: History | None) -> tuple[str, tuple[str, ...]]:
    """Return what to search for, and a note if that is more than the question."""
    turns = _checked(history or ())
    if not (words := _leant_on(question, turns) if turns else ""):
        return question, ()
    whole = f"{question.rstrip()} ({words})"[:MAX_QUESTION_CHARACTERS]
    return whole, (f'Read as a follow-up about "{words}".',)


def _checked(history: History) -> list[tuple[str, str]]:
    turns = list(history) if isinstance(history, Sequence) else [history]
    for turn in turns:
        if not isinstance(turn, Mapping) or not all(
            isinstance(turn.get(key), str) for key in ("role", "content")
        ):
            raise UsageError('The history must be a list of turns, each with "role" and "content".')
    spoken = [turn for turn in turns if turn["role"] != "system"][-_MOST_TURNS:]
    return [(turn["role"], turn["content"][:_TURN_CHARACTERS]) for turn in spoken]


def _leant_on(question: str, turns: Sequence[tuple[str, str]]) -> str:
    asked = [text for role, text in turns if role == "user"]
    own, names = terms_of(question) - _FILLER, _names(question)
    if not asked or len(own) > _SELF_CONTAINED:
        return ""
    if _PERSON.search(question) and not names and turns[-1][0] != "user":
        # "Who founded it?" was answered with a name, which "she" now stands for.
        told = [
            name for name in _names(turns[-1][1]) if terms_of(name).isdisjoint(terms_of(asked[-1]))
        ]
        if told and regex.search(r"(?i)\bwho", asked[-1]):
            return told[0]
    if _PRONOUN.search(question) or not own:
        return _topic(asked, own)
    if _ELLIPSIS.match(question):
        if names:  # the same question, of something else
            return _content(asked[-1], own | terms_of(" ".join(_names(asked[-1]))))
        is_value = regex.search(r"\d", question)
        return (
            _content(regex.sub(r"\S*\d\S*", "", asked[-1]), own) if is_value else _topic(asked, own)
        )
    return ""


def _topic(asked: Sequence[str], own: frozenset[int]) -> str:
    """Take the names of the last question that is no follow-up itself, or else its words."""
    for text in reversed(asked):
        if names := _names(text):
            return ", ".join(name for name in names if not terms_of(name) <= own)
        if not _PRONOUN.search(text) and terms_of(text) - _FILLER:
            return _content(text, own)
    return ""


def _names(text: str) -> list[str]:
    """A lone word that opens a sentence is no name."""
    words = split_words(text)
    runs = (words[first:stop] for first, stop in capitalised_runs(text, words))
    return [
        text[run[0].start : run[-1].end]
        for run in runs
        if {word.term for word in run} - _FILLER - {0}
        if len(run) > 1
        or text[: run[0].start].rstrip()[-1:] not in ("", ".", "?", "!")
        or text[run[0].start : run[0].end].isupper()
    ]


def _content(text: str, known: frozenset[int]) -> str:
    words = [w for w in split_words(text) if w.term and w.term not in known | _FILLER]
    return " ".join(text[word.start : word.end] for word in words[-_MOST_WORDS:])
