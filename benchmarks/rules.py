"""Print what changes when each hand-set rule is taken away. See docs/retrieval.md.

Nothing is trained again. Name sets to run only those.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from random import Random
from typing import Any, TypeVar
from unittest.mock import patch

import numpy as np

from benchmarks.facts import PathQuestion, kamr, read_paths
from benchmarks.field import Labelled, Place, field_sets
from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index, SearchResult
from gfmrag.answer.reader.head import Head
from gfmrag.evaluate.recall import recall_at
from gfmrag.graph.ragged import Array, top
from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import Hit, Question
from gfmrag.retrieve.paths.endpoint import choose_endpoint
from gfmrag.retrieve.rerank import reranked
from gfmrag.settings import DEFAULT_READER, SearchSettings
from gfmrag.text.words import split_words
from gfmrag.train.reader.cached import CachedScorer
from gfmrag.train.wording import with_typo

T = TypeVar("T")
Patches = Mapping[str, object]
Shares = Sequence[float | None]
"""What one question scores on each measure, or None where it does not count."""

_FIELD = ("office", "chats", "helpdesk", "prose", "code", "filings", "sheets")
_WORDINGS: dict[str, Callable[[str], str]] = {
    "typo": lambda text: with_typo(text, Random(text)),
    "lower": str.lower,
}


@dataclass(frozen=True, slots=True)
class Table:
    """Each rule has a name, its sets (each with any `+wording`), and the patches that undo it."""

    heading: str
    measure: Callable[[Index, Any], Shares]
    questions: int
    rules: Sequence[tuple[str, str, Patches]]


def recall(index: Index, asked: Labelled | Question, rerank: bool = False) -> Shares:
    if isinstance(asked, Labelled):
        search = partial(index.search, where=asked.where, history=asked.history, rerank=rerank)
        hits = search(asked.question, 5).hits
        return [asked.found(hits[:k]) if asked.places else None for k in (2, 5)]
    hits = index.search(asked.text, 5, rerank=rerank).hits
    return [recall_at(hits, asked.supporting, k) for k in (2, 5)]


def best_path(index: Index, asked: Question) -> Shares:
    """A comparison has no one path, so does not count."""
    if "comparison" in asked.type:
        return None, None, None
    if not (paths := index.search(asked.text, 5).paths):
        return 0, 0, 0
    passed, gold, quote = set(paths[0].documents), set(asked.supporting), paths[0].steps[-1].quote
    holds = any(_spaced(answer) in _spaced(quote or "") for answer in asked.answers or ())
    return passed == gold, passed >= gold, holds


def reading(index: Index, asked: Labelled | Question) -> Shares:
    if isinstance(asked, Question):  # at no file's place, so only the known answer is right
        asked = Labelled(asked.text, (asked.answers or ("",))[0], (Place(""),), None)
    answer = index.ask(asked.question, where=asked.where, history=asked.history)
    is_right = asked.is_right(answer)
    return (
        is_right if asked.places else None,
        is_right if answer.answered else None,
        None if asked.places else not answer.answered,
    )


def fact_recall(index: Index, asked: PathQuestion) -> Shares:
    facts = kamr(index)(asked.question, 50)
    return [asked.gold.issubset(facts[:k]) for k in (10, 50)]


def _spaced(text: str) -> str:
    return f" {' '.join(word.folded for word in split_words(text))} "


def _in(module: str) -> Callable[..., Patches]:
    return lambda **values: {f"gfmrag.{module}.{name}": value for name, value in values.items()}


def _settings(**changes: Any) -> Patches:
    return _in("retrieve.searcher")(SearchSettings=partial(SearchSettings, **changes))


def _always(value: object) -> Callable[..., object]:
    return lambda *_, **__: value


def _all_as_prose(result: SearchResult, logits: Array) -> tuple[Hit, ...]:
    hits = tuple(replace(hit, kind="text") for hit in result.hits)
    return reranked(replace(result, hits=hits), logits)


def _best_three(words: Head, features: Mapping[str, Array], _: int) -> Array:
    return top(words.logits(features).mean(0), 3)


flat, network, rerank = _in("retrieve.flat"), _in("gnn.compact.network"), _in("retrieve.rerank")
spelling, parsing = _in("retrieve.query.spelling"), _in("retrieve.query.parsing")
candidates, selection = _in("retrieve.compact.candidates"), _in("retrieve.paths.selection")
endpoint, steps = _in("retrieve.paths.endpoint"), _in("retrieve.paths.steps")
answering, choice = _in("answer.reader.answering"), _in("answer.reader.choice")
head, chains = _in("answer.reader.head"), _in("answer.reader.chains")
statements, expansion = _in("answer.reader.statements"), _in("retrieve.kamr.expansion")
context = _in("retrieve.compact.context")

_HOPS, _PATHS, _TALK = "musique ottqa", "2wiki musique ottqa", "office chats"
_RANKING = (
    ("Typos", "musique+typo ottqa+typo xquad_ru+typo", spelling(_MOST_TYPOS=0)),
    ("Roots in BM25", "musique tatqa xquad_ru", flat(_KIN_WEIGHT=0)),
    ("Roots in spans", _HOPS, _in("retrieve.evidence")(KIN=1)),
    ("Trust in the encoder", "xquad_ru xquad_zh", flat(_LEAST_TRUST=1)),
    ("Names in lower case", "musique+lower ottqa+lower", parsing(_USUALLY_A_NAME=1)),
    ("Flat seeds", "musique tatqa", _settings(flat_seeds=10)),
    ("Seeds by kind", "mmqa ottqa", _settings(seeds_per_kind=0)),
    ("Faint seeds", "mmqa ottqa", candidates(_FAINT=-inf)),
    ("Named seeds", "musique mmqa", _settings(documents_per_name=0)),
    ("Expansion", _HOPS, _settings(frontiers=())),
    ("Second step", _HOPS, _settings(frontiers=(8,))),
    ("Leaders", _HOPS, candidates(_LEADERS=0)),
    ("Worth of a neighbour", _HOPS, candidates(_SPREAD=0, _NEW_TERMS=0, _DENSE=0, _ABOUT=0)),
    ("Links per document", "ottqa", candidates(_LINKS_PER_DOCUMENT=10**6)),
    ("Hubs", _HOPS, _settings(hub=10**6)),
    ("Spans per document", _HOPS, _settings(spans_per_document=10**6)),
    ("Flat score in the logit", "musique tatqa", network(FLAT_WEIGHT=0)),
    ("Comparison", _HOPS, network(**{"CompactScorer._compare": _always(0)})),
    ("Hedge", "xquad_ru xquad_zh", network(_MOST_DOUBT=0)),
    ("Flat score in files", "prose code", network(_FILE_FLAT_WEIGHT=0)),
    ("Scope", "filings", _settings(scope=False)),
    ("Named headings", "filings", _in("retrieve.compact.headings")(_LEAST_SHARE=inf)),
    ("Lending", "code chats helpdesk", context(_LENT=0)),
    ("Short files", "office chats helpdesk", context(_REPEATED=1)),
    ("Successors", "office", _in("retrieve.searcher")(up_to_date=lambda _, scores, *__: scores)),
)
_RERANKING = (
    ("Fusion", "2wiki ottqa", rerank(_WEIGHT=1e6, _REACH=inf)),
    ("Reach", "2wiki ottqa", rerank(_REACH=inf)),
    (
        "The path stays",
        "2wiki ottqa",
        rerank(reranked=lambda result, logits: reranked(replace(result, paths=()), logits)),
    ),
    ("Tables stay", "ottqa", rerank(reranked=_all_as_prose)),
)
_PATH_RULES = (
    ("Flow temperature", _PATHS, _settings(flow_temperature=1)),
    ("Flow power 1", _PATHS, selection(_FLOW_POWER=1)),
    ("Flow power 0", _PATHS, selection(_FLOW_POWER=0)),
    ("Detours", _PATHS, selection(_DETOUR=0)),
    ("Named seeds", _PATHS, selection(_NAMED_SEEDS=0)),
    ("Hits as seeds", _PATHS, selection(_DOCUMENT_SEED_WEIGHT=1)),
    ("Targets", _PATHS, selection(_TARGETS=1)),
    ("Endpoint: unsaid terms", "2wiki ottqa", endpoint(_UNSAID=0)),
    ("Endpoint: all terms", "2wiki ottqa", endpoint(_COVER=0)),
    ("Endpoint: relation", "2wiki ottqa", endpoint(_FIT=0)),
    ("Endpoint: type", "2wiki ottqa", endpoint(_TYPE=0)),
    ("Endpoint: position", "2wiki ottqa", endpoint(_EARLY=0)),
    (
        "Endpoint: row",
        "ottqa",
        steps(choose_endpoint=lambda of, at, _, *rest: choose_endpoint(of, at, None, *rest)),
    ),
)
_READER = (
    ("Hits read", _TALK, choice(READ=3)),
    ("Spans read", "office sheets", statements(_SENTENCES=10**6, _ROWS=10**6)),
    ("Shortlist", _TALK, head(**{"Head.shortlist": _best_three})),
    ("Chains", "2wiki ottqa", chains(MAX_HOPS=1)),
    ("Bonuses of a hop", "2wiki ottqa", chains(_ON_PATH=0, _FIT=0, _ABOUT=0)),
    ("Least gain of a hop", "2wiki ottqa", chains(_LEAST_GAIN=-inf)),
    ("Resolved question", "2wiki ottqa", _in("answer.reader.candidates")(_RESOLVED=inf)),
    ("Filler words", "office helpdesk", _in("answer.reader.asked")(_FILLERS=frozenset())),
    ("Turns", "chats", statements(_MAX_TURN=0)),
    ("Lead-ins", "office helpdesk", statements(_reach=_always(0))),
    ("Antecedents", "office 2wiki", statements(_antecedents=_always([]))),
    ("Neighbouring sentences", "office helpdesk", head(_LIKELY=inf)),
    ("Model's logit", "office chats helpdesk", head(_MODEL_WEIGHT=0)),
    ("Sides", "office 2wiki", answering(sides_of=_always([]))),
    ("Arithmetic", "office sheets", answering(needs_arithmetic=_always(False))),
    ("Siblings", "office sheets", choice(is_about_sibling=_always(False))),
    ("Unknown names", "office helpdesk 2wiki", answering(reasons_to_decline=_always([]))),
    ("Other languages", "xquad_zh", choice(knows_language=_always(True))),
)
_FACTS = (
    ("Pairs in anchors", "kg", expansion(_PAIR_TEMPERATURE=inf)),
    ("Fit in anchors", "kg", expansion(_ANCHOR_TEMPERATURE=inf)),
    ("Unnamed anchors", "kg", expansion(_UNNAMED=1)),
    ("Fit in steps", "kg", expansion(_STEP_TEMPERATURE=inf)),
    ("Stopping", "kg", expansion(_STOP=0)),
    ("Reverse steps", "kg", expansion(_REVERSE=1)),
    ("Used phrases", "kg", expansion(_REUSE=0.999)),  # under 1 still marks a phrase as used
    ("Distant phrases", "kg", expansion(_FADING=0)),
    ("Partial names", "kg", _in("retrieve.kamr.parts")(_LOOSE_KEPT=0)),
)
TABLES = (
    Table("Ranking: recall at 2 / at 5", recall, 150, _RANKING),
    Table("Reranking: recall at 2 / at 5", partial(recall, rerank=True), 100, _RERANKING),
    Table("Paths: exact / complete / answer", best_path, 150, _PATH_RULES),
    Table("Reader: right / trusted / declined", reading, 100, _READER),
    Table("Facts: path recall at 10 / at 50", fact_recall, 200, _FACTS),
)


def opened(arguments: argparse.Namespace, name: str) -> Iterator[tuple[Index, Sequence[object]]]:
    """Yield a set's index and questions, if it is present."""
    one = argparse.Namespace(**{**vars(arguments), "sets": [name]})
    indexes = arguments.cache / "indexes"
    if name in _FIELD:
        yield from ((index, questions) for _, index, questions in field_sets(one))
        return
    for dataset in datasets(one):
        if name == "kg":
            with Index(indexes / "pathquestion-3") as index:
                index.add(triples=dataset / "pathquestion" / "3H-kb.txt")
                index.reset_fact_training()
                yield index, [*read_paths(dataset / "pathquestion" / "PQ-3H.txt")]
        else:
            with indexed(dataset, indexes) as index:
                yield index, read_questions(dataset)


