"""The records of planned search: the KnowledgeMap, trajectories, and the planner's training."""

from dataclasses import dataclass, field

from gfmrag.errors import UsageError
from gfmrag.records import Answer

SEARCHES = 3


@dataclass(frozen=True, slots=True)
class Unit:
    """Documents on one topic.

    Attributes:
        id: from 1, largest unit first. It holds only until the index changes.
        titled_by: the model that wrote the title and description, or None for distinctive terms.
        members: document ids, most central first. They come from this many `sources`.
    """

    id: int
    title: str
    description: str
    size: int
    titled_by: str | None
    members: tuple[str, ...]
    sources: int = 0


@dataclass(frozen=True, slots=True)
class KnowledgeMap:
    """Every document is in exactly one unit. `notes` say which lack a model's title, and why."""

    units: tuple[Unit, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class IntentState:
    """What must be found out, the thing that is asked about, and the form of the answer."""

    need: str
    referent: str
    constraints: str


@dataclass(frozen=True, slots=True)
class PlanStep:
    """One search.

    Attributes:
        unit: the one that was searched, or None for the whole index.
        hits: the ids of the documents that it added to the evidence.
        summary: what the planner made of the evidence afterwards.
        note: why the search was not the one that the planner asked for.
    """

    query: str
    unit: int | None
    unit_title: str
    hits: tuple[str, ...]
    summary: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Turn:
    """What the planner was shown, and what it wrote. Training learns only the second."""

    shown: str
    written: str


@dataclass(frozen=True, slots=True)
class Trajectory:
    """How a question was searched for.

    Attributes:
        image: the full path of the question's picture.
        planner: a model's name, or "rules".
        offered: the units to choose from, most promising first.
        fallback: why the plan was given up for a global search, or "" if it was not.
    """

    question: str
    image: str | None
    planner: str
    intent: IntentState | None
    offered: tuple[int, ...]
    steps: tuple[PlanStep, ...]
    answer: str
    fallback: str
    turns: tuple[Turn, ...]


@dataclass(frozen=True, slots=True)
class PlannedAnswer(Answer):
    """An answer whose `hits` are all that its searches found."""

    trajectory: Trajectory = field(kw_only=True)


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question to train a planner on. Any one of `answers` is right."""

    question: str
    supporting: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    image: str | None = None


@dataclass(frozen=True, slots=True)
class Teaching:
    """How many of a teacher's trajectories were kept, and why the others were not."""

    kept: int
    wrong: int
    malformed: int
    generated: bool


@dataclass(frozen=True, slots=True)
class SupervisedRun:
    """`losses` has one value a step. `before` and `after` are losses on held-out trajectories."""

    trained_on: int
    held_out: int
    before: float
    after: float
    losses: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class ReinforcedRun:
    """`rewards` has a group for each question. One whose rewards all tie teaches nothing."""

    steps: int
    rewards: tuple[tuple[float, ...], ...]

    @property
    def varied(self) -> int:
        return sum(min(group) < max(group) for group in self.rewards)


@dataclass(frozen=True, slots=True, kw_only=True)
class PlannerTraining:
    """How a planner is trained. None stands for the default of the stage.

    Attributes:
        steps: by default one pass when supervised, and 90 for GRPO.
        batch: trajectories (8) or, for GRPO, questions (1) in a step.
        learning_rate: by default 1e-5 when supervised, and 1e-6 for GRPO.
        lora_rank: trains an adapter of this rank and merges it in. 0 trains every weight.
    """

    steps: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    lora_rank: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if any(count is not None and count < 1 for count in (self.steps, self.batch)):
            raise UsageError("The steps and the batch must each be at least 1.")
        if self.learning_rate is not None and not 0 < self.learning_rate < 1:
            raise UsageError(f"The learning rate is {self.learning_rate}. Give one from 0 to 1.")
        if self.lora_rank < 0 or not 0 <= self.seed < 2**32:
            raise UsageError("The rank and the seed cannot be negative, nor the seed over 32 bits.")
