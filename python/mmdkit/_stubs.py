"""Writes the package's type stubs to the file that its argument names. The build runs it."""

import sys
import textwrap
from pathlib import Path
from typing import Any

from ._commands import COMMANDS, Command, docstring_of, keywords_of, signature_of

HEAD = """\
from collections.abc import Sequence
from typing import Any, Literal

from ._apply import MatchResult
from ._errors import Error as Error
from ._errors import MmdkitWarning as MmdkitWarning
from ._estimator import KernelMeanMatching as KernelMeanMatching
from ._estimator import ReweightedEstimator as ReweightedEstimator
from ._result import Result as Result

__version__: str
"""


def type_of(option: dict[str, Any]) -> str:
    default = option["default"]
    if option.get("choices"):
        one = f"Literal{option['choices']}"
        return f"{one} | str | Sequence[str] | None" if isinstance(default, list) else f"{one} | None"
    return {bool: "bool", int: "int", float: "float"}.get(type(default), "Any")


def stub_of(command: Command) -> str:
    parameters = signature_of(command).parameters
    keywords = "".join(
        f"    {option['keyword']}: {type_of(option)} = {parameters[option['keyword']].default!r},\n"
        for option in keywords_of(command)
    )
    docstring = textwrap.indent(f'r"""{docstring_of(command)}\n"""', "    ")
    result = "MatchResult" if command["name"] == "match" else "Result"
    return f"\ndef {command['name']}(\n    *inputs: Any,\n{keywords}) -> {result}:\n{docstring}\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(HEAD + "".join(map(stub_of, COMMANDS.values())), encoding="utf-8")
