"""Embed the labels of gfmrag/models/pictures/labels.txt with the default picture model."""

import numpy as np

from gfmrag.models.pictures.labels import SHIPPED_VECTORS, embed_labels
from gfmrag.models.pictures.model import picture_model
from gfmrag.settings import DEFAULT_PICTURES
from gfmrag.terminal import progress_bars, reporting_errors

if __name__ == "__main__":
    with reporting_errors():
        vectors = embed_labels(picture_model(DEFAULT_PICTURES), progress_bars)
        np.save(SHIPPED_VECTORS, vectors.astype(np.float16))
