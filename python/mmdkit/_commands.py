"""Makes a function for each command that the library declares."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from . import _core
from ._apply import MatchResult
from ._errors import BAD_INPUT, DIFFERENCE_FOUND, Error, Listener
from ._inputs import named_inputs
from ._options import in_order_of, settings_of
from ._result import Result

Command = dict[str, Any]

COMMANDS: dict[str, Command] = {command["name"]: command for command in _core.catalogue()}
INPUTS_HELP = (
    "arrays, sparse matrices, data frames, AnnData objects or paths, with one sample in each row; "
    "or one dict that names several"
)
OWN_KEYWORDS = [
    {"keyword": "use", "default": None, "help": 'of an AnnData input: a layer, an obsm entry or "raw"'},
    {"keyword": "quiet", "default": False, "help": "show neither warnings nor progress"},
    {"keyword": "comm", "default": None, "help": "an mpi4py communicator, whose ranks all make this call"},
]


def keywords_of(command: Command) -> list[dict[str, Any]]:
    return command["options"] + OWN_KEYWORDS


def signature_of(command: Command) -> inspect.Signature:
    keywords = [
        inspect.Parameter(
            option["keyword"],
            inspect.Parameter.KEYWORD_ONLY,
            default=None if option["default"] == [] else option["default"],
        )
        for option in keywords_of(command)
    ]
    inputs = inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)
    return inspect.Signature([inputs, *keywords], return_annotation=Result)


def docstring_of(command: Command) -> str:
    def entry(name: str, text: str) -> str:
        return f"{name}\n{textwrap.fill(text, 88, initial_indent='    ', subsequent_indent='    ')}\n"

    options = "".join(entry(option["keyword"], option["help"]) for option in keywords_of(command))
    examples = "".join(
        f"{example['purpose']}:\n\n>>> {example['call']}\n\n" for example in command["examples"]
    )
    return (
        f"{command['purpose']}\n\n{textwrap.fill(command['description'], 88)}\n\n"
        f"Parameters\n----------\n{entry('*inputs', INPUTS_HELP)}{options}\n"
        f"Returns\n-------\n{entry('Result', 'prints as the summary, and has each key as an attribute')}\n"
        f"Examples\n--------\n{examples}"
    ).rstrip()


def function_of(command: Command) -> Callable[..., Result]:
    takes_data = {option["keyword"] for option in command["options"] if option["takes_data"]}

    def function(
        *inputs: Any, use: str | None = None, quiet: bool = False, comm: Any = None, **options: Any
    ) -> Result:
        named = named_inputs(inputs, use)
        only = named[0][1] if len(named) == 1 else None
        settings = [
            setting
            for keyword, value in options.items()
            if value is not None
            for setting in settings_of(
                keyword, value if keyword in takes_data else in_order_of(only, value), keyword in takes_data
            )
        ]
        handle = None if comm is None else comm.py2f()
        kind = MatchResult if command["name"] == "match" else Result
        result = kind(_core.run(command["name"], named, settings, handle, Listener(quiet)))
        if isinstance(result, MatchResult) and len(inputs) == 2:
            result._first = inputs[0]
            result._again = lambda table, **more: function(
                inputs[0], table, use=use, quiet=quiet, **options | more
            )
        if result.status in (DIFFERENCE_FOUND, BAD_INPUT):
            raise Error(result.summary.rstrip(), result.status, result)
        return result

    function.__name__ = function.__qualname__ = command["name"]
    function.__module__ = "mmdkit"
    function.__doc__ = docstring_of(command)
    # pytest would take an imported `test` for one of its own.
    vars(function).update(__signature__=signature_of(command), __test__=False)
    return function


FUNCTIONS: dict[str, Callable[..., Result]] = {name: function_of(one) for name, one in COMMANDS.items()}
