"""Plan with no model: search for the question, then for the names that it and the evidence give."""

from collections.abc import Callable, Iterator

import numpy as np

from gfmrag.answer.planner.episode import Episode
from gfmrag.answer.planner.moves import Finish, Search
from gfmrag.graph.ragged import find
from gfmrag.models.word_table import word_table
from gfmrag.plan_records import IntentState
from gfmrag.records import Answer
from gfmrag.retrieve.paths.endpoint import ASKS_FOR_NAME, ASKS_FOR_VALUE
from gfmrag.retrieve.query.parsing import ParsedQuestion, parse_question
from gfmrag.settings import SearchSettings
from gfmrag.store.view import View
from gfmrag.text.words import key_of, split_words


def plan_by_rules(episode: Episode) -> None:
    """Search, then have the reader answer from what was found."""
    if episode.outcome:
        return
    search_by_rules(episode, lambda: False)
    quoted = quoted_evidence(episode)
    marks = [f"[{n}]" for n, hit in enumerate(episode.evidence, 1) if hit.id in quoted.citations]
    episode.play(Finish("", f"{quoted.answer} {''.join(marks)}".strip() * quoted.answered))
    episode.outcome = quoted


def search_by_rules(episode: Episode, is_enough: Callable[[], bool]) -> None:
    with episode.router.searcher() as searcher:
        question = parse_question(episode.question, searcher.view.graph, word_table())
    names = _names(question)
    episode.play(IntentState(episode.question, "; ".join(names), _constraints(question)))
    episode.play(_routed(episode, None, episode.question))
    asked = " ".join(
        question.spelling(at, at + 1)
        for at, slot in enumerate(question.slots)
        if slot >= 0 and question.relational[slot]
    )
    tried: set[str] = set()
    while episode.may_search and not is_enough():
        with episode.router.searcher() as searcher:
            leads = _leads(episode, question, searcher.view)
            name, summary = next((lead for lead in leads if lead[0] not in tried), ("", ""))
        if not name:
            return
        tried.add(name)
        episode.play(_routed(episode, summary, f"{name} {asked}".strip()))


def quoted_evidence(episode: Episode) -> Answer:
    hits = episode.evidence
    return episode.read(episode.router.search_among(episode.question, hits), len(hits))


def _names(question: ParsedQuestion) -> list[str]:
    whole = [name for name in question.names if not name.nested]
    chosen = sorted([name for name in whole if name.capital] or whole, key=lambda n: n.first)
    return [question.spelling(name.first, name.stop) for name in chosen]


def _constraints(question: ParsedQuestion) -> str:
    if question.intent.yes_or_no:
        return "yes or no"
    if ASKS_FOR_VALUE.search(question.text):
        return "a date or a number"
    return "a name" if ASKS_FOR_NAME.search(question.text) else "a short phrase"


def _routed(episode: Episode, summary: str | None, query: str) -> Search:
    best = episode.router.offer(query, [hit.id for hit in episode.evidence]).units[0]
    is_offered = episode.offer and best in episode.offer.units
    return Search(summary, best.id if is_offered else 0, query)


def _leads(episode: Episode, question: ParsedQuestion, view: View) -> Iterator[tuple[str, str]]:
    """Yield names that lead to a document which is not yet found, each with a reason to look.

    The question's own come first. Then come those in each search's best document, by how well
    the words that lead to them fit the question.
    """
    macro, table = view.graph.macro, word_table()
    found = view.numbers([hit.id for hit in episode.evidence])

    def is_open(name: str) -> bool:
        (entity,) = find(macro.keys, np.array([key_of(name)], np.uint64))
        if entity < 0 or not macro.named[entity]:
            return False
        about, mentioning = macro.described_in[entity], macro.mentioned_in[entity]
        if len(about):
            return not np.isin(about, found).any()
        return len(mentioning) <= SearchSettings().hub and not np.isin(mentioning, found).all()

    for name in filter(is_open, _names(question)):
        yield name, f"Nothing is known yet of {name}."
    best = [step.hits[0] for step in episode.steps if step.hits and view.holds(step.hits[0])]
    facts = [fact for id_ in best for fact in view.facts(id_) if is_open(fact.tail)]
    asking = question.word_vectors[question.relational]
    fits = [(asking @ table.phrase(split_words(fact.relation))).max(initial=0) for fact in facts]
    for at in np.argsort(np.negative(fits), kind="stable"):
        yield facts[at].tail, f"{facts[at].head} | {facts[at].relation} | {facts[at].tail}"
