"""The dual-tier graph as PyTorch Geometric's `HeteroData`."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch_geometric.data import HeteroData

from gfmrag.graph.dual import SpanKind
from gfmrag.graph.lists import SharedLists
from gfmrag.graph.ragged import Array, Ragged, find
from gfmrag.records import Fact
from gfmrag.store.view import View
from gfmrag.text.words import key_of


def hetero_data(view: View) -> HeteroData:
    """Nodes keep the index's numbers. docs/foundation.md lists the types and their attributes."""
    graph, facts = view.graph, list(view.all_facts())
    macro, micro = graph.macro, graph.micro
    data = HeteroData()

    documents = data["document"]
    documents.id = view.ids()
    documents.x = torch.tensor(graph.vectors[:])
    documents.is_table = torch.tensor(graph.documents["table"].copy())
    documents.is_picture = torch.tensor(graph.documents["picture"].copy())

    entities = data["entity"]
    entities.num_nodes = len(macro.keys)
    entities.name = _spellings(view, facts)
    entities.is_name = torch.tensor(macro.named)
    data["entity", "mentioned_in", "document"].edge_index = _pairs(
        macro.mentioned_in, len(macro.keys)
    )
    data["entity", "described_in", "document"].edge_index = _pairs(
        macro.described_in, len(macro.keys)
    )
    data["entity", "equivalent_to", "entity"].edge_index = _pairs(
        macro.equivalents, len(macro.keys)
    )
    _add_macro_facts(data, macro.keys, facts)

    relations = {key_of(fact.relation): fact.relation for fact in facts}
    stated = graph.micro_facts()
    kinds, numbers = stated["relation"], np.arange(len(stated))
    data["fact"].x = torch.tensor(micro.relation_vectors[kinds])
    data["fact"].relation = [relations[key] for key in micro.relation_keys[kinds].tolist()]
    data["fact", "stated_in", "document"].edge_index = _edges(numbers, stated["document"])
    data["fact", "has_head", "entity"].edge_index = _edges(numbers, stated["head"])
    data["fact", "has_tail", "entity"].edge_index = _edges(numbers, stated["tail"])
    data["fact", "linked_to", "entity"].edge_index = _pairs(
        graph.cross_tier_links(stated), len(stated)
    )
    return data


def _add_macro_facts(data: HeteroData, keys: Array, facts: Sequence[Fact]) -> None:
    """Add an edge for each fact of a text whose two ends are entities."""
    stated = [fact for fact in facts if fact.modality == "text" and fact.origin != "alias"]
    heads = find(keys, np.array([key_of(fact.head) for fact in stated], np.uint64))
    tails = find(keys, np.array([key_of(fact.tail) for fact in stated], np.uint64))
    kept = np.flatnonzero((heads >= 0) & (tails >= 0))
    numbers = {id_: number for number, id_ in enumerate(data["document"].id)}
    edges = data["entity", "related_to", "entity"]
    edges.edge_index = _edges(heads[kept], tails[kept])
    edges.relation = [stated[at].relation for at in kept]
    edges.document = torch.tensor([numbers[stated[at].document] for at in kept], dtype=torch.long)


def _spellings(view: View, facts: Sequence[Fact]) -> list[str]:
    """The index keeps only an entity's key, so its spelling comes from where it is written."""
    macro, titles = view.graph.macro, view.titles()
    layout = view.graph.layout(np.arange(len(titles)))
    written = (*titles, *(end for fact in facts for end in (fact.head, fact.tail)))
    by_key = {key_of(name): name for name in reversed(dict.fromkeys(written))}
    names = [by_key.get(key, "") for key in macro.keys.tolist()]
    kinds, mentions = layout.spans["kind"], layout.mentions
    is_quoted = (kinds[layout.mention_span] < SpanKind.TRIPLE) & (
        mentions["start"] < mentions["end"]
    )
    quoted = mentions[is_quoted][["entity", "start", "end"]].tolist()
    for (entity, start, end), span in zip(quoted, layout.mention_span[is_quoted], strict=True):
        if not names[entity]:
            number, in_title = int(layout.span_owner[span]), kinds[span] == SpanKind.TITLE
            names[entity] = (titles[number] if in_title else view.document(number).text)[start:end]
    return names


def _pairs(lists: Ragged | SharedLists, size: int) -> Tensor:
    targets, sources = lists.take(np.arange(size))
    return _edges(sources, targets)


def _edges(sources: ArrayLike, targets: ArrayLike) -> Tensor:
    return torch.from_numpy(np.array([sources, targets], np.int64))
