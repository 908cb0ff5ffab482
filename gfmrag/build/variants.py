"""Embed the names that may be variants of each other, and join those that a linker finds alike."""

from collections.abc import Mapping, Sequence

import numpy as np

from gfmrag.build.alignment import THRESHOLD, candidate_pairs, late_interaction
from gfmrag.build.analysis import EQUIVALENCE
from gfmrag.build.context import Build
from gfmrag.graph.ragged import Array
from gfmrag.store import codec
from gfmrag.store.tables import NAMES, Tables


def embed_names(build: Build, pairs: Sequence[tuple[str, str]]) -> None:
    if not (linker := build.linker):
        return
    writer, names = build.writer, dict.fromkeys(name for pair in pairs for name in pair)
    if writer.space_model(NAMES) not in (None, linker.name):
        writer.drop_space(NAMES)
    fresh = [name for name in names if writer.vector(NAMES, codec.digest(name)) is None]
    for batch in build.batches(sorted(fresh, key=len), "Embedding names"):
        # Names have different numbers of tokens, so each is stored flat, after its width.
        flat = [np.append([tokens.shape[1]], tokens) for tokens in linker.encode(batch)]
        with writer.transaction():
            writer.put_vectors(NAMES, linker.name, [*map(codec.digest, batch)], flat)


def candidates(spellings: Mapping[str, int]) -> list[tuple[str, str]]:
    """One spelling stands for all that have its key."""
    names = list({key: name for name, key in reversed(list(spellings.items()))}.values())
    return [(names[one], names[other]) for one, other in candidate_pairs(names)]


def variants(tables: Tables, pairs: Sequence[tuple[str, str]], keys: Mapping[str, int]) -> Array:
    """Return the pairs of name keys that late interaction joins, in both directions."""
    stored = {name: tables.vector(NAMES, codec.digest(name)) for pair in pairs for name in pair}
    tokens = {
        k: flat[1:].reshape(-1, int(flat[0])) for k, flat in stored.items() if flat is not None
    }
    joined = [
        (keys[a], keys[b])
        for a, b in pairs
        if a in tokens and b in tokens and late_interaction(tokens[a], tokens[b]) >= THRESHOLD
    ]
    return np.array([*joined, *(pair[::-1] for pair in joined)], EQUIVALENCE)
