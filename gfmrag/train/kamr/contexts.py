"""Train KAMR's context encoder with its two contrastive losses. The query encoder stays frozen."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from gfmrag.errors import InputError
from gfmrag.graph.ragged import Array
from gfmrag.models.calls import Caller
from gfmrag.records import FactTraining, Progress, Triple
from gfmrag.retrieve.kamr.vectors import FactVectors
from gfmrag.train.compact.adapt import is_clear_gain
from gfmrag.train.kamr.masked_questions import MaskedQuestion, masked_questions

LEAST_FACTS = 20
_HELD_OUT = 0.2
_TEMPERATURE = 0.05
_BATCH, _EPOCHS = 16, 10
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 1e-4, 0.01, 0.1


def info_nce(questions: Tensor, candidates: Tensor, texts: Tensor) -> Tensor:
    """Set each question's positives against the other questions' positives.

    loss = mean over positives p of -log(exp(s_p / T) / (exp(s_p / T) + sum over n of exp(s_n / T)))

    Args:
        questions: (batch, dim) unit rows.
        candidates: (batch, positives, dim) unit rows.
        texts: (batch, positives) numbers. A candidate with a positive's text is no negative n.

    Returns:
        (batch,) losses; 0 with no negatives.
    """
    logits = questions @ candidates.flatten(0, 1).T / _TEMPERATURE
    own = torch.einsum("bd,bpd->bp", questions, candidates) / _TEMPERATURE
    is_positive = (texts[:, :, None] == texts.flatten()).any(1)
    rivals = logits.masked_fill(is_positive, torch.finfo(logits.dtype).min).logsumexp(1, True)
    return (torch.logaddexp(own, rivals) - own).mean(1)


@dataclass(frozen=True, slots=True)
class _Examples:
    """`texts` (questions, 3) holds rows of `contexts`: the pair, then the two visible elements."""

    questions: Tensor
    contexts: Tensor
    texts: Tensor

    @classmethod
    def of(cls, asked: Sequence[MaskedQuestion], vectors: FactVectors) -> "_Examples":
        rows: dict[str, int] = {}
        texts = [[rows.setdefault(text, len(rows)) for text in (q.pair, *q.visible)] for q in asked]
        questions, contexts = vectors.questions([q.text for q in asked]), vectors.contexts([*rows])
        return cls(torch.tensor(questions), torch.tensor(contexts), torch.tensor(texts))

    def losses(self, batch: Array, shift: Tensor) -> Tensor:
        """Return (batch, 2): the pair loss and the element loss."""
        questions, texts = self.questions[batch], self.texts[batch]
        contexts = normalize(self.contexts[texts] + self.contexts[texts] @ shift, dim=2)
        parts = slice(0, 1), slice(1, 3)
        return torch.stack([info_nce(questions, contexts[:, p], texts[:, p]) for p in parts], 1)

    def batches(self, random: np.random.Generator) -> list[Array]:
        return np.array_split(random.permutation(len(self.texts)), ceil(len(self.texts) / _BATCH))


def train_contexts(
    triples: Sequence[Triple],
    vectors: FactVectors,
    caller: Caller | None,
    seed: int,
    progress: Progress,
) -> tuple[FactTraining, Array]:
    """Fit `FactVectors.shift` from zero. The questions on the first fifth of the facts test it."""
    if len(triples) < LEAST_FACTS:
        raise InputError(
            f"Training needs at least {LEAST_FACTS} facts, and has {len(triples)}. "
            "Index more, or take a larger sample."
        )
    asked = masked_questions(triples, caller, Random(seed), progress)
    held_out = set(triples[: round(len(triples) * _HELD_OUT)])
    taught, tested = ([q for q in asked if (q.triple in held_out) == is_] for is_ in (False, True))
    if min(len(taught), len(tested)) < 2:
        raise InputError(
            f"Only {len(asked)} questions do not give away their own answer, which is too few to "
            "train on. Take a larger sample, or another model."
        )
    random = np.random.default_rng(seed)
    shift = _fit(_Examples.of(taught, vectors), random, progress)
    test = _Examples.of(tested, vectors)
    batches = test.batches(random)
    before, after = (
        torch.cat([test.losses(batch, each) for batch in batches]).numpy()
        for each in (torch.zeros_like(shift), shift)
    )
    pair, element = zip(before.mean(0).tolist(), after.mean(0).tolist(), strict=True)
    dropped, kept = 3 * len(triples) - len(asked), is_clear_gain((before - after).sum(1))
    return FactTraining(len(taught), len(tested), dropped, pair, element, kept), shift.numpy()


def _fit(examples: _Examples, random: np.random.Generator, progress: Progress) -> Tensor:
    size = examples.contexts.shape[1]
    shift = torch.zeros(size, size, requires_grad=True)
    batches = [batch for _ in range(_EPOCHS) for batch in examples.batches(random)]
    optimizer = torch.optim.AdamW([shift], weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, len(batches) + 1, pct_start=_WARM_UP, cycle_momentum=False
    )
    for done, batch in enumerate(batches, 1):
        optimizer.zero_grad()
        torch.autograd.backward(examples.losses(batch, shift).sum(1).mean())
        optimizer.step()
        schedule.step()
        progress("Training", done, len(batches))
    return shift.detach()
