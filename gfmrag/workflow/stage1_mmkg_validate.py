"""Log the health of a processed/stage1 folder. It only warns."""

import logging

from gfmrag.workflow.common import stage1_files as files
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import Amount, DatasetKeys, Section
from gfmrag.workflow.common.launch import Run, launch

_LOG = logging.getLogger(__name__)


class _Thresholds(Section):
    cross_tier_coverage_warn: Amount
    unresolved_micro_ratio_warn: Amount
    duplicate_micro_ratio_warn: Amount


class Keys(Section):
    dataset: DatasetKeys
    thresholds: _Thresholds


def validate(keys: Keys, run: Run) -> None:
    folder = Dataset.of(keys.dataset).stage1
    macro = files.read_kg(path if (path := folder / files.MACRO_KG).exists() else folder / files.KG)
    facts = files.read_micro_facts(path) if (path := folder / files.MICRO_KG).exists() else []
    links = files.read_holdings(path) if (path := folder / files.CROSS_TIER).exists() else {}
    count = max(len(facts), 1)
    linked = sum(bool(links.get(fact.triple_id)) for fact in facts)
    figures = {
        "macro_triples": len(macro),
        "micro_triples": len(facts),
        "micro_docs": len({fact.doc_id for fact in facts}),
        "cross_tier_coverage": linked / count,
        "empty_micro_ratio": sum(not all(fact.triple) for fact in facts) / count,
        "unresolved_micro_ratio": (len(facts) - linked) / count,
        "duplicate_micro_ratio": (len(facts) - len({(f.doc_id, f.triple) for f in facts})) / count,
    }
    for name, value in figures.items():
        _LOG.info("%s: %s", name, round(value, 4))
    for key, limit in keys.thresholds:
        value = figures[name := key.removesuffix("_warn")]
        if value < limit if name == "cross_tier_coverage" else value > limit:
            _LOG.warning("%s is %.4f, beyond its threshold of %s.", name, value, limit)


if __name__ == "__main__":
    launch("stage1_mmkg_validate", Keys, validate)
