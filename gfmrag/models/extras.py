"""Load optional packages and their models, with errors that say what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any

from gfmrag.errors import ModelUnavailableError


@cache
def how_to_install(extra: str) -> str:
    """Name the extra's own packages, which works in any folder, however gfmrag was installed.

    ".[extra]" needs a checkout, and "gfmrag[extra]" may fetch PyPI's gfmrag, another project.
    """
    from importlib import metadata

    try:
        required = metadata.requires("gfmrag") or []
    except metadata.PackageNotFoundError:
        required = []
    parts = (re.sub(r"""[\s()'"]""", "", each).partition(";") for each in required)
    packages = [f'"{package}"' for package, _, marker in parts if marker == f"extra=={extra}"]
    if not packages:
        return f'From the checkout, run: pip install ".[{extra}]"'
    return f"In gfmrag's environment, run: pip install {' '.join(packages)}"


def require(module: str, extra: str = "neural") -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ModelUnavailableError(
            f"This needs {module}, which is in the {extra} extra. {how_to_install(extra)}"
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
