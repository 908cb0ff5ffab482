"""The steps of run_scienceqa_qwen3vl_eval.py, from files to files. Each returns its summary."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from gfmrag.answer.templates import Template
from gfmrag.errors import InputError, ModelCallError
from gfmrag.models.chat_model import ChatModel
from gfmrag.readers.files import read_records, read_text, validated, write_json
from gfmrag.records import Progress
from gfmrag.settings import ActivationSettings
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.questions import Asked
from gfmrag.workflow.common.report import OURS, Report, index_models
from gfmrag.workflow.common.row_file import Row, RowFile, digest, settings_of, write_rows
from gfmrag.workflow.scienceqa import ranking
from gfmrag.workflow.scienceqa.answers import (
    Answered,
    Examiner,
    Merged,
    answer_summary,
    judge_summary,
)
from gfmrag.workflow.stage3.predictions import parse_patterns

A = TypeVar("A", bound=Asked)


@dataclass(frozen=True, slots=True)
class JudgeLimits:
    """Of the questions that need a judge, pass over `start`, and judge at most `most` more."""

    start: int = 0
    most: int | None = None
    resume: bool = True


def read_rows(kind: type[A], path: Path) -> dict[str, A]:
    expected = "the rows that the step before this one writes"
    rows: list[A] = validated(list[kind], read_records(path), path, expected)  # type: ignore[valid-type]
    if not rows:
        raise InputError(f"{path} is empty. It must hold {expected}.")
    return {row.key: row for row in rows}


def micro_score(
    dataset: Dataset,
    asked: Sequence[Asked],
    settings: ActivationSettings,
    model: ChatModel | None,
    folder: Path,
    k: int,
    progress: Progress,
) -> Row:
    with dataset.searchable(progress) as engine, engine.searcher() as searcher:
        patterns, facts = {}, searcher.view.graph.micro.size
        if facts and (caller := engine.caller(model)):
            texts = {each.key: ranking.with_choices(each) for each in asked}
            patterns = parse_patterns(texts, caller, progress)
        rows = []
        for pair in ranking.micro_rows(asked, patterns, searcher, settings, k):
            rows.append(pair)
            progress("Matching", len(rows), len(asked))
    paths = [folder / f"scienceqa_micro_{name}.jsonl" for name in ("queries", "scores")]
    for path, column in zip(paths, zip(*rows, strict=True), strict=True):
        write_rows(path, column)
    return {
        "total": len(rows),
        "micro_facts": facts,
        "with_micro_scores": sum(bool(scores["micro_ranking"]) for _, scores in rows),
        "queries_jsonl": str(paths[0]),
        "output_jsonl": str(paths[1]),
    }


def merge(
    dataset: Dataset, macro: Path, micro: Path, output: Path, k: int, progress: Progress
) -> tuple[Row, Report]:
    by_macro, by_micro = (
        read_rows(ranking.MacroScores, macro),
        read_rows(ranking.MicroScores, micro),
    )
    skills = {each.key: each.skill for each in dataset.test_questions()}
    asked = [row.model_copy(update={"skill": skills.get(key, "")}) for key, row in by_macro.items()]
    with dataset.searchable(progress) as engine, engine.searcher() as searcher:
        view = searcher.view
        rows = [ranking.merged_row(row, by_micro.get(row.key), view, k) for row in asked]
        write_rows(output, rows)
        tops = {
            OURS: [row["top1_doc_id"] for row in rows],
            "macro scores alone": [next((d.doc_id for d in q.macro_ranking), None) for q in asked],
        }
        results = ranking.skill_proxy(dataset, asked, tops, searcher)
        models = {"scorer": _scorer_of(macro), **index_models(dataset, view)}
        report = Report(
            dataset.name, "test", len(rows), len(view.graph.rows), models, results, [ranking.PROXY]
        )
    return {"total": len(rows), "output_jsonl": str(output), "proxy": results}, report


def answer(
    examiner: Examiner,
    source: Path,
    output: Path,
    template: Template,
    zeroshot: bool,
    about: Mapping[str, Any],
    progress: Progress,
) -> Row:
    """`about` goes into the summary."""
    asked = read_rows(Merged, source)
    examiner.check_pictures(asked.values())
    settings = {"prompt": repr(template), "zeroshot": zeroshot, "input": _digest(source)}
    file = RowFile(output, settings | _of_model(examiner))
    waiting = [row for key, row in asked.items() if key not in file.rows]
    _fill(file, examiner.answer(waiting, template, zeroshot), len(waiting), "Answering", progress)
    rows = file.arrange(asked)
    summary = answer_summary(rows) | {"zeroshot": zeroshot, "output_jsonl": str(output), **about}
    write_json(output.with_suffix(".summary.json"), summary, indent=1)
    _check_finished(len(asked) - len(rows))
    return summary


def judge(
    examiner: Examiner,
    sources: tuple[Path, Path],
    outputs: tuple[Path, Path],
    captions: Mapping[str, str],
    limits: JudgeLimits,
    about: Mapping[str, Any],
    progress: Progress,
) -> Row:
    """`sources` are the direct and the retrieval answers, `outputs` the rows and the summary."""
    direct, rag = (read_rows(Answered, path) for path in sources)
    if not (pairs := {key: (direct[key], rag[key]) for key in direct if key in rag}):
        raise InputError(f"{sources[0]} and {sources[1]} share no question. Check the paths.")
    examiner.check_pictures(pair[1] for pair in pairs.values())
    if not limits.resume:
        outputs[0].unlink(missing_ok=True)
    file = RowFile(
        outputs[0], {"input": [*map(_digest, sources)]} | _of_model(examiner), adopt=True
    )
    skipped = len(pairs.keys() & file.rows.keys())
    differing = [key for key, (one, other) in pairs.items() if one.index != other.index]
    agreed = [key for key in pairs.keys() - differing if key not in file.rows]
    file.add(examiner.agreed(*pairs[key]) for key in agreed)
    waiting = [pairs[key] for key in differing[limits.start :] if key not in file.rows][
        : limits.most
    ]
    done = _fill(file, examiner.judge(waiting, captions), len(waiting), "Judging", progress)
    summary = judge_summary(file.arrange(pairs)) | {
        "common_total": len(pairs),
        "judge_needed_count": len(differing),
        "resume_skipped_count": skipped,
        "auto_written_now": len(agreed),
        "judge_requested_now": len(waiting),
        "judge_processed_now": done,
        "direct_file": str(sources[0]),
        "rag_file": str(sources[1]),
        "output_jsonl": str(outputs[0]),
        "start_judged": limits.start,
        "max_judged": limits.most,
        **about,
    }
    write_json(outputs[1], summary, indent=1)
    _check_finished(len(waiting) - done)
    return summary


def accuracies(summary: Row) -> dict[str, float]:
    """Return the accuracy of an answer's or a judge's summary, overall and by bucket."""
    tables = (summary[f"{facet}_accuracy"] for facet in ("subject", "modality", "grade"))
    overall = summary["accuracy" if "accuracy" in summary else "final_accuracy"]
    return {"accuracy": overall} | {n: b["accuracy"] for table in tables for n, b in table.items()}


def _fill(file: RowFile, rows: Iterable[Row], total: int, task: str, progress: Progress) -> int:
    done = 0
    for done, row in enumerate(rows, 1):
        file.add([row])
        progress(task, done, total)
    return done


def _check_finished(failed: int) -> None:
    if failed:
        raise ModelCallError(f"The model failed on {failed:,} questions. Run again to finish them.")


def _of_model(examiner: Examiner) -> Row:
    model = examiner.caller.model
    pictures = examiner.image_root, model.picture_side
    return {
        "model": model.name,
        "limit on tokens": examiner.max_tokens,
        "picture setting": pictures,
    }


def _digest(path: Path) -> str:
    return digest(read_text(path))


def _scorer_of(macro: Path) -> str:
    return str(settings_of(macro).get("graph_retriever", {}).get("model_path", f"that of {macro}"))
