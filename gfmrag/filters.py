"""`Filter`: which documents a search may use. `Permission`: which a caller may use at all."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from gfmrag.errors import UsageError

KINDS = ("text", "table", "image", "audio", "video")

Terms = tuple[list[str] | None, list[str] | None, list[tuple[str, str, list[str]]]]
Values = str | float | Sequence[str | float]

OPERATORS = (">=", "<=", "!=", ">", "<", "=")
_BOUND = re.compile(r"[-+]?\d*\.?\d+|\d{4}-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12]\d|3[01]))?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Filter:
    """Each part takes one value or several, of which any will do. An empty list allows nothing.

    Attributes:
        source: a file or folder, or a pattern such as "reports/*.pdf", at any depth; or one
            that starts with "/", "./" or "../", just there. Case does not count.
        kind: "text", "table", "image", "audio" or "video".
        metadata: the value that each of these keys must have, or have among its items if it is a
            list. Case does not count. Or operators with their values, such as {">=": "2024-03"}.
        files: sources, named exactly as hits name them. A name that ends in "/" is a folder.
        group: the id of one group of the index's table of contents.
    """

    source: str | Sequence[str] | None = None
    kind: str | Sequence[str] | None = None
    metadata: Mapping[str, Values | Mapping[str, Values]] = field(default_factory=dict)
    files: str | Sequence[str] | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.metadata, Mapping):
            raise UsageError("A filter's metadata must map keys to values, as {'team': 'Sales'}.")
        for name in ("source", "kind", "files"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _settled(name, given))
        metadata = {str(key): _condition(str(key), given) for key, given in self.metadata.items()}
        object.__setattr__(self, "metadata", metadata)
        if unknown := set(_several(self.kind) or ()) - set(KINDS):
            raise UsageError(f"There is no kind {min(unknown)!r}. Choose {', '.join(KINDS)}.")
        if not all(_several(self.source) or ()):
            raise UsageError("A source pattern is empty. Give a file, a folder or a pattern.")
        if not all(self.file_names or ()):
            raise UsageError("A name in files is empty. Give each source as its hits name it.")
        if not isinstance(self.group, str | None):
            raise UsageError("A filter takes one group, by its id. Give that as text.")

    @property
    def allows_all(self) -> bool:
        return self.is_by_metadata and not self.metadata

    @property
    def is_by_metadata(self) -> bool:
        """Whether it asks nothing else. The group "" is the whole index."""
        return self.source is None and self.kind is None and self.files is None and not self.group

    @property
    def file_names(self) -> list[str] | None:
        """`files`, sorted. None stands for any."""
        return _several(self.files)

    @property
    def terms(self) -> Terms:
        """`source`, `kind` and `metadata` in one sorted form. None stands for any."""
        values = [
            (key.casefold(), sign, sorted(map(str, _listed(own))))
            for key, given in self.metadata.items()
            for sign, own in (given if isinstance(given, Mapping) else {"=": given}).items()
        ]
        sources = _several(self.source)
        sources = sources and [os.path.realpath(s) if _is_path(s) else s for s in sources]
        return sources, _several(self.kind), sorted(values)


def _condition(key: str, given: object) -> Values | dict[str, Values]:
    if not (isinstance(given, Mapping) and given and set(given) <= set(OPERATORS)):
        return _settled(key, given)
    condition: dict[str, Values] = {sign: _settled(key, own) for sign, own in given.items()}
    for sign, own in condition.items():
        if sign[0] in "<>" and not (isinstance(own, str) and _BOUND.fullmatch(own)):
            raise UsageError(
                f"{key} {sign} needs one number, or one date as YYYY-MM-DD or YYYY-MM, not {own!r}."
            )
    return condition["="] if [*condition] == ["="] else condition


def _listed(given: Values) -> Sequence[str | float]:
    return [given] if isinstance(given, str | int | float) else given


def _settled(name: str, given: object) -> str | tuple[str, ...]:
    """Return text, or a tuple of it, which can be read twice and which no caller can change."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    values = list(given) if is_many else [given]  # type: ignore[call-overload]
    operators = [key for value in values if isinstance(value, Mapping) for key in value]
    operators.sort(key=lambda each: each in OPERATORS)
    if name.startswith("$") or operators:
        raise UsageError(
            f"A filter has no operator {name if name.startswith('$') else operators[0]!r}. Give "
            f"each key a value, a list of values, or a mapping from {', '.join(OPERATORS)}."
        )
    if any(v is None or (isinstance(v, Iterable) and not isinstance(v, str)) for v in values):
        raise UsageError(f"The filter on {name!r} needs text, a number or a list of those.")
    return tuple(map(str, values)) if is_many else str(given)


def _several(given: str | Sequence[str] | None) -> list[str] | None:
    return None if given is None else [given] if isinstance(given, str) else sorted(given)


def _is_path(pattern: str) -> bool:
    return os.path.isabs(pattern) or pattern.partition("/")[0] in (".", "..")  # noqa: PTH117


@dataclass(frozen=True, slots=True)
class Permission:
    """What a restricted view of an index may see and change.

    Its filters, which must all hold, are read strictly, since a near match would be someone else's:
    "=" takes a value just as it is written, and a source is matched from its start, in its case.
    """

    filters: tuple[Filter, ...] = ()
    writable: bool = False

    def __post_init__(self) -> None:
        if not all(isinstance(each, Filter) for each in self.filters):
            raise UsageError("A restriction is a Filter, such as Filter(metadata={'team': 'A'}).")
        if any(each.group for each in self.filters):
            raise UsageError(
                "A restriction or a key cannot be limited to a group, since groups change with the "
                "index. Limit it by files, source, kind or metadata."
            )
        values = [own for each in self.filters for own in each.metadata.values()]
        keys = [key.casefold() for each in self.filters for key in each.metadata]
        is_plain = all(each.is_by_metadata for each in self.filters)
        is_plain &= len(set(keys)) == len(keys) and all(v and isinstance(v, str) for v in values)
        if self.writable and not is_plain:
            raise UsageError(
                "What may write must be restricted by metadata alone, with one value for each key, "
                "since all that it writes gets those. Change the filter, or keep it read-only."
            )

    @property
    def sees_all(self) -> bool:
        return all(each.allows_all for each in self.filters)

    @property
    def stamp(self) -> dict[str, str]:
        """Return the metadata that all which a writable one writes has."""
        pairs = (pair for each in self.filters for pair in each.metadata.items())
        return dict(sorted((key.casefold(), str(value)) for key, value in pairs))

    @property
    def prefix(self) -> str:
        """Return what starts the names of the sources that it makes, and of no other one's."""
        pairs = (f"{quote(key, '')}={quote(value, '')}" for key, value in self.stamp.items())
        return f"{'&'.join(pairs)}/" if self.stamp else ""
