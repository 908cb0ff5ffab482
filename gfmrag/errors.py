"""Errors that a user can act on. Each message names the cause and the remedy."""

from typing import Any


class GfmragError(Exception):
    """Base of every error that this package raises on purpose."""


class UsageError(GfmragError, ValueError):
    """An argument makes no sense, such as an empty question."""


class NotFoundError(UsageError):
    """The index has no document, picture or entity of that id or name."""


class ChangedError(NotFoundError):
    """The text that a saved reference cites has been edited or removed since."""


class ForbiddenError(UsageError):
    """A restricted view of an index, or a key, may not do this."""


class InputError(GfmragError):
    """A file or folder is missing or cannot be read."""


class StoreError(GfmragError):
    """The index is missing, foreign, damaged, busy or cannot be written."""


class NoIndexError(StoreError):
    """Nothing has been published in the folder yet."""


class BusyError(StoreError):
    """Another run is writing to the index."""


class WorkerError(GfmragError):
    """A cluster cannot be reached, or the processes that index or search keep failing."""


class EncoderMismatchError(GfmragError):
    """An index was opened with another encoder than the one that made its vectors."""


class ModelError(GfmragError):
    """A model failed. If `ask` had found its evidence by then, `result` is that `SearchResult`."""

    result: Any = None


class ModelUnavailableError(ModelError):
    """A model cannot be downloaded, loaded or reached, or its key is refused."""


class ModelCallError(ModelError):
    """A model gave no answer, even when asked again, or the cap on its use was reached."""
