"""Ask a server how many tokens its model's context holds, and tell when Ollama has cut a prompt."""

from collections.abc import Callable
from typing import Any

from gfmrag.models.chat import Prompt, estimate_tokens

OLLAMA_FINGERPRINT = "fp_ollama"
_KEPT_TOKENS = 32


def served_window(name: str, look_up: Callable[[str], Any], load: Callable[[], None]) -> int | None:
    """Return the context in use under vLLM, llama.cpp or Ollama. No other server is known to say.

    Args:
        look_up: gives the JSON at a route of the server, or None.
        load: makes the server load the model. Ollama settles on a context only then.
    """
    listed = _rows(look_up("v1/models"), "data") or []
    if window := next((_count(m, "max_model_len") for m in listed if m.get("id") == name), None):
        return window
    if any(model.get("owned_by") == "llamacpp" for model in listed):
        return _count(look_up("props"), "default_generation_settings", "n_ctx")
    if (running := _rows(look_up("api/ps"), "models")) is None:
        return None
    if not (window := _running_window(name, running)):
        load()
        window = _running_window(name, _rows(look_up("api/ps"), "models") or [])
    return window


def was_cut(prompt: Prompt, read_tokens: int, window: int) -> bool:
    """Tell from the count of tokens that Ollama read whether it dropped a part of the prompt.

    It cuts a long prompt to the whole context or, depending on its runner, to half of it and a few
    kept tokens. Before that it drops earlier turns, which leaves no particular count.
    """
    estimate = estimate_tokens(prompt.text)
    is_full = window - 1 <= read_tokens <= window
    is_halved = 0 <= 2 * read_tokens - window <= _KEPT_TOKENS and estimate > 0.8 * window
    return is_full or is_halved or (read_tokens > 0 and estimate > max(window, 2 * read_tokens))


def _running_window(name: str, running: list[dict[str, Any]]) -> int | None:
    names = (name.lower(), f"{name.lower()}:latest")
    own = (model for model in running if str(model.get("model")).lower() in names)
    return _count(next(own, None), "context_length")


def _rows(value: Any, key: str) -> list[dict[str, Any]] | None:
    rows = value.get(key) if isinstance(value, dict) else None
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else None


def _count(value: Any, *keys: str) -> int | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int) and value > 0 else None
