"""Add to documents what a model reads in them, or what the user imports.

The result is stored in the document itself, so it outlives the model, the cache and the rules.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path

from gfmrag.build.enrich import prompts
from gfmrag.build.enrich.concepts import Glossary, read_concepts
from gfmrag.errors import InputError, UsageError
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Picture, estimate_tokens
from gfmrag.models.owners import Owners, content_key, made_for
from gfmrag.readers.datasets.openie import Imported
from gfmrag.records import Document, Estimate, Omission, Progress, Reading, SourceReport
from gfmrag.text.sentences import group_sentences

PASSAGES, CAPTIONS, PICTURE_FACTS = JOBS = ("passages", "captions", "picture-facts")
CONCEPTS = "concepts"
"""It takes many calls for each picture or clip, so it is done only when it is asked for."""
_MEDIA = ("image", "audio", "video")
_PIECE_CHARACTERS = 2_000

Label = tuple[int, str, int]
"""A document's position, a job, and the number of the piece or picture."""


@dataclass(slots=True)
class Enricher:
    """Runs `jobs` through `caller`, except on passages whose triples are `imported`.

    Of what was read in a document earlier, only the results of the jobs in `keep` stay.
    """

    caller: Caller | None = None
    jobs: Collection[str] = JOBS
    imported: Imported | None = None
    keep: Collection[str] = JOBS
    glossary: Glossary = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.jobs or not set(self.jobs) <= {*JOBS, CONCEPTS}:
            raise UsageError(f"What to extract must be some of: {', '.join(JOBS)}, {CONCEPTS}.")
        if CONCEPTS in self.jobs and not self.caller:
            raise UsageError("Concepts are extracted by a model. Name one.")
        if self.glossary and CONCEPTS not in self.jobs:
            raise UsageError("A glossary describes concepts. Add concepts to what is extracted.")

    @property
    def work(self) -> str:
        """Identify what it does to a source, or return "" if that is nothing."""
        if not (self.caller or self.imported) and set(self.keep) == set(JOBS):
            return ""
        model = self.caller and (
            self.caller.model.label,
            self.caller.model.picture_side,
            sorted(self.jobs),
        )
        done = model, self.imported and self.imported.readings, sorted(self.keep)
        digest = blake2b(ascii((*done, *self.glossary.items())).encode(), digest_size=16)
        return (
            f"{digest.hexdigest()} {self.caller.model.server_digest if self.caller else ''}".strip()
        )

    def enrich(
        self,
        documents: Sequence[Document],
        earlier: Callable[[Document], Iterable[Reading]],
        progress: Progress,
        done: Collection[str],
        pictures: Mapping[str, bytes],
    ) -> list[tuple[Document, list[Omission]]]:
        """Return each document with its reading, and what could not be had for it.

        Whatever is not read anew, by choice or by failure, is kept from the `earlier` readings
        of the same content. The documents whose ids are in `done` keep those and need no more.
        `pictures` has the content key of each picture, by its path.
        """
        results: dict[Label, Reading | Exception] = {}
        labels = [each for each in self._labels(documents) if documents[each[0]].id not in done]
        if self.caller and labels:
            progress("Asking the model", 0, len(labels))
            tasks = (
                (label, replace(task, owners=_owners(documents[label[0]], *label[1:], pictures)))
                for label, task in self._tasks(documents, labels, results)
            )
            for label, outcome in self.caller.many(tasks):
                results[label] = outcome
                progress("Asking the model", len(results), len(labels))
        by_document: dict[int, dict[str, list[Reading | Exception]]] = {}
        for label in labels:
            by_document.setdefault(label[0], {}).setdefault(label[1], []).append(results[label])
        kept = [self._wanted(_kept(document, earlier(document))) for document in documents]

        def combined(at: int) -> tuple[Document, list[Omission]]:
            if documents[at].id in done:
                return documents[at].with_reading(kept[at]), []
            return self._combine(documents[at], kept[at], by_document.get(at, {}))

        if self.caller and CONCEPTS in self.jobs:  # last, so that it reads a model's captions too
            due = (at for at, d in enumerate(documents) if d.kind in _MEDIA and d.id not in done)
            media = {at: combined(at)[0] for at in due}
            owners = {at: _owners(documents[at], CONCEPTS, 0, pictures) for at in media}
            concepts = read_concepts(media, owners, self.glossary, self.caller)
            for count, (at, read) in enumerate(concepts, 1):
                by_document.setdefault(at, {})[CONCEPTS] = [read]
                progress("Describing concepts", count, len(media))
        return [combined(at) for at in range(len(documents))]

    def estimate(self, documents: Sequence[Document]) -> Estimate:
        """Count the calls that `enrich` would make, if each succeeded the first time."""
        if CONCEPTS in self.jobs:
            raise UsageError(
                "The calls for concepts depend on the replies, so they cannot be estimated. Leave "
                "them out, and cap the calls when you run them."
            )
        calls: dict[bytes, tuple[int, int]] = {}
        cached = 0
        for _, task in self._tasks(documents, list(self._labels(documents)), {}):
            if not self.caller or self.caller.cached(task, claim=False) is not None:
                cached += 1
            else:
                cost = estimate_tokens(*task.prompt.parts), task.prompt.max_tokens
                calls[task.prompt.key("")] = cost
        prompt, reply = (sum(cost[n] for cost in calls.values()) for n in (0, 1))
        return Estimate(len(documents), len(calls), cached, prompt, reply)

    def check_import(self, ids: Iterable[str]) -> list[SourceReport]:
        """Say what will be left out of the import, or refuse a file that is for other documents."""
        if not (imported := self.imported):
            return []
        strangers = sorted(imported.readings.keys() - ids)
        if len(strangers) == len(imported.readings):
            raise InputError(
                f"No id in {imported.path}, such as {strangers[0]!r}, is that of a document being "
                "indexed. Key the triples by document id, and give the sources that they are from."
            )
        left_out = {
            "ids that no document has": len(strangers),
            "triples without three parts": imported.malformed,
        }
        message = "; ".join(f"{what}: {count:,}" for what, count in left_out.items() if count)
        return (
            [SourceReport(str(imported.path), "skipped", message=f"{message}.")] if message else []
        )

    def _wanted(self, reading: Reading) -> Reading:
        if PASSAGES not in self.keep:
            reading = replace(reading, origin="model", names=(), triples=(), senses=())
        caption = reading.caption * (CAPTIONS in self.keep)
        seen = reading.seen * (PICTURE_FACTS in self.keep)
        return replace(
            reading, caption=caption, seen=seen, pixels=reading.pixels * bool(caption or seen)
        )

    def _labels(self, documents: Sequence[Document]) -> Iterator[Label]:
        for at, document in enumerate(documents if self.caller else ()):
            given = document.triples or (self.imported and document.id in self.imported.readings)
            if PASSAGES in self.jobs and document.kind == "text" and not given:
                yield from ((at, PASSAGES, n) for n in range(len(_pieces(document.text))))
            for n in range(len(document.pictures)):
                yield from ((at, job, n) for job in (CAPTIONS, PICTURE_FACTS) if job in self.jobs)

    def _tasks(
        self,
        documents: Sequence[Document],
        labels: Sequence[Label],
        failures: dict[Label, Reading | Exception],
    ) -> Iterator[tuple[Label, Task[Reading]]]:
        for label in labels:
            document, job, number = documents[label[0]], label[1], label[2]
            if job == PASSAGES:
                yield label, prompts.passage_task(document.title, _pieces(document.text)[number])
            elif self.caller:
                try:
                    picture = Picture.load(
                        document.pictures[number], self.caller.model.picture_side
                    )
                except InputError as error:
                    failures[label] = error
                    continue
                if job == CAPTIONS:
                    yield label, prompts.caption_task(picture)
                else:
                    yield label, prompts.picture_facts_task(picture, document.content)

    def _combine(
        self, document: Document, reading: Reading, jobs: dict[str, list[Reading | Exception]]
    ) -> tuple[Document, list[Omission]]:
        if self.imported and (given := self.imported.readings.get(document.id)):
            reading = replace(reading, origin="imported", names=given.names, triples=given.triples)
            reading = replace(reading, seen=given.seen or reading.seen)
        omissions = []
        for job, outcomes in jobs.items():
            parts = [outcome for outcome in outcomes if isinstance(outcome, Reading)]
            if failed := [e for e in outcomes if isinstance(e, CallError | InputError)]:
                omissions.append(
                    Omission(document.id, job, str(failed[0]), isinstance(failed[0], InputError))
                )
            elif job in (PASSAGES, CONCEPTS):
                names = tuple(dict.fromkeys(name for part in parts for name in part.names))
                triples = tuple(dict.fromkeys(t for part in parts for t in part.triples))
                reading = replace(reading, origin="model", names=names, triples=triples)
                reading = replace(reading, senses=parts[0].senses)
            elif job == CAPTIONS:
                reading = replace(reading, caption="\n".join(part.caption for part in parts))
            else:
                seen = tuple(dict.fromkeys(triple for part in parts for triple in part.seen))
                reading = replace(reading, seen=seen)
        if reading.caption or reading.seen:
            reading = replace(reading, pixels=reading.pixels or pixel_digest(document))
        return document.with_reading(reading), omissions


