"""Defaults and limits."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike

from gfmrag.errors import UsageError

DEFAULT_INDEX = ".gfmrag"
DEFAULT_QUEUE = 64
DEFAULT_FACTS = 50
TRAINING_FACTS = 1_000
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_READER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SPAN_MODEL = "deepset/tinyroberta-squad2"
DEFAULT_PICTURES = "google/siglip-base-patch16-224"
MIN_CONFIDENCE = 0.34
DEFAULT_SPEECH = "openai/whisper-base"
NO_MODEL = "none"

MAX_QUESTION_CHARACTERS = 10_000
MAX_ROUNDS = 10
MAX_FILE_BYTES = 200 * 2**20
"""For text, all of which becomes documents. Other formats are mostly pictures and packaging."""
MAX_BINARY_BYTES = 2 * 2**30
MAX_UNPACKED_BYTES = 3 * 2**30
MAX_PAGES = 10_000
MAX_CELLS = 30_000_000
MAX_PIXELS = 300_000_000
MAX_CLIP_SECONDS = 4 * 3_600
MAX_QUERY_SECONDS = 5 * 60
MAX_READER_BYTES = 4 * 2**30
READER_SILENCE_SECONDS = 600

SAMPLE_RATE = 16_000
UPLOADS = "uploads"
"""The index's folder for the files that are sent to the server."""
UPLOAD_MARKS = ".uploaded"
"""The one beside it, with a file of the same name for each of those."""

RANKERS = {"idf_topk": 20, "topk": 10, "idf": 0, "simple": 0}
"""The document rankers, with how many of the best entities each counts; 0 for all."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A foundation network to search with.

    Attributes:
        name: a hub id, a folder with config.json and model.pth, or a .pth file from training.
        ranker: how entity scores become document scores: idf_topk, topk, idf or simple.
        top_entities: how many entities the first two count, if not 20 and 10.
        budget: on a CPU, recompute at most this many entities in each layer. None is exact.
    """

    name: str | PathLike[str]
    _: KW_ONLY
    ranker: str = "idf_topk"
    top_entities: int | None = None
    budget: int | None = None

    def __post_init__(self) -> None:
        if self.ranker not in RANKERS:
            raise UsageError(f"There is no ranker {self.ranker!r}. Choose {', '.join(RANKERS)}.")
        if any(count is not None and count < 1 for count in (self.top_entities, self.budget)):
            raise UsageError("The budget and the number of top entities must be at least 1.")


@dataclass(frozen=True, slots=True)
class FoundationSettings:
    """Search with a checkpoint.

    Attributes:
        fusion, other_scale: whether micro scores take over the image branch, and what the rest of
            that branch is then multiplied by. Without `micro_scores`, only the latter applies.
        targets, mass_targets: how many entities paths are decoded to: of each leading hit by
            logit, and in all by mass.
    """

    weigh_seeds: bool = True
    fusion: bool = True
    micro_scores: bool = True
    other_scale: float = 1 / 3
    targets: int = 20
    mass_targets: int = 20
    flow_temperature: float = 1.0
    batch_size: int = 8


@dataclass(frozen=True, slots=True)
class ActivationSettings:
    """SimGRAG pattern activation and the node boost. Distances are between unit vectors."""

    node_candidates: int = 16
    relation_candidates: int = 16
    matches_per_part: int = 3
    matches: int = 20
    max_cost: float = 10.0
    relation_gate: float = 0.6
    """A relation is checked only where the node beyond it is a wildcard or at most this far."""
    reverse_penalty: float = 0.25
    edge_budget: int = 5_000
    """Edges that one pass may try. A count, unlike a time limit, gives the same result each run."""
    boost_nodes: int = 30
    max_node_distance: float = 1.0
    boost_weight: float = 1.0
    min_anchor_characters: int = 4


