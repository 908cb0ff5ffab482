"""Copy a dataset in another form, so that it stands in for a kind of collection that it is not."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.train.lessons import Lesson, Place

_LATIN, _CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопщрстувшюыз"
RESPELT = str.maketrans(_LATIN + _LATIN.upper(), _CYRILLIC + _CYRILLIC.upper())
_PASSAGES_A_FILE, _OPENING_WORDS, _CAPTION_WORDS = 25, 8, 9

Corpus = dict[str, str]
Records = list[dict[str, Any]]


def untitled(corpus: Corpus, records: Records) -> tuple[Corpus, Records]:
    """Text as it comes out of files."""
    bare = {id_: "\n" + text.partition("\n")[2] for id_, text in corpus.items()}
    return bare, [record | {"title": ""} for record in records]


def respelt(corpus: Corpus, records: Records) -> tuple[Corpus, Records]:
    """Cyrillic letters, for any language that the encoder and the word table do not know."""
    bare, records = untitled(corpus, records)
    texts = {id_: (corpus if n % 2 else bare)[id_] for n, id_ in enumerate(corpus)}
    return {id_: text.translate(RESPELT) for id_, text in texts.items()}, records


def pictured(corpus: Corpus, records: Records) -> tuple[Corpus, Records]:
    """Keep a third of the passages, and give half of the subjects a picture with a caption."""
    pictures = []
    for n, (id_, text) in enumerate(list(corpus.items())[::2]):
        title, _, body = text.partition("\n")
        caption = " ".join(body.split()[-_CAPTION_WORDS:]) if n % 2 else title
        image = {"path": f"{n}.png", "caption": caption}
        pictures.append({"doc_id": f"picture of {id_}", "title": title, "images": [image]})
    return dict(list(corpus.items())[::3]), records + pictures


FORMS: dict[str, Callable[[Corpus, Records], tuple[Corpus, Records]]] = {
    "untitled": untitled,
    "respelt": respelt,
    "pictured": pictured,
}


def copy_dataset(original: Path, form: str, folder: Path) -> Path:
    raw = folder / "raw"
    shutil.copytree(original / "raw", raw, copy_function=shutil.copyfile, dirs_exist_ok=True)
    records = json.loads((raw / MULTIMODAL).read_bytes()) if (raw / MULTIMODAL).exists() else []
    corpus, records = FORMS[form](json.loads((raw / CORPUS).read_bytes()), records)
    (raw / CORPUS).write_text(json.dumps(corpus))
    (raw / MULTIMODAL).write_text(json.dumps(records))
    return folder


def pour(original: Path, folder: Path) -> Path:
    """Write the passages into long files. In every other file, their titles become headings."""
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, list[str]] = {}
    for name, is_headed, _, title, body in _poured(original):
        files.setdefault(name, []).append(f"## {title}\n\n" * is_headed + body)
    for name, parts in files.items():
        (folder / name).write_text("\n\n".join(parts), encoding="utf-8")
    return folder


def poured_lessons(original: Path) -> list[Lesson]:
    """A question's evidence is where each of its passages opens."""
    places = {
        id_: Place(name, " ".join(body.split()[:_OPENING_WORDS]))
        for name, _, id_, _, body in _poured(original)
    }
    rows = json.loads((original / "raw" / "train.json").read_bytes())
    return [
        Lesson(r["question"], tuple(places[id_] for id_ in r["supporting_facts"])) for r in rows
    ]


def _poured(original: Path) -> Iterator[tuple[str, bool, str, str, str]]:
    corpus = json.loads((original / "raw" / CORPUS).read_bytes())
    for n, (id_, text) in enumerate(corpus.items()):
        title, _, body = text.partition("\n")
        number = n // _PASSAGES_A_FILE
        yield f"part{number}.{'md' if number % 2 else 'txt'}", bool(number % 2), id_, title, body