def is_same_work(stamped: str, work: str) -> bool:
    """Index format 1 began with stamps that name no server. Any server of that name will do."""
    return stamped in (work, work.partition(" ")[0])


def _owners(document: Document, job: str, number: int, pictures: Mapping[str, bytes]) -> Owners:
    """Name the contents that a job's prompts are made from."""
    text, seen = content_key(document.content), [pictures[path] for path in document.pictures]
    if job == PASSAGES:
        return made_for(text)
    if job == CAPTIONS:
        return made_for(seen[number])
    return made_for(text, seen[number]) if job == PICTURE_FACTS else made_for(text, *seen)


def _kept(document: Document, earlier: Iterable[Reading]) -> Reading:
    """Return what still holds of earlier readings: nothing seen in pixels that have changed."""
    readings = list(earlier)
    pixels = pixel_digest(document) if any(reading.pixels for reading in readings) else ""
    for reading in readings:
        if reading.pixels in ("", pixels):
            return reading
    return replace(readings[0], caption="", seen=(), pixels="") if readings else Reading()


def pixel_digest(document: Document) -> str:
    digest = blake2b(digest_size=16)
    for path in map(Path, document.pictures):
        try:
            digest.update(path.read_bytes())
        except OSError:
            digest.update(b"unreadable")
    return digest.hexdigest()


@lru_cache(maxsize=1)  # a passage's pieces are asked for one after another
def _pieces(text: str) -> list[str]:
    """Cut a long passage between sentences, so that its triples fit in one reply each."""
    return [text[start:end] for start, end in group_sentences(text, _PIECE_CHARACTERS)]
