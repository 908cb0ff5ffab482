"""Plain keyword, title-following and hybrid search, which share no code with gfmrag's."""

from collections import defaultdict

import bm25s
import numpy as np
import onnxruntime
import regex
import Stemmer
from tokenizers import Tokenizer

from gfmrag.graph.ragged import Array
from gfmrag.models.hub import model_file
from gfmrag.settings import DEFAULT_ENCODER

_HAN = regex.compile(r"\p{Han}+")
_WORD = regex.compile(r"\p{Han}|[^\W\p{Han}]+")
_QUALIFIER = regex.compile(r"\s*\([^()]*\)$")
_FOLLOWED = 2
_PASSED_ON = 0.5


class Keywords:
    """bm25s with English stems, and Chinese as pairs of characters."""

    def __init__(self, texts: list[str]) -> None:
        self._stemmer = Stemmer.Stemmer("english")
        self._index = bm25s.BM25()
        self._index.index(self._terms(texts), show_progress=False)

    def scores(self, question: str) -> Array:
        return np.asarray(self._index.get_scores(self._terms([question])[0] or [""]))

    def _terms(self, texts: list[str]) -> list[list[str]]:
        texts = [_HAN.sub(lambda run: _pairs(run[0]), text) for text in texts]
        options = {"stemmer": self._stemmer, "return_ids": False, "show_progress": False}
        return list(bm25s.tokenize(texts, **options))


def _pairs(run: str) -> str:
    return f" {' '.join(run[at : at + 2] for at in range(len(run)))} "


class TitleFollower:
    """BM25 that follows titles for one hop, as a reader follows links.

    A document scores its share of the best BM25 score, plus 1 if the question has its title.
    The best two then pass half their score to each document whose title they mention.
    """

    def __init__(self, titles: list[str], texts: list[str]) -> None:
        self._keywords, self._texts = Keywords(texts), texts
        self._titled: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, title in enumerate(titles):
            for form in {_words(title), _words(_QUALIFIER.sub("", title))} - {()}:
                self._titled[form].append(number)
        self._longest = max(map(len, self._titled), default=0)

    def scores(self, question: str) -> Array:
        own = self._keywords.scores(question)
        own = own / max(own.max(), 1e-9)
        own[self._mentioned(question)] += 1
        passed = np.zeros_like(own)
        best = np.argsort(-own, kind="stable")[:_FOLLOWED]
        for number in best:
            linked = self._mentioned(self._texts[number])
            passed[linked] = np.maximum(passed[linked], _PASSED_ON * own[number])
        scores: Array = own + passed
        scores[best] = own[best]
        return scores

    def _mentioned(self, text: str) -> list[int]:
        """Take the longest title at each place, unless it is written with a small first letter."""
        written, words = _WORD.findall(text), _words(text)
        found: list[int] = []
        at = 0
        while at < len(words):
            most = 0 if written[at].islower() else min(self._longest, len(words) - at)
            runs = (words[at : at + n] for n in range(most, 0, -1))
            title = next((run for run in runs if run in self._titled), ())
            found += self._titled.get(title, [])
            at += len(title) or 1
        return found


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))


class Hybrid:
    """bm25s plus the float32 MiniLM on each text's first 128 tokens, all in memory."""

    def __init__(self, texts: list[str]) -> None:
        self._tokenizer = Tokenizer.from_file(str(model_file(DEFAULT_ENCODER, "tokenizer.json")))
        self._tokenizer.enable_truncation(128)
        self._tokenizer.enable_padding()
        self._session = onnxruntime.InferenceSession(model_file(DEFAULT_ENCODER, "onnx/model.onnx"))
        texts = sorted(texts, key=len)  # batches of like length need little padding
        self._vectors = np.vstack(
            [self._embed(texts[at : at + 16]) for at in range(0, len(texts), 16)]
        )
        self._keywords = Keywords(texts)

    def search(self, question: str) -> Array:
        lexical = self._keywords.scores(question)
        dense = self._vectors @ self._embed([question])[0]
        return np.argpartition(lexical / max(lexical.max(), 1e-9) + dense / dense.max(), -5)[-5:]

    def _embed(self, texts: list[str]) -> Array:
        encoded = self._tokenizer.encode_batch(texts)
        ids, mask = np.array([(e.ids, e.attention_mask) for e in encoded]).transpose(1, 0, 2)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        summed = np.einsum("btw,bt->bw", self._session.run(None, inputs)[0], mask.astype("f4"))
        vectors: Array = summed / np.linalg.norm(summed, axis=1, keepdims=True)
        return vectors
