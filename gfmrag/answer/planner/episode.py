"""MM-R2's loop: write an intent state, choose a unit, search, sum up, and go on or answer."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial

from gfmrag.answer.context import NO_ANSWER
from gfmrag.answer.declining import declined, reasons_to_decline
from gfmrag.answer.generate import read_citations
from gfmrag.answer.planner import moves
from gfmrag.answer.planner.moves import Finish, Move, Search
from gfmrag.answer.reader.answering import read_answer
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Part, Picture, Prompt
from gfmrag.models.chat_model import ChatModel
from gfmrag.plan_records import IntentState, PlannedAnswer, PlanStep, Trajectory, Turn
from gfmrag.records import Answer, Hit, SearchResult
from gfmrag.retrieve.rerank import READ
from gfmrag.retrieve.topics.router import Offer, Router
from gfmrag.settings import MAX_QUESTION_CHARACTERS
from gfmrag.text.words import terms_of

_GUESSED = "The planner ended with no answer, so this is the one that it gave before a search."


class Episode:
    """One question's plan, a move at a time, whether a model, the rules or a trainer makes them.

    Attributes:
        shown: what the planner is to reply to now.
        min_confidence: below which the reader declines, if it is the one to answer.
        outcome: is set once the plan has ended.
    """

    def __init__(
        self,
        question: str,
        router: Router,
        k: int,
        searches: int,
        picture: Picture | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self.question = question
        self.router = router
        self.picture = picture
        self.shown = moves.opening(question, picture is not None)
        self.intent: IntentState | None = None
        self.offer: Offer | None = None
        self.steps: list[PlanStep] = []
        self.evidence: list[Hit] = []
        self.outcome: Answer | None = None
        self.fallback = ""
        self._guess = ""
        self._k = k
        self._searches = searches
        self.min_confidence = min_confidence
        self.turns: list[Turn] = []
        if router.is_empty():
            self.outcome = self.read(router.search_all(question, k), k)

    @property
    def may_search(self) -> bool:
        return len(self.steps) < self._searches

    def decline_unknown_names(self, has_model: bool) -> None:
        """End before any move, if the question is about someone whom the documents do not know."""
        asked = SearchResult(self.question, (), ())
        if not self.outcome:
            asked = replace(asked, unknown_names=self.router.unknown_names(self.question))
        if names := reasons_to_decline(asked, has_model):
            self.outcome = declined(self.router.search_all(self.question, self._k), names)

    def read(self, found: SearchResult, k: int) -> Answer:
        """Have the reader answer from what a search of the graph found."""
        with self.router.searcher() as searcher:
            return read_answer(
                found,
                searcher,
                k,
                has_chances=True,
                rerank=True,
                min_confidence=self.min_confidence,
                question=self.question,
            )

    def task(self) -> Task[Move]:
        """Return the dialogue so far, and how to read the next move."""
        users: list[tuple[Part, ...]] = [*((turn.shown,) for turn in self.turns), (self.shown,)]
        if self.picture:
            users[0] = (self.picture, *users[0])
        earlier = tuple(zip(users, (turn.written for turn in self.turns), strict=False))

        def prompt(schema: dict[str, object]) -> Prompt:
            return Prompt(users[-1], moves.MOVE_TOKENS, schema, earlier)

        if not self.intent:
            return Task(prompt(moves.INTENT_SCHEMA), moves.read_intent)
        if not self.steps:
            return Task(prompt(moves.ROUTE_SCHEMA), moves.read_route)
        if self.may_search:
            searched = " ".join([self.question, *(step.query for step in self.steps)])
            return Task(prompt(moves.GO_ON_SCHEMA), partial(moves.read_next, searched=searched))
        return Task(prompt(moves.END_SCHEMA), moves.read_finish)

    def play(self, move: Move) -> None:
        self.turns.append(Turn(self.shown, moves.written(move)))
        if isinstance(move, IntentState):
            self.intent = move
            self.offer = self.router.offer(_grounded(move.need, move.referent))
            self.shown = moves.listing(self.offer.units, self.question)
            return
        if move.summary:
            self.steps[-1] = replace(self.steps[-1], summary=move.summary)
        if isinstance(move, Search):
            self._guess = move.guess or self._guess
            self._search(move)
        else:
            self._finish(move)

    def give_up(self, reason: str) -> None:
        """End in a global search. A planner that cannot plan is not trusted to answer either."""
        self.fallback = reason
        query = _grounded(self.question, self.intent.referent if self.intent else "")
        found = self.router.search_all(query, max(self._k, READ))
        note = (
            f"The planner gave no usable move ({reason}), so a global search was made instead, "
            "and the answer is a quotation."
        )
        ignored = ("The picture was not used.",) * bool(self.picture and not self.intent)
        notes = (note, *ignored, *found.notes)
        self.outcome = self.read(replace(found, notes=notes), self._k)
        self.steps.append(PlanStep(query, None, "", tuple(hit.id for hit in self.outcome.hits)))

    def result(self, model: ChatModel | None, image: str | None = None) -> PlannedAnswer:
        assert self.outcome, "the plan has not ended"
        outcome, offer = self.outcome, self.offer
        trajectory = Trajectory(
            self.question,
            image,
            (model.name or model.label) if model else "rules",
            self.intent,
            tuple(unit.id for unit in offer.units) if offer else (),
            tuple(self.steps),
            outcome.answer,
            self.fallback,
            tuple(self.turns),
        )
        notes = (*(offer.notes if offer else ()), *outcome.notes)
        given = {field.name: getattr(outcome, field.name) for field in fields(outcome)}
        return replace(PlannedAnswer(**given, trajectory=trajectory), notes=notes)

    def _search(self, move: Search) -> None:
        assert self.intent, "a search follows the intent"
        assert self.offer
        query, beside = move.query, None
        # Later queries are about what the evidence led to, and need not name the referent.
        if not self.steps:
            query, beside = (_grounded(t, self.intent.referent) for t in (query, self.question))
        seen = [hit.id for hit in self.evidence]
        routed = self.router.search(query, move.unit, self.offer, self._k, seen, beside)
        unit, title = (routed.unit.id, routed.unit.title) if routed.unit else (None, "")
        ids = tuple(hit.id for hit in routed.hits)
        self.steps.append(PlanStep(query, unit, title, ids, note=routed.note))
        self.evidence += routed.hits
        first, step = len(seen) + 1, self.steps[-1]
        self.shown = moves.findings(routed.hits, first, self.question, step, self.may_search)

    def _finish(self, move: Finish) -> None:
        answer = move.answer or self._guess
        notes = [_GUESSED] * (answer != move.answer)
        cited = read_citations(answer, [hit.id for hit in self.evidence], notes)
        if answer and not cited:
            cited = _stating(answer, self.question, self.evidence)
            instead = " The first document that has its answer's words is cited." * bool(cited)
            notes.append(f"The planner cited none of the evidence.{instead}")
        self.outcome = Answer(
            self.question,
            tuple(self.evidence),
            (),
            answer or NO_ANSWER,
            cited,
            quotation=False,
            answered=bool(answer),
            notes=tuple(notes),
        )


def plan_with_model(episode: Episode, caller: Caller) -> None:
    while not episode.outcome:
        move = caller.one(episode.task())
        if isinstance(move, CallError):
            episode.give_up(str(move))
        else:
            episode.play(move)


def _stating(answer: str, question: str, hits: Sequence[Hit]) -> tuple[str, ...]:
    """Return the id of the first hit with all the words that the answer adds to the question."""
    added = terms_of(answer) - terms_of(question)
    return tuple(h.id for h in hits if added and added <= terms_of(f"{h.title}\n{h.text}"))[:1]


def _grounded(query: str, referent: str) -> str:
    """Add the referent to a query with at most half of its words, as in "this bird's nest"."""
    named, said = terms_of(referent), terms_of(query)
    whole = f"{referent} {query}" if named and 2 * len(named & said) <= len(named) else query
    return whole[:MAX_QUESTION_CHARACTERS]
