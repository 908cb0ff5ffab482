"""What training has added to one index's context encoder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from gfmrag.errors import StoreError
from gfmrag.graph.ragged import Array
from gfmrag.store.trained import write_trained

FILE = "facts.safetensors"


def write_shift(folder: Path, encoder: str, shift: Array) -> None:
    """The matrix is stored under the name of the encoder whose vectors it moves."""
    write_trained(folder / FILE, save({encoder: shift}))


def remove_shift(folder: Path) -> None:
    write_trained(folder / FILE, None)


def read_shift(folder: Path, encoder: str, size: int) -> tuple[Array | None, Sequence[str]]:
    """Return the matrix if there is one for this encoder, and a note if it is for another."""
    path = folder / FILE
    try:
        shift = load_file(path).get(encoder)
    except FileNotFoundError:
        return None, ()
    except (SafetensorError, OSError, TypeError) as error:
        raise _damaged(path, str(error)) from error
    if shift is None:
        return None, (
            "The training for facts was done with another encoder, so it was not used. "
            "Run gfmrag train-facts again, or with --reset.",
        )
    if shift.shape != (size, size) or not np.isfinite(shift).all():
        raise _damaged(path, f"they are not {size} by {size} numbers")
    return shift, ()


def _damaged(path: Path, cause: str) -> StoreError:
    return StoreError(
        f"Cannot use the trained weights {path}: {cause}. Remove them with: "
        "gfmrag train-facts --reset"
    )
