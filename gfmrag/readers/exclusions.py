"""The patterns by which the user leaves files out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

ALL = "*"


@dataclass(frozen=True, slots=True)
class Exclusions:
    """Patterns as in .gitignore, by the file or folder with which they were given."""

    patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def covers(self, path: Path, is_folder: bool = False) -> bool:
        """Tell whether a pattern matches the path, or a folder that it is in."""
        for place in (path, *path.parents) if self.patterns else ():
            if own := self.patterns.get(str(place)):
                parts = path.relative_to(place).parts or (() if is_folder else (path.name,))
                names = ("/".join(parts[:n]) for n in range(1, len(parts) + 1))
                marks = ["/"] * (len(parts) - 1) + ["/" * is_folder]
                if any(map(matcher(tuple(own)).is_ignored, map(str.__add__, names, marks))):
                    return True
        return False

    def adding(self, more: Mapping[str, Sequence[str]]) -> "Exclusions":
        own = {p: [*dict.fromkeys([*self.patterns.get(p, ()), *new])] for p, new in more.items()}
        return Exclusions({place: each for place, each in {**self.patterns, **own}.items() if each})

    def without(self, places: Iterable[Path]) -> "Exclusions":
        """Forget the patterns that were given at or below these places."""
        above = set(places)
        return Exclusions(
            {
                place: each
                for place, each in self.patterns.items()
                if above.isdisjoint([Path(place), *Path(place).parents])
            }
        )


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Any:
    from dulwich.ignore import IgnoreFilter

    return IgnoreFilter([each.encode(errors="surrogateescape") for each in patterns])
