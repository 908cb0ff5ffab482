"""What every part of `Index` stands on."""

import os
from os import PathLike
from pathlib import Path
from typing import Self

from gfmrag.engine import Engine
from gfmrag.models.encoder import TextEncoder
from gfmrag.records import Progress, no_progress
from gfmrag.settings import DEFAULT_INDEX, DEFAULT_READER

Given = str | PathLike[str]


class Base:
    def __init__(
        self,
        path: Given = DEFAULT_INDEX,
        *,
        encoder: str | TextEncoder | None = None,
        encoder_url: str | None = None,
        progress: Progress = no_progress,
        reader: Given = DEFAULT_READER,
    ) -> None:
        self._engine = Engine(
            Path(os.path.realpath(user_path(path))),
            encoder,
            encoder_url,
            progress,
            os.path.expanduser(reader),  # noqa: PTH111
        )
        self._names_encoder = encoder is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.close()


def ignore(text: str) -> None:
    pass


def user_path(given: Given) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises on "~draft.txt")
