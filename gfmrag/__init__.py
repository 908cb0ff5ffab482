"""Multimodal graph retrieval that shows the chain of evidence behind each result."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gfmrag.errors import (
        BusyError,
        EncoderMismatchError,
        GfmragError,
        InputError,
        ModelCallError,
        ModelUnavailableError,
        NotFoundError,
        StoreError,
        UsageError,
        WorkerError,
    )
    from gfmrag.filters import Filter
    from gfmrag.index import Index
    from gfmrag.models.chat_model import ChatModel
    from gfmrag.plan_records import PlannerTraining
    from gfmrag.records import Answer, Chain, Fact, FoundFact, Hit, SearchResult, Step
    from gfmrag.settings import AnswerOptions, Checkpoint, FactOptions, MediaOptions
    from gfmrag.workflow.indexer import KGIndexer
    from gfmrag.workflow.retriever import GFMRetriever

__all__ = [
    "Answer",
    "AnswerOptions",
    "BusyError",
    "Chain",
    "ChatModel",
    "Checkpoint",
    "EncoderMismatchError",
    "Fact",
    "FactOptions",
    "Filter",
    "FoundFact",
    "GFMRetriever",
    "GfmragError",
    "Hit",
    "Index",
    "InputError",
    "KGIndexer",
    "MediaOptions",
    "ModelCallError",
    "ModelUnavailableError",
    "NotFoundError",
    "PlannerTraining",
    "SearchResult",
    "Step",
    "StoreError",
    "UsageError",
    "WorkerError",
]
_HOMES = {
    "Index": "index",
    "ChatModel": "models.chat_model",
    "AnswerOptions": "settings",
    "Checkpoint": "settings",
    "FactOptions": "settings",
    "Filter": "filters",
    "PlannerTraining": "plan_records",
    "MediaOptions": "settings",
    "GFMRetriever": "workflow.retriever",
    "KGIndexer": "workflow.indexer",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `gfmrag --help` loads neither NumPy nor a model."""
    if name not in __all__:
        raise AttributeError(f"module 'gfmrag' has no attribute {name!r}")
    home = _HOMES.get(name, "errors" if name.endswith("Error") else "records")
    return getattr(import_module(f"gfmrag.{home}"), name)
