"""The records that every layer shares."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal, Self

Kind = Literal["text", "table", "image", "audio", "video"]
Origin = Literal["text", "cell", "model", "imported", "alias", "query"]
Status = Literal["added", "updated", "unchanged", "removed", "skipped", "failed", "missing"]
Certainty = Literal["sure", "doubtful", "none"]
Given = str | os.PathLike[str]
Triple = tuple[str, str, str]
Lists = tuple[tuple[str, tuple[str, ...]], ...]
Labels = Mapping[str, frozenset[str]]
REFERENCE_DIGITS = 12
SURE_ABOVE = 0.65
"""The calibrated confidence that a sure answer must exceed."""
SHOWS, SOUNDS, READS, LOOKS_LIKE = "shows", "has the sound of", "has the words", "looks like"
_OUT_OF_DATE = (
    " has changed or gone since it was last read, so what is shown of it is out of date. "
    "Index it again to see why."
)

Progress = Callable[[str, int, int], None]
"""Told the name of a piece of long work, how much of it is done, and its total."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report nothing."""


def user_path(given: Given) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises on "~draft.txt")


@dataclass(frozen=True, slots=True)
class Table:
    """A table, or a run of its rows under its header."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]

    NAME_MARK = "Table: "
    HEADER_MARK = "Columns: "
    ROW_MARK = "Row: "
    CELL_GAP = " | "

    @property
    def text(self) -> str:
        return "\n".join(
            [
                self.NAME_MARK + self.name,
                self.HEADER_MARK + self.CELL_GAP.join(self.columns),
                *(self.ROW_MARK + self.CELL_GAP.join(row) for row in self.rows),
            ]
        )

    def labelled(self, row: Sequence[str], column: int) -> str:
        """Return a cell after its column's name."""
        return ": ".join(filter(None, (*self.columns[column : column + 1], row[column])))

    def in_words(self, row: Sequence[str]) -> str:
        return "; ".join(self.labelled(row, at) for at, cell in enumerate(row) if cell)


@dataclass(frozen=True, slots=True)
class Sense:
    """What a concept means. Its `origin` is "imported" from a glossary, or a "model" alone."""

    concept: str
    description: str
    origin: Origin


@dataclass(frozen=True, slots=True)
class Link:
    """A link as its author wrote it: a path, a URL, a wiki page's name or a message's id."""

    text: str
    target: str


@dataclass(frozen=True, slots=True)
class Clip:
    """A part of a sound or video file, from `start` to `end` in seconds.

    Attributes:
        digest: of its samples, or "" if it is silent.
        caption_end: where, in its document's text, what describes it gives way to what is said.
    """

    path: str
    start: float
    end: float
    digest: str
    caption_end: int
    subtitled: bool


@dataclass(frozen=True, slots=True)
class Reading:
    """What a model read in a document, or what was imported for it.

    Attributes:
        origin: of `names` and `triples`, which are about the text.
        caption, seen: a description and triples, from the pictures whose digest is `pixels`.
    """

    origin: Origin = "model"
    names: tuple[str, ...] = ()
    triples: tuple[Triple, ...] = ()
    caption: str = ""
    seen: tuple[Triple, ...] = ()
    pixels: str = ""
    senses: tuple[Sense, ...] = ()


@dataclass(frozen=True, slots=True)
class Seen:
    """A thing that a picture shows, or words that it has, with a model's score from 0 to 1."""

    relation: str
    text: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Sight:
    """What a picture model saw in a document's pictures, whose bytes have these `digests`.

    With `is_read`, OCR looked at them too.
    """

    model: str
    digests: tuple[str, ...]
    seen: tuple[Seen, ...]
    is_read: bool


