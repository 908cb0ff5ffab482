"""From the flags of run_scienceqa_qwen3vl_eval.py to its steps."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from gfmrag.errors import InputError, UsageError
from gfmrag.evaluate.releases.scienceqa import CAPTIONS, PROBLEMS, read_captions, read_problems
from gfmrag.models.calls import Caller
from gfmrag.models.chat_model import ChatModel
from gfmrag.readers.files import parse_json
from gfmrag.settings import ActivationSettings
from gfmrag.store.caches import ReplyStore
from gfmrag.terminal import progress_bars
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import parse, read_section
from gfmrag.workflow.common.model_keys import Llm, Models, Serving, VisionModel
from gfmrag.workflow.common.questions import read_asked
from gfmrag.workflow.common.report import OURS
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.common.stage1_files import MICRO_KG
from gfmrag.workflow.scienceqa import chain
from gfmrag.workflow.scienceqa.answers import Examiner
from gfmrag.workflow.scienceqa.flags import IGNORED
from gfmrag.workflow.scienceqa.ranking import MacroScores
from gfmrag.workflow.stage3.keys import MicroMatcher, PatternActivation, QaPrompt


def _micro_score(given: Namespace) -> Row:
    dataset = _dataset(given)
    if given.micro_kg and given.micro_kg.resolve() != (dataset.stage1 / MICRO_KG).resolve():
        raise UsageError(
            f"The index's own micro graph is matched. Put the file in {dataset.stage1}."
        )
    asked = read_asked(given.test_file) if given.test_file else dataset.test_questions()
    models = Models(Serving(), ChatModel.concurrency)
    settings, parser = _matching(given, models)
    models.check({"patterns": parser})
    folder, k = given.output_dir, given.top_k
    return chain.micro_score(dataset, asked, settings, parser, folder, k, progress_bars)


def _merge(given: Namespace) -> Row:
    paths = given.macro_jsonl, given.micro_jsonl, given.output_jsonl
    summary, report = chain.merge(_dataset(given), *paths, given.top_k, progress_bars)
    report.write(given.output_jsonl.with_suffix(".report"))
    return summary


def _answer(given: Namespace) -> Row:
    template = read_section(QaPrompt, given.prompt_file).template()
    paths = given.input_jsonl, given.output_jsonl
    with _examiner(given, given.output_jsonl.parent) as (examiner, models, about):
        models.check({"answers": examiner})
        return chain.answer(examiner, *paths, template, given.zeroshot, about, progress_bars)


def _judge(given: Namespace) -> Row:
    direct, rag = given.direct_file, given.rag_file
    output = given.output_jsonl or direct.with_name(f"{direct.stem}__vs__{rag.stem}__judge.jsonl")
    outputs = output, given.output_summary or output.with_suffix(".summary.json")
    judging = _judging(given)
    with _examiner(given, output.parent) as (examiner, models, about):
        models.check({"verdicts": examiner})
        return chain.judge(examiner, (direct, rag), outputs, *judging, about, progress_bars)


def _evaluate(given: Namespace) -> Row:
    dataset, folder = _dataset(given), given.output_dir
    micro, merged, direct, rag, verdicts = (
        folder / f"scienceqa_{name}.jsonl"
        for name in ("micro_scores", "merged", "direct_answers", "rag_answers", "judge")
    )
    wanted = chain.read_rows(MacroScores, given.macro_jsonl)
    asked = [each for each in dataset.test_questions() if each.key in wanted]
    if not asked:
        raise InputError(f"{given.macro_jsonl} has no question of {dataset.folder}. Check both.")
    template, judging = read_section(QaPrompt, given.prompt_file).template(), _judging(given)
    with _examiner(given, folder) as (examiner, models, about):
        settings, parser = _matching(given, models)
        models.check({"patterns": parser, "answers": examiner})
        chain.micro_score(
            dataset, asked, settings, parser, folder, given.micro_top_k, progress_bars
        )
        paths = given.macro_jsonl, micro, merged
        _, report = chain.merge(dataset, *paths, given.merge_top_k, progress_bars)
        summaries = {
            name: chain.answer(
                examiner, merged, path, template, path == direct, about, progress_bars
            )
            for name, path in ((OURS, rag), ("no retrieval", direct))
        }
        outputs = verdicts, verdicts.with_suffix(".summary.json")
        final = chain.judge(examiner, (direct, rag), outputs, *judging, about, progress_bars)
    results = dict(report.results)
    for name, summary in (summaries | {"judged between the two": final}).items():
        results[name] = {**results.get(name, {}), **chain.accuracies(summary)}
    names = {"patterns": (parser and parser.name) or "embedded", "answers": about["model_name"]}
    unjudged = final["common_total"] - final["total"]
    notes = [*report.notes, *[f"The judge's row leaves out {unjudged} questions."] * bool(unjudged)]
    report = replace(report, models={**report.models, **names}, results=results, notes=notes)
    report.write(folder / "report")
    return final


def _check(given: Namespace) -> Row:
    """Only see that the model can be had."""
    with _examiner(given, Path()) as (examiner, models, about):
        models.check({"answers": examiner})
    return about


COMMANDS = {
    "check": _check,
    "micro-score": _micro_score,
    "merge": _merge,
    "answer": _answer,
    "judge": _judge,
    "evaluate": _evaluate,
}


def run_command(given: Namespace) -> Row:
    if idle := [f"--{flag}" for flag in IGNORED if vars(given).get(flag.replace("-", "_"))]:
        logging.getLogger(__name__).warning("These flags have no effect: %s.", ", ".join(idle))
    for flag in ("input_jsonl", "macro_jsonl", "micro_jsonl", "direct_file", "rag_file"):
        if (path := getattr(given, flag, None)) and not path.is_file():
            raise InputError(f"{path} is not a file. Check --{flag.replace('_', '-')}.")
    return COMMANDS[given.command](given)


def _dataset(given: Namespace) -> Dataset:
    return Dataset(given.dataset_root, given.data_name)


def _matching(given: Namespace, models: Models) -> tuple[ActivationSettings, ChatModel | None]:
    keys = {k: v for k, v in vars(given).items() if k in PatternActivation.model_fields}
    keys |= {"micro_match_topk": given.graph_topk, "node_doc_anchor_min_chars": 0}
    matcher = read_section(MicroMatcher, given.micro_matcher_config)
    llm = Llm(model_name_or_path=given.llm_model)
    if given.llm_config:
        llm = read_section(Llm, Path(given.llm_config))
    return parse(PatternActivation, keys).settings(matcher), models.llm(llm)


def _judging(given: Namespace) -> tuple[dict[str, str], chain.JudgeLimits]:
    if min(given.start_judged, given.max_judged or 0) < 0:
        raise UsageError("--start-judged and --max-judged cannot be negative.")
    path = given.captions_json or _dataset(given).folder / CAPTIONS
    captions = read_captions(path) if given.captions_json or path.exists() else {}
    return captions, chain.JudgeLimits(given.start_judged, given.max_judged, not given.no_resume)


@contextmanager
def _examiner(given: Namespace, folder: Path) -> Iterator[tuple[Examiner, Models, Row]]:
    """Also yield what summaries say about the run. Replies are cached in `folder`."""
    flags = vars(given) | {"options": parse_json(given.model_options, Path("--model-options"))}
    serving, vision = (
        {key: flags[key] for key in kind.model_fields} for kind in (Serving, VisionModel)
    )
    models = Models(parse(Serving, serving), given.concurrency)
    if not (model := models.local(given.model_name_or_path, parse(VisionModel, vision).sizes)):
        raise UsageError("--model-name-or-path is empty. Name a model.")
    places = filter(None, (given.allowed_local_media_path, _dataset(given).folder))
    found = (place / PROBLEMS for place in places if (place / PROBLEMS).exists())
    path = Path(given.problems_json) if given.problems_json else next(found, None)
    problems = read_problems(path) if path else {}
    about = {"problems_json": path and str(path), "model_name": model.name}
    folder.mkdir(parents=True, exist_ok=True)
    with closing(ReplyStore(folder)) as replies:
        caller = Caller(model, replies)
        yield Examiner(caller, problems, given.image_root, given.max_tokens), models, about
