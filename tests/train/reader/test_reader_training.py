import numpy as np
import pytest

from gfmrag import Index
from gfmrag.answer.reader.head import Heads, shipped_heads
from gfmrag.evaluate.answers import has_answer
from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.settings import DEFAULT_READER
from gfmrag.train.lessons import PROVEN, written_lessons
from gfmrag.train.reader.cached import CachedScorer
from gfmrag.train.reader.examples import make_examples


def test_every_written_label_is_in_its_file(root):
    paths = sorted((root / "data" / "training").glob("*/questions.jsonl"))
    assert len(paths) > 10
    for path in paths:
        texts = {p: p.read_text(encoding="utf-8") for p in (path.parent / "files").rglob("*.*")}
        for place in {place for lesson in written_lessons(path) for place in lesson.places}:
            text = texts[path.parent / "files" / place.file]
            assert place.quote in text or has_answer(text, place.quote), place


def test_heads_are_trained_calibrated_and_stored(root, tmp_path):
    pytest.importorskip("torch")
    from gfmrag.train.reader.fit import calibrated

    folder = root / "data" / "training" / "music"
    lessons = written_lessons(folder / "questions.jsonl")[:170:5]
    model = CachedScorer(cross_encoder(DEFAULT_READER), tmp_path / "scores.sqlite")
    with Index("index") as index:
        index.add(folder / "files")
        with index._engine.searcher() as searcher:
            examples = list(make_examples(lessons, searcher, model))
    assert len(examples) > len(lessons)  # some are asked again without their answer
    names = list(examples[0].features)
    assert set(names) == set(shipped_heads().words.features), "train the reader again"

    head, outcomes = calibrated({str(n): examples[n::4] for n in range(4)}, names, epochs=40)
    assert sum(len(confidences) for confidences, _ in outcomes.values()) == len(examples)
    (tmp_path / "heads").write_bytes(Heads(head, head, head, head).to_bytes())
    loaded = Heads.load(tmp_path / "heads").model
    answerable = [each for each in examples if each.grades.max() == PROVEN]
    best = [each.grades[loaded.weigh(each.features, each.extents)[0]].any() for each in answerable]
    assert np.mean(best) > 0.8
