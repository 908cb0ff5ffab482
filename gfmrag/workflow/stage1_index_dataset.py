"""Index a dataset, and write its processed/stage1 folder."""

from gfmrag.workflow.common.launch import Run, launch
from gfmrag.workflow.stage1.indexer import KGConstructor, KGIndexer, QAConstructor
from gfmrag.workflow.stage1.keys import Stage1


def index_dataset(keys: Stage1, run: Run) -> None:
    constructors = KGConstructor(keys.kg_constructor), QAConstructor(keys.qa_constructor)
    KGIndexer(*constructors, run.progress).index_data(keys.dataset)


if __name__ == "__main__":
    launch("stage1_index_dataset", Stage1, index_dataset)
