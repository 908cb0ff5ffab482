"""Number the files and sections of the corpus, and join each file to its successor."""

import numpy as np

from gfmrag.graph import dual
from gfmrag.graph.dual import Layout, MacroGraph, Mark, Tree
from gfmrag.graph.ragged import Array, Ragged, find


def derive_tree(analysed: Array, layout: Layout, macro: MacroGraph, terms: Array) -> Tree:
    """`analysed` has each document's record of `analysis.DOCUMENT`."""
    places = np.full(len(analysed), -1, dual.PLACE)
    places["day"] = analysed["day"]
    parts = np.flatnonzero(analysed["file"])
    parts = parts[np.lexsort((analysed["number"][parts], analysed["file"][parts]))]
    groups = []
    for level in ("file", "section"):
        keys, places[level][parts] = np.unique(analysed[level][parts], return_inverse=True)
        groups.append(Ragged.group(places[level][parts], parts.astype(np.int32), len(keys)))
    one, other = parts[:-1], parts[1:]
    joined = analysed["follows"][other] & (places["file"][one] == places["file"][other])
    joined &= analysed["number"][other] == analysed["number"][one] + 1
    places["next"][one[joined]], places["previous"][other[joined]] = other[joined], one[joined]

    file, count = places["file"], len(groups[0].starts) - 1
    successors, replaced = np.full(count, -1, np.int32), np.zeros(count, bool)
    replaced[file[parts]] = np.bincount(file[parts], analysed["replaced"][parts])[file[parts]] > 0
    stated = macro.mentions[macro.mentions["marks"] & (Mark.NEWER | Mark.OLDER) > 0]
    targets, of = macro.described_in.take(stated["entity"])
    ends = np.stack([file[layout.spans["document"][stated["span"][of]]], file[targets]])
    old, new = np.where(stated["marks"][of] & Mark.NEWER > 0, ends, ends[::-1])
    successors[old[old != new]] = new[old != new]
    files, sections = groups
    headings = _headings(analysed["heading"][sections.values[sections.starts[:-1]]], terms)
    return Tree(places, files, sections, replaced | (successors >= 0), successors, *headings)


def _headings(keys: Array, terms: Array) -> tuple[Ragged, Ragged]:
    section, column = np.nonzero(keys)
    term = find(terms, keys[section, column])
    section, term = section[term >= 0], term[term >= 0]
    return Ragged.of_pairs(section, term, len(keys)), Ragged.of_pairs(term, section, len(terms))
