"""Split a question that asks several things, so that each gets its evidence."""

import regex

from gfmrag.retrieve.query.history import in_context
from gfmrag.text.words import terms_of

_ASKS = r"(?:what|which|who|whose|when|where|why|how)\b"
_BREAK = regex.compile(rf"(?i)(?<=\?)\s+(?=\S.*\?)|(?:[,;] (?:and )?(?:also )?| and )(?={_ASKS})")
_OPENS = regex.compile(
    rf"(?i)\W*(?:(?:and|also|in|on|at|for|to) )?(?:{_ASKS}|(?:is|are|was|were|do|does|did|can) )"
)
_SUBJECT = regex.compile(r"(?<=\?) \([^()]*\)$")
"""What `in_context` adds to a follow-up. It belongs to every part."""
_MOST_PARTS, _LEAST_TERMS = 4, 2


def question_parts(text: str) -> list[str]:
    """Return the questions that it joins, each with its subject; or none, if it is one.

    Only "and", a semicolon or a question mark joins two. After a bare comma, "who" describes.
    """
    subject = "".join(_SUBJECT.findall(text))
    text = text.removesuffix(subject)
    parts, start = [], 0
    for found in _BREAK.finditer(text):
        is_relative = regex.match(r"(?i) and (?:wh[oi])", found[0] + text[found.end() :][:3]) and (
            regex.search(r"(?i)\w\W+(?:who|which|whose|that)\b", text[start : found.start()])
        )
        if found[0].strip() != "," and not is_relative:
            parts.append(text[start : found.start()])
            start = found.end()
    parts.append(text[start:])
    is_each_whole = all(_OPENS.match(p) and len(terms_of(p)) >= _LEAST_TERMS for p in parts)
    if not (is_each_whole and 1 < len(parts) <= _MOST_PARTS):
        return []
    turns = [{"role": "user", "content": part} for part in parts]
    return [in_context(part, turns[:at])[0] + subject for at, part in enumerate(parts)]
