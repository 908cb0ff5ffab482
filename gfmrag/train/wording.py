"""The words of generated questions: excerpts, with the noise that a person's wording would add."""

from random import Random

from gfmrag.graph.ragged import top
from gfmrag.models.word_table import word_table
from gfmrag.store.view import View
from gfmrag.text.words import ROOT_LETTERS, Word, split_words

_OPENERS = (
    "What|Which|Who|When did|Where is|How many|Why did|What is the|What was the|How much was"
    "|In which year was|How does|What kind of|What is the name of the|Where was the|Is the"
)
_LOOKS = (
    "What colour is the {} of|What color are the {} in|What shape is the {} on"
    "|Which animal is shown by the {} of|How many {} are visible on|What is the {} wearing in"
    "|What is in the background of the {} at|Is there a {} to the left of"
    "|Which {} is on the logo of|Does the {} look like|Is the {} next to"
    "|What is on top of the {} at|How many {} are there at|Are the {} the same on"
    "|Which has more {}|What kind of {} can be seen near|Are there any {} outside"
    "|Can you see {} from|What is written on the {} of|What material is the {} of"
    "|Do the {} point up or down on|Which has the wider {}|What lies between the {} of"
    "|Is the {} open or closed at|What covers the {} of|Does it have {} in"
)
_THINGS = (
    "roof windows door tower sign man woman people hat shirt flag trees wall statue petals leaves "
    "tail wings ball car columns steps lights hair face symbol building ground stripes letters "
    "bench clock railing bridge boat lamp horse bird dress sleeves bottle chair table ceiling "
    "balcony fountain pavement bushes mountains clouds cap neck feet horns shell engine seats"
)
_REWORDED = 0.2
_NEAR = 12


class Wording:
    def __init__(self, view: View, random: Random) -> None:
        self._view = view
        self._random = random

    def opener(self) -> str:
        return self._random.choice(_OPENERS.split("|"))

    def look(self, about: int) -> str:
        """Ask about the looks of something that the document `about` shows."""
        things = self._random.sample(_THINGS.split(), self._random.randint(1, 2))
        stray = self.stray(about) if self._random.random() < 0.6 else ""
        return self._random.choice(_LOOKS.split("|")).format(f"{' '.join(things)} {stray}")

    def start(self, text: str, least: int, most: int) -> str:
        """Take the first few words."""
        words = split_words(text)[: self._random.randint(least, most)]
        return " ".join(text[word.start : word.end] for word in words)

    def excerpt(self, text: str, least: int, most: int) -> str:
        """Take a run of words, with a fifth of them left out and a fifth put otherwise."""
        words, size = split_words(text), self._random.randint(least, most)
        first = self._random.randint(0, max(len(words) - size, 0))
        kept = (word for word in words[first : first + size] if self._random.random() > 0.2)
        return " ".join(self._reworded(word) or text[word.start : word.end] for word in kept)

    def stray(self, near: int) -> str:
        """Return up to three ordinary words, mostly from a rival of the document `near`."""
        vectors = self._view.graph.vectors
        number = self._random.randrange(len(vectors))
        if self._random.random() < 0.7:
            number = self._random.choice(top(vectors.cosines(vectors[near]), _NEAR).tolist())
        text = self._view.document(number).text
        words = [word.folded for word in split_words(text) if word.lower and word.term]
        return " ".join(self._random.sample(words, min(len(words), self._random.randint(0, 3))))

    def _reworded(self, word: Word) -> str | None:
        """Take a word of like meaning, or where the word table knows none, another ending."""
        if not (word.lower and word.term) or self._random.random() > _REWORDED:
            return None
        if like := word_table().neighbours(word):
            return self._random.choice(like)
        return word.folded[:-2] + word.folded[0] if len(word.folded) > ROOT_LETTERS else None


def with_typo(text: str, random: Random) -> str:
    """Drop, double or change a letter of one word, or exchange two."""
    words = [w for w in split_words(text) if w.end - w.start > 3 and w.folded.isalpha()]
    if not words:
        return text
    word = random.choice(words)
    at = random.randrange(word.start, word.end - 1)
    one, next_ = text[at], text[at + 1]
    other = random.choice([letter for letter in text.lower() if letter.isalpha()])
    typed = random.choice([next_, one * 2 + next_, other + next_, next_ + one])
    return text[:at] + typed + text[at + 2 :]
