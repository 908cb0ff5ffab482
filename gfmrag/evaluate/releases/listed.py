"""Rebuild the multi-hop sets that were measured, from their lists of ids."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gfmrag.errors import InputError
from gfmrag.evaluate.releases import paragraphs
from gfmrag.evaluate.releases.ottqa import OttQA
from gfmrag.evaluate.releases.pool import Example, RetrievalSet, pooled
from gfmrag.readers.files import read_text

LOG = logging.getLogger(__name__)

Read = Callable[[str], Iterable[Example]]
"""Gives the questions of a split."""


def evaluation_set(name: str, release: Path, read: Read, lists: Path) -> RetrievalSet:
    path = lists / f"{name}.txt"
    if name != "2wiki":
        return _pooled_set(read, path, "test")
    # Its ids are places in HippoRAG's sample, and its corpus is that of the whole sample.
    sample = [
        replace(example, id=f"{name}-{place}")
        for place, example in enumerate(paragraphs.read_hipporag_2wiki(release))
    ]
    return RetrievalSet(_chosen({e.id: e for e in sample}, _ids(path), path), pooled(sample))


def training_set(name: str, read: Read, lists: Path) -> RetrievalSet:
    return _pooled_set(read, lists / f"{name}_train.txt", "train")


def large_set(test: RetrievalSet, ottqa: OttQA, lists: Path) -> RetrievalSet:
    tables = _ids(lists / "ottqa_large_tables.txt")
    return replace(test, corpus=test.corpus | ottqa.with_passages(tables))


def _pooled_set(read: Read, path: Path, split: str) -> RetrievalSet:
    """The release's train split is large, so it is read only for ids that dev lacks."""
    wanted = _ids(path)
    absent = set(wanted)
    found: dict[str, Example] = {}
    for source in ("dev", "train"):
        if absent:
            found |= {example.id: example for example in read(source) if example.id in absent}
            absent -= found.keys()
    examples = _chosen(found, wanted, path)
    return RetrievalSet(examples, pooled(found.values()), split)


def _chosen(found: dict[str, Example], wanted: Sequence[str], path: Path) -> list[Example]:
    """Keep the list's order, which says which half of the set a question is in."""
    examples = [found[id_] for id_ in wanted if id_ in found and found[id_].gold]
    if not examples:
        raise InputError(f"The release has none of the questions in {path}. Give the right list.")
    if len(examples) < len(wanted):
        LOG.warning(
            "Only %d of the %d questions in %s are in the release with their gold documents.",
            *(len(examples), len(wanted), path),
        )
    return examples


def _ids(path: Path) -> list[str]:
    return list(dict.fromkeys(read_text(path).split()))
