"""Let several commands share a group of options that together make one value."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

Command = Callable[..., None]


def option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text)


def with_group(
    name: str, make: Callable[..., object], without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Put the options of `make` in place of a command's parameter, which gets what it returns."""
    shared = {k: v for k, v in inspect.signature(make).parameters.items() if k not in without}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            value = make(**{each: arguments.pop(each) for each in shared})
            command(**arguments, **{name: value})

        own = (each for each in inspect.signature(command).parameters.values() if each.name != name)
        parameters = [*own, *shared.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
