"""Judge a planner's trajectories, and have a teacher write some against the index."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random

from gfmrag.answer.generate import CITATION
from gfmrag.answer.planner.episode import Episode, plan_with_model
from gfmrag.answer.planner.moves import Finish
from gfmrag.answer.planner.rules import quoted_evidence, search_by_rules
from gfmrag.errors import InputError, ModelCallError, UsageError
from gfmrag.evaluate.answers import answer_scores
from gfmrag.models.calls import Caller
from gfmrag.models.chat import Picture
from gfmrag.models.chat_model import ChatModel
from gfmrag.plan_records import Lesson, Teaching, Trajectory
from gfmrag.records import Hit, Progress
from gfmrag.retrieve.topics.clusters import units_of
from gfmrag.retrieve.topics.router import Router
from gfmrag.text.words import terms_of
from gfmrag.train.generate import generate_questions

_RIGHT_F1 = 0.8
_UNIT_REWARD, _FORMAT_REWARD = 0.2, 0.1
_MOST_FAILURES = 8
_FORMS = ("passage", "passage bridge", "row", "row bridge", "picture")


@dataclass(frozen=True, slots=True)
class Course:
    """Questions, and the index and limits within which they are planned for."""

    lessons: Sequence[Lesson]
    generated: bool
    router: Router
    k: int
    searches: int

    @classmethod
    def of(
        cls,
        given: Sequence[Lesson] | None,
        count: int,
        seed: int,
        router: Router,
        k: int,
        searches: int,
    ) -> "Course":
        """Draw `count` of the given questions, or with None, of some that are generated."""
        with router.searcher() as searcher:
            view, lessons = searcher.view, given
            if not len(view.graph.rows):
                raise InputError("The index has no documents. Add some with: gfmrag index SOURCE")
            if lessons is None:
                made = generate_questions(view, dict.fromkeys(_FORMS, count), seed)
                lessons = [Lesson(question.text, question.supporting) for question in made]
            usable = [
                each for each in dict.fromkeys(lessons) if all(map(view.holds, each.supporting))
            ]
        if not usable:
            raise InputError(
                "No questions could be generated from this index. Give a file of them."
                if given is None
                else 'The index lacks some of every question\'s "supporting_facts". Give the index '
                "of the corpus that the questions are about."
            )
        drawn = Random(seed).sample(usable, min(count, len(usable)))
        return cls(drawn, given is None, router, k, searches)

    def episode(self, lesson: Lesson, picture_side: int = ChatModel.picture_side) -> Episode:
        picture = Picture.load(lesson.image, picture_side) if lesson.image else None
        return Episode(lesson.question, self.router, self.k, self.searches, picture)

    def gold_units(self) -> list[set[int]]:
        """Return, for each question, the ids of the units that hold its gold documents."""
        holding: dict[str, set[int]] = {n: set() for each in self.lessons for n in each.supporting}
        with self.router.searcher() as searcher:
            view = searcher.view
            for *names, unit in zip(
                view.ids(), view.sources(), units_of(view).unit_of, strict=True
            ):
                for name in holding.keys() & names:
                    holding[name].add(int(unit) + 1)
        return [set().union(*(holding[n] for n in each.supporting)) for each in self.lessons]


def is_correct(episode: Episode, lesson: Lesson) -> bool:
    """With no known answer, one is right if it is in the words of a gold document that it cites."""
    outcome = episode.outcome
    if episode.fallback or not (outcome and outcome.answered):
        return False
    said = CITATION.sub("", outcome.answer)
    if lesson.answers:
        return any(answer_scores(said, [each])["f1"] >= _RIGHT_F1 for each in lesson.answers)
    cited = [hit for hit in outcome.hits if hit.id in outcome.citations]
    news = bool(terms_of(said) - terms_of(lesson.question))
    return news and any(_is_gold(hit, lesson) and _states(hit, said) for hit in cited)


def reward(episode: Episode, lesson: Lesson, gold_units: Collection[int]) -> float:
    """Right answer + 0.2 x the first search is of a gold unit + 0.1 x every move is well formed."""
    routed = bool(episode.steps) and episode.steps[0].unit in gold_units
    well_formed = not episode.fallback
    bonus = _UNIT_REWARD * routed + _FORMAT_REWARD * well_formed
    return round(is_correct(episode, lesson) + bonus, 6)


def teach(
    course: Course, caller: Caller | None, keep: Callable[[Trajectory], None], progress: Progress
) -> Teaching:
    """Pass on the trajectories that are well formed and right, each as soon as it is made."""
    if not caller and any(lesson.image for lesson in course.lessons):
        raise UsageError("The rules cannot teach from pictures. Name a teacher with --model.")
    kept = malformed = 0
    for done, lesson in enumerate(course.lessons, 1):
        if caller:
            episode = course.episode(lesson, caller.model.picture_side)
            plan_with_model(episode, caller)
        else:
            episode = course.episode(lesson)
            _plan_with_hindsight(episode, lesson)
        malformed += bool(episode.fallback)
        if malformed == done == _MOST_FAILURES:
            raise ModelCallError(
                f"The teacher finished none of its first {done} plans ({episode.fallback}). "
                "Name a stronger model, or none to have the rules teach."
            )
        if is_correct(episode, lesson):
            kept += 1
            keep(episode.result(caller.model if caller else None, lesson.image).trajectory)
        progress("Teaching", done, len(course.lessons))
    return Teaching(kept, len(course.lessons) - kept - malformed, malformed, course.generated)


def _plan_with_hindsight(episode: Episode, lesson: Lesson) -> None:
    """Search as the rules do. The labels say only when to stop, and what to answer."""

    def is_enough() -> bool:
        if not lesson.supporting:
            return any(_states(hit, each) for hit in episode.evidence for each in lesson.answers)
        found = {name for hit in episode.evidence for name in (hit.id, hit.source)}
        return found.issuperset(lesson.supporting)

    search_by_rules(episode, is_enough)
    if not is_enough():
        return
    numbered = list(enumerate(episode.evidence, 1))
    gold = [(n, hit) for n, hit in numbered if _is_gold(hit, lesson) or not lesson.supporting]
    episode.min_confidence = 0  # the gold documents are at hand
    answers = lesson.answers or (quoted_evidence(episode).answer,)
    stated = [(answer, [(n, hit)]) for answer in answers for n, hit in gold if _states(hit, answer)]
    # An answer that no document states, such as "yes", rests on them all.
    answer, cited = stated[-1] if stated else (answers[0], gold)
    shown = " ".join([*(turn.shown for turn in episode.turns), episode.shown])
    if answer.casefold() not in ("yes", "no") and not terms_of(answer) <= terms_of(shown):
        return  # it was cut from a long document, and would teach the planner to guess
    titles = "; ".join(dict.fromkeys(hit.title or hit.source for _, hit in cited))
    marks = "".join(f"[{n}]" for n, _ in cited)
    episode.play(Finish(f"The answer is in {titles}.", f"{answer} {marks}"))


def _is_gold(hit: Hit, lesson: Lesson) -> bool:
    return hit.id in lesson.supporting or hit.source in lesson.supporting


def _states(hit: Hit, answer: str) -> bool:
    return set() < terms_of(answer) <= terms_of(f"{hit.title}\n{hit.text}")
