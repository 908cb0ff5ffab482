"""LlamaIndex's nodes and filters as our records and filters, and back."""

import json
from typing import Any

from llama_index.core.schema import (
    BaseNode,
    MetadataMode,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from llama_index.core.vector_stores.types import FilterCondition, MetadataFilter, MetadataFilters

from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.integrations.hits import Described, content
from gfmrag.records import Record

PARENT = "gfmrag_ref_doc_id"
"""The key in a record's metadata for the id of the document that its node was cut from."""
_REST = "gfmrag_node"
_KEPT = {
    *("excluded_embed_metadata_keys", "excluded_llm_metadata_keys", "relationships"),
    *("start_char_idx", "end_char_idx", "metadata_template", "metadata_separator", "text_template"),
}
_FOR_THE_MODEL = ("title", "source", "page", "place", "path")
_SIGNS = {"==": "=", "in": "=", "nin": "!="} | {s: s for s in ("!=", "<", "<=", ">", ">=")}


def as_record(node: BaseNode) -> Record:
    """Of a related node only the id and type are kept, since each repeats all its metadata."""
    related = {
        kind: [*map(_bare, own)] if isinstance(own, list) else _bare(own)
        for kind, own in node.relationships.items()
    }
    bare = node.model_copy(update={"relationships": related})
    dumped = bare.model_dump(mode="json", include=_KEPT, exclude_defaults=True)
    rest = json.dumps({name: dumped[name] for name in sorted(_KEPT & dumped.keys())})
    source = node.relationships.get(NodeRelationship.SOURCE)
    parent = source.node_id if isinstance(source, RelatedNodeInfo) else node.node_id
    metadata = node.metadata | {PARENT: parent, _REST: rest}
    return Record(node.node_id, node.get_content(MetadataMode.NONE), metadata=metadata, whole=True)


def as_node(record: Record) -> TextNode:
    metadata = {key: own for key, own in record.metadata.items() if key not in (PARENT, _REST)}
    text = "\n".join(filter(None, [record.title, record.text]))
    return TextNode(id_=record.id, text=text, metadata=metadata, **_rest(record))


def found_node(found: Described) -> TextNode:
    """Return a hit with our metadata beside its own. A model is shown only what helps it."""
    metadata = {key: own for key, own in found.metadata.items() if key not in (PARENT, _REST)}
    hidden = [key for key, value in metadata.items() if not (value and key in _FOR_THE_MODEL)]
    if found.chunk and _REST in found.chunk.metadata:
        node = as_node(found.chunk)
        hidden = [key for key in metadata if key not in node.metadata and key != "path"]
        hidden += ["path"] * (not metadata["path"])
        node.metadata = metadata
    else:
        node = TextNode(id_=found.id, text=content(found.hit), metadata=metadata)
    node.excluded_llm_metadata_keys += hidden
    node.excluded_embed_metadata_keys += hidden
    return node


def as_filter(filters: MetadataFilters | None, doc_ids: list[str] | None) -> Filter:
    conditions: dict[str, dict[str, Any]] = {PARENT: {"=": doc_ids}} if doc_ids else {}
    for each in _all_of(filters) if filters else ():
        own, sign = conditions.setdefault(each.key, {}), _SIGNS.get(each.operator.value)
        if sign is None or sign in own:
            raise UsageError(
                f"The filter {each.key} {each.operator.value} cannot be applied. Use each of "
                f"{', '.join(_SIGNS)} at most once for a key."
            )
        own[sign] = each.value
    return Filter(metadata=conditions)


def _all_of(filters: MetadataFilters) -> list[MetadataFilter]:
    if filters.condition not in (None, FilterCondition.AND):
        raise UsageError("Filters can be joined only by AND. For one of several values, use IN.")
    return [
        one
        for each in filters.filters
        for one in (_all_of(each) if isinstance(each, MetadataFilters) else [each])
    ]


def _bare(related: RelatedNodeInfo) -> RelatedNodeInfo:
    return RelatedNodeInfo(node_id=related.node_id, node_type=related.node_type)


def _rest(record: Record) -> dict[str, Any]:
    rest = json.loads(record.metadata.get(_REST, "{}"))
    return {name: value for name, value in rest.items() if name in _KEPT}
