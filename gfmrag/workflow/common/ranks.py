"""Exchange plain values between the processes of a run. One process alone needs no PyTorch."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

_TIMEOUT_MINUTES = 7 * 24 * 60
"""The others wait for as long as the first rank takes to call its models."""


@dataclass(frozen=True, slots=True)
class Ranks:
    rank: int
    size: int
    _exchange: Callable[[bytes], list[bytes]]

    def exchange(self, value: Any) -> list[Any]:
        """Return every rank's value, as it comes back from JSON."""
        return [json.loads(part) for part in self._exchange(json.dumps(value).encode())]


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    if os.environ.get("WORLD_SIZE", "1") == "1":
        yield Ranks(0, 1, lambda data: [data])
        return
    import torch

    from gfmrag.train.foundation.distributed import join_team

    with join_team(torch.device("cpu"), _TIMEOUT_MINUTES) as team:
        yield Ranks(team.rank, team.size, team.exchange)
