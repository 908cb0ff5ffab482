"""The patterns by which the user leaves files out."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from gfmrag.text.gitignore import Patterns

ALL = "*"


@dataclass(frozen=True, slots=True)
class Exclusions:
    """Patterns as in .gitignore, by the file or folder with which they were given.

    A walk from above never enters `uploads`, so the patterns from above do not hold there.
    """

    patterns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    uploads: Path | None = None

    def covers(self, path: Path, is_folder: bool = False) -> bool:
        """Tell whether a pattern matches the path, or a folder that it is in."""
        for place in (path, *path.parents) if self.patterns else ():
            if own := self.patterns.get(str(place)):
                parts = path.relative_to(place).parts or (() if is_folder else (path.name,))
                for n in range(1, len(parts) + 1):
                    if matcher(tuple(own)).verdict(
                        "/".join(parts[:n]), is_folder or n < len(parts)
                    ):
                        return True
            if place == self.uploads:
                break
        return False

    def adding(self, more: Mapping[str, Sequence[str]]) -> "Exclusions":
        """A pattern that is given again moves to the end, since the last to match decides."""
        own = {
            place: [*dict.fromkeys([*self.patterns.get(place, ()), *new][::-1])][::-1]
            for place, new in more.items()
        }
        return replace(
            self, patterns={p: each for p, each in {**self.patterns, **own}.items() if each}
        )

    def without(self, places: Iterable[Path]) -> "Exclusions":
        """Forget the patterns that were given at or below these places."""
        above = set(places)
        return replace(
            self,
            patterns={
                place: each
                for place, each in self.patterns.items()
                if above.isdisjoint([Path(place), *Path(place).parents])
            },
        )


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Patterns:
    return Patterns(map(os.fsencode, patterns))
