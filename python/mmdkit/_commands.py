"""Makes a function for each command that the library declares."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from . import _core
from ._apply import MatchResult
from ._call import run
from ._errors import BAD_INPUT, DIFFERENCE_FOUND, Error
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
    second = {"keyword": "with_use", "default": None, "help": "as use=, for the second table"}
    return command["options"] + ([second] if command["name"] == "associate" else []) + OWN_KEYWORDS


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
    declared = {option["keyword"]: option for option in command["options"]}

    def function(*inputs: Any, **options: Any) -> Result:
        kind = MatchResult if command["name"] == "match" else Result
        result = kind(run(command["name"], declared, inputs, options))
        if isinstance(result, MatchResult) and len(inputs) == 2:
            result._first = inputs[0]
            result._again = lambda table, **more: function(inputs[0], table, **options | more)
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
