"""The two constructors that `KGIndexer` takes, under the name that DualG-MRAG gives them."""

from gfmrag.workflow.indexer import KGConstructor, QAConstructor

__all__ = ["KGConstructor", "QAConstructor"]
