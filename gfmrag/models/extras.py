"""Load optional packages and their models, with errors that say what to do."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from gfmrag.errors import ModelUnavailableError


def require(module: str, extra: str = "neural") -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ModelUnavailableError(
            f"This needs {module}, which is in the {extra} extra. "
            f'From the checkout, run: pip install ".[{extra}]"'
        ) from error


@contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # model libraries raise all kinds for a bad name or file
        cause = " ".join(str(error).split())[:300]
        raise ModelUnavailableError(
            f"Cannot load the model {model!r}: {cause} Check its name and the network "
            "connection; a gated model also needs HF_TOKEN."
        ) from error
