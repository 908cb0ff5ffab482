import subprocess
import sys

import numpy as np
from scipy import special

from gfmrag.models import chances
from gfmrag.models.word_table import WordVectors


def test_cosines_from_bytes_are_those_of_the_centred_unit_rows():
    random = np.random.default_rng(0)
    codes, rows = random.integers(256, size=(600, 16), dtype=np.uint8), random.permutation(600)
    table = codes - codes.mean(0)
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    table[0] = 0
    vectors = WordVectors(codes)
    np.testing.assert_allclose(vectors[rows.tolist()], table[rows], atol=1e-6)
    expected = table[rows] @ table[:3].T
    np.testing.assert_allclose(vectors.cosines(rows, vectors[[0, 1, 2]]), expected, atol=1e-5)


def test_chances_are_scipys():
    logits = np.array([-800.0, -2, 0, 3, 800])
    np.testing.assert_allclose(chances.softmax(logits), special.softmax(logits))
    np.testing.assert_allclose(chances.expit(logits), special.expit(logits))
    np.testing.assert_allclose(chances.logit(special.expit(logits[1:4])), logits[1:4], atol=1e-12)


def test_a_search_imports_nothing_slow_that_it_does_not_use(example_folder):
    program = (
        "import sys, gfmrag; gfmrag.Index(sys.argv[1]).search('Who built the bridge?'); "
        "print(*sys.modules)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program, example_folder], capture_output=True, text=True, check=True
    )
    slow = {"scipy", "torch", "huggingface_hub.file_download", "gfmrag.answer.reader.answering"}
    assert not slow & set(ran.stdout.split())
