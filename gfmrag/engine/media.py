"""Search by a picture, a sound or a video (M3KG-RAG)."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gfmrag.answer.declining import saying
from gfmrag.engine.core import Engine
from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.graph.ragged import Array
from gfmrag.models.calls import Caller
from gfmrag.models.detector import Detector, PictureDetector
from gfmrag.models.encoder import encoder_name
from gfmrag.models.media_encoders import PictureEncoder, SoundEncoder, SoundMatcher
from gfmrag.models.pictures import extra
from gfmrag.models.pictures.labels import Labeller
from gfmrag.models.pictures.model import picture_model
from gfmrag.readers.media.query import PICTURE_SIDE, Media, read_media
from gfmrag.records import Answer, Chain, Document, FoundFact, Given, Hit, SearchResult, user_path
from gfmrag.retrieve.media.facts import linked_facts
from gfmrag.retrieve.media.grasp import ground, prune
from gfmrag.retrieve.media.similarity import Stream, Streams, nearest, sameness
from gfmrag.settings import (
    DEFAULT_PICTURES,
    MAX_QUESTION_CHARACTERS,
    MIN_CONFIDENCE,
    NO_MODEL,
    MediaOptions,
)
from gfmrag.store.tables import PICTURES
from gfmrag.text.words import key_of

_EXPANDED = 5
_ONLY_ALIKE = "Some pictures are like the one given, but none seems to show the same thing."


@dataclass(frozen=True, slots=True)
class MediaMatch:
    """The documents that are like the query's media, and what GRASP left of their facts.

    `lead` is the nearest of them, unless GRASP refused all that it says. `sameness` is the
    chance that its picture is of the very thing, and not merely of its kind.
    """

    hits: tuple[Hit, ...] = ()
    facts: tuple[FoundFact, ...] = ()
    lead: Hit | None = None
    notes: tuple[str, ...] = ()
    stated_in: Mapping[str, Document] = field(default_factory=dict)
    sameness: float = 1.0

    def worded(self, question: str) -> str:
        """Name what was recognised, so that the graph can be searched from it."""
        named = f"{question} {self.lead.title}" if self.lead else question
        return named[:MAX_QUESTION_CHARACTERS]

    def joined(self, question: str, by_words: SearchResult | None, k: int) -> SearchResult:
        """Put the similar documents first, and fill any places left with what the words found."""
        words = by_words or SearchResult(question, (), ())
        similar = {hit.id for hit in self.hits}
        hits = (*self.hits, *(hit for hit in words.hits if hit.id not in similar))[:k]
        paths = tuple(filter(self._passes_lead, words.paths))
        notes = (*self.notes, *words.notes)
        return replace(
            words, question=question, hits=hits, paths=paths, facts=self.facts, notes=notes
        )

    def doubting(self, answer: Answer, k: int, least: float | None) -> Answer:
        """The reader takes the lead for the thing that is shown, so it is no surer than that is."""
        if not (self.lead and answer.answered) or (answer.confidence or 0) <= self.sameness:
            return answer
        if self.sameness >= (MIN_CONFIDENCE if least is None else least):
            return replace(answer, confidence=self.sameness)
        return saying(answer, _ONLY_ALIKE, k, self.sameness)

    def _passes_lead(self, path: Chain) -> bool:
        if not self.lead:
            return False
        names = {key_of(name) for step in path.steps for name in (step.from_, step.to)}
        return self.lead.id in path.documents or key_of(self.lead.title) in names


def given_media(
    image: Given | None,
    audio: Given | None,
    video: Given | None,
    options: MediaOptions | None,
    side: int = 0,
) -> Media | None:
    if all(file is None for file in (image, audio, video)):
        if options:
            raise UsageError("The media options need a picture, a sound or a video. Give one.")
        return None
    picture, sound, film = (None if f is None else user_path(f) for f in (image, audio, video))
    return read_media(picture, sound, film, max(side, PICTURE_SIDE))


def compares_pictures(engine: Engine) -> bool:
    """Without the extra or stored vectors, the first question would wait for a large download."""
    with engine.view() as view:
        if len(view.graph.pixels):
            return True
        return extra.has_pictures_extra() and any(each.pictures for _, each in view.media())


def match_media(
    engine: Engine,
    question: str,
    media: Media,
    k: int,
    options: MediaOptions,
    caller: Caller | None,
    where: Filter | None,
) -> MediaMatch:
    asked: list[tuple[Stream, Array]] = []
    notes: list[str] = []
    with engine.searcher(where=where) as searcher:
        streams = Streams(view := searcher.view, engine.vectors, engine.progress, notes)
        own = view.spaces().get(PICTURES, DEFAULT_PICTURES)
        if media.frames and options.picture_encoder != NO_MODEL:
            chosen = options.picture_encoder or own
            eye = (
                picture_model(own)
                if encoder_name(chosen) == own
                else engine.media_model(PictureEncoder, chosen)
            )
            if len((stream := streams.of(eye)).owners):
                asked.append((stream, eye.encode(media.frames)))
        if media.sound is not None and options.sound_encoder != NO_MODEL:
            ear = engine.media_model(SoundEncoder, options.sound_encoder)
            if len((stream := streams.of(ear)).owners):
                asked.append((stream, ear.encode(media.sound)))
        matches = nearest(asked, max(k, _EXPANDED))
        is_picture = bool(matches and media.is_picture)
        same = sameness(*asked[0], matches[0][0]) if is_picture else 1.0
        hits = tuple(Hit.of(view.document(number), score) for number, score in matches)
        linked = linked_facts(view, matches[:_EXPANDED], options.facts)
        stated_in = {fact.document: view.document_with(fact.document) for fact in linked}

    detector = _detector(engine, options.detector, own) if options.detector else None
    name = options.sound_matcher
    matcher = engine.media_model(SoundMatcher, name) if name else None
    grounded = ground(linked, media, detector, matcher, options.threshold)
    facts = prune(grounded, question, caller, notes) if caller and question else grounded
    refused = {fact.document for fact in linked} - {fact.document for fact in grounded}
    if not hits:
        notes.append("No picture or clip in the index is like the one given.")
    elif len(facts) < len(linked):
        notes.append(
            f"Of {len(linked)} facts, grounding dropped {len(linked) - len(grounded)} and "
            f"pruning {len(grounded) - len(facts)}." + " None is left." * (not facts)
        )
    lead = hits[0] if hits and hits[0].id not in refused else None
    return MediaMatch(hits[:k], tuple(facts), lead, tuple(notes), stated_in, same)


def _detector(engine: Engine, name: str, own: str) -> Detector | PictureDetector:
    """`own` is the index's picture model."""
    if encoder_name(name) == own:
        return PictureDetector(Labeller(picture_model(own), engine.vectors, engine.progress))
    return engine.media_model(Detector, name)
