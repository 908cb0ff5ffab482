"""Find the tables among cells that are laid out in a grid, in whatever format."""

from gfmrag.readers.grids.cells import Cell, grid_blocks

__all__ = ["Cell", "grid_blocks"]
