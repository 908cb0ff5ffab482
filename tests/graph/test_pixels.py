import numpy as np
import pytest

from gfmrag.graph.pixels import Pixels


@pytest.mark.parametrize("seed", range(5))
def test_margins_of_a_part_match_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    owners, rows = np.sort(random.integers(9, size=14)), random.normal(size=(14, 7))
    asked, chosen = random.normal(size=(3, 6)), random.permutation(9)[:6]
    found, margins = Pixels.of(zip(owners, rows, strict=True)).part(chosen).margins(asked)
    expected = {
        at: [max(row[:-1] @ each - row[-1] for row in rows[owners == document]) for each in asked]
        for at, document in enumerate(chosen)
        if document in owners
    }
    assert found.tolist() == list(expected)
    np.testing.assert_allclose(margins, list(expected.values()), atol=0.06)
