"""ScienceQA (Lu et al., 2022). Its corpus is the solved problems of the train split."""

import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gfmrag.answer.choices import letter_of, lettered
from gfmrag.errors import InputError
from gfmrag.evaluate.releases import files
from gfmrag.readers.datasets.raw import Text, file_name
from gfmrag.readers.files import read_json, validated, write_json

PROBLEMS, CAPTIONS = "problems.json", "captions.json"
MAIN_PICTURE = "image.png"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif")
_PICTURE_FOLDERS = ("image_root", "images", "pictures", ".")


class Problem(BaseModel):
    question: str
    choices: list[Text] = Field(min_length=1, max_length=26)
    answer: int = Field(ge=0)
    split: Text
    image: Text = ""
    hint: Text = ""
    grade: Text = ""
    subject: Text = ""
    topic: Text = ""
    category: Text = ""
    skill: Text = ""
    lecture: Text = ""
    solution: Text = ""


class _Described(BaseModel):
    qwen3vl_caption: Text = ""


def read_problems(path: Path) -> dict[str, Problem]:
    return read_json(dict[str, Problem], path, "an object of ScienceQA's problems by id")


def read_captions(path: Path) -> dict[str, str]:
    value = read_json(dict[str, Any], path, "an object of captions by id")
    return validated(dict[str, Text], value.get("captions", value), path, "captions by id")


def prepare(release: Path, base: Path, all_pictures: bool) -> dict[str, Any]:
    """Write the raw layout, and copy the problems and their pictures beside it.

    A training problem's picture is indexed if the unofficial train.json describes it, or with
    `all_pictures`, if its file is there.
    """
    problems = read_problems(release / PROBLEMS)
    captions = read_captions(release / CAPTIONS) if (release / CAPTIONS).exists() else {}
    described: dict[str, _Described] = {}
    if (path := release / "train.json").exists():
        described = read_json(dict[str, _Described], path, "qwen3vl_caption by id")
    corpus, media = {}, {}
    rows: dict[str, list[dict[str, Any]]] = {"train": [], "test": []}
    for id_, problem in ((i, each) for i, each in problems.items() if each.split in rows):
        if problem.answer >= len(problem.choices) or id_ != file_name(id_) or id_ == "..":
            raise InputError(f"Problem {id_} has a bad id or answer. Fetch {PROBLEMS} again.")
        pictures = _copy_pictures(release, base / "pictures", f"{problem.split}/{id_}")
        caption, detail = captions.get(id_, ""), described.get(id_, _Described()).qwen3vl_caption
        rows[problem.split].append(_row(id_, problem, pictures, caption, detail))
        if problem.split == "train":
            corpus[id_] = _document(problem)
            media[id_] = files.media_record(id_, "")
            if detail or (all_pictures and pictures):
                image = {"image_id": id_, "path": f"train/{id_}/{MAIN_PICTURE}", "title": ""}
                media[id_]["images"] = [
                    image | {"caption": detail or caption, "qwen3vl_caption": detail}
                ]
    summary = files.write_raw(base, corpus, media, **rows)
    files.note_split(base, "test")
    for name in (PROBLEMS, CAPTIONS):
        if (release / name).exists() and release.resolve() != base.resolve():
            shutil.copyfile(release / name, base / name)
    extras = {
        "dataset_corpus_image": {id_: record for id_, record in media.items() if record["images"]},
        "scienceqa_question_images": {
            split: {row["id"]: row["question_images"] for row in each}
            for split, each in rows.items()
        },
        "scienceqa_prepare_summary": summary | {"scienceqa_dir": str(release)},
    }
    for name, value in extras.items():
        write_json(base / "raw" / f"{name}.json", value)
    return summary


def _document(problem: Problem) -> str:
    taught = f"Lecture: {problem.lecture}" if problem.lecture else f"Solution: {problem.solution}"
    answer = f"Answer: ({letter_of(problem.answer)}) {problem.choices[problem.answer]}"
    return (
        f"Question: {problem.question}\nChoices:\n{lettered(problem.choices)}\n{answer}\n{taught}"
    )


def _row(
    id_: str, problem: Problem, pictures: list[dict[str, Any]], caption: str, detail: str
) -> dict[str, Any]:
    return {
        "id": id_,
        **problem.model_dump(exclude={"image", "grade", "lecture", "solution"}),
        "answer_letter": letter_of(problem.answer),
        "supporting_facts": [],
        "question_images": pictures,
        "question_image_captions": [caption] if caption else [],
        "question_caption": caption,
        "has_image": bool(pictures or problem.image),
        "qwen3vl_caption": detail,
    }


def _copy_pictures(release: Path, pictures: Path, relative: str) -> list[dict[str, Any]]:
    folders = (release / name / relative for name in _PICTURE_FOLDERS)
    source = next((folder for folder in folders if folder.is_dir()), None)
    found = [p for p in source.iterdir() if p.suffix.lower() in _SUFFIXES] if source else []
    records = []
    for path in sorted(found, key=lambda path: (path.name != MAIN_PICTURE, path.name)):
        target = (pictures / relative / path.name).resolve()
        if path.name[0] == ".":
            continue
        if target != path.resolve():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        records.append(
            {
                "filename": path.name,
                "relative_path": f"{relative}/{path.name}",
                "absolute_path": str(target),
                "is_main_image": path.name == MAIN_PICTURE,
            }
        )
    return records
