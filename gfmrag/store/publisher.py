"""Publish a writer's segments, and clear away what earlier states leave behind."""

from uuid import uuid4

from gfmrag import kept_pictures
from gfmrag.store.arrays import UNREADABLE, check_arrays, erase, save_arrays
from gfmrag.store.derived import Derived, delete
from gfmrag.store.log import Log
from gfmrag.store.manifest import Manifest, SegmentFiles
from gfmrag.store.sweeping import sweep_arrays, sweep_pictures
from gfmrag.store.writer import Writer


class Publisher:
    """`version` names the arrays that this code makes."""

    def __init__(self, writer: Writer, log: Log, files: SegmentFiles, version: str) -> None:
        self.writer = writer
        self._log = log
        self._files = files
        self._version = version

    def is_published(self) -> bool:
        """Tell whether there are arrays, and this version of the code made them."""
        published = self.writer.published()
        return bool(published and published.is_of_version(self._version))

    def manifest(self) -> Manifest | None:
        """Return what is published, unless it is lost, damaged or of another version."""
        if not ((published := self.writer.published()) and self.is_published()):
            return None
        try:
            return self._files.manifest(published.segments, self.writer.runs())
        except UNREADABLE:
            return None

    def check(self) -> bool:
        """Read the arrays through, and tell if they are whole. Damaged extras are deleted."""
        if not ((published := self.writer.published()) and self.is_published()):
            return False
        try:
            for name in published.segments:
                check_arrays(self._files.path(name))
        except UNREADABLE:
            return False
        Derived(self._files.folder / published.name).drop_damaged()
        return True

    def save(self, manifest: Manifest) -> list[str]:
        """Write the segments that have no file yet, and return the names of all."""
        self._files.folder.mkdir(exist_ok=True)
        names = [name or self._new_name() for name in manifest.names]
        for name, old, stored in zip(names, manifest.names, manifest.segments, strict=True):
            if not old:
                try:
                    save_arrays(stored, self._files.path(name))
                except OSError:  # on a full disk, no later change could succeed and sweep it
                    delete(self._files.path(name))
                    raise
        return names

    def publish(self, manifest: Manifest) -> None:
        """Call this inside the transaction that changes what is live, and `sweep` after it."""
        segments, name = self.save(manifest), self._new_name()
        (self._files.folder / name).mkdir()
        self.writer.put_manifest(name, segments, manifest.runs())

    def publish_merge(self, manifest: Manifest) -> None:
        """The state keeps its name, and so what has been derived from it."""
        segments, published = self.save(manifest), self.writer.published()
        assert published
        with self.writer.transaction():
            self.writer.put_manifest(published.name, segments, manifest.runs())

    def sweep(self, patience: float) -> bool:
        """Delete the arrays and kept pictures that are no longer in use, and erase the rest of what
        removed documents have left.

        Readers of earlier states still need that rest. Tell whether they finished within
        `patience` seconds; if not, it is left to the next writer.
        """
        writer, published = self.writer, self.writer.published()
        used = [published.name, *published.segments] if published else []
        sweep_arrays(self._files.folder, used)
        if (writer.folder / kept_pictures.FOLDER).is_dir():
            sweep_pictures(writer.folder, writer.picture_paths())
        if not self._log.empty(patience):
            return False
        if manifest := self.manifest():
            self._erase(manifest)
        sweep_arrays(self._files.folder, used)  # what those readers derived or held open meanwhile
        return True

    def drop_lasting(self) -> None:
        """Delete what readers carry from state to state. Call this once a sweep has succeeded."""
        if published := self.writer.published():
            Derived(self._files.folder / published.name).drop_lasting()

    def _erase(self, manifest: Manifest) -> None:
        each = zip(manifest.names, manifest.segments, manifest.selection.hidden, strict=True)
        for name, stored, hidden in each:
            if name and len(due := hidden[stored.segment.contents.rows[hidden] != 0]):
                erase(self._files.path(name), stored, stored.segment.traces(due))

    def _new_name(self) -> str:
        return f"{self._version}-{uuid4().hex}"
