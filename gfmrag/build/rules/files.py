"""Links within a file: to a document's neighbours, and to the tables and figures that it names.

Each is a name that only that file's documents can have, since every file has a "Table 1".
"""

from collections.abc import Sequence

from gfmrag.build.rules.collector import Collector, Mention, Span
from gfmrag.graph.dual import Mark
from gfmrag.text.labels import Label, caption_label, labels_in
from gfmrag.text.words import Word, opaque_key

_LOCAL = Mark.NAME | Mark.LOCAL


def read_labels(
    out: Collector, span: Span, words: Sequence[Word], first: int, is_caption: bool
) -> None:
    """Note the labels in a sentence. The one that opens a caption is what its document is about."""
    document = out.document
    if not document.is_part:
        return
    own = caption_label(document.text[slice(*span)]) if is_caption else None
    for label in labels_in(document.text, *span):
        inside = [at for at, w in enumerate(words) if label.start <= w.start < label.end]
        if not inside:
            continue
        is_own = bool(own) and label.start == span[0] and label.kind == document.kind
        run = words[inside[0] : inside[-1] + 1]
        place = label.start, label.end
        # The ordinary rules have taken it, or its first word, for a name that all files share.
        out.mentions[:] = [
            m for m in out.mentions if not first + inside[0] <= m.first <= first + inside[-1]
        ]
        marks = _LOCAL | Mark.SUBJECT * is_own
        key = _key(document.source, label)
        out.mentions.append(
            Mention(document.text[slice(*place)], run, first + inside[0], marks, place, own_key=key)
        )


def unlabelled(out: Collector, found: list[Mention]) -> list[Mention]:
    """Leave out the names that are labels, which must not become subjects or the ends of facts."""
    if not (found and out.document.is_part):
        return found
    labels = list(labels_in(out.document.text, *out.spans[-1][1:3]))
    return [m for m in found if not any(each.start <= m.span[0] < each.end for each in labels)]


def link_neighbours(out: Collector) -> None:
    """Two neighbours share a name with no words: at the end of one, and the start of the other."""
    document, body = out.document, out.spans[min(1, len(out.spans) - 1)][3]
    for before, word in (
        (document.previous, body),
        (document.next and document.id, out.word_count - 1),
    ):
        if before and body <= word < out.word_count:
            key = opaque_key(f"after {before}")
            out.mentions.append(Mention("", (), word, _LOCAL, (0, 0), own_key=key))


def _key(source: str, label: Label) -> int:
    return opaque_key(f"{source} {label.kind} {label.number}")
