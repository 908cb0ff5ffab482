"""The compact scorer's weights for one index: its own if it was trained, else the shipped ones."""

from pathlib import Path

from safetensors import SafetensorError

from gfmrag.errors import StoreError
from gfmrag.gnn.compact import CompactScorer, shipped_scorer
from gfmrag.gnn.weights import Weights, shipped_weights

FILE = "compact.safetensors"


def write_weights(path: Path, weights: bytes | None) -> None:
    """Replace the file whole, or with None, remove it."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        if weights is None:
            path.unlink(missing_ok=True)
        else:
            partial.write_bytes(weights)
            partial.replace(path)
    except OSError as error:
        raise StoreError(
            f"Cannot change {path}: {error.strerror}. Check that the folder can be "
            "written and its disk has room."
        ) from error


class AdaptedWeights:
    """Follows the file, so an open index sees training that another process has done."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._loaded: tuple[int, CompactScorer] | None = None

    @property
    def present(self) -> bool:
        return self._path.exists()

    def scorer(self) -> CompactScorer:
        if not self.present:
            return shipped_scorer()
        written = self._path.stat().st_mtime_ns
        if not self._loaded or self._loaded[0] != written:
            self._loaded = written, CompactScorer(self._read())
        return self._loaded[1]

    def write(self, weights: Weights | None) -> None:
        """Keep these weights, or with None, go back to the shipped ones."""
        write_weights(self._path, weights.to_bytes() if weights else None)

    def _read(self) -> Weights:
        shipped = shipped_weights()
        try:
            weights = Weights.load(self._path)
            if _shapes(weights.reading(shipped.features)) != _shapes(shipped):
                raise ValueError("they are of another shape")
        except (SafetensorError, OSError, ValueError, TypeError) as error:
            raise StoreError(
                f"Cannot use the trained weights {self._path}: {error}. Go back to the shipped "
                "weights with: gfmrag train --reset"
            ) from error
        return weights


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: value.shape for name, value in weights.arrays.items()}