@dataclass(frozen=True, slots=True)
class Document:
    """The chunk that is retrieved: a passage, a table, a picture or a part of a clip.

    `text` ends with the text of each of `tables`, joined by newlines. A picture's text is its
    caption. `place` says where in `source` the document is, such as "rows 2-21". A part of a
    knowledge graph has `triples`, and its text is just those, one on each line. `previous` and
    `next` are the ids of its neighbours in its file. In the store, a picture that came out of
    a file has its path from the index. `lists` has the items of the `metadata` values that are
    lists. It is `outdated` if its file has changed since, and could not be read again.
    `headings` are all those above it, outermost first, and `date` is YYYY-MM-DD, YYYY-MM or "".
    `record` is the id of the record that it was cut from, as its maker gave it.
    """

    id: str
    kind: Kind
    title: str
    text: str
    source: str
    page: int | None = None
    place: str | None = None
    tables: tuple[Table, ...] = ()
    pictures: tuple[str, ...] = ()
    reading: Reading | None = None
    triples: tuple[Triple, ...] = ()
    previous: str = ""
    next: str = ""
    metadata: tuple[tuple[str, str], ...] = ()
    clip: Clip | None = None
    lists: Lists = ()
    outdated: bool = False
    headings: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    speakers: tuple[str, ...] = ()
    date: str = ""
    sight: Sight | None = None
    record: str = ""

    @property
    def seen(self) -> tuple[Seen, ...]:
        return self.sight.seen if self.sight else ()

    def confidence_in(self, relation: str, tail: str) -> float | None:
        """Return the score of a fact that a picture model or OCR gave it."""
        return next(
            (s.confidence for s in self.seen if (s.relation, s.text) == (relation, tail)), None
        )

    @property
    def is_part(self) -> bool:
        """Whether it was cut from a file, and is not a dataset's own document."""
        return self.id.startswith(f"{self.source}#")

    @property
    def labels(self) -> Labels:
        """What a filter can ask of each key: its value, or its items."""
        items = {key: (value,) for key, value in self.metadata} | dict(self.lists)
        if self.date:
            items.setdefault("date", (self.date,))
        return {key: frozenset(own) for key, own in items.items()}

    def with_metadata(
        self, values: Mapping[str, str], lists: Mapping[str, Sequence[str]] | None = None
    ) -> "Document":
        """Add values under keys in lower case, and the items of those that are `lists`.

        Those that it has already stay.
        """
        own, lists = dict(self.metadata), lists or {}
        added = {k.casefold(): k for k in values if values[k] and k.casefold() not in own}
        metadata = own | {key: values[given] for key, given in added.items()}
        items = [(key, tuple(lists[given])) for key, given in added.items() if given in lists]
        return replace(
            self,
            metadata=tuple(sorted(metadata.items())),
            lists=tuple(sorted([*self.lists, *items])),
        )

    def overriding(self, other: "Document") -> "Document":
        """Take another's metadata, in place of its own under the same keys."""
        keys = dict(other.metadata)
        metadata = tuple(sorted((dict(self.metadata) | keys).items()))
        lists = [*(item for item in self.lists if item[0] not in keys), *other.lists]
        return replace(self, metadata=metadata, lists=tuple(sorted(lists)))

    def located(self, index: Path) -> "Document":
        """Give every picture its full path."""
        if not self.pictures:
            return self
        return replace(self, pictures=tuple(str(index / path) for path in self.pictures))

    @property
    def prose(self) -> str:
        """The text before the tables."""
        return self.text.removesuffix("\n".join(table.text for table in self.tables))

    def row_in_words(self, quote: str | None) -> str | None:
        """If a quotation is a row or the header of one of its tables, put that into words."""
        for table in self.tables if quote else ():
            if quote == replace(table, rows=()).text:
                return f"{table.name or 'A table'}, with the columns {', '.join(table.columns)}"
            for row in table.rows:
                if quote == Table.ROW_MARK + Table.CELL_GAP.join(row):
                    return table.in_words(row)
        return None

    def depiction(self, offset: int) -> str:
        """Return the relation by which its text at `offset` describes it, or "" for mere prose."""
        if self.kind == "image":
            return SHOWS
        if self.clip and (offset < self.clip.caption_end or self.by_model((offset, offset))):
            return SHOWS if self.kind == "video" else SOUNDS
        return ""

    def by_model(self, span: tuple[int, int]) -> bool:
        """Tell whether a span of the text lies in the caption that a model wrote."""
        if not (self.reading and self.reading.caption):
            return False
        end = len(self.prose.rstrip("\n"))
        return end - len(self.reading.caption) <= span[0] < end

    def with_reading(self, reading: Reading) -> "Document":
        """Attach a reading to a document that has none. Its caption becomes a part of the text."""
        if not (reading.names or reading.triples or reading.caption or reading.seen):
            return self
        parts = (self.prose.rstrip("\n"), reading.caption, self.text[len(self.prose) :])
        text = "\n\n".join(filter(None, parts)) if reading.caption else self.text
        return replace(self, text=text, reading=reading)

    def without_reading(self) -> "Document":
        """Return the document as its file gave it."""
        if not (self.reading and self.reading.caption):
            return replace(self, reading=None)
        prose = self.prose.rstrip("\n").removesuffix(self.reading.caption).rstrip("\n")
        text = "\n".join(filter(None, [prose, self.text[len(self.prose) :]]))
        return replace(self, text=text, reading=None)

    @property
    def content(self) -> str:
        """Title and text together, as the encoder reads them."""
        return f"{self.title}\n{self.text}"

    @property
    def reference(self) -> str:
        """Its id, with the start of its content's digest. An edit may give the id to another."""
        digest = blake2b(self.content.encode(), digest_size=16).hexdigest()
        return f"{self.id}@{digest[:REFERENCE_DIGITS]}"


