"""Turn a question into triple patterns, by rule."""

from itertools import combinations

from gfmrag.records import Triple
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.text import names

_MAX_NAMES = 3
_PHRASES_PER_NAME = 2


def is_wildcard(term: str) -> bool:
    """A term with UNKNOWN in it matches anything. Equal terms are one variable."""
    return "UNKNOWN" in term


def parse_patterns(question: ParsedQuestion) -> list[list[Triple]]:
    """Return alternative patterns, since rules cannot tell which reading is meant.

    Each name is asked for the phrases beside it, and each two names for what joins them.
    "What depth has Lake Orin?" gives [("Lake Orin", "depth", "UNKNOWN")].
    """
    text, words, spelling = question.text, question.words, question.spelling
    runs = [(name.first, name.stop) for name in question.names if not name.nested]
    runs += [run for run in names.capitalised_runs(text, words) if run != (0, 1)]
    runs += names.value_runs(text, words)
    taken: set[int] = set()
    named: list[names.Run] = []
    for run in runs:
        if len(named) < _MAX_NAMES and taken.isdisjoint(range(*run)):
            taken.update(range(*run))
            named.append(run)
    masked = [word._replace(term=0) if at in taken else word for at, word in enumerate(words)]
    phrases = list(names.phrase_runs(text, masked))

    patterns = []
    for run in named:
        gaps = {phrase: max(phrase[0] - run[1], run[0] - phrase[1]) for phrase in phrases}
        for phrase in sorted(gaps, key=gaps.__getitem__)[:_PHRASES_PER_NAME]:
            patterns.append([(spelling(*run), spelling(*phrase), "UNKNOWN")])
    for one, other in combinations([spelling(*run) for run in named], 2):
        patterns.append([(one, "UNKNOWN", other)])
        patterns.append([(one, "UNKNOWN", "UNKNOWN row"), ("UNKNOWN row", "UNKNOWN", other)])
    return patterns
