"""Multimodal graph retrieval that shows the chain of evidence behind each result."""

import lazy_loader

# __init__.pyi lists the names. They load on first use, so `gfmrag --help` needs no NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