@dataclass(frozen=True, slots=True)
class Record:
    """A text that the caller keeps elsewhere, such as a row of a database.

    Attributes:
        id: the caller's own. A whole number is taken as text.
        metadata: text, numbers, dates or lists of those, by key, for filters.
        whole: whether it stays one document, however long, and is not cut into passages.
    """

    id: str
    text: str
    title: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    whole: bool = False


@dataclass(frozen=True, slots=True)
class Fact:
    """One edge of the graph, and where it is stated.

    `span` holds the offsets of the stating sentence or row in the document's text; it is None for
    an alias that comes from the title, and for a model's fact that no one sentence holds.
    `cell` is (row, column) from 0, with rows counted through
    all the document's tables. Facts of modality "text" form the macro graph, the others the
    micro graph. Only those that a picture model or OCR gave have a `confidence`.
    """

    head: str
    relation: str
    tail: str
    document: str
    modality: Kind
    origin: Origin
    span: tuple[int, int] | None
    cell: tuple[int, int] | None = None
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Hit:
    """A retrieved document. A part of a clip has its `start` and `end` in seconds.

    It is `outdated` if its file has changed since, and could not be read again. `excerpts` are
    its sentences or rows that bear most on the question, and `seen` is what its pictures hold.
    Its `reference`, as that of a step or a fact, can be saved and given in place of the id later:
    it opens this very text, or says that the text has changed.
    """

    id: str
    score: float
    kind: Kind
    title: str
    text: str
    source: str
    page: int | None
    place: str | None
    pictures: tuple[str, ...]
    metadata: dict[str, str] = field(default_factory=dict, hash=False)
    start: float | None = None
    end: float | None = None
    outdated: bool = False
    excerpts: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    speakers: tuple[str, ...] = ()
    date: str = ""
    seen: tuple[Seen, ...] = ()
    reference: str = ""
    record: str = ""

    @classmethod
    def of(cls, document: Document, score: float) -> Self:
        d = document
        where = d.source, d.page, d.place
        start, end = (d.clip.start, d.clip.end) if d.clip else (None, None)
        shown = d.kind, d.title, d.text, *where, d.pictures, dict(d.metadata)
        context = d.headings, d.links, d.speakers, d.date, d.seen, d.reference, d.record
        return cls(d.id, score, *shown, start, end, d.outdated, (), *context)


@dataclass(frozen=True, slots=True)
class Step:
    """One link of a chain. With `reverse`, the document says "`to` `relation` `from_`".

    If `quote` is a table's row, `context` has its cells under their columns' names. A step that
    rests on pixels has the model's `confidence`. One whose origin is "query" has the SQL as its
    `quote`, and the `rows` that it gave.
    """

    from_: str
    relation: str
    to: str
    document: str
    origin: Origin
    quote: str | None
    source: str
    place: str | None
    reverse: bool = False
    page: int | None = None
    outdated: bool = False
    context: str | None = None
    confidence: float | None = None
    rows: Table | None = None
    reference: str = ""

    @classmethod
    def of(
        cls, triple: Triple, stated_in: Document, origin: Origin, quote: str | None, reverse: bool
    ) -> Self:
        d = stated_in
        seen = (
            d.confidence_in(triple[1], triple[0 if reverse else 2]) if origin == "model" else None
        )
        step = cls(*triple, d.id, origin, quote, d.source, d.place, reverse, d.page, d.outdated)
        return replace(step, context=d.row_in_words(quote), confidence=seen, reference=d.reference)


@dataclass(frozen=True, slots=True)
class Chain:
    """A path through the graph, in which each step starts where the last one ended."""

    score: float
    steps: tuple[Step, ...]

    @property
    def documents(self) -> tuple[str, ...]:
        """Ids of the documents passed through, in order."""
        return tuple(dict.fromkeys(step.document for step in self.steps))


