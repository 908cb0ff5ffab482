"""MultiModalQA (Talmor et al., 2021)."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field

from gfmrag.errors import InputError
from gfmrag.evaluate.releases import files
from gfmrag.readers.datasets.raw import Listed, Text, file_name
from gfmrag.readers.files import read_json, read_records, validated, write_json
from gfmrag.records import Table

TEXTS, TABLES, IMAGES = (f"dataset_corpus_{kind}.json" for kind in ("txt", "table", "image"))
_RECORDS = "an object of MultiModalQA's records by id"


class _Answer(BaseModel):
    answer: Text


class _Support(BaseModel):
    doc_id: Text


class _Context(BaseModel):
    text_doc_ids: Listed[Text] = []
    image_doc_ids: Listed[Text] = []
    table_id: Text = ""


class _Question(BaseModel):
    id: Text = Field(validation_alias=AliasChoices("id", "qid"))
    question: str
    answer: Text = ""
    answers: Listed[_Answer | Text] = []
    supporting_context: Listed[_Support] = []
    metadata: _Context = _Context()


class _Passage(BaseModel):
    title: Text = ""
    text: Text


class _Image(BaseModel):
    title: Text = ""
    path: str


class _Cell(BaseModel):
    text: Text = Field("", validation_alias=AliasChoices("text", "column_name"))


class _Grid(BaseModel):
    table_name: Text = ""
    header: Listed[_Cell] = []
    table_rows: Listed[list[_Cell]] = []


class _Table(BaseModel):
    title: Text = ""
    table: _Grid


def read_tables(path: Path) -> dict[str, tuple[str, Table]]:
    """Return each table with its title, by id."""
    tables = {}
    for id_, record in read_json(dict[str, _Table], path, _RECORDS).items():
        grid = record.table
        columns, *rows = (tuple(c.text for c in row) for row in (grid.header, *grid.table_rows))
        tables[id_] = record.title, Table(grid.table_name, columns, tuple(rows))
    return tables


def read_split(release: Path, split: str) -> dict[str, Any]:
    """Return a split's rows as they are, by id."""
    return {str(row.get("qid")): row for row in files.stream_records(_release_file(release, split))}


def gold_documents(rows: Mapping[str, Any], release: Path) -> dict[str, list[str]]:
    """Return the ids of the documents that each of a split's rows needs."""
    questions = _questions(list(rows.values()), release)
    return {q.id: [support.doc_id for support in q.supporting_context] for q in questions}


def unpack_release(
    release: Path, base: Path, questions: str, ids: Path | None, pictures: Path | None
) -> None:
    """Write the chosen dev questions, every candidate document of theirs, and those pictures."""
    asked = list(files.chosen(read_split(release, "dev"), ids).values())
    unpack_questions(release, base, questions, asked, pictures)


def unpack_questions(
    release: Path, base: Path, questions: str, asked: list[Any], pictures: Path | None
) -> None:
    """Write some rows of a split, every candidate document of theirs, and those pictures."""
    paths = {part: _release_file(release, part) for part in ("texts", "tables", "images")}
    wanted = set()
    for question in _questions(asked, release):
        context = question.metadata
        wanted |= {*context.text_doc_ids, *context.image_doc_ids, context.table_id} - {""}
    found = {
        name: {r["id"]: r for r in files.stream_records(paths[part]) if str(r.get("id")) in wanted}
        for part, name in (("texts", TEXTS), ("tables", TABLES), ("images", IMAGES))
    }
    if absent := len(wanted.difference(*found.values())):
        files.LOG.warning(
            "The release lacks %d of the questions' %d documents.", absent, len(wanted)
        )
    for name, value in {questions: asked, **found}.items():
        write_json(base / name, value)
    images = validated(dict[str, _Image], found[IMAGES], paths["images"], _RECORDS)
    names = {file_name(image.path) for image in images.values()}
    _copy_pictures(pictures or next(_picture_places(release), None), names, base / "pictures")


def prepare(base: Path, questions: str, absolute: bool, split: str = "test") -> dict[str, Any]:
    """Write the raw layout from the files that `unpack_release` leaves."""
    corpus, media = {}, []
    for id_, passage in read_json(dict[str, _Passage], base / TEXTS, _RECORDS).items():
        corpus[id_] = f"{passage.title}\n{passage.text}"
        media.append(files.media_record(id_, passage.title, passage.text))
    for id_, (title, table) in read_tables(base / TABLES).items():
        corpus[id_] = f"{title}\n{table.text}"
        # An object cannot hold a row with a repeated column name, or with a cell too many or few.
        keyed = all(len(row) == len(set(table.columns)) == len(table.columns) for row in table.rows)
        cells = [dict(zip(table.columns, row, strict=True)) if keyed else row for row in table.rows]
        record = {"table_id": id_, "name": table.name, "schema": table.columns, "rows": cells}
        media.append(files.media_record(id_, title, table=record))
    for id_, image in read_json(dict[str, _Image], base / IMAGES, _RECORDS).items():
        path = files.media_path(base, f"pictures/{file_name(image.path)}", absolute)
        media.append(files.media_record(id_, image.title, image=(path, image.title)))
    rows = []
    for each in _questions(read_records(base / questions), base / questions):
        answers = [given if isinstance(given, str) else given.answer for given in each.answers]
        gold = (support.doc_id for support in each.supporting_context)
        rows.append(files.question_row(each.id, each.question, answers or [each.answer], gold))
    return files.write_raw(base, corpus, media, **{split: rows})


def _questions(rows: list[Any], path: Path) -> list[_Question]:
    return validated(list[_Question], rows, path, "MultiModalQA's questions")


def find_file(release: Path, part: str) -> Path | None:
    patterns = [f"{folder}*{part}.jsonl{end}" for folder in ("", "dataset/") for end in (".gz", "")]
    found = (path for pattern in patterns for path in sorted(release.glob(pattern)))
    return next((path for path in found if path.name[0] != "."), None)


def _release_file(release: Path, part: str) -> Path:
    if not (path := find_file(release, part)):
        raise InputError(
            f"{release} has no MMQA_{part}.jsonl.gz. Give the dataset folder of "
            "https://github.com/allenai/multimodalqa."
        )
    return path


def _picture_places(release: Path) -> Iterator[Path]:
    names = ("final_dataset_images", "final_dataset_images.zip", "pictures")
    places = (folder / name for folder in (release, release.resolve().parent) for name in names)
    return (place for place in places if place.exists())


def _copy_pictures(source: Path | None, names: Set[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if source and source.is_dir():
        for name in names if source.resolve() != folder.resolve() else ():
            if (source / name).is_file():
                shutil.copyfile(source / name, folder / name)
    elif source:
        try:
            with zipfile.ZipFile(source) as archive:
                for member in archive.namelist():
                    if (name := file_name(member)) in names:
                        with archive.open(member) as packed, (folder / name).open("wb") as file:
                            shutil.copyfileobj(packed, file)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f"Cannot unpack {source}: {error}. Download it again.") from error
    if absent := sum(not (folder / name).is_file() for name in names):
        files.LOG.warning(
            "%d of %d pictures were not found, so have only their titles. Give "
            "final_dataset_images, or its zip file, with --pictures.",
            absent,
            len(names),
        )
