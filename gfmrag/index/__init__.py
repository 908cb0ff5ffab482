"""`Index`, the public face of the engine."""

from gfmrag.index.browsing import Browsing
from gfmrag.index.editing import Editing
from gfmrag.index.facts import Facts
from gfmrag.index.plans import Plans
from gfmrag.index.searching import Searching


class Index(Browsing, Editing, Searching, Facts, Plans):
    """An index folder, which the first `add` creates. Threads may share one.

    Args:
        path: the folder.
        encoder: a hub id, a model folder, or an object with `name` and `encode`. By default an
            index keeps the encoder that built it; `add` with another embeds it again.
        encoder_url: the server of an encoder named "server:MODEL".
        progress: called with (task, done, total) during long work.
        reader: the cross-encoder that reranks, and answers with no model: a hub id or a folder.
    """