@dataclass(frozen=True, slots=True)
class SearchSettings:
    """The size of a question's local graph. The shipped weights were trained at these values."""

    flat_seeds: int = 30
    seeds_per_kind: int = 8
    activated_seeds: int = 5
    documents_per_name: int = 4
    frontiers: tuple[int, ...] = (8, 4)
    """How many documents are expanded at each step."""
    neighbours: int = 6
    hub: int = 30
    """An entity that more documents mention leads only to the documents about it."""
    spans_per_document: int = 5
    paths: int = 3
    entities: int = 10
    """How many of the best entities are reported."""
    flow_temperature: float = 8.0
    activation: ActivationSettings | None = ActivationSettings()
    """None switches pattern activation off."""
    scope: bool = True
    """Whether a question that names the owner of some long files stays out of others'."""
    foundation: FoundationSettings = FoundationSettings()


@dataclass(frozen=True, slots=True, kw_only=True)
class FactOptions:
    """How facts are retrieved.

    Attributes:
        anchors: how many facts expansion starts from.
        rounds: how many facts a chain may have beyond its anchor.
        shortlist: how many facts have their pairs embedded and matched, if k is not more.
        spread: "score" gives the places to the likeliest chains; "even" gives each anchor the
            same number, as KAMR does.
    """

    anchors: int = 16
    rounds: int = 2
    shortlist: int = 100
    spread: str = "score"

    def __post_init__(self) -> None:
        if min(self.anchors, self.shortlist) < 1:
            raise UsageError("The number of anchors and the shortlist must be at least 1.")
        if not 0 <= self.rounds <= MAX_ROUNDS:
            raise UsageError(f"There cannot be {self.rounds} rounds. Give 0 to {MAX_ROUNDS}.")
        if self.spread not in ("score", "even"):
            raise UsageError(f"There is no spread {self.spread!r}. Choose score or even.")


@dataclass(frozen=True, slots=True, kw_only=True)
class MediaOptions:
    """How a picture or a clip that comes with a question is searched for.

    Attributes:
        picture_encoder, sound_encoder: compare like with like. "none" leaves that stream out.
            Pictures are by default compared by the index's picture model.
        detector, sound_matcher: if named, drop the facts that are not seen, or not heard. The
            picture model can serve as the detector.
        threshold: the least grounding score that keeps a fact, if not the models' own.
        facts: the most facts to retrieve.
    """

    picture_encoder: str | None = None
    sound_encoder: str = DEFAULT_SPEECH
    detector: str | None = None
    sound_matcher: str | None = None
    threshold: float | None = None
    facts: int = DEFAULT_FACTS

    def __post_init__(self) -> None:
        if self.threshold is not None and not (self.detector or self.sound_matcher):
            raise UsageError("The threshold is for grounding. Name a detector or a sound matcher.")
        if self.facts < 1:
            raise UsageError("The number of facts must be at least 1.")


@dataclass(frozen=True, slots=True, kw_only=True)
class AnswerOptions:
    """How a model is asked for an answer.

    Attributes:
        context_tokens, answer_tokens: the most that the prompt and the answer may have.
        visual_budget: the most pictures to show; or "rule" or "model", to decide per question.
        tables: "text", or "pictures" to draw them.
        path: "include", "omit", or "select" to answer both ways and let the model choose.
        instructions: the user's own, such as a language or a length. They come after ours.
        sql: whether counts, sums and extremes of tables are answered by a query.
        check: whether each sentence of the answer is checked against what it cites.
    """

    context_tokens: int = 6_000
    answer_tokens: int = 1_024
    visual_budget: int | str = "rule"
    tables: str = "text"
    path: str = "include"
    instructions: str = ""
    sql: bool = True
    check: bool = True

    def __post_init__(self) -> None:
        if self.instructions != self.instructions.encode(errors="replace").decode():
            raise UsageError("The instructions are not valid Unicode text. Give them as UTF-8.")
        budget = self.visual_budget
        if budget not in ("rule", "model") and not (isinstance(budget, int) and budget >= 0):
            raise UsageError(f"The visual budget is {budget!r}. Give rule, model or a number.")
        if self.tables not in ("text", "pictures"):
            raise UsageError(f"Tables cannot be given as {self.tables!r}. Choose text or pictures.")
        if self.path not in ("include", "omit", "select"):
            raise UsageError(
                f"{self.path!r} is no use of the path. Choose include, omit or select."
            )
        if min(self.context_tokens, self.answer_tokens) < 1:
            raise UsageError("The prompt and the answer must each be allowed some tokens.")
