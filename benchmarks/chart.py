"""Draw recall against the CPU time of a search."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt

Points = Mapping[str, tuple[float, float]]
"""Milliseconds and recall, by method."""


def draw(sets: Mapping[str, Points], output: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gfmrag"})
    figure, axes = plt.subplots(figsize=(7.5, 4.4), layout="constrained")
    for name, points in sets.items():
        axes.plot(*zip(*points.values(), strict=True), linewidth=1.2, label=name)
    for method, marker in zip(next(iter(sets.values())), "s^o", strict=True):
        times, recalls = zip(*(points[method] for points in sets.values()), strict=True)
        axes.scatter(times, recalls, s=22, c="#333", marker=marker, label=method, zorder=3)
    axes.set(xlabel="Milliseconds of CPU time a question", ylabel="Recall at 5, percent")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(output, metadata={"Date": None})
