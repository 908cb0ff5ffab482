"""Fit a head to examples, and calibrate it on corpora that were held out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from gfmrag.answer.reader.head import Head, evidence_for
from gfmrag.graph.ragged import Array, offsets
from gfmrag.train.reader.examples import Example
from gfmrag.train.reader.lessons import PROVEN, RIGHT

_MEMBERS, _WIDTH = 4, 16
_EPOCHS, _BATCH = 12, 64
_RATE, _DECAY, _DROPOUT = 4e-3, 0.3, 0.05
_PROOF_WEIGHT = 0.5
_FOLDS = 4
_NEVER = -1e4


def fit(examples: Sequence[Example], names: Sequence[str], seed: int = 0) -> Head:
    """Maximise the chance of the right candidates together, or where there is none, of no answer."""
    torch.manual_seed(seed)
    tables = [np.stack([each.features[name] for name in names], 1) for each in examples]
    every = np.concatenate(tables)
    mean, spread = every.mean(0), np.maximum(every.std(0), 0.25)
    given, grades = (
        torch.tensor((every - mean) / spread),
        np.concatenate([e.grades for e in examples]),
    )
    sizes = np.array([len(table) for table in tables])
    starts = offsets(sizes)

    hidden, direct = (
        torch.nn.Linear(len(names), _MEMBERS * _WIDTH),
        torch.nn.Linear(len(names), _MEMBERS),
    )
    output = torch.nn.Parameter(torch.randn(_MEMBERS, _WIDTH) / _WIDTH)
    optimizer = torch.optim.AdamW(
        [*hidden.parameters(), *direct.parameters(), output], weight_decay=_DECAY
    )
    steps = _EPOCHS * -(-len(examples) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, total_steps=steps)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(examples)).split(_BATCH):
            chosen = batch.numpy()
            held = np.arange(sizes[chosen].max()) < sizes[chosen, None]
            rows = (starts[chosen, None] + np.arange(held.shape[1]))[held]
            kept = torch.nn.functional.dropout(torch.ones(len(chosen), len(names)), _DROPOUT)
            inputs = given[rows] * kept[np.nonzero(held)[0]]
            logits = torch.full((*held.shape, _MEMBERS), _NEVER)
            states = torch.tanh(hidden(inputs)).view(-1, _MEMBERS, _WIDTH)
            logits[torch.tensor(held)] = (states * output).sum(2) + direct(inputs)
            padded = np.zeros(held.shape, np.int64)
            padded[held] = grades[rows]
            optimizer.zero_grad()
            _loss(logits, torch.tensor(padded)).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()

    wide, flat = (layer.weight.detach().numpy().T / spread[:, None] for layer in (hidden, direct))
    arrays = {
        "hidden": wide,
        "bias": hidden.bias.detach().numpy() - mean @ wide,
        "output": output.detach().numpy().ravel() / _MEMBERS,
        "direct": flat.mean(1),
        "offset": (direct.bias.detach().numpy() - mean @ flat).mean(keepdims=True),
        "calibration": np.array([1, 0, 0]),
    }
    return Head(tuple(names), {k: np.ascontiguousarray(v, np.float32) for k, v in arrays.items()})


def _loss(logits: torch.Tensor, grades: torch.Tensor) -> torch.Tensor:
    """logits: (questions, candidates, members). grades: (questions, candidates)."""

    def among(wanted: torch.Tensor) -> torch.Tensor:
        return logits.masked_fill(~wanted[..., None], _NEVER).logsumexp(1)

    right, proven = grades >= RIGHT, grades == PROVEN
    total = torch.nn.functional.softplus(logits.logsumexp(1))
    answer = total - among(right) * right.any(1, keepdim=True)
    proof = (among(right) - among(proven)) * proven.any(1, keepdim=True)
    return (answer + _PROOF_WEIGHT * proof).mean()


def calibrated(
    corpora: Mapping[str, Sequence[Example]], names: Sequence[str]
) -> tuple[Head, dict[str, tuple[Array, Array]]]:
    """Also return, by corpus, the held-out confidences and whether those answers were right."""
    evidence, right = {}, {}
    for fold in range(_FOLDS):
        held_out = list(corpora)[fold::_FOLDS]
        head = fit([e for name, own in corpora.items() if name not in held_out for e in own], names)
        for name in held_out:
            chosen = [evidence_for(head.logits(e.features), e.extents) for e in corpora[name]]
            evidence[name] = np.array([each for _, each in chosen])
            graded = zip(corpora[name], chosen, strict=True)
            right[name] = np.array([each.grades[best].max() >= RIGHT for each, (best, _) in graded])
    curve = LogisticRegression(fit_intercept=False)
    curve.fit(*(np.concatenate(list(each.values())) for each in (evidence, right)))
    head = fit([each for own in corpora.values() for each in own], names)
    arrays = {**head.arrays, "calibration": curve.coef_[0].astype(np.float32)}
    outcomes = {name: (curve.predict_proba(evidence[name])[:, 1], right[name]) for name in corpora}
    return replace(head, arrays=arrays), outcomes
