"""The processes that `torchrun` started, or this one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import torch
from torch import distributed, nn

from gfmrag.errors import UsageError
from gfmrag.graph.ragged import Array


@dataclass(frozen=True, slots=True)
class Team:
    rank: int
    size: int
    device: torch.device

    @property
    def leads(self) -> bool:
        """Only the first rank writes files and logs."""
        return self.rank == 0

    def share(self, count: int) -> slice:
        """Return this rank's part of so many items, which may be empty."""
        return slice(count * self.rank // self.size, count * (self.rank + 1) // self.size)

    def synchronised(self, network: nn.Module) -> nn.Module:
        """Return the network in a form that averages its gradients over the ranks."""
        if self.size == 1:
            return network
        devices = [self.device] if self.device.type == "cuda" else None
        return nn.parallel.DistributedDataParallel(network, devices)

    def total(self, values: Array) -> Array:
        summed = torch.tensor(values, device=self.device)
        if self.size > 1:
            distributed.all_reduce(summed)
        return summed.cpu().numpy()

    def from_leader(self, data: bytes) -> bytes:
        """Give all ranks the leader's bytes, since other nodes may not see its disk."""
        return self.exchange(data if self.leads else b"")[0]

    def exchange(self, data: bytes) -> list[bytes]:
        """Return every rank's bytes, to every rank."""
        if self.size == 1:
            return [data]
        sizes = self.total(len(data) * (np.arange(self.size) == self.rank))
        parts = []
        for rank, size in enumerate(sizes.tolist()):
            own = np.frombuffer(data, np.uint8) if rank == self.rank else np.zeros(size, np.uint8)
            part = torch.tensor(own, device=self.device)
            if size:
                distributed.broadcast(part, rank)
            parts.append(part.cpu().numpy().tobytes())
        return parts


@contextmanager
def join_team(device: torch.device, timeout_minutes: float) -> Iterator[Team]:
    """Exchange through NCCL on a GPU, and else through gloo."""
    rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if size == 1:
        yield Team(0, 1, device)
        return
    distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo", timeout=timedelta(minutes=timeout_minutes)
    )
    try:
        yield Team(rank, size, device)
        distributed.barrier()  # so that no rank exits while its last exchange is being cleared
    finally:
        distributed.destroy_process_group()


def local_device() -> torch.device:
    """Choose this process's GPU by its rank on the node, and make that the current one."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    number, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if number >= count:
        raise UsageError(f"This node has {count} GPUs. Give --nproc_per_node at most that.")
    torch.cuda.set_device(number)
    return torch.device("cuda", number)
