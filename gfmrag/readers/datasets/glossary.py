"""A glossary: the meanings of words, from which concepts get their descriptions."""

from pathlib import Path
from typing import Any

from gfmrag.errors import InputError
from gfmrag.readers.files import parse_json, read_text
from gfmrag.readers.source import tidy


def read_glossary(path: Path) -> dict[str, list[str]]:
    """Return each term's meanings, by the term in lower case."""
    entries = parse_json(read_text(path), path)
    meanings: list[Any]
    glossary: dict[str, list[str]] = {}
    for term, given in entries.items() if isinstance(entries, dict) else [("", None)]:
        meanings = given if isinstance(given, list) else [given]
        if not all(isinstance(meaning, str) for meaning in meanings):
            raise InputError(
                f"{path} is not a glossary. Give a JSON object from each term to its meaning, or "
                "to a list of its meanings."
            )
        glossary.setdefault(tidy(term).casefold(), []).extend(filter(None, map(tidy, meanings)))
    return glossary
