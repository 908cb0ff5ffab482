"""Fetch a model's files from a folder or from the Hugging Face hub."""

import os
from pathlib import Path

from gfmrag.errors import ModelUnavailableError
from gfmrag.settings import DEFAULT_ENCODER, DEFAULT_PICTURES, DEFAULT_READER, SPAN_MODEL

# The shipped weights and every stored vector depend on these exact files.
_REVISIONS = {
    DEFAULT_ENCODER: "751bff37182d3f1213fa05d7196b954e230abad9",
    DEFAULT_READER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    SPAN_MODEL: "12b287c9df677e28b07f0a023850dba68c997dbf",
    DEFAULT_PICTURES: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}


def model_file(model: str, filename: str) -> Path:
    """Return a file of a model, downloading it (with a progress bar) only if it is not cached."""
    if Path(model).is_dir():
        if not (path := Path(model, filename)).is_file():
            raise ModelUnavailableError(
                f"The model folder {model} has no {filename}. Add it, or name another model."
            )
        return path

    import huggingface_hub as hub
    from huggingface_hub import constants

    if revision := _REVISIONS.get(model):
        # The hub's own look-up imports its whole HTTP client, which every command would wait for.
        folder = Path(constants.HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
        if os.path.isfile(path := folder / "snapshots" / revision / filename):  # noqa: PTH113
            return path
    try:
        cached = hub.try_to_load_from_cache(model, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # Asked once, this fails at once; the download alone would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(model, filename, revision=revision))
        return Path(hub.hf_hub_download(model, filename, revision=revision))
    except Exception as error:  # the hub client passes on whatever its HTTP library raises
        raise ModelUnavailableError(
            f"Cannot download {filename} of the model {model!r} ({type(error).__name__}). "
            "Check the name and the network connection: a model is downloaded once, on first "
            "use. For a machine with no network, copy the Hugging Face cache (HF_HOME) from a "
            "machine that has used the model."
        ) from error
