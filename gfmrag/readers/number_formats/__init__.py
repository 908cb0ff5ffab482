"""Values as a spreadsheet displays them under a number format (ECMA-376, part 1, 18.8.31)."""

from gfmrag.readers.number_formats.sections import BUILT_IN, displayed

__all__ = ["BUILT_IN", "displayed"]
