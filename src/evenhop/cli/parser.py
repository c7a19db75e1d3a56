"""The flags and the help of every command, made from their declarations."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, get_origin

from cyclopts import App, Group, Parameter

from evenhop.support.options.command import Command
from evenhop.support.options.commands import COMMANDS
from evenhop.support.options.option import Option
from evenhop.support.version import __version__

_OWN = Group("Options", sort_key=0)
_AUDIENCES = {
    "engineer": Group("Audit and repair a model", sort_key=0),
    "research": Group("Research: stress tests, studies and datasets", sort_key=1),
}


def make_app() -> App:
    app = App(
        name="evenhop",
        help="Find whom a graph model fails, how sure that is, why, and what will help.\n\n"
        f"Example: evenhop audit {COMMANDS['audit'].example}\n\n"
        "Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 a crash or a failed run, 130 interrupted.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        group_commands=Group("Help", sort_key=2),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for position, command in enumerate(COMMANDS.values()):
        app.command(_function(command), name=command.name, group=_AUDIENCES[command.audience], sort_key=position)
    return app


def flags_of(command: Command) -> dict[str, list[Option[Any]]]:
    """What its help shows under each heading."""
    has_model = "predictions" in command.options
    return {
        title: [each for each in options if each.typed_as and (has_model or not title or not each.is_of_model)]
        for title, options in command.sections.items()
    }


def _function(command: Command) -> Callable[..., int]:
    required = {option.name for option in command.requires}
    parameters = [
        _parameter(option, title, place, option.name in required)
        for place, (title, options) in enumerate(flags_of(command).items())
        for option in options
    ]
    signature = inspect.Signature(sorted(parameters, key=lambda each: each.kind))

    def function(*arguments: Any, **flags: Any) -> int:
        from evenhop.cli.running import run  # `--help` needs none of it.

        return run(command, signature.bind(*arguments, **flags).arguments)

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    function.__doc__ = f"{command.summary}\n\nExample: evenhop {command.name} {command.example}"
    return function


@cache
def _parameter(option: Option[Any], title: str, place: int, is_required: bool) -> inspect.Parameter:
    """Nothing is required yet, since a config file may give it."""
    takes_several = get_origin(option.typed_as) is list
    shown = Parameter(
        name=option.flag,
        help=f"{option.help} Required." if is_required else option.help,
        group=_OWN if option.is_positional or not title else Group(title, sort_key=place),
        consume_multiple=takes_several,
        allow_repeating=takes_several or None,
        show_default=option.has_default_to_show,
    )
    kind = inspect.Parameter.POSITIONAL_ONLY if option.is_positional else inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, kind, default=option.default, annotation=Annotated[option.typed_as, shown])
