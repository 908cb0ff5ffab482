"""The options that open an index, and that choose its scorer and its filter."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfmrag.cli.groups import option, with_group
from gfmrag.errors import UsageError
from gfmrag.filters import KINDS, OPERATORS, Filter
from gfmrag.settings import DEFAULT_INDEX, DEFAULT_READER, RANKERS, Checkpoint
from gfmrag.terminal import progress_bars, remedies

if TYPE_CHECKING:
    from gfmrag.index import Index

_Folder = Annotated[
    Path,
    typer.Option(
        "--index",
        metavar="DIR",
        envvar="GFMRAG_INDEX",
        help="The index folder.",
        callback=remedies.aim_at,
    ),
]
_Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        envvar="GFMRAG_ENCODER",
        help="An ONNX model, st:MODEL or server:MODEL. By default, the one that built the index.",
    ),
]
_Url = Annotated[
    str | None,
    typer.Option(metavar="URL", help="The server of server:MODEL. By default GFMRAG_ENCODER_URL."),
]
_Reader = Annotated[
    str,
    typer.Option(
        metavar="MODEL", envvar="GFMRAG_READER", help="The cross-encoder that reranks and answers."
    ),
]

_SCORERS = "compact; flat, which uses no graph; or a GFM-RAG checkpoint's folder or hub id."
_RANKERS = f"For a checkpoint: {', '.join(RANKERS)}."
_BUDGET = "For a checkpoint on a CPU: the most entities a layer updates."
_CONDITION = re.compile(rf"(?s)([^<>=]*?[^<>=!~])({'|'.join(OPERATORS)})(?![<>=]+\s*\d)(.*)")
_Many = list[str] | None


@dataclass(frozen=True, slots=True)
class IndexChoice:
    folder: _Folder = Path(DEFAULT_INDEX)
    encoder: _Encoder = None
    encoder_url: _Url = None
    reader: _Reader = DEFAULT_READER

    @contextmanager
    def open(self, must_exist: bool = True) -> Iterator["Index"]:
        from gfmrag.index import Index

        models = {"encoder": self.encoder, "encoder_url": self.encoder_url}
        with Index(
            self.folder, progress=progress_bars, reader=self.reader, must_exist=must_exist, **models
        ) as opened:
            try:
                yield opened
            finally:
                progress_bars.close()


def _scorer(
    scorer: Annotated[str, option("--scorer", "NAME", _SCORERS)] = "compact",
    ranker: Annotated[str | None, option("--ranker", "NAME", _RANKERS)] = None,
    budget: Annotated[int | None, option("--budget", "N", _BUDGET)] = None,
) -> str | Checkpoint:
    if ranker is None and budget is None:
        return scorer
    if scorer in ("compact", "flat"):
        raise UsageError("--ranker and --budget are for a checkpoint. Give one with --scorer.")
    return Checkpoint(scorer, ranker=ranker or Checkpoint(scorer).ranker, budget=budget)


def _filter(
    source: Annotated[_Many, option("--source", "PATTERN", "Only these files or folders.")] = None,
    kind: Annotated[_Many, option("--kind", "KIND", f"Only {', '.join(KINDS)}.")] = None,
    where: Annotated[
        _Many, option("--where", "KEY=VALUE", "Metadata; or >, >=, <, <=, !=.")
    ] = None,
) -> Filter:
    metadata: dict[str, dict[str, list[str]]] = {}
    for each in where or ():
        if not (found := _CONDITION.fullmatch(each)):
            raise UsageError(
                f"--where {each!r} is not of the form KEY=VALUE, or KEY>=VALUE or the like."
            )
        key, sign, value = map(str.strip, found.groups())
        metadata.setdefault(key.casefold(), {}).setdefault(sign, []).append(value)
    conditions = {
        key: {sign: values[0] if len(values) == 1 else values for sign, values in own.items()}
        for key, own in metadata.items()
    }
    return Filter(source=source or None, kind=kind or None, metadata=conditions)


with_folder = with_group("index", IndexChoice, without=("encoder", "encoder_url", "reader"))
with_encoder = with_group("index", IndexChoice, without=("reader",))
with_reader = with_group("index", IndexChoice)
with_scorer = with_group("chosen", _scorer)
with_filter = with_group("only", _filter)
