"""Number the files and sections of the corpus, and join each file to its successor."""

import numpy as np

from gfmrag.graph import dual
from gfmrag.graph.dual import Mark, Tree
from gfmrag.graph.lists import OwnedLists
from gfmrag.graph.ragged import Array, Ragged, openings


def join_tree(
    stored: Array, headings: OwnedLists, successions: OwnedLists, described_in: Ragged, terms: int
) -> Tree:
    """`stored` has each document's `contents.PLACE`."""
    places = np.full(len(stored), -1, dual.PLACE)
    places["day"] = stored["day"]
    parts = np.flatnonzero(stored["file"])
    keys, file = np.unique(stored["file"][parts], return_inverse=True)
    order = np.argsort(file << 32 | stored["number"][parts], kind="stable")
    parts = parts[order].astype(np.int32)
    places["file"][parts] = file[order]
    files = Ragged.of_runs(file, parts, len(keys))
    by_section = parts[np.argsort(stored["section"][parts], kind="stable")]
    opens = openings(stored["section"][by_section])
    places["section"][by_section] = opens.cumsum() - 1
    sections = Ragged(np.append(np.flatnonzero(opens), [len(parts)]), by_section)

    file, one, other = places["file"], parts[:-1], parts[1:]
    joined = stored["follows"][other] & (file[one] == file[other])
    joined &= stored["number"][other] == stored["number"][one] + 1
    places["next"][one[joined]], places["previous"][other[joined]] = other[joined], one[joined]

    replaced = np.bincount(file[parts], stored["replaced"][parts], len(files)) > 0
    successors = _successors(file, len(files), successions, described_in)
    heading, section = headings.take(by_section[opens])
    return Tree(
        places,
        files,
        sections,
        replaced | (successors >= 0),
        successors,
        Ragged.of_pairs(section, heading["term"], len(sections)),
        Ragged.of_pairs(heading["term"], section, terms),
    )


def _successors(file: Array, files: int, successions: OwnedLists, described_in: Ragged) -> Array:
    successors = np.full(files, -1, np.int32)
    if any(len(each.values) for each in successions.stored):
        stated, owner = successions.take(np.arange(len(file)))
        stated, owner = stated[stated["entity"] >= 0], owner[stated["entity"] >= 0]
        targets, of = described_in.take(stated["entity"])
        ends = np.stack([file[owner[of]], file[targets]])
        old, new = np.where(stated["marks"][of] & Mark.NEWER > 0, ends, ends[::-1])
        successors[old[old != new]] = new[old != new]
    return successors
