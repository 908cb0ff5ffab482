"""Gather the changes of one sync. Nothing here is visible to readers until it is published."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gfmrag.build.enrich.enricher import Enricher, is_same_work
from gfmrag.build.seeing import picture_digests
from gfmrag.build.sources.carrying import carried, covered
from gfmrag.build.sources.reading import Read
from gfmrag.build.sources.stamps import Stamp
from gfmrag.build.sources.uploaded import was_sent
from gfmrag.models.owners import content_key
from gfmrag.records import Document, Omission, Progress, Reading, Sight, SourceReport, Status
from gfmrag.store.tables import StoredSource
from gfmrag.store.writer import Writer

NO_TEXT = "It has no text to index."


@dataclass(frozen=True, slots=True)
class _Inherited:
    """What a source that is read again keeps of the models' work.

    Attributes:
        readings: for documents that were cut or titled anew, by id.
        done: the ids of the documents for which the work that is asked for has been done.
        work: what was done for it before, if anything.
        due: the ids of the documents that this work does not cover.
    """

    readings: Mapping[str, Reading] = field(default_factory=dict)
    done: frozenset[str] = frozenset()
    work: str = ""
    due: frozenset[str] = frozenset()


class Staging:
    """Compares sources with the `known` ones. `moved` gives the old path of a renamed one.

    Attributes:
        put: the sources to replace or add, each with its documents' rows by id.
        stamps: of every source that was read, or needed no reading.
        reports: by the name of the source.
    """

    def __init__(
        self,
        writer: Writer,
        enricher: Enricher,
        known: Mapping[Path, StoredSource],
        earlier: Mapping[Path, Stamp],
        moved: Mapping[Path, Path],
    ) -> None:
        self.earlier = earlier
        self.work = enricher.work
        self.put: dict[StoredSource, dict[str, int]] = {}
        self.stamps: dict[Path, Stamp] = {}
        self.reports: dict[str, SourceReport] = {}
        self._writer = writer
        self._enricher = enricher
        self._known = known
        self._moved = moved
        self._kept: set[Path] = set()

    def keep(self, source: StoredSource, stamp: Stamp) -> None:
        """Note a source that needs no reading."""
        self._kept.add(source.path)
        self.stamps[source.path] = replace(stamp, enriched=self.work or stamp.enriched)
        count = len(self._writer.documents_of(source.path))
        self.reports[source.name] = _reported(
            SourceReport(source.name, "unchanged", count, stamp.warning)
        )

    def is_kept(self, path: Path) -> bool:
        """Tell whether a source needed no reading."""
        return path in self._kept

    def must_store(self, path: Path) -> bool:
        """Tell whether a source's stamp is to be written."""
        return path not in self._kept or self.stamps[path] != self.earlier[path]

    def unedited(self) -> set[Path]:
        """Return the sources that are replaced though their files are as they were."""
        paths = (source.path for source in self.put if source.path in self.earlier)
        return {path for path in paths if self.stamps[path].is_rereading_of(self.earlier[path])}

    def stage(self, group: Sequence[Read], progress: Progress) -> None:
        writer = self._writer
        plain = [[document.located(writer.folder) for document in r.documents] for r in group]
        inherited = [*map(self._inherited, group, plain)]
        readings = {
            (read.source.name, id_): reading
            for read, own in zip(group, inherited, strict=True)
            for id_, reading in own.readings.items()
        }

        def earlier(document: Document) -> list[Reading]:
            carried_over = readings.get((document.source, document.id))
            found = [*writer.readings(document), *filter(None, [carried_over])]
            # A picture that is known by the words beside it has the content of their passage.
            return sorted(found, key=lambda each: bool(each.pixels) != bool(document.pictures))

        with writer.transaction():
            pictures = self._hold(group, plain)
        documents, done = [d for own in plain for d in own], {i for e in inherited for i in e.done}
        enriched = iter(self._enricher.enrich(documents, earlier, progress, done, pictures))
        with writer.transaction():
            for read, own in zip(group, inherited, strict=True):
                rows, omissions, sights = {}, [], self._sights(read)
                for document, (full, omitted) in zip(read.documents, enriched, strict=False):
                    sight = sights.get(picture_digests(full)) if sights else None
                    stored = replace(full, pictures=document.pictures, sight=sight)
                    rows[document.id] = writer.stage(stored, document)
                    omissions += omitted
                self._note(read, rows, omissions, own)

    def settle(self, gone: set[Path]) -> set[Path]:
        """Fail the sources whose ids clash, and return those of `gone` that do go.

        A source that has moved stays if it could not be read in its new place.
        """
        while True:
            names = {source.name for source in self.put}
            failed = (old for new, old in self._moved.items() if new not in self.stamps)
            gone = gone - {old for old in failed if self._known[old].name not in names}
            if not (clash := self._first_clash(gone)):
                return gone
            source, message = clash
            del self.put[source], self.stamps[source.path]
            self.reports[source.name] = SourceReport(source.name, "failed", message=message)

    def _hold(self, group: Sequence[Read], plain: Sequence[list[Document]]) -> dict[str, bytes]:
        """Note the contents that models may work on, and return the pictures' keys by path."""
        pictures: dict[str, bytes] = {}
        for read, documents in zip(group, plain, strict=True):
            own = {
                path: bytes.fromhex(digest)
                for document in documents
                for path, digest in zip(document.pictures, picture_digests(document), strict=True)
            }
            texts = [content_key(d.content) for d in documents] if self._enricher.caller else []
            self._writer.holdings.hold(read.source.path, [*own.values(), *texts])
            pictures |= own
        return pictures

    def _sights(self, read: Read) -> dict[tuple[str, ...], Sight]:
        """Return what was seen in a source's pictures before, by their digests."""
        if not any(document.pictures for document in read.documents):
            return {}
        writer, path = self._writer, self._moved.get(read.source.path, read.source.path)
        old = (writer.document(row).sight for row in writer.documents_of(path).values())
        return {sight.digests: sight for sight in old if sight}

    def _inherited(self, read: Read, documents: Sequence[Document]) -> _Inherited:
        writer, path = self._writer, self._moved.get(read.source.path, read.source.path)
        stamp = self.earlier.get(path)
        content = read.stamp.fingerprint(read.source.path)
        is_same_file = stamp is not None and stamp.fingerprint(path) == content
        enriched = (stamp.enriched or stamp.begun) if stamp and is_same_file else ""
        if not (enriched or writer.has_readings(path)):
            return _Inherited()
        old = [writer.document(row) for row in writer.documents_of(path).values()]
        unread = set(stamp.due if stamp and not stamp.enriched else ())
        seen = [document for document in old if document.id not in unread]
        done = frozenset(covered(seen, documents) - unread if enriched else ())
        return _Inherited(
            carried(old, documents, is_same_file),
            done if is_same_work(enriched, self.work) else frozenset(),
            enriched,
            frozenset(document.id for document in documents) - done,
        )

    def _note(
        self, read: Read, rows: dict[str, int], omissions: Sequence[Omission], own: _Inherited
    ) -> None:
        path, name, known = read.source.path, read.source.name, self._known
        same = path in known and rows == self._writer.documents_of(path)
        # A picture's pixels can change while its document stays the same.
        same &= self.earlier.get(path, read.stamp).digests == read.stamp.digests
        if not same or read.source != known[path]:
            self.put[read.source] = rows
        if omissions or (own.due and not self.work):
            self.stamps[path] = replace(read.stamp, begun=own.work, due=sorted(own.due))
        else:
            self.stamps[path] = replace(read.stamp, enriched=self.work or own.work)
        status: Status = "unchanged" if same else "updated" if path in known else "added"
        report = SourceReport(name, status, len(rows), read.stamp.warning, tuple(omissions))
        self.reports[name] = _reported(report)

    def _first_clash(self, gone: set[Path]) -> tuple[StoredSource, str] | None:
        """Find a source that brings a document id which another source would also have."""
        changing = {source.path: documents for source, documents in self.put.items()}
        claimed: dict[str, Path] = {}
        for source, documents in self.put.items():
            for id_ in documents:
                owner = self._writer.source_of(id_)
                if not owner or owner in gone or id_ not in changing.get(owner, [id_]):
                    owner = claimed.setdefault(id_, source.path)
                if owner != source.path:
                    is_upload = was_sent(self._writer.folder, source.path)
                    user = "another source" if is_upload else owner
                    return source, (
                        f"The document id {id_!r} is also used by {user}. "
                        "Remove that source from the index, or use another index."
                    )
        return None


def _reported(report: SourceReport) -> SourceReport:
    """A file that gives no document is skipped, unless that takes its earlier ones away."""
    if report.documents:
        return report
    status: Status = "updated" if report.status == "updated" else "skipped"
    return replace(report, status=status, message=report.message or NO_TEXT)
