"""What the shipped weights are trained on."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Literal

from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.records import Question
from gfmrag.store.view import View
from gfmrag.train.generate import generate_questions
from gfmrag.train.wording import with_typo

EPOCHS = 3


_LATIN, _CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопщрстувшюыз"
_RESPELT = str.maketrans(_LATIN + _LATIN.upper(), _CYRILLIC + _CYRILLIC.upper())


@dataclass(frozen=True, slots=True)
class Ingredient:
    """A corpus, and how many questions of each kind to generate from it.

    Questions are read only from a _train set, so a benchmark's corpus can serve without its own.
    An "untitled" form is text as it comes out of files. A "respelt" form is written in Cyrillic
    letters, and stands in for any language that the encoder and the word table do not know.
    """

    name: str
    generated: dict[str, int] = field(hash=False)
    form: Literal["", "untitled", "respelt"] = ""
    repeats: int = 1
    """How often each labelled question is asked, each time with its own carelessness."""

    @property
    def label(self) -> str:
        return f"{self.name}_{self.form}" if self.form else self.name

    @property
    def is_labelled(self) -> bool:
        return self.name.endswith("_train")

    @property
    def family(self) -> str:
        return self.name.removesuffix("_train")

    def dataset(self, original: Path, cache: Path) -> Path:
        """Return the dataset to index: the original, or a copy in another form."""
        if not self.form:
            return original if (original / "raw").exists() else original / "files"
        raw = cache / self.label / "raw"
        shutil.copytree(original / "raw", raw, copy_function=shutil.copyfile, dirs_exist_ok=True)
        corpus = json.loads((raw / CORPUS).read_bytes())
        for number, (id_, text) in enumerate(corpus.items()):
            keeps_title = self.form == "respelt" and number % 2
            corpus[id_] = self._spelt(text if keeps_title else "\n" + text.partition("\n")[2])
        (raw / CORPUS).write_text(json.dumps(corpus))
        if (path := raw / MULTIMODAL).exists():
            path.write_text(json.dumps([r | {"title": ""} for r in json.loads(path.read_bytes())]))
        return raw.parent

    def questions(self, dataset: Path, view: View, seed: int = 0) -> list[Question]:
        labelled = dataset / "raw" / "train.json"
        questions = self.repeats * read_questions(labelled) if self.is_labelled else []
        questions += generate_questions(view, self.generated, seed)
        random = Random(seed)
        return [replace(q, text=self._spelt(_typed(q.text, random))) for q in questions]

    def _spelt(self, text: str) -> str:
        return text.translate(_RESPELT) if self.form == "respelt" else text


def _typed(text: str, random: Random) -> str:
    """People leave out capitals and make typos."""
    text = with_typo(text, random) if random.random() < 0.1 else text
    return text.lower() if random.random() < 0.2 else text


INGREDIENTS = (
    Ingredient("2wiki_train", {"passage": 150, "passage chain": 100}),
    Ingredient(
        "hotpotqa_train", {"passage": 400, "passage bridge": 150, "passage chain": 300}, repeats=2
    ),
    Ingredient("ottqa_train", {"passage": 200, "row": 200, "passage chain": 200}, repeats=2),
    Ingredient("2wiki_train", {"passage": 100}, "untitled"),
    Ingredient("hotpotqa_train", {"passage": 500, "passage chain": 100}, "untitled", 2),
    Ingredient("ottqa_train", {"passage": 300, "row": 200}, "untitled"),
    Ingredient("2wiki_train", {"passage": 1000}, "respelt"),
    Ingredient(
        "mmqa",
        {"passage": 150, "picture chain": 250, "picture": 200, "row": 100, "row bridge": 200},
    ),
    Ingredient("webqa", {"passage": 250, "passage pair": 100, "picture": 600, "picture pair": 600}),
    Ingredient("tatqa", {"passage": 400, "cell": 400}),
    Ingredient("pdfs", {"passage": 300, "cell": 200}),
)
