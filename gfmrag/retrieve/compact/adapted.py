"""The compact scorer's weights for one index: its own if it was trained, else the shipped ones."""

from pathlib import Path

from safetensors import SafetensorError

from gfmrag.errors import StoreError
from gfmrag.gnn.compact.network import CompactScorer, shipped_scorer
from gfmrag.gnn.compact.weights import Weights, shipped_weights
from gfmrag.store.trained import write_trained

FILE = "compact.safetensors"


class AdaptedWeights:
    """Follows the file, so an open index sees training that another process has done."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._loaded: tuple[int, CompactScorer] | None = None

    @property
    def present(self) -> bool:
        return self._path.exists()

    def scorer(self) -> CompactScorer:
        try:
            written, loaded = self._path.stat().st_mtime_ns, self._loaded
            if not loaded or loaded[0] != written:
                loaded = self._loaded = written, CompactScorer(self._read())
        except FileNotFoundError:  # never trained, or reset at this very moment
            return shipped_scorer()
        return loaded[1]

    def write(self, weights: Weights | None) -> None:
        """Keep these weights, or with None, go back to the shipped ones."""
        write_trained(self._path, weights.to_bytes() if weights else None)

    def _read(self) -> Weights:
        shipped = shipped_weights()
        try:
            weights = Weights.load(self._path)
            if _shapes(weights.reading(shipped.features)) != _shapes(shipped):
                raise ValueError("they are of another shape")
        except FileNotFoundError:
            raise
        except (SafetensorError, OSError, ValueError, TypeError) as error:
            raise StoreError(
                f"Cannot use the trained weights {self._path}: {error}. Go back to the shipped "
                "weights with: gfmrag train --reset"
            ) from error
        return weights


def _shapes(weights: Weights) -> dict[str, tuple[int, ...]]:
    return {name: value.shape for name, value in weights.arrays.items()}
