"""What the shipped weights are trained on. No figure in the manual is measured on any of it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from gfmrag.evaluate.sets import find_set
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import Question
from gfmrag.store.view import View
from gfmrag.train.collections import Collections
from gfmrag.train.compact.albums import album, album_questions
from gfmrag.train.compact.forms import RESPELT, copy_dataset, pour, poured_lessons
from gfmrag.train.generate import generate_questions
from gfmrag.train.lessons import as_questions
from gfmrag.train.wording import with_typo

EPOCHS, SEED = 3, 1
_ALBUM_TABLES, _ALBUM_ROUNDS = 60, 6


@dataclass(frozen=True, slots=True)
class Ingredient:
    """A corpus, and how many questions of each kind to generate from it.

    It is a _train set, perhaps in a form of `forms` or `albums`, or else one of the `Collections`.
    """

    name: str
    generated: dict[str, int] = field(default_factory=dict, hash=False)
    form: str = ""
    repeats: int = 1
    """How often each labelled question is asked, each time with its own carelessness."""

    @property
    def label(self) -> str:
        return f"{self.name}_{self.form}" if self.form else self.name

    @property
    def family(self) -> str:
        return self.name.removesuffix("_train")

    @property
    def is_drawn(self) -> bool:
        """Only these have pictures worth embedding."""
        return self.form.startswith("drawn")

    def source(self, data: Path, collections: Collections, cache: Path) -> Path:
        """Return the folder or dataset to index."""
        if self.family == self.name:
            return collections.files(self.name)
        original = find_set(self.name, data, cache)
        if self.form == "poured":
            return pour(original, cache / self.label)
        if self.is_drawn:
            return album(original, cache / self.label, _ALBUM_TABLES, self.form == "drawn_files")
        return copy_dataset(original, self.form, cache / self.label) if self.form else original

    def questions(
        self, data: Path, collections: Collections, cache: Path, view: View
    ) -> list[Question]:
        if self.family == self.name:
            labelled = as_questions(collections.lessons(self.name), view)
        elif self.form == "poured":
            labelled = as_questions(poured_lessons(find_set(self.name, data, cache)), view)
        elif self.is_drawn:
            labelled = album_questions(view, _ALBUM_ROUNDS)
        else:
            labelled = read_questions(find_set(self.name, data, cache) / "raw" / "train.json")
        questions = self.repeats * labelled + generate_questions(view, self.generated, 0)
        random, spelling = Random(0), RESPELT if self.form == "respelt" else {}
        return [replace(q, text=_typed(q.text, random).translate(spelling)) for q in questions]


def _typed(text: str, random: Random) -> str:
    """People leave out capitals and make typos."""
    text = with_typo(text, random) if random.random() < 0.1 else text
    return text.lower() if random.random() < 0.2 else text


_PICTURES = {"picture": 500, "picture pair": 400, "picture chain": 250, "row bridge": 200}
_BESIDE_PIXELS = {"passage": 300, "row": 150, "row bridge": 200, "picture": 80, "picture chain": 80}
_DATASETS = (
    Ingredient("2wiki_train", {"passage": 150, "passage chain": 100}),
    Ingredient(
        "hotpotqa_train", {"passage": 400, "passage bridge": 150, "passage chain": 300}, repeats=2
    ),
    Ingredient("ottqa_train", {"passage": 200, "row": 200, "passage chain": 200}, repeats=2),
    Ingredient("2wiki_train", {"passage": 100}, "poured"),
    Ingredient("hotpotqa_train", {"passage": 500, "passage chain": 100}, "untitled", 2),
    Ingredient("ottqa_train", {"passage": 300, "row": 200, "cell": 300}, "untitled"),
    Ingredient("2wiki_train", {"passage": 700}, "respelt"),
    Ingredient("ottqa_train", {"passage": 250, "passage pair": 100, **_PICTURES}, "pictured", 0),
    Ingredient("ottqa_train", _BESIDE_PIXELS, "drawn"),
    Ingredient("ottqa_train", _BESIDE_PIXELS, "drawn_files"),
)
_TWICE = ("messages", "housing", "annuals", "album")
"""Each of these is the only large one of its kind."""


def ingredients(collections: Collections) -> list[Ingredient]:
    names = (*collections.written, *collections.packaged)
    return [*_DATASETS, *(Ingredient(name, repeats=1 + (name in _TWICE)) for name in names)]
