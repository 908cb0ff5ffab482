"""Get the micro graph ready for matching. Its look-up arrays are a part of the index."""

import logging
from typing import ClassVar

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import file_name
from gfmrag.readers.files import write_json
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import DatasetKeys, Fixed, Section
from gfmrag.workflow.common.launch import Run, launch
from gfmrag.workflow.common.stage1_files import MICRO_KG, read_micro_facts
from gfmrag.workflow.stage3.keys import MicroMatcher

_LOG = logging.getLogger(__name__)


class _Input(Section):
    FIXED: ClassVar[Fixed] = {"micro_kg_filename": (MICRO_KG, "Rename the file.")}


class _Output(Section):
    write_summary: bool
    summary_filename: str


class Keys(Section):
    dataset: DatasetKeys
    micro_matcher: MicroMatcher
    input: _Input = _Input()
    output: _Output


def build(keys: Keys, run: Run) -> None:
    dataset = Dataset.of(keys.dataset)
    source = dataset.stage1 / MICRO_KG
    if not (source.exists() and (facts := read_micro_facts(source))):
        raise InputError(
            f"{source} is missing or empty. Run stage1_index_dataset on a dataset with tables or "
            "pictures, with the micro graph on."
        )
    with dataset.searchable(run.progress) as engine:
        summary = {
            "source_micro_kg": str(source),
            "num_micro_triples": len(facts),
            "vector_backend": "gfmrag",
            "node_collection": "micro.node_postings",
            "relation_collection": "micro.relation_vectors",
            "faiss_storage_dir": str(engine.folder),
        }
    if keys.output.write_summary:
        write_json(dataset.stage1 / file_name(keys.output.summary_filename), summary, indent=1)
    _LOG.info(
        "%d micro facts are ready for matching in %s. Stage 1 builds the matcher, so this command "
        "and its micro_matcher keys have no effect beyond the summary.",
        len(facts),
        dataset.index,
    )


if __name__ == "__main__":
    launch("stage1_build_micro_matcher_index", Keys, build)
