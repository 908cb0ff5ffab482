"""Find the words that relate two names, and tell those that read as a relation from noise."""

from itertools import takewhile

import regex

from gfmrag.text.words import STOP_WORDS

MENTIONS, MENTIONED_WITH = "mentions", "is mentioned with"
"""What a document does to a name, and one name to another, where no words relate them."""

_CLAUSE_END = regex.compile(r"[,;:()\[\]，；：（）]")
_LISTED_NAMES = regex.compile(r"(?<=\p{Ll})(?:(?: \p{Lu}[\w.'’-]*+)++(?: ?,| and| or)++)++ $")
_LOOK_BACK, _MOST_WORDS, _MOST_CHARACTERS = 150, 6, 60
_LOOSE_ENDS = frozenset("a an the and or but that which who also then".split())  # noqa: SIM905
_NOISE = regex.compile(
    r"(?i)\b(?:i|me|my|we|us|our|you|your|if|when|because|not|never|no)\b|n['’]t\b"
    r"|[{}=<>_*\\|#`•/]|[.!?]\s"
)
_VERBS = frozenset("is are was were has have had".split())  # noqa: SIM905
_SUBJECT = regex.compile(r"(?i)\W*(?:[^,.]{0,30}, )?(?:it|its|he|his|she|her|they|their)\b")
_DEFINITE = regex.compile(
    r"\W*(?:[^,.]{0,30}, )?[Tt]he \p{Ll}|\p{Lu}\p{Ll}+(?:ed|n|t) (?:by|in|at)\b"
)
_FIELD = regex.compile(r"\W*(\p{L}[\p{L} ]{1,30})[:：]\W*$")


def joining_words(before: str) -> str:
    """Return the relation that leads to a name, given the sentence up to that name; or "".

    A name in a list shares the relation of the list's first name.
    """
    if field := _FIELD.fullmatch(before):
        return _relation(field[1].split())
    tail = before[-_LOOK_BACK:]
    if len(before) > _LOOK_BACK:
        tail = tail.partition(" ")[2] or tail  # the cut may have fallen inside a word
    tail = _LISTED_NAMES.sub("", tail, count=1).rstrip(" \t\n,:(\"“«'《「（")
    clause = _CLAUSE_END.split(tail)[-1]
    words = clause.split()[-_MOST_WORDS:]
    skipped = [at for at, word in enumerate(words[:-1]) if word[0].isupper() or word == "and"]
    return "" if _NOISE.search(clause) else _relation(words[skipped[-1] + 1 if skipped else 0 :])


def following_words(after: str) -> str:
    """Return the relation that leads on from a name, given the rest of the sentence; or ""."""
    words = _CLAUSE_END.split(after[:_LOOK_BACK].rstrip(".!? "))[0].split()[:_MOST_WORDS]
    return _relation(list(takewhile(lambda word: word[0].islower(), words)))


def words_between(gap: str) -> str:
    """Return the relation of two names, if all that parts them is one short phrase; or ""."""
    words = gap.strip(' ,"“”').split()
    is_phrase = len(words) <= _MOST_WORDS + 2 and not _CLAUSE_END.search(" ".join(words))
    return _relation(words) if is_phrase else ""


def speaks_of_subject(before: str, is_opening: bool) -> bool:
    """Tell whether a sentence that starts so is about the subject of its passage.

    "The bridge" is, only in the passage that `is_opening` its file.
    """
    is_definite = is_opening and (_DEFINITE.match(before) or _FIELD.fullmatch(before))
    return bool(is_definite or _SUBJECT.match(before))


def _relation(words: list[str]) -> str:
    while words and words[-1].lower() in _LOOSE_ENDS:
        words = words[:-1]
    while words and words[0].lower() in _LOOSE_ENDS:
        words = words[1:]
    relation = " ".join(words)[-_MOST_CHARACTERS:]
    is_empty = all(w in STOP_WORDS and w not in _VERBS for w in relation.lower().split())
    is_noise = is_empty or _NOISE.search(relation) or not any(map(str.isalpha, relation))
    return "" if is_noise else relation
