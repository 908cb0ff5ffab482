"""Find the document that a saved reference cites."""

import re

from gfmrag.errors import ChangedError
from gfmrag.records import REFERENCE_DIGITS
from gfmrag.store.view import View

_REFERENCE = re.compile(rf"(.+)@([0-9a-f]{{{REFERENCE_DIGITS}}})", re.DOTALL)


def present_id(view: View, given: str) -> str:
    """Return an id as it is, and for a reference, the id that its text has now.

    An edit may have moved the text within its file. Another file stands in only for one that has
    gone, and so may have been renamed.
    """
    if not (found := _REFERENCE.fullmatch(given)) or view.number(given) is not None:
        return given
    id_, source = found[1], found[1].rpartition("#")[0]
    if id_ in (alike := view.ids_with_content(bytes.fromhex(found[2]))):
        return id_
    if source and view.number(f"{source}#1") is not None:
        alike = [each for each in alike if each.rpartition("#")[0] == source]
    if not (alike and source):
        raise ChangedError(
            f"{id_} has changed or been removed since it was cited, and the index no longer has "
            "that text. Ask again for what it says now."
        )
    return alike[0]
