import json
import runpy
import sys
from dataclasses import asdict
from pathlib import Path

import pytest

from gfmrag.evaluate.releases.fingerprint import Fingerprint
from gfmrag.readers.datasets.questions import questions_file

SELECTED = Path(__file__).parents[2] / "assets/selected_questions"
RECORDED = json.loads((SELECTED / "fingerprints.json").read_text())


@pytest.fixture
def fingerprint(dataset, write):
    def of(corpus, gold):
        write("musique/raw/test.json", [{"question": "Who?", "supporting_facts": gold}])
        return Fingerprint.of(dataset(corpus, name="musique"))

    return of


def test_only_the_words_and_the_gold_count(fingerprint):
    first = fingerprint({"a": "Orin\nA pier.", "b": "Kell\nA bridge."}, ["a"])
    assert fingerprint({"y": "Kell\nA  bridge .", "z": "Orin\nA pier."}, ["z"]) == first
    regilded = fingerprint({"a": "Orin\nA pier.", "b": "Kell\nA bridge."}, ["b"])
    assert (regilded.labels == first.labels, regilded.corpus == first.corpus) == (False, True)
    reworded = fingerprint({"a": "Orin\nA pier.", "b": "Kell\nA ford."}, ["a"])
    assert (reworded.labels == first.labels, reworded.corpus == first.corpus) == (True, False)


def test_the_script_says_how_a_set_differs(fingerprint, root, monkeypatch, capsys):
    fingerprint({"a": "Orin\nA pier."}, ["a"])
    monkeypatch.setattr(sys, "argv", ["check", "."])
    runpy.run_path(str(root / "scripts/check_sets.py"), run_name="__main__")
    assert json.loads(capsys.readouterr().out) == {
        "musique": "other questions or gold (1 for 100); other documents (1 for 1,890)"
    }


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * (n != "musique")) for n in RECORDED]
)
def test_what_is_shipped_describes_the_measured_sets(shared, name):
    dataset = shared(name)
    assert asdict(Fingerprint.of(dataset)) == RECORDED[name]
    listed = SELECTED / f"{name.removesuffix('_untitled').removesuffix('_large')}.txt"
    rows = json.loads(questions_file(dataset, "test").read_bytes())
    assert listed.read_text().split() == [row["id"] for row in rows]
