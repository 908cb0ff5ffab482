"""Write an index out as a processed/stage1 folder."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from hashlib import md5
from pathlib import Path
from typing import Any

import regex

from gfmrag.graph.entities import EntityGraph
from gfmrag.readers.datasets.raw import Media
from gfmrag.readers.files import read_records, write_json, write_text
from gfmrag.records import Fact
from gfmrag.store.view import View
from gfmrag.text.words import key_of
from gfmrag.workflow.common import stage1_files as files
from gfmrag.workflow.common.datasets import Dataset

_NOT_KEPT = regex.compile(r"(?<=\p{L})(?:\+\+|#)(?!\w)(*SKIP)(*FAIL)|[^\p{L}\p{N}\p{M} ]")
_CONFIDENCE = {"cell": 0.8, "model": 0.7}
_CAPTION_CONFIDENCE = 0.5


def exported(name: str) -> str:
    """Normalise as DualG-MRAG does, but keep the letters of all scripts, and C++ and C#."""
    return _NOT_KEPT.sub(" ", name.lower()).strip()


def export(
    view: View,
    graph: EntityGraph,
    questions: Mapping[Path, Sequence[Sequence[str]]],
    mark: files.Mark,
    dataset: Dataset,
) -> dict[str, Any]:
    """Write every file, and return the statistics.

    `questions` gives each file of raw questions the entities of each of its rows.
    """
    folder = dataset.stage1
    # First, so that a folder that is left half written is not taken for the truth.
    write_json(folder / files.EXPORT_MARK, mark.model_dump())
    plain, key = cache(exported), cache(key_of)
    names, relations = graph.names.all(), graph.relations.all()
    spelt = [(names[h], relations[r], names[t]) for h, r, t in graph.triples.tolist()]
    spelt = [triple for triple in spelt if all(map(plain, triple))]
    in_kg = {key(name): plain(name) for triple in spelt for name in triple[::2]}
    facts = list(view.all_facts())
    micro = [fact for fact in facts if fact.modality != "text"]
    only_micro = {(key(fact.head), key(fact.tail)) for fact in micro}
    only_micro -= {(key(fact.head), key(fact.tail)) for fact in facts if fact.modality == "text"}
    macro = [triple for triple in spelt if (key(triple[0]), key(triple[2])) not in only_micro]
    for name, triples in ((files.KG, spelt), (files.MACRO_KG, macro)):
        _write_lines(folder / name, (",".join(map(plain, triple)) for triple in triples))

    def known(entities: Iterable[str]) -> list[str]:
        return sorted({in_kg[key(name)] for name in entities if key(name) in in_kg})

    branches: list[dict[str, list[str]]] = [{}, {}]
    for number, id_ in enumerate(graph.documents.all()):
        branches[int(graph.is_picture[number])][id_] = known(names[e] for e in graph.held[number])
    write_json(folder / files.TEXT_ENTITIES, branches[0])
    write_json(folder / files.IMAGE_ENTITIES, branches[1])
    for split in ("train.json", "test.json"):
        (folder / split).unlink(missing_ok=True)
    for path, entities in questions.items():
        rows = read_records(path)
        for row, named in zip(rows, entities, strict=True):
            gold = (branches[0].get(str(id_), []) for id_ in row.get("supporting_facts") or ())
            row["question_entities"] = known(named)
            row["supporting_entities"] = [name for held in gold for name in held]
        write_json(folder / path.name, rows)
    return _export_micro(view, micro, in_kg, dataset)


def _export_micro(
    view: View, facts: Sequence[Fact], in_kg: Mapping[int, str], dataset: Dataset
) -> dict[str, Any]:
    folder = dataset.stage1
    stated, keys = view.graph.micro_facts(), view.graph.macro.keys
    cross_tier = view.graph.cross_tier_links(stated)
    ends = zip(*(keys[stated[end]].tolist() for end in ("head", "tail")), strict=True)
    linked = {pair: number for number, pair in enumerate(ends)}
    rows, links, inverse = {}, {}, defaultdict(list)
    for fact, row in _micro_rows(facts, dataset.media()):
        id_ = row["triple_id"]
        if (
            id_ not in rows
            and (at := linked.get((key_of(fact.head), key_of(fact.tail)))) is not None
        ):
            if names := sorted({in_kg[k] for k in keys[cross_tier[at]].tolist() if k in in_kg}):
                links[id_] = names
            for name in names:
                inverse[name].append(id_)
        rows[id_] = row
    _write_lines(
        folder / files.MICRO_KG, (json.dumps(row, ensure_ascii=False) for row in rows.values())
    )
    documents = len(view.graph.rows)
    stats = {
        "num_docs": documents,
        "num_docs_with_micro_triples": len({row["doc_id"] for row in rows.values()}),
        "num_micro_triples": len(rows),
        "num_aligned_micro_triples": len(links),
        "cross_tier_coverage": len(links) / max(len(rows), 1),
        "avg_micro_triples_per_doc": len(rows) / max(documents, 1),
    }
    write_json(folder / files.CROSS_TIER, links)
    write_json(folder / "entity2micro.json", inverse)
    write_json(folder / "mmkg_stats.json", stats if rows else {}, indent=1)
    return stats


def _micro_rows(
    facts: Sequence[Fact], media: Mapping[str, Media]
) -> Iterator[tuple[Fact, dict[str, Any]]]:
    for fact in facts:
        head, relation, tail = map(exported, (fact.head, fact.relation, fact.tail))
        if not (head and relation and tail):
            continue
        source = _source(fact, media.get(fact.document) or Media())
        parts = fact.document, fact.modality, head, relation, tail, source
        digest = md5("|".join(parts).encode(), usedforsecurity=False).hexdigest()
        fields = "doc_id", "modality", "head", "relation", "tail", "source_ref"
        confidence = _CONFIDENCE.get(fact.origin, _CAPTION_CONFIDENCE)
        yield (
            fact,
            {
                "triple_id": digest,
                **dict(zip(fields, parts, strict=True)),
                "confidence": confidence,
            },
        )


def _source(fact: Fact, media: Media) -> str:
    """Return a picture's path, or a table's id and row. A fact counts rows through all tables."""
    if not fact.cell:
        return next((image.path for image in media.images if image.path), fact.document)
    row = fact.cell[0]
    for table in media.tables:
        if row < len(table.rows):
            return f"{table.id or fact.document}#row{row}"
        row -= len(table.rows)
    return fact.document


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in dict.fromkeys(lines)))
