"""Score the pictures of an index by how well their pixels fit a question."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gfmrag.errors import ModelUnavailableError
from gfmrag.graph.ragged import Array, find, top
from gfmrag.models.pictures import extra
from gfmrag.models.pictures.model import PictureModel, picture_model
from gfmrag.retrieve.query.description import Description, find_description
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.store.tables import PICTURES
from gfmrag.store.view import View
from gfmrag.text.words import terms_of

WHOLE, DESCRIBED = 0, 1
_FULL, _HALF_AT, _WIDTH = 1.3, -4.0, 2.0
"""On the scale where the best passage has 1, a picture has 1.3 * sigmoid((margin + 4) / 2)."""
_EVEN_AT, _DOUBT = -2.0, 1.2
_LEAST_LEAD, _TEMPERATURE = 4.0, 1.5
_PLAUSIBLE = -9.0
_RUNNER_UP = 0.15
_ONE_WORD = 1.5
"""A general word such as "bird" fits a picture less well than its best label does."""
_RIVALS = 2.0
"""A picture that is this far behind the best does not fit as the best does."""


@dataclass(frozen=True, slots=True)
class Look:
    """A description that a picture fits, with the chance that it truly does.

    Attributes:
        share: how far it singles the picture out among all, from 0 to 1.
        colour: of what is described, if that was asked.
    """

    description: str
    confidence: float
    share: float = 1.0
    colour: str = ""

    @property
    def sentence(self) -> str:
        return f"{self.description[0].upper()}{self.description[1:]} is {self.colour}."


@dataclass(frozen=True)
class PixelScores:
    """Every method gives 0 for a document that has no pixels, as for one that is a poor match.

    Attributes:
        documents: in rising order, those that have pixels.
        margins: (documents, 2) for the `WHOLE` question, and for what is `DESCRIBED` in it.
    """

    description: Description
    documents: Array
    margins: Array

    def match(self, documents: Array, wording: int) -> Array:
        return self._of(documents, self._matches[:, wording])

    def standing(self, documents: Array, wording: int) -> Array:
        """From 0 for the median picture of the index to 1 for one that is well ahead of all."""
        return self._of(documents, self._standings[:, wording])

    def share(self, documents: Array, wording: int) -> Array:
        """Its share of a softmax over all pictures."""
        powers = np.exp((self.margins[:, wording] - self.margins[:, wording].max()) / _TEMPERATURE)
        return self._of(documents, powers / powers.sum())

    def flat(self, documents: Array) -> Array:
        """A description that is a small part of the question counts for little."""
        return self._of(documents, self._flat)

    def steered(self, documents: Array, chances: Array) -> Array:
        """Where a picture is sought, one that fits well comes before what only has the words.

        The second and third likeliest are still worth more than unrelated text.
        """
        if not (self.description.is_bare or self.description.is_request):
            return chances
        fit = self.flat(documents) / _FULL
        least = np.maximum(_RUNNER_UP * fit**2, fit**2 * self.share(documents, DESCRIBED))
        return np.asarray(np.maximum(chances * (1 - least.max(initial=0) / 2), least))

    def best(self, k: int, wording: int) -> Array:
        """Return up to k documents that may fit, best first."""
        best = top(self.margins[:, wording], k)
        return np.asarray(self.documents[best[self.margins[best, wording] > _PLAUSIBLE]])

    def look(self, document: int) -> Look | None:
        """Return the description if the document fits it about as well as any other does."""
        (at,), margins = find(self.documents, np.array([document])), self.margins[:, DESCRIBED]
        if at < 0 or not self.description.words or margins[at] < margins.max() - _RIVALS:
            return None
        text = self.description.text
        bonus = _ONE_WORD * (len(terms_of(text)) == 1 and text[1:].islower() and not text.istitle())
        return Look(text, confidence(margins[at] + bonus))

    @cached_property
    def most(self) -> float:
        return float(self._flat.max())

    @cached_property
    def _matches(self) -> Array:
        return _sigmoid((self.margins - _HALF_AT) / _WIDTH)

    @cached_property
    def _flat(self) -> Array:
        return np.asarray(_FULL * (self._matches * [1, self.description.share]).max(1), np.float32)

    @cached_property
    def _standings(self) -> Array:
        lead = (self.margins - np.median(self.margins, 0)).clip(0)
        return np.asarray(lead / np.maximum(lead.max(0), _LEAST_LEAD))

    def _of(self, documents: Array, values: Array) -> Array:
        at = find(self.documents, documents)
        return np.asarray(np.where(at >= 0, values[at], 0), np.float32)


def confidence(margin: float) -> float:
    """Return the chance that a description with this margin is true of a picture."""
    return float(_sigmoid(np.array((margin - _EVEN_AT) / _DOUBT)))


def model_of(view: View) -> PictureModel:
    return picture_model(view.spaces()[PICTURES])


def score_pixels(
    question: ParsedQuestion, view: View, typed: str | None = None
) -> tuple[PixelScores | None, tuple[str, ...]]:
    """The model is not loaded if there are no pixels, or if the question plainly needs none.

    The notes say why pixels that would have been used were not. `typed` is the question before
    its spelling was corrected, since the model knows many words that the index lacks.
    """
    if not len(view.graph.pixels):
        return None, ()
    if not (described := find_description(question.text, question.words, question.english)):
        return None, ()
    if not extra.has_pictures_extra():
        return None, (f"Pixels were not searched, which needs an extra. {extra.remedy()}",)
    whole = described.text if described.first and described.share == 1 else typed or question.text
    try:
        vectors = model_of(view).read([*dict.fromkeys([whole, described.text])])
    except ModelUnavailableError as error:
        return None, (f"Pixels were not searched. {error}",)
    documents, margins = view.graph.pixels.margins(vectors)
    margins, places = margins[:, [0, -1]], view.graph.tree.places[documents]
    # The model reads, so a figure fits any question that has its words. Keywords find those.
    is_figure = (places["previous"] >= 0) & (described.share < 1)
    margins[is_figure, WHOLE] = margins[is_figure].min(1)
    return PixelScores(described, documents, margins) if margins.max() > _PLAUSIBLE else None, ()


def _sigmoid(values: Array) -> Array:
    return np.asarray((1 + np.tanh(values / 2)) / 2)
