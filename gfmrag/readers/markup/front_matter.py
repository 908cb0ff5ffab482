"""The fields at the head of a Markdown file."""

from contextlib import suppress

import regex
import yaml

from gfmrag.readers.source import Source, tidy

_BLOCK = regex.compile(
    r"(?s)\s*(?P<mark>---|\+\+\+) *\n(?P<fields>.*?)(?<=\n)(?:(?P=mark)|\.\.\.) *(?:\n|\Z)"
)
_FIELD = regex.compile(r"(?m)^(\w[\w.-]*(?: [\w.-]+){0,3}) ?:(.*+)((?:\n(?:[ \t#-].*+)?$)*+)")
_QUOTES = regex.compile(r"""^["']|["']$""")


def without_front_matter(source: Source, text: str) -> str:
    """Take the fields as metadata, and leave blank lines in their place."""
    if not (found := _BLOCK.match(text)):
        return text
    fields = found["fields"]
    if found["mark"] == "+++":  # TOML, whose strings and lists YAML reads too
        fields = regex.sub(r"(?m)^([\w-]+) *= *", r"\1: ", fields)
    if fields.strip() and not _FIELD.match(regex.sub(r"\A(?:\s*#.*)*\s*", "", fields)):
        return text  # a rule, and prose
    _read_fields(source, fields)
    return "\n" * found[0].count("\n") + text[found.end() :]


def _read_fields(source: Source, text: str) -> None:
    """Each field is read alone, since people write lines like `title: A: B` that YAML refuses."""
    for key, first, rest in _FIELD.findall(text):
        line = first.strip()
        value: object = None
        if rest.strip() or line.startswith("["):
            with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
                value = yaml.load(f"key:{first}{rest}", yaml.BaseLoader)["key"]  # only text
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            source.lists[key] = items = tuple(map(_paired, value))
            source.metadata[key] = tidy(first + rest) if line.startswith("[") else ", ".join(items)
        elif isinstance(value, str):
            source.metadata[key] = _paired(value).strip()
        else:
            source.metadata[key] = _QUOTES.sub("", tidy(first + rest))


def _paired(text: str) -> str:
    """JSON writes an emoji as two escapes, which YAML leaves apart."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
