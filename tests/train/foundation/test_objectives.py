from itertools import product
from math import exp, log

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from gfmrag.evaluate.ranks import rank_metrics
from gfmrag.train.foundation.link_prediction import draw_negatives
from gfmrag.train.foundation.losses import list_loss, weighted_bce

LOGITS, POSITIVE = torch.tensor([[2.0, -1, 0, 1]]), torch.tensor([[True, True, False, False]])


def sigmoid(value):
    return 1 / (1 + exp(-value))


@pytest.mark.parametrize(("temperature", "harder"), [(0, 0.5), (0.5, sigmoid(2))])
def test_weighted_bce_by_hand(temperature, harder):
    positives = -(log(sigmoid(2)) + log(sigmoid(-1))) / 2
    negatives = -(1 - harder) * log(sigmoid(0)) - harder * log(sigmoid(-1))
    found = weighted_bce(LOGITS, POSITIVE, temperature).item()
    assert found == pytest.approx((positives + negatives) / 2)


def test_list_loss_by_hand():
    total = sum(map(sigmoid, (2, -1, 0, 1)))
    expected = -(log(sigmoid(2) / total) + log(sigmoid(-1) / total)) / 2
    assert list_loss(LOGITS, POSITIVE).item() == pytest.approx(expected, abs=1e-3)
    assert list_loss(LOGITS, POSITIVE & False).item() == 0


def test_strict_negatives_are_uniform_over_the_false_entities():
    drawn = draw_negatives(np.array([0, 3, 4, 7]), 8, 4_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(drawn) / 1_000, [0, 1, 1, 0, 0, 1, 1], rtol=0.1)


def test_ranks_are_filtered_and_lose_ties():
    scores, names = np.array([9.0, 5, 5, 7, 1, 0]), ["mr", "mrr", "hits@2", "recall@2", "hits@2_3"]
    found = rank_metrics(names, scores, np.array([1, 3]), known=np.array([0]))
    samples = list(product([5, 1, 0], repeat=3))
    sampled = np.mean([sum(n >= answer for n in each) < 2 for each in samples for answer in (5, 7)])
    assert found == pytest.approx([1.5, 0.75, 1, 0.5, sampled])