def run(measure: Callable[[T], Shares], questions: Sequence[T], patches: Patches) -> Array:
    """Return (measures, questions) in percent, with NaN where a question does not count."""
    with ExitStack() as stack:
        for target, value in patches.items():
            stack.enter_context(patch(target, value))
        return np.asarray(100 * np.array([*map(measure, questions)], float).T)


def change(before: Array, after: Array) -> str:
    """Give the paired change of a mean, and its standard error by the delta method.

    A question may count on one side only, as one that is no longer answered does for *trusted*.
    """
    if np.isnan(after).all():
        return "none answered"
    if np.array_equal(before, after, equal_nan=True):
        return "0"
    old, new = (np.nan_to_num(x - np.nanmean(x)) / np.isfinite(x).sum() for x in (before, after))
    return f"{np.nanmean(after) - np.nanmean(before):+.1f} ± {np.linalg.norm(new - old):.1f}"


def report(table: Table, label: str, index: Index, questions: Sequence[Any]) -> None:
    chosen = Random(0).sample(questions, min(table.questions, len(questions)))
    if wording := label.partition("+")[2]:
        chosen = [replace(each, text=_WORDINGS[wording](each.text)) for each in chosen]
    measured = partial(run, partial(table.measure, index), chosen)
    whole = measured({})
    counted = np.isfinite(whole).any(1)
    means = (f"{np.nanmean(row):.1f} of {np.isfinite(row).sum()}" for row in whole[counted])
    print(f"| With every rule | `{label}` | {' / '.join(means)} |", flush=True)
    for name, sets, patches in table.rules:
        if label in sets.split():
            cells = map(change, whole[counted], measured(patches)[counted])
            print(f"| {name} | `{label}` | {' / '.join(cells)} |", flush=True)


def main() -> None:
    labels = [dict.fromkeys(" ".join(sets for _, sets, _ in t.rules).split()) for t in TABLES]
    arguments = parse_arguments(__doc__, [label.partition("+")[0] for of in labels for label in of])
    arguments.cache.mkdir(parents=True, exist_ok=True)
    model = CachedScorer(cross_encoder(DEFAULT_READER), arguments.cache / "reader scores.sqlite")
    with patch("gfmrag.engine.core.cross_encoder", _always(model)):
        for table, own in zip(TABLES, labels, strict=True):
            print(f"\n| Rule taken away | Set | {table.heading} |\n|---|---|---|")
            for label in own:
                if (name := label.partition("+")[0]) in arguments.sets:
                    for index, questions in opened(arguments, name):
                        report(table, label, index, questions)


if __name__ == "__main__":
    main()
