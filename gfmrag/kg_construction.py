"""The two constructors that `KGIndexer` takes, under the name that DualG-MRAG gives them."""

from gfmrag.workflow.stage1.indexer import KGConstructor, QAConstructor

__all__ = ["KGConstructor", "QAConstructor"]
