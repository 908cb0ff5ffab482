"""Corpora with drawn pictures and no captions, and questions that only their pixels answer."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from random import Random

import regex

from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.records import Document, Question
from gfmrag.store.view import View
from gfmrag.text.names import without_qualifier
from gfmrag.train.compact.drawing import Scene
from gfmrag.train.compact.forms import Records

_PICTURES_A_TABLE, _PASSAGES_A_FILE = 14, 12
_PLAIN = regex.compile(r"\p{Lu}[\p{L} ]{3,40}")
_SURFACES = ("poster", "cover", "logo", "picture", "flag", "photo", "badge")
_ALONE = (
    *("{}", "{}", "{}", "show me the photo of {}", "a picture with {}", "Find {}"),
    *("Which image shows {}?", "Where have we seen {}?"),
)
_CHOOSING = (
    "Which {key} in {title} has {look} on its {surface}?",
    "In {title}, which {key} shows {look}?",
    "Of those listed in {title}, which has a {surface} with {look}?",
)
_ONWARD = (
    "What is the {asked} of the {key} with {look} on the {surface}?",
    "In {title}, what {asked} has the one whose {surface} features {look}?",
    "The {key} with {look}: what is its {asked}?",
    "Who was {asked} in the {key} that shows {look} in {title}?",
)
_NAMED = (
    "What colour is {look} on the {surface} of {name}?",
    "Is there {look} in the {surface} for {name}?",
    "How many things are near {look} in {name}?",
)


def album(original: Path, folder: Path, tables: int, as_files: bool) -> Path:
    """Take some tables, with the passages about their cells, and draw those cells' subjects."""
    corpus = json.loads((original / "raw" / CORPUS).read_bytes())
    about = {without_qualifier(text.partition("\n")[0]): id_ for id_, text in corpus.items()}
    records: Records = []
    subjects: dict[str, str] = {}
    for record in json.loads((original / "raw" / MULTIMODAL).read_bytes())[
        :: -1 if as_files else 1
    ]:
        rows = [row for table in record["tables"] for row in table["rows"]]
        names = dict.fromkeys(c for row in rows for c in row if c in about and _PLAIN.fullmatch(c))
        if len(names) > 4 and len(records) < tables:
            records.append(record)
            subjects |= {name: about[name] for name in list(names)[:_PICTURES_A_TABLE]}
    if as_files:
        _write_files(folder, records, {name: corpus[id_] for name, id_ in subjects.items()})
        return folder
    for name in subjects:
        Scene.of(name).draw(folder / "pictures" / f"{name}.png", name)
        image = {"path": f"{name}.png", "caption": ""}
        records.append({"doc_id": f"picture of {name}", "title": name, "images": [image]})
    kept = {*subjects.values(), *list(corpus)[::4]}
    (folder / "raw").mkdir(exist_ok=True)
    (folder / "raw" / CORPUS).write_text(json.dumps({i: t for i, t in corpus.items() if i in kept}))
    (folder / "raw" / MULTIMODAL).write_text(json.dumps(records))
    return folder


def _write_files(folder: Path, records: Records, passages: dict[str, str]) -> None:
    """Pictures are named for their subjects or by a camera, or are figures of long notes."""
    folder.mkdir(parents=True, exist_ok=True)
    for record in records:
        name = " ".join(regex.findall(r"\w+", record["title"]))[:60]
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [record["tables"][0]["schema"], *record["tables"][0]["rows"]]
            )
    notes: dict[int, list[str]] = {}
    for number, (name, text) in enumerate(passages.items()):
        stem = f"IMG_{number:04}" if number % 3 == 0 else name.replace(" ", "_")
        Scene.of(stem.replace("_", " ")).draw(folder / "photos" / f"{stem}.png", name)
        figure = f"\n\n![](photos/{stem}.png)" * (number % 6 == 0)
        body = text.partition("\n")[2]
        notes.setdefault(number // _PASSAGES_A_FILE, []).append(f"## {name}\n\n{body}{figure}")
    for number, sections in notes.items():
        (folder / f"notes {number}.md").write_text("\n\n".join(sections), encoding="utf-8")


def album_questions(view: View, rounds: int) -> list[Question]:
    random, showing = Random(0), dict[str, list[Document]]()
    for _, document in view.media():
        showing.setdefault(Path(document.pictures[0]).stem.replace("_", " "), []).append(document)
    tables = [*map(view.document, view.graph.documents["table"].nonzero()[0].tolist())]
    questions = []
    for name, documents in showing.items():
        scene, ids = Scene.of(name), tuple(each.id for each in documents)
        if random.random() < (0.9 if name.startswith("IMG") else 0.15):
            text = random.choice(_ALONE).format(scene.described(random, is_full=True))
            questions.append(Question(text, ids))
        elif random.random() < 0.15 and not name.startswith("IMG"):
            look, surface = scene.described(random, False), random.choice(_SURFACES)
            text = random.choice(_NAMED).format(look=look, surface=surface, name=name)
            questions.append(Question(text, ids))
    for table in tables * rounds:
        questions += _through(table, showing, random)
    return questions


def _through(
    document: Document, showing: dict[str, list[Document]], random: Random
) -> Iterator[Question]:
    """Ask for the row whose picture fits a description, or for another of its cells."""
    table = document.tables[-1]
    cells = [(at, cell) for row in table.rows for at, cell in enumerate(row) if cell in showing]
    if not cells or len(table.columns) < 2:
        return
    column, name = random.choice(cells)
    template = random.choice(random.choice([_CHOOSING, _ONWARD]))
    text = template.format(
        key=table.columns[column].lower(),
        asked=random.choice([c for at, c in enumerate(table.columns) if at != column]).lower(),
        title=" ".join(document.title.split()[: random.randint(4, 9)]),
        look=Scene.of(name).described(random, is_full="{title}" not in template),
        surface=random.choice(_SURFACES),
    )
    yield Question(text, (document.id, showing[name][0].id))
