"""Have a language model put a question in the words that the documents would use."""

from collections.abc import Iterator
from functools import partial
from itertools import takewhile

import regex

from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.models.replies import TERM_SCHEMA, list_schema, object_schema, read_json, read_term
from gfmrag.retrieve.query.made_up import is_made_up
from gfmrag.text.names import MONTHS, capitalised_runs, marked_runs, value_runs
from gfmrag.text.words import split_words, terms_of

_MAX_WORDINGS = 2
_MAX_CHARACTERS = 160
"""A longer wording is an explanation or an answer, and no query."""
_PROMPT = """\
Documents often hold an answer in other words than the question's. Write at most 2 short search \
queries in the words that such a document would use: its usual terms, the heading of the section \
or table, or the items that the answer is worked out from. Keep the question's names, dates and \
language. Do not answer it. If its own words will do, give none. Reply with JSON only.

Question: How crowded was Kell Island in 2011?
JSON: {"wordings": ["Kell Island 2011 census population", "Kell Island 2011 land area"]}

Question: Can I get my money back from Roe Ferries?
JSON: {"wordings": ["Roe Ferries refund and cancellation policy"]}

Question: Who designed Kell Bridge?
JSON: {"wordings": []}

Question: """
_SCHEMA = object_schema(wordings=list_schema(TERM_SCHEMA, _MAX_WORDINGS))
_OPENERS = terms_of(
    "I can could should may might must please tell give show list name find compare explain "
    "describe summarise summarize calculate compute use based according assume answer during "
    "between after before since among about my we our you any"
)
"""These have a capital for opening a sentence. Any other first word may be a name."""
_PERIOD = regex.compile(
    r"(?i)\b(?:first|second|third|fourth|last|this|next|previous)[ -](?:fiscal )?"
    r"(?:week|month|quarter|half|year)\b"
)


def reword(question: str, caller: Caller) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the other wordings, and a note that gives them or says that the call failed."""
    wordings = caller.one(rewording_task(question))
    if isinstance(wordings, CallError):
        return (), (
            f"The model gave no usable rewording ({wordings}), so only the question was searched.",
        )
    quoted = " and ".join(f'"{wording}"' for wording in wordings)
    return wordings, (f"Also searched for {quoted}.",) if wordings else ()


def rewording_task(question: str) -> Task[tuple[str, ...]]:
    prompt = Prompt((f"{_PROMPT}{question}\nJSON:",), 200, _SCHEMA)
    return Task(prompt, partial(read_wordings, question))


def read_wordings(question: str, text: str) -> tuple[str, ...]:
    """Return the short wordings that bring a new word, each with the question's names and dates."""
    reply = read_json(text, "wordings")
    if not isinstance(given := reply.get("wordings") if isinstance(reply, dict) else reply, list):
        raise ValueError("the reply had no list of wordings")
    asked = terms_of(question)
    kept: dict[frozenset[int], str] = {}
    for wording in map(read_term, given):
        new = terms_of(wording) - asked
        if new and len(wording) <= _MAX_CHARACTERS and not is_made_up(wording, question):
            kept.setdefault(new, _with_names_and_periods(wording, question))
    return tuple(kept.values())[:_MAX_WORDINGS]


def _with_names_and_periods(wording: str, question: str) -> str:
    """Without them, "balance sheet" would find that of any firm and year."""
    for phrase in _names_and_periods(question):
        if not _keys(phrase) <= _keys(wording):
            wording = f"{wording} {phrase}"
    return wording


def _keys(text: str) -> set[int]:
    """Names are compared whole, as stems would take "United" for "units"."""
    return {word.key for word in split_words(text) if word.term}


def _names_and_periods(question: str) -> Iterator[str]:
    words = split_words(question)
    runs = []
    for first, stop in capitalised_runs(question, words):
        openers = takewhile(lambda word: word.term in _OPENERS, words[first:stop])
        runs.append((first + len([*openers]), stop))
    runs += [*marked_runs(question, words), *value_runs(question, words)]
    runs += [
        (at, at + 1)  # such as "fy2022", or a month by itself
        for at, word in enumerate(words)
        if any(map(str.isdigit, word.folded)) or (at and word.capital and word.folded in MONTHS)
    ]
    for first, stop in sorted(runs, key=lambda run: (run[0], -run[1])):
        if first < stop:
            yield " ".join(question[words[first].start : words[stop - 1].end].split())
    yield from _PERIOD.findall(question)
