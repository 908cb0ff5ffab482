"""Tell what a model took from a text from what it made up, or copied from a prompt's example."""

from gfmrag.text.words import ROOT_SHIFT, Word, split_words


class Source:
    """A text that a model was given. Words are compared by root, so their endings may differ."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._roots = {_root(word) for word in split_words(text) if word.term}

    def has_names_of(self, phrase: str) -> bool:
        """Tell whether it has each number and capitalised word of a phrase."""
        return all(self._has(word) for word in split_words(phrase) if _is_particular(word))

    def mentions(self, phrase: str) -> bool:
        """Tell whether it has the names of a phrase, and at least half of all its words."""
        if not (words := [word for word in split_words(phrase) if word.term]):
            return bool(phrase) and phrase in self._text  # such as "The Who"
        return self.has_names_of(phrase) and 2 * sum(map(self._has, words)) >= len(words)

    def _has(self, word: Word) -> bool:
        return _root(word) in self._roots


def _root(word: Word) -> int:
    return word.term >> ROOT_SHIFT


def _is_particular(word: Word) -> bool:
    return bool(word.term) and (word.capital or any(map(str.isdigit, word.folded)))
