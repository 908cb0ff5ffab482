import numpy as np
import pytest
from scipy.stats import binomtest

from gfmrag.evaluate.intervals import difference_interval, share_interval


@pytest.mark.parametrize(("right", "size"), [(0, 5), (7, 21), (40, 40), (1, 1)])
def test_right_and_wrong_answers_get_wilsons_interval(right, size):
    expected = binomtest(right, size).proportion_ci(method="wilson")
    assert share_interval(np.arange(size) < right) == pytest.approx(tuple(expected))


def test_intervals_hold_the_true_mean_about_19_times_in_20():
    rng = np.random.default_rng(0)
    samples = rng.choice([0, 0.5, 1], (2, 2000, 60), p=[0.1, 0.2, 0.7])
    shares = np.array([share_interval(each) for each in samples[0]])
    changes = np.array([*map(difference_interval, *samples)])
    assert 0.93 < ((shares[:, 0] < 0.8) & (shares[:, 1] > 0.8)).mean() < 0.98
    assert 0.93 < ((changes[:, 0] < 0) & (changes[:, 1] > 0)).mean() < 0.98
