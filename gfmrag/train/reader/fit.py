"""Fit a head to examples, and calibrate it on corpora that were held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch.nn import functional

from gfmrag.answer.reader.head import Head
from gfmrag.graph.ragged import Array, offsets
from gfmrag.train.lessons import PROVEN, RIGHT
from gfmrag.train.reader.examples import Example

_MEMBERS, _WIDTH = 6, 40
"""Half of the members are listwise, and half pointwise."""
_EPOCHS, _BATCH = 16, 64
_RATE, _DECAY, _DROPOUT = 1e-2, 0.2, 0.1
_PROOF_WEIGHT = 0.5
_FOLDS = 4
_NEVER = -1e4


class _Ensemble(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(features, _MEMBERS * _WIDTH)
        self.direct = torch.nn.Linear(features, _MEMBERS)
        self.output = torch.nn.Parameter(torch.randn(_MEMBERS, _WIDTH) / _WIDTH)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """(candidates, features) -> (candidates, members)"""
        states = torch.tanh(self.hidden(inputs)).view(-1, _MEMBERS, _WIDTH)
        logits: torch.Tensor = (states * self.output).sum(2) + self.direct(inputs)
        return logits

    def arrays(self, mean: Array, spread: Array) -> dict[str, Array]:
        """Fold in the standardising of the features, and the means over each kind of member."""
        own = {name: each.numpy() for name, each in self.state_dict().items()}
        hidden, direct = (
            own[f"{name}.weight"].T / spread[:, None] for name in ("hidden", "direct")
        )
        means = np.repeat(np.eye(2), _MEMBERS // 2, 0) / (_MEMBERS // 2)
        return {
            "hidden": hidden,
            "bias": own["hidden.bias"] - mean @ hidden,
            "output": (own["output"][..., None] * means[:, None]).reshape(-1, 2),
            "direct": direct @ means,
            "offset": (own["direct.bias"] - mean @ direct) @ means,
        }


def fit(examples: Sequence[Example], names: Sequence[str], epochs: int = _EPOCHS) -> Head:
    """Return a head that reads the named features, and is not yet calibrated."""
    torch.manual_seed(0)
    every = np.concatenate([np.stack([e.features[name] for name in names], 1) for e in examples])
    mean, spread = every.mean(0), np.maximum(every.std(0), 0.25)
    given = torch.tensor((every - mean) / spread)
    grades = np.concatenate([each.grades for each in examples])
    sizes = np.array([len(each.grades) for each in examples])
    starts, network = offsets(sizes), _Ensemble(len(names))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY)
    steps = epochs * -(-len(examples) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=steps)
    for _ in range(epochs):
        for batch in np.split(
            torch.randperm(len(examples)).numpy(), range(_BATCH, len(examples), _BATCH)
        ):
            held = np.arange(sizes[batch].max()) < sizes[batch, None]
            rows = (starts[batch, None] + np.arange(held.shape[1]))[held]
            # A question's candidates lose the same features, so that they stay comparable.
            kept = functional.dropout(torch.ones(len(batch), len(names)), _DROPOUT)
            logits, padded = torch.full((*held.shape, _MEMBERS), _NEVER), np.zeros(held.shape, "i8")
            logits[torch.tensor(held)] = network(given[rows] * kept[np.nonzero(held)[0]])
            padded[held] = grades[rows]
            optimizer.zero_grad()
            torch.autograd.backward(_loss(logits, torch.tensor(padded)))
            optimizer.step()
            schedule.step()
    arrays = network.arrays(mean, spread) | {"calibration": np.array([1, 0, 0, 0, 0, 0])}
    return Head(tuple(names), {k: np.ascontiguousarray(v, np.float32) for k, v in arrays.items()})


def _loss(logits: torch.Tensor, grades: torch.Tensor) -> torch.Tensor:
    """logits: (questions, candidates, members). grades: (questions, candidates).

    Listwise members raise the chance of the right candidates together, or where there is none,
    of no answer; and among those, of the proven ones. Pointwise members judge each alone.
    """
    listwise, pointwise = logits.chunk(2, 2)

    def among(wanted: torch.Tensor) -> torch.Tensor:
        return listwise.masked_fill(~wanted[..., None], _NEVER).logsumexp(1)

    right, proven = grades >= RIGHT, grades == PROVEN
    answer = functional.softplus(listwise.logsumexp(1)) - among(right) * right.any(1, keepdim=True)
    proof = (among(right) - among(proven)) * proven.any(1, keepdim=True)
    alone = functional.softplus(torch.where(right[..., None], -pointwise, pointwise)).sum(1)
    return (answer + _PROOF_WEIGHT * proof + alone / 2).mean()


def calibrated(
    corpora: Mapping[str, Sequence[Example]], names: Sequence[str], epochs: int = _EPOCHS
) -> tuple[Head, dict[str, tuple[Array, Array]]]:
    """Also return, by corpus, the held-out confidences and whether those answers were right."""
    evidence, right = {}, {}
    for fold in range(_FOLDS):
        held_out = list(corpora)[fold::_FOLDS]
        others = [each for name, own in corpora.items() if name not in held_out for each in own]
        head = fit(others, names, epochs)
        for name in held_out:
            weighed = [(each, *head.weigh(each.features, each.extents)) for each in corpora[name]]
            evidence[name] = np.array([amount for _, _, amount in weighed])
            right[name] = np.array([each.grades[run].max() >= RIGHT for each, run, _ in weighed])
    curve = LogisticRegression().fit(
        *(np.concatenate([*each.values()]) for each in (evidence, right))
    )
    head = fit([each for own in corpora.values() for each in own], names, epochs)
    arrays = {**head.arrays, "calibration": np.append(curve.coef_, curve.intercept_).astype("f4")}
    outcomes = {name: (curve.predict_proba(evidence[name])[:, 1], right[name]) for name in corpora}
    return replace(head, arrays=arrays), outcomes