@dataclass(frozen=True, slots=True)
class FoundFact:
    """A retrieved fact, and where it is stated.

    `parent` is the position, in the same list, of the fact from which it was reached. `senses`
    describe its ends, where its document has descriptions of them. `context` and `confidence` are
    as in a step.
    """

    head: str
    relation: str
    tail: str
    score: float
    document: str
    origin: Origin
    quote: str | None
    source: str
    page: int | None
    place: str | None
    parent: int | None = None
    senses: tuple[Sense, ...] = ()
    outdated: bool = False
    context: str | None = None
    confidence: float | None = None
    reference: str = ""

    @classmethod
    def of(cls, fact: Fact, stated_in: Document, score: float, parent: int | None = None) -> Self:
        quote = stated_in.text[slice(*fact.span)] if fact.span else None
        where = stated_in.source, stated_in.page, stated_in.place
        triple = fact.head, fact.relation, fact.tail
        known = stated_in.reading.senses if stated_in.reading else ()
        senses = tuple(sense for sense in known if sense.concept in (fact.head, fact.tail))
        stated = fact.document, fact.origin, quote
        rest = stated_in.outdated, stated_in.row_in_words(quote), fact.confidence
        return cls(*triple, score, *stated, *where, parent, senses, *rest, stated_in.reference)


@dataclass(frozen=True, slots=True)
class UnknownName:
    """A name in the question that no document has, and the nearest that one has, if any."""

    asked: str
    nearest: str | None


