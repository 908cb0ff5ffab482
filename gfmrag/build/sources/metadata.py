"""Remember the metadata that a caller gives to files and folders, so that every sync applies it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gfmrag.build.sources.departures import under
from gfmrag.build.sources.reading import Read
from gfmrag.build.sources.relocation import METADATA
from gfmrag.readers.given import with_given
from gfmrag.store import codec
from gfmrag.store.writer import Writer


@dataclass(frozen=True, slots=True)
class GivenMetadata:
    """What was given for a file wins over its folder's, and that over a folder's further up."""

    by_path: Mapping[str, Mapping[str, Any]]

    def of(self, path: Path) -> dict[str, Any]:
        places = [*reversed(path.parents), path] if self.by_path else []
        each = (self.by_path.get(str(place), {}) for place in places)
        return {key.casefold(): value for own in each for key, value in own.items()}

    def digest(self, path: Path) -> str:
        own = self.of(path)
        return codec.digest(json.dumps(own, sort_keys=True)).hex() if own else ""

    def applied(self, read: Read) -> Read:
        if not (own := self.of(path := read.source.path)):
            return read
        stamp = replace(read.stamp, given=self.digest(path))
        return replace(read, documents=with_given(read.documents, own), stamp=stamp)


def keep_metadata(
    writer: Writer,
    places: Sequence[Path],
    metadata: Mapping[str, Any] | None,
    moved: Mapping[Path, Path],
) -> GivenMetadata:
    """Give places their `metadata`, unless that is None. A renamed one keeps its own."""
    stored = _stored(writer)
    for new, old in moved.items() if stored else ():
        for before, now in zip([old, *old.parents], [new, *new.parents], strict=False):
            is_renamed = old.relative_to(before) == new.relative_to(now)
            if is_renamed and str(before) in stored and not os.path.lexists(before):
                stored.setdefault(str(now), stored[str(before)])
    stored |= {} if metadata is None else dict.fromkeys(map(str, places), metadata)
    _store(writer, stored := {place: own for place, own in stored.items() if own})
    return GivenMetadata(stored)


def forget_metadata(writer: Writer, removed: Sequence[Path]) -> None:
    gone = {*map(str, under(map(Path, stored := _stored(writer)), removed))}
    _store(writer, {place: own for place, own in stored.items() if place not in gone})


def _stored(writer: Writer) -> dict[str, Mapping[str, Any]]:
    return dict(json.loads(writer.state(METADATA) or "{}"))


def _store(writer: Writer, stored: Mapping[str, Mapping[str, Any]]) -> None:
    if (text := json.dumps(stored)) != (writer.state(METADATA) or "{}"):
        writer.set_state(METADATA, text)
