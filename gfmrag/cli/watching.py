"""Show the syncs of `index --watch`, and run those of `serve --watch` beside the server."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from gfmrag.cli import display, printing
from gfmrag.errors import GfmragError, UsageError
from gfmrag.records import SourceReport, Sync
from gfmrag.terminal import progress_bars

if TYPE_CHECKING:
    from gfmrag.index import Index
    from gfmrag.server.activity import Writing

Poll = Annotated[
    bool,
    typer.Option("--poll", help="With --watch: look for changes, as a network drive may need."),
]

_ROOTS_NAMED = 3
_STOPPING_SECONDS = 1.0


def check_poll(watch: bool, poll: bool) -> None:
    if poll and not watch:
        raise UsageError("--poll says how to watch. Give --watch too.")


def follow(
    syncs: Iterator[Sync],
    watched: Sequence[object],
    show: Callable[[Sequence[SourceReport], bool], None],
) -> None:
    """`show` is given each sync's reports, and whether it is the first. Ctrl-C is the usual end."""
    is_first = True
    with suppress(KeyboardInterrupt):
        for sync in syncs:
            progress_bars.close()
            if sync.error:
                printing.notice(f"The sync has to wait, and will be tried again. {sync.error}")
                continue
            show(sync.reports, is_first)
            if is_first:
                printing.notice(f"Watching {_some(watched)} until you press Ctrl+C.")
            is_first = False


@contextmanager
def watching_beside(
    index: "Index", sources: Sequence[str], exclude: Sequence[str], poll: bool, writing: "Writing"
) -> Iterator[None]:
    """Watch some sources, or with none, those that the index has.

    Searches are answered from the last finished state meanwhile, even during the first sync.
    """

    def syncs() -> Iterator[Sync]:
        reporting = index.reporting(writing.progress)
        for sync in reporting.watch(*sources, stop=stop, poll=poll, lock=writing, exclude=exclude):
            writing.error = sync.error
            yield sync

    def show(reports: Sequence[SourceReport], is_first: bool) -> None:
        display.notices(reports)
        display.synced(reports, printing.notice)

    def run() -> None:
        try:
            follow(syncs(), sources or index.roots(), show)
        except (GfmragError, OSError) as error:
            with writing:  # which ends the wait, if the sync did not even begin
                writing.error = f"Nothing is watched, as the first sync failed. {error}"
            printing.notice(writing.error)

    writing.expect()
    stop = threading.Event()
    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_STOPPING_SECONDS)
        if thread.is_alive():
            printing.notice("Finishing a sync. Press Ctrl+C again to leave it for the next run.")
            thread.join()


def _some(roots: Sequence[object]) -> str:
    rest = len(roots) - _ROOTS_NAMED
    named = ", ".join(map(str, roots[:_ROOTS_NAMED])) + f" and {rest:,} more" * (rest > 0)
    return named or "for sources, of which the index has none yet,"
