"""The model that marks the words of a text that answer a question, or finds that none do."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import numpy as np

from gfmrag.models.bert import Bert
from gfmrag.models.extras import loading
from gfmrag.models.hub import model_file
from gfmrag.models.once import once
from gfmrag.settings import SPAN_MODEL

_MAX_TOKENS, _MAX_CHARACTERS, _LONGEST = 256, 2_000, 30


class Passage(NamedTuple):
    """A question and a text. What comes `before` the text is read, but is not marked."""

    question: str
    before: str
    text: str


class Span(NamedTuple):
    """The likeliest answer, as characters of the text.

    Attributes:
        odds: its logit less that of there being no answer.
        share: its probability among the text's spans, with those that it overlaps much.
        odds_before: the best odds of a span in what comes before.
    """

    start: int
    end: int
    odds: float
    share: float
    odds_before: float


class SpanFinder(Protocol):
    def mark(self, passages: Sequence[Passage]) -> list[Span]:
        """Return a span for each, independent of the others."""


class SpanModel:
    """An extractive model that was trained on SQuAD 2.0. Each passage is run alone."""

    def __init__(self, quantized: bool = True) -> None:
        from tokenizers import Tokenizer

        names = "config.json", "tokenizer.json", "model.safetensors"
        config, vocabulary, weights = (model_file(SPAN_MODEL, name) for name in names)
        with loading(SPAN_MODEL):
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_MAX_TOKENS)
            self._network = Bert(json.loads(config.read_bytes()), weights, quantized)

    def mark(self, passages: Sequence[Passage]) -> list[Span]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [*pool.map(self._run, passages)]

    def _run(self, passage: Passage) -> Span:
        question, before, text = (each[:_MAX_CHARACTERS] for each in passage)
        tokens = self._tokenizer.encode(question, before + text)
        logits = self._network(tokens.ids, tokens.type_ids).reshape(-1, 2)
        starts, ends = np.array(tokens.offsets).T - len(before)
        is_read = np.array(tokens.sequence_ids) == 1
        odds = logits[:, :1] + logits[:, 1] - logits[0].sum()
        length = np.arange(len(odds)) - np.arange(len(odds))[:, None]
        is_span = (length >= 0) & (length < _LONGEST) & is_read & is_read[:, None]
        earlier = float(odds[is_span & (ends <= 0)].max(initial=-20))
        if not (is_own := is_span & (ends > 0)[:, None]).any():
            return Span(0, 0, -20, 0, earlier)
        own = np.where(is_own, odds, -np.inf)
        first, last = np.unravel_index(own.argmax(), own.shape)
        chances = np.exp(own - own.max())
        share = (chances[first].sum() + chances[:, last].sum() - 1) / chances.sum()
        return Span(
            max(int(starts[first]), 0), int(ends[last]), float(own.max()), float(share), earlier
        )


@once
def span_model() -> SpanModel:
    """Load the model once in a process."""
    return SpanModel()
