"""A run's results table, which says what was measured, on what, and beside what."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean

from gfmrag.readers.files import write_json, write_text
from gfmrag.store.tables import PASSAGES
from gfmrag.store.view import View
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.stage1_files import read_mark

OURS, FLAT = "gfmrag", "flat search"
UNKNOWN_SPLIT = "test.json"
"""That file often holds a dev split, so where nothing says which, a report names the file."""

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Report:
    """`results` holds figures from 0 to 1, by system and then by metric."""

    dataset: str
    split: str
    questions: int
    documents: int
    models: Mapping[str, str]
    results: Mapping[str, Mapping[str, float]]
    notes: Sequence[str] = ()

    def table(self) -> str:
        metrics = list(dict.fromkeys(name for row in self.results.values() for name in row))
        split = self.split if self.split == UNKNOWN_SPLIT else f"{self.split} split"
        lines = [
            f"{self.dataset}, {split}: {self.questions:,} questions, "
            f"{self.documents:,} documents. Figures are in percent.",
            f"Models: {'; '.join(f'{role}: {name}' for role, name in self.models.items())}.",
            *self.notes,
            "",
            f"| | {' | '.join(metrics)} |",
            "|---" + "|--:" * len(metrics) + "|",
        ]
        for system, row in self.results.items():
            cells = (f"{100 * row[name]:.1f}" if name in row else "" for name in metrics)
            lines.append(f"| {system} | {' | '.join(cells)} |")
        return "\n".join(lines) + "\n"

    def write(self, stem: Path) -> None:
        """Write it as JSON and as Markdown, and log the first system's figures one on a line."""
        for name, value in sorted(next(iter(self.results.values())).items()):
            _LOG.info("%s: %s", name, round(value, 4))
        write_json(stem.with_name(f"{stem.name}.json"), asdict(self), indent=1)
        write_text(path := stem.with_name(f"{stem.name}.md"), self.table())
        _LOG.info("Wrote %s:\n%s", path, self.table())


def index_models(dataset: Dataset, view: View) -> dict[str, str]:
    """Name what built the index."""
    linker = view.linking().linker or "rules"
    readers = read_mark(dataset.stage1).models or {
        "extraction": "rules" + ", and an unnamed model or import" * view.has_readings()
    }
    if dataset.has_own_graph:
        readers = {"extraction": f"imported from {dataset.stage1}"}
    return {"encoder": view.spaces().get(PASSAGES, "none"), **readers, "name linking": linker}


def means(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: fmean(row[name] for row in rows) for name in (rows[0] if rows else ())}
