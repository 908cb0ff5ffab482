"""WebQA (Chang et al., 2022)."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gfmrag.atomic import replacing
from gfmrag.errors import InputError
from gfmrag.evaluate.releases import files
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_json, validated, write_json

RELEASE, PICTURE_TABLE, PICTURE_OFFSETS = "WebQA_train_val.json", "imgs.tsv", "imgs.lineidx"
_LINES = 10_000_000
"""A picture's line in the table is its id modulo this."""
_MAX_LINE_BYTES = 200 * 2**20
_RECORDS = "an object of WebQA's records by id"


class _Snippet(BaseModel):
    snippet_id: Text
    title: Text = ""
    fact: Text


class _Image(BaseModel):
    image_id: int = Field(ge=0)
    title: Text = ""
    caption: Text = ""


class _Record(BaseModel):
    guid: Text = Field("", alias="Guid")
    question: str = Field(alias="Q")
    answers: Listed[Text] | Text = Field([], alias="A")
    gold_texts: Listed[_Snippet] = Field([], alias="txt_posFacts")
    other_texts: Listed[_Snippet] = Field([], alias="txt_negFacts")
    gold_images: Listed[_Image] = Field([], alias="img_posFacts")
    other_images: Listed[_Image] = Field([], alias="img_negFacts")


class _Question(BaseModel):
    id: Text
    question: str
    answer: Listed[Text] | Text = []
    supporting_text_ids: Listed[Text] = []
    supporting_image_ids: Listed[Text] = []


def read_sample(path: Path) -> dict[str, dict[str, Any]]:
    return read_json(dict[str, dict[str, Any]], path, _RECORDS)


def validation_records(path: Path) -> dict[str, dict[str, Any]]:
    records = {id_: row for id_, row in read_sample(path).items() if row.get("split") == "val"}
    if not records:
        raise InputError(f"{path} has no record of the val split. Give {RELEASE}.")
    return records


def split_records(
    records: Mapping[str, Any], source: Path, texts: Path, images: Path, questions: Path
) -> list[int]:
    """Write the records' documents and questions to three files, and return the pictures' ids."""
    snippets: dict[str, Any] = {}
    pictures: dict[str, Any] = {}
    rows = []
    for id_, record in validated(dict[str, _Record], records, source, _RECORDS).items():
        for snippet in (*record.gold_texts, *record.other_texts):
            snippets.setdefault(snippet.snippet_id, dict(snippet))
        for image in (*record.gold_images, *record.other_images):
            pictures.setdefault(str(image.image_id), dict(image))
        question = _Question(
            id=record.guid or id_,
            question=_unquoted(record.question),
            answer=[_unquoted(answer) for answer in _listed(record.answers)],
            supporting_text_ids=[snippet.snippet_id for snippet in record.gold_texts],
            supporting_image_ids=[str(image.image_id) for image in record.gold_images],
        )
        rows.append(dict(question))
    for path, value in ((texts, snippets), (images, pictures), (questions, rows)):
        write_json(path, value)
    return [*map(int, pictures)]


def extract_pictures(release: Path, ids: Iterable[int], folder: Path, suffix: str) -> None:
    """Seek to each wanted line of the table, which is tens of gigabytes, and read no other."""
    table, offsets = release / PICTURE_TABLE, release / PICTURE_OFFSETS
    wanted = {id_ % _LINES: id_ for id_ in ids if not (folder / f"{id_}{suffix}").exists()}
    if wanted and not table.exists():
        files.LOG.warning("%s is missing, so %d pictures have only captions.", table, len(wanted))
    if not wanted or not table.exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    with offsets.open("rb") as index, table.open("rb") as lines:
        for number, offset in enumerate(index):
            if (id_ := wanted.pop(number, None)) is None:
                continue
            try:
                lines.seek(int(offset))
                found, _, encoded = lines.readline(_MAX_LINE_BYTES).partition(b"\t")
                if int(found) != id_:
                    raise ValueError(f"the line is that of {int(found)}")
                picture = base64.b64decode(encoded.strip(), validate=True)
            except ValueError as error:
                raise InputError(
                    f"Picture {id_} is not where line {number + 1} of {offsets} says "
                    f"({str(error)[:80]}). Check that {table} is whole, and of the same release."
                ) from error
            with replacing(folder / f"{id_}{suffix}") as partial:
                partial.write_bytes(picture)
    if wanted:
        raise InputError(f"{offsets} ends before picture {min(wanted.values())}. Fetch it again.")


def prepare(
    base: Path, texts: Path, images: Path, questions: Path, picture: str, absolute: bool
) -> dict[str, Any]:
    """Write the raw layout. `picture` is a picture's path from `base`, with {} for its id."""
    corpus, media = {}, []
    for id_, snippet in read_json(dict[str, _Snippet], texts, _RECORDS).items():
        corpus[id_] = f"{snippet.title}\n{snippet.fact}"
        media.append(files.media_record(id_, snippet.title, snippet.fact))
    for id_, image in read_json(dict[str, _Image], images, _RECORDS).items():
        path = files.media_path(base, picture.replace("{}", id_), absolute)
        media.append(files.media_record(id_, image.title, image=(path, image.caption)))
    rows = [
        files.question_row(
            each.id,
            each.question,
            _listed(each.answer),
            [*each.supporting_text_ids, *each.supporting_image_ids],
        )
        for each in read_json(list[_Question], questions, "a list of questions")
    ]
    return files.write_raw(base, corpus, media, test=rows)


def _listed(answers: list[str] | str) -> list[str]:
    return [answers] if isinstance(answers, str) else answers


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
