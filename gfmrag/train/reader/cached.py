"""Keep the models' outputs in a file, since most of them outlast a change of features."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import Pair, PairScorer
from gfmrag.models.span_model import Passage, Span, SpanFinder


class _Outputs:
    def __init__(self, path: Path, table: str) -> None:
        self._table, self._database = table, sqlite3.connect(path, timeout=600)
        self._database.execute(f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, output)")
        self._database.execute("PRAGMA synchronous = OFF")

    def get(self, inputs: Sequence[Any], run: Callable[[list[Any]], Sequence[Any]]) -> list[Any]:
        keys = [blake2b(repr(each).encode(), digest_size=12).digest() for each in inputs]
        query = f"SELECT * FROM {self._table} WHERE key IN ({', '.join('?' * len(keys))})"
        known = dict(self._database.execute(query, keys))
        if new := {key: each for key, each in zip(keys, inputs, strict=True) if key not in known}:
            made = list(zip(new, run([*new.values()]), strict=True))
            with self._database:
                self._database.executemany(f"REPLACE INTO {self._table} VALUES (?, ?)", made)
            known.update(made)
        return [known[key] for key in keys]


class CachedScorer:
    def __init__(self, model: PairScorer, path: Path) -> None:
        self.english_only, self._model = model.english_only, model
        self._outputs = _Outputs(path, "logits")

    def score(self, pairs: Sequence[Pair]) -> Array:
        logits = self._outputs.get(pairs, lambda new: self._model.score(new).tolist())
        return np.array(logits, np.float32)


class CachedFinder:
    def __init__(self, model: SpanFinder, path: Path) -> None:
        self._model, self._outputs = model, _Outputs(path, "spans")

    def mark(self, passages: Sequence[Passage]) -> list[Span]:
        kept = self._outputs.get(passages, lambda new: [*map(json.dumps, self._model.mark(new))])
        return [Span(*json.loads(each)) for each in kept]
