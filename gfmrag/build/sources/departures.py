"""Tell which sources have left for good, which have moved, and which are only out of reach."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfmrag.build.sources.stamps import Stamp, fingerprint
from gfmrag.build.sources.uploaded import is_private, mark_of
from gfmrag.readers.walk import Found, display_name
from gfmrag.records import SourceReport, Status
from gfmrag.store.tables import StoredSource


@dataclass(frozen=True, slots=True)
class Departures:
    """What a walk says of the sources that it did not find.

    Attributes:
        gone: those to take out of the index, among them all that have moved.
        moved: the old path of each new source that has one.
        absent: those that stay, under the file or folder that is missing or empty.
    """

    gone: set[Path]
    moved: dict[Path, Path]
    absent: dict[Path, list[Path]]

    @classmethod
    def of(
        cls,
        known: Mapping[Path, StoredSource],
        stamps: Mapping[Path, Stamp],
        found: Found,
        index: Path,
    ) -> "Departures":
        walked = under(known, found.roots)
        gone = _unfound(walked, known, found, index)
        unwanted = under(walked, found.left_out) - found.sources.keys()
        absent = _emptied(gone - found.captions - unwanted, known, found)
        gone = (gone - {path for paths in absent.values() for path in paths}) | unwanted
        for path in sorted(known.keys() - walked):
            if not os.path.lexists(path):
                absent.setdefault(_missing_place(known[path]), []).append(path)

        # What a client sends is its own, however like one of the server's files it is.
        new = sorted(found.sources.keys() - known.keys()) if gone or absent else []
        new = [path for path in new if not mark_of(index, path)]
        # Nor has a restricted writer's file moved, or a copy of it would become that writer's.
        stamps = {path: stamp for path, stamp in stamps.items() if not is_private(index, path)}
        copies: dict[str, list[Path]] = {}
        for path in new:
            copies.setdefault(fingerprint(path), []).append(path)
        moved = _copied(gone, stamps, copies)
        for place, paths in list(absent.items()):
            # Copies of some files say nothing of a share that is unmounted.
            copied = _copied(paths, stamps, copies)
            is_renamed = any(stamps[old].is_of_file(old, path) for path, old in copied.items())
            if is_renamed or len(copied) == len(paths):
                moved |= _edited_on_the_way(place, paths, copied, new) | copied
                absent[place] = sorted(set(paths).difference(moved.values()))
        return cls(gone | set(moved.values()), moved, {p: s for p, s in absent.items() if s})

    def reports(self, roots: Sequence[Path]) -> list[SourceReport]:
        """One that lies where the user asked us to look has failed; the others are missing."""
        reports, asked_for = [], under(self.absent, roots)
        for place, paths in self.absent.items():
            name = display_name(place)
            held = (
                "it" if paths == [place] else f"its {len(paths):,} source{'s' * (len(paths) > 1)}"
            )
            command = f"gfmrag remove {shlex.quote(f'./{name}' if name[0] in '-~' else name)}"
            state = "is empty, as an unmounted share is" if os.path.lexists(place) else "has gone"
            message = f"It {state}, and the index keeps {held}. To change that: {command}"
            status: Status = "failed" if place in asked_for else "missing"
            reports.append(SourceReport(name, status, message=message))
        return reports


def under(paths: Iterable[Path], folders: Sequence[Path]) -> set[Path]:
    above = set(folders)
    return {path for path in paths if path in above or not above.isdisjoint(path.parents)}


def _unfound(
    walked: set[Path], known: Mapping[Path, StoredSource], found: Found, index: Path
) -> set[Path]:
    """A walk passes over hidden files, uploads and what is beside a dataset, which may all stay."""
    unfound = walked - found.sources.keys() - under(known, found.unreadable)
    hidden = {path for path in unfound if any(part[0] == "." for part in path.parts[1:])}
    hidden |= under(unfound, [index])
    hidden |= {p for p in unfound if any(above in found.sources for above in p.parents)}
    return (unfound - {path for path in hidden if path.exists()}) | (found.captions & known.keys())


def _emptied(
    unfound: set[Path], known: Mapping[Path, StoredSource], found: Found
) -> dict[Path, list[Path]]:
    """Return the folders that have lost everything at once, each with what it held.

    Below the folder that was given, the loss of a single file is taken for a deletion.
    """
    seen = [*found.sources, *found.left_out] if unfound else []
    filled = {each for path in seen for each in (path, *path.parents)}
    barren = set(found.roots).difference(filled)
    places: dict[Path, list[Path]] = {}
    for path in sorted(unfound):
        root = next((each for each in (*reversed(path.parents), path) if each in barren), None)
        places.setdefault(root or _nearest_present(path), []).append(path)
    return {
        place: paths
        for place, paths in places.items()
        if place in barren or (_is_empty(place) and (len(paths) > 1 or place in known))
    }


def _missing_place(source: StoredSource) -> Path:
    """Return the widest part of its root that is missing or empty."""
    present = _nearest_present(source.path)
    if not present.is_relative_to(source.root):
        return source.root
    return present if _is_empty(present) else present / source.path.relative_to(present).parts[0]


def _nearest_present(path: Path) -> Path:
    return next((each for each in (path, *path.parents) if os.path.lexists(each)), path)


def _is_empty(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return all(entry.name[0] == "." for entry in entries)
    except OSError:
        return False


def _copied(
    paths: Iterable[Path], stamps: Mapping[Path, Stamp], copies: Mapping[str, list[Path]]
) -> dict[Path, Path]:
    """Pair new sources with old ones of the same content, first those of the same name."""
    pairs: dict[Path, Path] = {}
    for old in sorted(paths):
        content = stamps[old].fingerprint(old) if old in stamps else ""
        free = [new for new in copies.get(content, ()) if content and new not in pairs]
        if free:
            pairs[next((new for new in free if new.name == old.name), free[0])] = old
    return pairs


def _edited_on_the_way(
    place: Path, paths: Sequence[Path], copied: Mapping[Path, Path], new: Iterable[Path]
) -> dict[Path, Path]:
    """Pair the other files of a moved folder by their places in it."""
    targets = set()
    for path, old in copied.items():
        inside = old.relative_to(place).parts
        if inside and path.parts[-len(inside) :] == inside:
            targets.add(path.parents[len(inside) - 1])
    free, rest = set(new).difference(copied), set(paths).difference(copied.values())
    pairs = ((target / old.relative_to(place), old) for target in targets for old in rest)
    return {path: old for path, old in pairs if path in free}
