"""Gather-multiply-sum as one Triton kernel, which holds its products in registers alone."""

from dataclasses import dataclass

import torch
import triton
import triton.language as tl
from torch import Tensor

from gfmrag.gnn.foundation.sums import Terms

SEGMENT = 128
"""The most terms that one program adds, so that a hub does not hold up the whole GPU."""
_MAX_COLUMNS = 1024


@triton.jit  # type: ignore[untyped-decorator]
def sum_segments(  # type: ignore[no-untyped-def]
    out, one, other, begins, ends, first, second,  # noqa: ANN001
    size: tl.constexpr, other_size: tl.constexpr, block: tl.constexpr,
) -> None:  # fmt: skip
    """Rows of `one` and `out` have `size` numbers. A shorter row of `other` is repeated."""
    segment = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1) * block + tl.arange(0, block)
    inside = columns < size
    total = tl.zeros([block], tl.float32)
    term, end = tl.load(begins + segment), tl.load(ends + segment)
    while term < end:
        left = tl.load(one + tl.load(first + term) * size + columns, inside, 0)
        right = tl.load(other + tl.load(second + term) * other_size + columns % other_size)
        total += left.to(tl.float32) * right.to(tl.float32)
        term += 1
    tl.store(out + segment * size + columns, total.to(out.dtype.element_ty), inside)


@dataclass(frozen=True, slots=True)
class _Plan:
    """Terms sorted by row and cut into segments: each row's first, then the rest of long rows.

    Attributes:
        long_rows: the rows with more than one segment.
        owners: for each later segment, its index into `long_rows`.
    """

    begins: Tensor
    ends: Tensor
    first: Tensor
    second: Tensor
    long_rows: Tensor
    owners: Tensor

    @classmethod
    def of(cls, terms: Terms, rows: int) -> "_Plan":
        order = terms.rows.argsort(stable=True)
        counts = torch.bincount(terms.rows, minlength=rows)
        stops = counts.cumsum(0)
        starts = stops - counts
        long_rows = (counts > SEGMENT).nonzero()[:, 0]
        more = (counts[long_rows] - 1) // SEGMENT
        owners = torch.repeat_interleave(more)
        nth = 1 + torch.arange(len(owners), device=owners.device) - (more.cumsum(0) - more)[owners]
        begins = torch.cat([starts, starts[long_rows[owners]] + nth * SEGMENT])
        ends = torch.minimum(begins + SEGMENT, torch.cat([stops, stops[long_rows[owners]]]))
        return cls(begins, ends, terms.first[order], terms.second[order], long_rows, owners)


def kernel_sum(terms: Terms, one: Tensor, other: Tensor, rows: int) -> Tensor:
    """The `Summer` for GPUs. Each program owns its output, so the kernel needs no atomics."""
    plan = terms.plan = terms.plan or _Plan.of(terms, rows)
    size, other_size = one.shape[1:].numel(), other.shape[1:].numel()
    if not len(terms.rows):
        return one.new_zeros((rows, *one.shape[1:]))
    out = one.new_empty((len(plan.begins), *one.shape[1:]))
    block = min(triton.next_power_of_2(size), _MAX_COLUMNS)
    indexes = plan.begins, plan.ends, plan.first, plan.second
    with torch.cuda.device(one.get_device()):
        sum_segments[len(out), triton.cdiv(size, block)](
            out, one.contiguous(), other.contiguous(), *indexes, size, other_size, block
        )
    if len(plan.long_rows):
        totals = out[plan.long_rows].float().index_add_(0, plan.owners, out[rows:].float())
        out[plan.long_rows] = totals.to(out.dtype)
    # Shrunk in place: autograd forbids changing a view that a custom function has returned.
    return out.resize_(rows, *one.shape[1:])
