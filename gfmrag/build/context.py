"""What the steps of one change to an index share."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from gfmrag.build.executor import Executor
from gfmrag.models.colbert import TokenEncoder
from gfmrag.models.encoder import TextEncoder
from gfmrag.records import Progress
from gfmrag.store.publisher import Publisher
from gfmrag.store.tables import PASSAGES, Linking
from gfmrag.store.writer import Writer

T = TypeVar("T")

STAGE_BATCH = 128


@dataclass(frozen=True, slots=True)
class Build:
    """What a change is made with. A model is loaded only if there is something for it to embed.

    `linker` is the late-interaction model that aligns names, or None for exact matches alone.
    `without_micro` are the kinds of document that are left out of the micro graph.
    `forget` erases what models made for the owners that it is given.
    """

    publisher: Publisher
    encoder_name: str
    encoder: Callable[[], TextEncoder]
    linker: TokenEncoder | None
    without_micro: tuple[str, ...]
    progress: Progress
    executor: Executor
    forget: Callable[[Collection[bytes]], None]

    @property
    def writer(self) -> Writer:
        return self.publisher.writer

    @property
    def changes_encoder(self) -> bool:
        return self.writer.space_model(PASSAGES) not in (None, self.encoder_name)

    @property
    def linking(self) -> Linking:
        return Linking(self.linker.name if self.linker else "", self.without_micro)

    def sweep(self, patience: float) -> bool:
        """Sweep as the publisher does, and the caches too.

        A reader of an earlier state may still add to those. Unless all such have finished, the next
        writer goes over them again.
        """
        is_done, holdings = self.publisher.sweep(patience), self.writer.holdings
        if not holdings.is_purged():
            self.forget(holdings.gone())
            if is_done:
                holdings.set_purged()
        return is_done

    def batches(
        self, items: Sequence[T], task: str, size: int = STAGE_BATCH
    ) -> Iterator[Sequence[T]]:
        for start in range(0, len(items), size):
            self.progress(task, start, len(items))
            yield items[start : start + size]
        if items:
            self.progress(task, len(items), len(items))
