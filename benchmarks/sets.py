"""What the benchmarks share: their arguments, and a cached index for each set."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from gfmrag import ChatModel, Index, InputError
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.terminal import progress_bars


def make_parser(description: str | None, sets: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sets", nargs="*", default=sets, metavar="SET")
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the indexes")
    return parser


def parse_arguments(
    description: str | None, sets: Sequence[str], **paths: str
) -> argparse.Namespace:
    """`paths` are further options, with their help."""
    parser = make_parser(description, sets)
    for name, text in paths.items():
        parser.add_argument(f"--{name}", type=Path, help=text)
    return parser.parse_args()


def with_model(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, ChatModel]:
    """Parse the arguments, with those that name a served model."""
    parser.add_argument("--base-url", required=True, help="an OpenAI-compatible server")
    parser.add_argument("--model", help="its model, if it has several")
    arguments = parser.parse_args()
    return arguments, ChatModel(arguments.model, base_url=arguments.base_url, timeout=900)


def datasets(arguments: argparse.Namespace) -> Iterator[Path]:
    """Yield the folder of each set that was asked for, skipping those that are absent."""
    for name in arguments.sets:
        try:
            yield find_set(name, arguments.data, arguments.cache / "sets")
        except InputError as error:
            print(f"Skipped {name}: {error}", file=sys.stderr)


@contextmanager
def indexed(dataset: Path, indexes: Path) -> Iterator[Index]:
    with Index(indexes / dataset.name, progress=progress_bars) as index:
        for report in index.add(dataset, pictures="none"):  # few have files, which would tell
            if report.status == "failed":
                sys.exit(f"Error: {report.message}")
        yield index
