"""The fields at the head of a Markdown file."""

import json
from contextlib import suppress
from textwrap import dedent

import regex
import yaml

from gfmrag.readers.source import Source, tidy

_BLOCK = regex.compile(
    r"(?s)\s*+(?P<mark>---|\+\+\+)(?:ya?ml|json)?[ \t]*\n"
    r"(?P<fields>.*?)(?<=\n)(?:(?P=mark)|\.\.\.)[ \t]*(?:\n|\Z)"
)
_KEY = regex.compile(
    r"""(?m)^(?|"([^"\n]+)" ?:|'([^'\n]+)' ?:|([\w$@][^\n]{0,80}?) ?:(?=\s)|(\w[\w.-]*):)"""
)
_QUOTED = regex.compile(r"""(?s)"[^"]*"|'[^']*'""")
_BARE_LINK = regex.compile(r"(?<=^|[\s\[,])\[\[[^\[\]\n\"]+\]\](?=\s*(?:[,\]\n]|$))")
_PROSE = regex.compile(r"\n[ \t]*\n[^\s#\]}-]")
_MAX_KEY_WORDS = 4
"""A first line with more words before its colon, and no other field after it, is a sentence."""


def without_front_matter(source: Source, text: str) -> str:
    """Take the fields as metadata, and leave blank lines in their place."""
    if not (found := _BLOCK.match(text)):
        return text
    written = _as_yaml(found["fields"], found["mark"])
    head, *parts = _KEY.split(written)
    fields = list(zip(parts[::2], parts[1::2], strict=True))
    is_sentence = len(fields) == 1 and len(fields[0][0].split()) > _MAX_KEY_WORDS
    is_prose = regex.sub(r"(?m)^ *#.*", "", head).strip() if fields else head.strip()
    if is_prose or is_sentence or (len(fields) == 1 and _PROSE.search(fields[0][1])):
        return text  # a rule, and prose
    for key, value in fields:
        _read_field(source, key, value.rstrip())
    return "\n" * found[0].count("\n") + text[found.end() :]


def _as_yaml(fields: str, mark: str) -> str:
    """YAML reads the strings and the lists of TOML and of JSON too."""
    if fields.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            pairs = json.loads(fields, parse_float=str).items()
            return "".join(f"{_json(key)}: {_json(value)}\n" for key, value in pairs)
    if mark == "+++":
        fields = regex.sub(r"(?m)^ *\[+[\w.-]+\]+ *$", "", fields)
        return regex.sub(r"(?m)^ *([\w.-]+) *= *", r"\1: ", fields)
    return dedent(regex.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), fields))


def _json(value: object) -> str:
    return _paired(json.dumps(value, ensure_ascii=False))


def _read_field(source: Source, key: str, written: str) -> None:
    """Each field is read alone, since people write lines like `title: A: B` that YAML refuses."""
    line, value = written.strip(), None
    if "\n" in written or line.startswith(("[", '"', "'")):
        with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
            quoted = _BARE_LINK.sub(r'"\g<0>"', written) if line[:1] in "[-" else written
            value = yaml.load(f"key: {quoted}", yaml.BaseLoader)["key"]  # only text
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        items = tuple(map(_paired, value))
        source.lists[key] = (*source.lists.get(key, ()), *items)
        text = tidy(line) if line.startswith("[") else ", ".join(items)
    elif isinstance(value, str) and not (line[:1] == '"' and _has_path(line)):
        text = _paired(value).strip()
    else:
        text = tidy(line[1:-1] if _QUOTED.fullmatch(line) else line)
    source.metadata[key] = ", ".join(filter(None, (source.metadata.get(key), text)))


def _has_path(quoted: str) -> bool:
    """People write "C:\\new" with one backslash, which YAML takes for an escape."""
    return regex.search(r"\b\w:\\(?!\\)", quoted) is not None


def _paired(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
