"""Sync once, then again whenever the sources have changed and come to rest."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, suppress
from math import inf
from pathlib import Path
from typing import Any

from gfmrag.build.sources.excluding import NONE
from gfmrag.engine.core import Engine
from gfmrag.errors import BusyError, GfmragError, ModelError, StoreError, UsageError
from gfmrag.readers.formats import reader_for
from gfmrag.readers.walk import display_name, source_path
from gfmrag.records import SourceReport, Sync
from gfmrag.watching.changes import Changes
from gfmrag.watching.news import News
from gfmrag.watching.scope import Plan, Scope

QUIET_SECONDS = 0.5
"""A sync waits until nothing has changed for this long."""
_MOST_DELAY_SECONDS = 10.0
"""A file that never rests holds the others up no longer than this."""
BUSY_SECONDS = 1.0
FIRST_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 300.0
_OMISSION_RETRIES = 3
"""A document on which a model always fails is not paid for without end."""
SCOPE_SECONDS = 5.0
"""How often the index is asked for the roots and exclusions that other runs have given it."""

_GONE = "It has gone. The index keeps what it held, and takes it up again if it comes back."


class Watcher:
    """With no `sources` and no `graphs`, it follows the roots that the index has.

    Args:
        add, options: `Index.add`, and the options for each call of it.
        graphs: the files to be read as triples.
        lock: is held during each sync.
    """

    def __init__(
        self,
        engine: Engine,
        add: Callable[..., list[SourceReport]],
        sources: Sequence[Path],
        graphs: Sequence[Path],
        options: Mapping[str, Any],
        lock: AbstractContextManager[object],
    ) -> None:
        self._engine, self._add, self._options, self._lock = engine, add, options, lock
        self._sources, self._graphs = sources, [Path(os.path.realpath(each)) for each in graphs]
        self._given = [*dict.fromkeys([*map(source_path, sources), *self._graphs])]
        if not self._given:
            if options.get("metadata") is not None:
                raise UsageError("Metadata belongs to a source. Give the folder that it is for.")
            if options.get("exclude"):
                raise UsageError(
                    "An exclusion belongs to a source. Give the folder that it is for."
                )
            with engine.view(must_exist=True):
                pass
        self._news = News()
        self._read_scope()
        self._changed: set[Path] = set()
        self._changed_since = self._changed_last = inf
        self._retry_at, self._failures, self._error = 0.0, 0, ""
        self._is_first = True

    def syncs(self, stop: threading.Event, poll: bool) -> Iterator[Sync]:
        with closing(Changes(poll, lambda folder: self._scope.is_passed_over(folder))) as changes:
            while not stop.is_set():
                if time.monotonic() - self._scope_read_at > SCOPE_SECONDS:
                    with suppress(StoreError):  # the next sync tells of it
                        self._read_scope()
                # This comes before even the first sync, so no change made during one is missed.
                self._note(changes.next(self._scope.roots, stop))
                if self._is_due() and not stop.is_set() and (sync := self._try()):
                    yield sync

    def _read_scope(self) -> None:
        engine, self._scope_read_at = self._engine, time.monotonic()
        roots = frozenset(self._given or engine.roots())
        self._scope = Scope(roots, engine.folder, engine.exclusions())

    def _note(self, paths: Iterable[Path]) -> None:
        if changed := {*filter(self._scope.may_matter, paths)}:
            self._changed |= changed
            self._changed_last = time.monotonic()
            self._changed_since = min(self._changed_since, self._changed_last)

    def _is_due(self) -> bool:
        rested = min(self._changed_last + QUIET_SECONDS, self._changed_since + _MOST_DELAY_SECONDS)
        return time.monotonic() >= min(rested, self._retry_at)

    def _try(self) -> Sync | None:
        """Return what there is to tell. What has changed stays noted until a sync has taken it."""
        self._changed_since = self._changed_last = self._retry_at = inf
        try:
            with self._lock:
                reports = self._sync()
        except (GfmragError, OSError) as error:
            if self._is_first and not isinstance(error, BusyError | ModelError):
                raise
            self._retry(is_busy=isinstance(error, BusyError))
            told, self._error = self._error, str(error)
            return Sync(error=self._error) if told != self._error else None
        sync = Sync(tuple(reports)) if reports or self._is_first or self._error else None
        self._is_first, self._error = False, ""
        return sync

    def _retry(self, is_busy: bool = False) -> None:
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(self._failures, 16), _LONGEST_RETRY_SECONDS)
        self._retry_at = time.monotonic() + (BUSY_SECONDS if is_busy else wait)
        self._failures += not is_busy

    def _sync(self) -> list[SourceReport]:
        self._read_scope()
        roots, known = self._scope.roots, self._engine.source_paths()
        if self._is_first and self._given:  # as they were given, so that a wrong one is refused
            synced: Sequence[Path] = self._given
            reports = self._add(*self._sources, triples=self._graphs, **self._options)
        else:
            with self._engine.tables() as tables:
                unread = tables.problems() if tables else {}
            plan = self._scope.plan(self._changed, set(known.values()), unread)
            # Imported triples are checked against all documents, and a deleted index needs all.
            if self._is_first or (plan.paths and (self._options.get("openie") or not known)):
                plan = Plan.walking(roots)
            if not (synced := plan.paths):
                self._changed.clear()
                return []
            reports = self._follow(plan)
        if any(report.omissions for report in reports) and self._failures < _OMISSION_RETRIES:
            self._retry()
        else:
            self._changed.clear()
            self._failures = 0
        news = self._news.among(reports, synced, known)
        self._read_scope()
        return reports if self._is_first else news

    def _follow(self, plan: Plan) -> list[SourceReport]:
        present = [*filter(os.path.exists, plan.paths)]
        graphs = [p for p in present if p in self._graphs or not (p.is_dir() or reader_for(p))]
        sources = [path for path in present if path not in graphs]
        # Patterns belong to the sources that they are given with, and the index has the roots'.
        # The index keeps the metadata from the first sync, for the places that it was given for.
        given = self._options.get("exclude", ()) if plan.is_walk and sources else ()
        patterns = [given] if isinstance(given, str) else given
        exclude = [each for each in patterns if each != NONE]  # or what was removed would come back
        options = {**self._options, "metadata": None, "exclude": exclude}
        reports = self._add(*sources, triples=graphs, **options) if present else []
        gone = {display_name(root) for root in self._scope.roots if not os.path.exists(root)}  # noqa: PTH110
        gone -= {report.source for report in reports}
        return reports + [SourceReport(name, "missing", message=_GONE) for name in sorted(gone)]
