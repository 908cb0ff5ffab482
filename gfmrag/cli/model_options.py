"""The options that choose a model, shared by the commands that can use one."""

import json
from functools import wraps
from typing import Annotated, Any

import typer

from gfmrag.cli import display
from gfmrag.cli.groups import Command, option, with_group
from gfmrag.errors import UsageError
from gfmrag.models.chat_model import BACKENDS, ChatModel


def _chosen_model(
    name: Annotated[
        str | None,
        option(
            "--model",
            "NAME",
            "A language or vision-language model. Its rewording and pruning are experimental.",
        ),
    ] = None,
    base_url: Annotated[
        str | None,
        option("--base-url", "URL", "An OpenAI-compatible server. Its key is GFMRAG_MODEL_KEY."),
    ] = None,
    backend: Annotated[str | None, option("--backend", "NAME", ", ".join(BACKENDS) + ".")] = None,
    options: Annotated[
        list[str] | None,
        option(
            "--model-option",
            "KEY=VALUE",
            "A field of each request to a server, or for vllm.LLM or the transformers processor.",
        ),
    ] = None,
    picture_side: Annotated[
        int, option("--picture-side", "PIXELS", "Scale pictures down to this longer side.")
    ] = ChatModel.picture_side,
    concurrency: Annotated[
        int, option("--concurrency", "N", "Calls to a server at once.")
    ] = ChatModel.concurrency,
    timeout: Annotated[
        float, option("--timeout", "SECONDS", "How long a server may stay silent.")
    ] = ChatModel.timeout,
    max_calls: Annotated[
        int | None, option("--max-calls", "N", "Start no call after this many.")
    ] = None,
    max_tokens: Annotated[
        int | None, option("--max-tokens", "N", "Start no call after this many tokens in all.")
    ] = None,
    reasoning_tokens: Annotated[
        int, option("--reasoning-tokens", "N", "More tokens a call, for a model that reasons.")
    ] = ChatModel.reasoning_tokens,
    patient: Annotated[
        bool, typer.Option("--patient", help="Wait out a failing server for questions too.")
    ] = False,
) -> ChatModel | None:
    if not (name or base_url or backend or options):
        return None
    return ChatModel(
        name,
        base_url=base_url,
        backend=backend,
        options=dict(map(_setting, options or ())),
        picture_side=picture_side,
        concurrency=concurrency,
        timeout=timeout,
        max_calls=max_calls,
        max_tokens=max_tokens,
        reasoning_tokens=reasoning_tokens,
        patient=patient,
    )


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise UsageError(f"The model option {text!r} is not of the form KEY=VALUE.")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def with_model(command: Command) -> Command:
    """Put the model's options in place of a command's `model`, and report its usage."""

    @wraps(command)
    def run(model: ChatModel | None, **arguments: Any) -> None:
        try:
            command(model=model, **arguments)
        finally:
            if model and (model.usage.tokens or model.usage.cached):
                display.usage(model.usage)

    return with_group("model", _chosen_model)(run)
