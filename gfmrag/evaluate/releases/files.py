"""What the benchmarks' preparation shares."""

import gzip
import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from gfmrag.errors import InputError, UsageError
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.readers.files import parse_json, read_text, validated, write_json, write_text

T = TypeVar("T")

LOG = logging.getLogger(__name__)
LABELLED = "the questions of {}'s {} split, with their labels (the test split has none)"
_SPLIT_NOTE = "release_split.txt"


def locate(release: Path, names: Sequence[str], within: Sequence[str], title: str) -> Path:
    """Return the first of `names` that is in a release's folder, or in one `within` it."""
    if not release.is_dir():
        raise InputError(f"{release} is not a folder. Give the folder of {title}, unpacked.")
    for name in names:
        for folder in ("", *within):
            if (path := release / folder / name).exists():
                return path
    raise InputError(
        f"{release} has no {' or '.join(names)}. Give the folder of {title} that has it, unpacked."
    )


def stream_records(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the objects of JSON Lines, gzipped or not, one at a time."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    value = parse_json(line, path, number)
                    yield validated(dict[str, Any], value, path, "an object on each line")
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Check it, or download it again.") from error


def sample(items: Iterable[T], count: int, seed: int | None, path: Path) -> list[T]:
    pool = list(items)
    if not 0 < count <= len(pool):
        raise UsageError(f"{path} has {len(pool):,} questions to choose from. Ask for 1 to that.")
    return Random(seed).sample(pool, count)


def chosen(questions: Mapping[str, T], ids: Path | None) -> dict[str, T]:
    """Return the questions that a file lists, one id on each line; or with no file, all."""
    if ids is None:
        return dict(questions)
    wanted = read_text(ids).split()
    found = {id_: questions[id_] for id_ in wanted if id_ in questions}
    if not found:
        raise InputError(f"The release has none of the questions in {ids}. Give the right list.")
    if len(found) < len(set(wanted)):
        LOG.warning(
            "The release has only %d of the %d questions in %s.", len(found), len(wanted), ids
        )
    return found


def media_record(
    id_: str, title: str, text: str = "", image: tuple[str, str] | None = None, table: Any = None
) -> dict[str, Any]:
    """`image` is a path and a caption."""
    images = [{"image_id": id_, "path_or_url": image[0], "caption": image[1]}] if image else []
    tables = [table] if table else []
    return {"doc_id": id_, "title": title, "text": text, "images": images, "tables": tables}


def media_path(base: Path, relative: str, absolute: bool) -> str:
    return str(base.resolve() / relative) if absolute else relative


def question_row(
    id_: str, text: str, answers: Sequence[str], gold: Iterable[str]
) -> dict[str, Any]:
    return {
        "id": id_,
        "question": text,
        "answer": answers[0] if answers else "",
        "answer_aliases": list(answers[1:]),
        "supporting_facts": list(dict.fromkeys(gold)),
    }


def write_raw(
    base: Path, corpus: Mapping[str, str], media: Any, **splits: Sequence[Any]
) -> dict[str, Any]:
    """Write the raw layout, and return its counts. If `media` is None, it gets no file."""
    files = {CORPUS: corpus, MULTIMODAL: media} | {f"{s}.json": rows for s, rows in splits.items()}
    if media is None:
        del files[MULTIMODAL]
    (base / _SPLIT_NOTE).unlink(missing_ok=True)  # it spoke of the questions that were here
    for name, value in files.items():
        write_json(base / "raw" / name, value)
    return {"raw": str(base / "raw")} | {
        Path(name).stem: len(value) for name, value in files.items()
    }


def note_split(base: Path, split: str) -> None:
    """Record which of the release's splits the questions of raw/test.json come from."""
    write_text(base / _SPLIT_NOTE, f"{split}\n")


def noted_split(base: Path) -> str | None:
    path = base / _SPLIT_NOTE
    return read_text(path).strip() or None if path.exists() else None
