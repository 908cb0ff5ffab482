"""What a question asks for: the words that matter, the kind of value, and any arithmetic."""

from dataclasses import dataclass

import numpy as np
import regex

from gfmrag.graph.ragged import Array
from gfmrag.models.word_table import word_table
from gfmrag.retrieve.evidence import KIN
from gfmrag.retrieve.query.parsing import Name, ParsedQuestion
from gfmrag.text.words import ROOT_SHIFT, split_words, terms_of

_FILLERS = frozenset(
    """i me my we us our you your can could should may might must shall please tell give know
    about any some many much name named called kind type sort whats s t d m ll re ve don doesn
    didn isn so just up out get got according""".split()  # noqa: SIM905
)
_USUALLY_A_NAME = 0.6
_FOCUS_TERMS = 2
_ASKING = frozenset("what which who whom whose when where why how".split())  # noqa: SIM905

WANTS = {
    name: regex.compile(rf"\b(?:{words})\b", regex.IGNORECASE)
    for name, words in {
        "date": r"^(?:\w+ )?when|when (?:is|was|were|are|did|does|do|will)"
        r"|(?:what|which) (?:\w+ ){0,2}(?:year|date|day|month|time|decade|century)",
        "number": r"how (?:many|much|long|old|far|deep|tall|high|wide|big|large|heavy|fast|often)"
        r"|percent\w*|price|cost|rate|amount|number|population|height|length|size|weight",
        "person": r"^(?:\w+ )?who(?:m|se)?",
        "place": r"^(?:\w+ )?where|(?:what|which) (?:town|city|country|place|village|region)",
        "reason": r"why|how (?:do|does|did|can|could|should|would|to|is|are|was)",
        "anything": "|".join(sorted(_ASKING)),
    }.items()
}
_EXTREMES = frozenset(
    """most least fewest highest lowest largest smallest biggest greatest longest shortest tallest
    oldest newest youngest earliest latest best worst cheapest dearest fastest slowest heaviest
    lightest deepest widest closest nearest maximum minimum top bottom first last only rank
    ranked""".split()  # noqa: SIM905
)
_NEIGHBOURS = frozenset("next previous before after above below same".split())  # noqa: SIM905
_AGGREGATES = frozenset(
    """total sum average mean median combined altogether together difference ratio count times
    more fewer less""".split()  # noqa: SIM905
)
_OPERATORS = _EXTREMES | _AGGREGATES
_PHRASAL = regex.compile(r"\b(?:look\w*|nam\w+|called) after\b", regex.IGNORECASE)
_TIME_WORDS = frozenset(("year", "date"))
_COUNTS = regex.compile(r"\b(?:how many|number of)\b", regex.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Asked:
    """Masks and weights are over the question's terms.

    Attributes:
        weights: shares that sum to 1, and 0 for words that only ask.
        names: the entities that it names, without those inside longer names.
        focus: the first terms after the question word, which say what is wanted.
        tail: the last term outside the names, as "born" is in "Where was its founder born?".
        extremes, aggregates: words that may call for ranking rows, or for adding them up.
        neighbours: words that may point from one row to another.
        time_words: such as "year" in "What year?", which any date accounts for.
    """

    parsed: ParsedQuestion
    weights: Array
    names: list[Name]
    is_name: Array
    is_number: Array
    focus: Array
    tail: Array
    extremes: Array
    aggregates: Array
    neighbours: Array
    time_words: Array
    counts: bool
    wants: frozenset[str]
    keys: Array

    @property
    def is_relation(self) -> Array:
        return np.asarray((self.weights > 0) & ~self.is_name & ~self.is_number)

    @property
    def has_operator(self) -> bool:
        """Whether it has a word for counting, adding or ranking."""
        return bool(self.counts or (self.extremes | self.aggregates).any())

    def repeats(self, text: str) -> bool:
        """Tell whether a text has only words that the question has."""
        return frozenset() < terms_of(text) <= set(self.keys.tolist())

    def matches(self, text: str) -> Array:
        """Return how close the text's nearest word is to each term, as `Evidence.soft` does."""
        table, words = word_table(), [word for word in split_words(text) if word.term]
        if not words:
            return np.zeros(len(self.keys), np.float32)
        own = np.array([word.term for word in words], np.uint64)[:, None]
        close = table.vectors[[table.row(word) for word in words]] @ self.parsed.word_vectors.T
        kindred = KIN * (own >> ROOT_SHIFT == self.keys >> ROOT_SHIFT)
        return np.asarray(np.maximum(np.maximum(close, kindred), own == self.keys).max(0), "f4")


def read_asked(parsed: ParsedQuestion) -> Asked:
    words, slots, size = parsed.words, parsed.slots, len(parsed.terms)

    def mask(places: list[int]) -> Array:
        return np.isin(np.arange(size), slots[places])

    def among(lexicon: frozenset[str]) -> Array:
        return mask([at for at, word in enumerate(words) if word.folded in lexicon])

    names = [
        name
        for name in parsed.names
        if not name.nested
        and (name.capital or name.nameness > _USUALLY_A_NAME)
        # A row called "Total" makes that word an entity.
        and (name.capital or parsed.spelling(name.first, name.stop).lower() not in _OPERATORS)
    ]
    has_case = any(word.lower for word in words)
    in_names = [at for name in names for at in range(name.first, name.stop)]
    in_names += [at for at, w in enumerate(words) if at and has_case and w.capital and w.folded[1:]]
    if not any(word.capital for word in words[1:]):  # then a word that English lacks is a name
        in_names += [
            at for at, w in enumerate(words) if w.folded[2:].isalpha() and not word_table().row(w)
        ]
    is_number = mask([at for at, word in enumerate(words) if word.folded[:1].isdigit()])
    is_name = mask(in_names) & ~is_number
    weights = parsed.soft_weights * (is_name | ~among(_FILLERS))
    plain = [at for at, s in enumerate(slots) if s >= 0 and weights[s] and not is_name[s]]
    opener = next((at for at, word in enumerate(words) if word.folded in _ASKING), -1)
    keys = np.zeros(size, np.uint64)
    keys[slots[slots >= 0]] = [word.term for word, s in zip(words, slots, strict=True) if s >= 0]
    return Asked(
        parsed=parsed,
        weights=weights / max(weights.sum(), 1e-9),
        names=names,
        is_name=is_name,
        is_number=is_number,
        focus=mask([at for at in plain if at > opener][:_FOCUS_TERMS]),
        tail=mask(plain[-1:]),
        extremes=among(_EXTREMES) & ~is_name,
        aggregates=among(_AGGREGATES) & ~is_name,
        neighbours=among(_NEIGHBOURS) & ~is_name & (not _PHRASAL.search(parsed.text)),
        time_words=among(_TIME_WORDS) & bool(WANTS["date"].search(parsed.text)),
        counts=bool(_COUNTS.search(parsed.text)),
        wants=frozenset(name for name, pattern in WANTS.items() if pattern.search(parsed.text)),
        keys=keys,
    )