@dataclass(frozen=True, slots=True)
class SearchResult:
    """Hits and paths, each best first.

    `pattern` holds the triples that a model made of the question. `notes` say where something
    other than what was asked for was done, such as rules taking over from the model. `facts`
    are given by the searches that retrieve facts.
    """

    question: str
    hits: tuple[Hit, ...]
    paths: tuple[Chain, ...]
    pattern: tuple[Triple, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    facts: tuple[FoundFact, ...] = field(default=(), kw_only=True)
    unknown_names: tuple[UnknownName, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        """However a result was put together, its notes name just the outdated files in it."""
        stale = dict.fromkeys(each.source + _OUT_OF_DATE for each in self._shown() if each.outdated)
        others = (note for note in self.notes if not note.endswith(_OUT_OF_DATE))
        object.__setattr__(self, "notes", (*stale, *others))

    def to_dict(self) -> dict[str, Any]:
        """Return the object that `--json` prints."""
        return asdict(self, dict_factory=lambda items: {k.rstrip("_"): v for k, v in items})

    def _shown(self) -> list[Hit | Step | FoundFact]:
        return [*self.hits, *(step for path in self.paths for step in path.steps), *self.facts]


@dataclass(frozen=True, slots=True)
class Quotation:
    """Words copied from a document, and what else it takes to understand them."""

    text: str
    context: str
    document: str


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence of a model's answer, and whether the documents that it cites bear it out.

    `supported` is None if it was not judged. Unless it is True, `reason` says why.
    """

    text: str
    citations: tuple[str, ...]
    supported: bool | None
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Answer(SearchResult):
    """A search result with its answer. With `quotation`, the answer is copied from a document.

    `answered` is False where the evidence does not hold the answer, and `answer` then says so.

    Attributes:
        confidence: the chance that the reader's best guess is right; None for a model's answer.
        calibrated: whether `confidence` is such a chance, and not a mere score.
        certainty: "none" if it is not answered. Else "sure" if a calibrated `confidence` is over
            0.65, or a model's `claims` are all supported, and nothing cited is out of date.
            Else "doubtful". It follows from the other fields, whatever is given for it.
        context: what a quotation needs to be understood, such as its subject or its column.
        sides: for a comparison, what the documents say of each thing compared.
        table: the one to look at, where the question needs counting, adding or ranking.
        short_answer: the few words of the quotation that answer, where the reader is sure of them.
        picture: the id of the hit whose picture is the answer, or shows it.
        claims: the sentences of a model's answer, each checked against what it cites.
        references: the lasting form of each of the `citations`.
    """

    answer: str
    citations: tuple[str, ...]
    quotation: bool
    answered: bool = True
    confidence: float | None = field(default=None, kw_only=True)
    calibrated: bool = field(default=False, kw_only=True)
    certainty: Certainty = field(default="none", kw_only=True)
    context: str = field(default="", kw_only=True)
    sides: tuple[Quotation, ...] = field(default=(), kw_only=True)
    table: Table | None = field(default=None, kw_only=True)
    picture: str | None = field(default=None, kw_only=True)
    short_answer: str | None = field(default=None, kw_only=True)
    claims: tuple[Claim, ...] = field(default=(), kw_only=True)
    references: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        SearchResult.__post_init__(self)
        known = {each.reference.rpartition("@")[0]: each.reference for each in self._shown()}
        object.__setattr__(self, "references", tuple(known.get(id_, id_) for id_ in self.citations))
        object.__setattr__(self, "certainty", self._certainty())

    def _certainty(self) -> Certainty:
        """A query's rows have a claim that is not judged: the query may not be what was meant."""
        if not self.answered:
            return "none"
        if self.confidence is None:
            is_sure = bool(self.claims) and all(claim.supported for claim in self.claims)
        else:
            is_sure = self.calibrated and self.confidence > SURE_ABOVE
        stale = {s.id if isinstance(s, Hit) else s.document for s in self._shown() if s.outdated}
        rests_on_stale = stale & {*self.citations} if self.citations else stale
        return "sure" if is_sure and not rests_on_stale else "doubtful"


@dataclass(frozen=True, slots=True)
class Question:
    """A question from a file, with its gold documents where it has any.

    Any of `answers` is right. They are None if unknown, and empty if the documents hold none.
    `triples` are its gold facts, and `media` the paths of its "image", "audio" or "video".
    """

    text: str
    supporting: tuple[str, ...] = ()
    type: str = ""
    answers: tuple[str, ...] | None = None
    history: tuple[dict[str, str], ...] = field(default=(), hash=False)
    triples: tuple[Triple, ...] = ()
    media: dict[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Omission:
    """A job that the model did not do for a document, which is indexed without it.

    If its picture is `unreadable`, asking again will not help.
    """

    document: str
    job: str
    reason: str
    unreadable: bool = False


@dataclass(slots=True)
class Usage:
    """Totals of a model's calls. `cached` counts the replies that needed none."""

    calls: int = 0
    cached: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens


@dataclass(frozen=True, slots=True)
class Estimate:
    """What indexing with a model would cost, if no call had to be made twice."""

    documents: int
    calls: int
    cached: int
    prompt_tokens: int
    max_reply_tokens: int
    sources: int = 0


@dataclass(frozen=True, slots=True)
class SourceReport:
    """What indexing did with one file or dataset. A failed source keeps its earlier version.

    So does a missing one: it was not asked for, and is no longer where it was.
    """

    source: str
    status: Status
    documents: int = 0
    message: str = ""
    omissions: tuple[Omission, ...] = ()


@dataclass(frozen=True, slots=True)
class Sync:
    """What is new after one sync of a watched index; or the `error` for which it must wait."""

    reports: tuple[SourceReport, ...] = ()
    error: str = ""


@dataclass(frozen=True, slots=True)
class IndexInfo:
    """What an index holds. `spaces` maps each vector space to its model.

    `trained` is whether the compact scorer has been adapted to it.
    """

    documents: int
    entities: int
    facts: int
    micro_facts: int
    equivalences: int
    cross_tier_links: int
    sources: int
    kinds: dict[str, int]
    spaces: dict[str, str]
    format: int
    trained: bool = False


@dataclass(frozen=True, slots=True)
class Recall:
    """Mean share of a question's gold documents among the first k hits, in percent, by k.

    Attributes:
        intervals: for each of `at`, a 95 percent confidence interval.
        by_question: the shares behind each, from 0 to 1, for a paired comparison.
    """

    scorer: str
    questions: int
    at: dict[int, float]
    unlabelled: int
    missing_gold: int
    intervals: dict[int, tuple[float, float]] = field(default_factory=dict)
    by_question: dict[int, tuple[float, ...]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, slots=True)
class AnswerScores:
    """Counts of questions, and then percentages, which are None where there is nothing to count.

    Attributes:
        short: the answerable ones that a model or a cell answered. `em` and `f1` are over these.
        right: of the answerable ones, those that got a right answer.
        trusted: of the answers given, those that were right.
        declined: of the unanswerable ones, those that got no answer.
        intervals: by its name, a 95 percent confidence interval for each percentage.
    """

    answerable: int
    unanswerable: int
    short: int
    right: float | None
    trusted: float | None
    declined: float | None
    em: float | None
    f1: float | None
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class FactTraining:
    """Counts of masked-fact questions, and each held-out loss before and after training.

    The training is `kept` only if the losses' sum clearly falls.
    """

    trained_on: int
    held_out: int
    dropped: int
    pair_loss: tuple[float, float]
    element_loss: tuple[float, float]
    kept: bool


@dataclass(frozen=True, slots=True)
class Adaptation:
    """Recall on held-out questions with the weights in use and the newly trained ones.

    The trained ones are `kept` only if they do clearly better.
    """

    trained_on: int
    generated: bool
    before: Recall
    after: Recall
    kept: bool
