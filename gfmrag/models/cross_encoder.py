"""The reader's model, which scores how well a text answers a question."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.bert import ARCHITECTURES, Bert
from gfmrag.models.hub import model_file
from gfmrag.models.layers import cpu_session
from gfmrag.models.once import once
from gfmrag.settings import DEFAULT_READER

_MAX_TOKENS = 320
_MAX_CHARACTERS = 16 * _MAX_TOKENS
_MULTILINGUAL_TOKENS = 80_000
"""English vocabularies have 30,000 to 50,000 tokens, and multilingual ones 100,000 or more."""

_PROBES = (
    ("When does the library close?", "The library closes at eight.", "Parking is free."),
    ("Who signed the lease?", "The lease was signed by our treasurer.", "The roof leaks."),
    ("How heavy is the crate?", "The crate weighs 40 kg.", "The van is due on Monday."),
    ("Why was the match stopped?", "Play was halted because of fog.", "Tickets cost ten pounds."),
    ("Where do swifts nest?", "Swifts nest under the eaves of houses.", "Otters eat fish."),
)
"""Questions, each with a text that answers it and one that does not."""
_PROBE_SCORES = (-11.2, 6.7)
"""The default model's means on those that do not, and on those that do."""

Pair = tuple[str, str]
Network = Callable[[list[int], list[int]], NDArray[np.float32]]


class PairScorer(Protocol):
    @property
    def english_only(self) -> bool:
        """Whether its scores say nothing about a question in another language."""

    def score(self, pairs: Sequence[Pair]) -> NDArray[np.float32]:
        """Return a logit for each (question, text), each independent of the others."""


class CrossEncoder:
    """A hub model or a folder. Another model's scores are put on the default one's scale.

    Each pair is run alone, one on each core: int8 scales its activations by the whole input, so
    a batch would change the scores.
    """

    def __init__(self, model: str = DEFAULT_READER) -> None:
        from tokenizers import Tokenizer

        settings, vocabulary = (model_file(model, f"{n}.json") for n in ("config", "tokenizer"))
        try:
            config = json.loads(settings.read_bytes())
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(_MAX_TOKENS)
            self._network = _network(model, config)
            self._scale, self._shift = (1.0, 0.0) if model == DEFAULT_READER else self._rescaling()
        except ModelUnavailableError:
            raise
        except Exception as error:  # none of the libraries has an error type of its own
            raise ModelUnavailableError(
                f"Cannot load {model!r} as a reader: {error}. Name a cross-encoder that gives one "
                f"relevance score, or if it is one, delete {settings.parent} and fetch it again."
            ) from error
        self.english_only = self._tokenizer.get_vocab_size() < _MULTILINGUAL_TOKENS

    def score(self, pairs: Sequence[Pair]) -> NDArray[np.float32]:
        longest_first = sorted(set(pairs), key=lambda pair: -len(pair[1]))  # so cores end together
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found = dict(zip(longest_first, pool.map(self._run, longest_first), strict=True))
        logits = np.array([found[pair] for pair in pairs], np.float32)
        return np.asarray(self._scale * logits + self._shift, np.float32)

    def _run(self, pair: Pair) -> float:
        tokens = self._tokenizer.encode(pair[0][:_MAX_CHARACTERS], pair[1][:_MAX_CHARACTERS])
        logits = self._network(tokens.ids, tokens.type_ids)
        if len(logits) != 1:
            raise ValueError(f"it gives {len(logits)} scores for a pair")
        return float(logits[0])

    def _rescaling(self) -> tuple[float, float]:
        low, high = (np.mean([self._run((p[0], p[at])) for p in _PROBES]) for at in (2, 1))
        if not high > low:
            raise ValueError("it scores answers no higher than other sentences")
        scale = (_PROBE_SCORES[1] - _PROBE_SCORES[0]) / float(high - low)
        return scale, _PROBE_SCORES[0] - scale * float(low)


def _network(model: str, config: dict[str, object]) -> Network:
    if config.get("model_type") in ARCHITECTURES:
        return Bert(config, model_file(model, "model.safetensors"))
    session = cpu_session(model_file(model, "onnx/model.onnx"))

    def run(ids: list[int], types: list[int]) -> NDArray[np.float32]:
        given = {"input_ids": ids, "token_type_ids": types, "attention_mask": [1] * len(ids)}
        inputs = {each.name: np.array([given[each.name]], "i8") for each in session.get_inputs()}
        return np.ravel(session.run(None, inputs)[0])

    return run


@once
def cross_encoder(model: str) -> CrossEncoder:
    """Load a model once in a process."""
    try:
        return CrossEncoder(model)
    except ModelUnavailableError as error:
        raise ModelUnavailableError(
            f"Answering and reranking need the reader model; search works without it. {error} "
            f"Or run `hf download {model} config.json tokenizer.json model.safetensors "
            "--local-dir reader` elsewhere, and give that folder with --reader."
            if model == DEFAULT_READER
            else str(error)
        ) from error
