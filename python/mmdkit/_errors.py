"""How the library's errors, warnings and progress reach the caller."""

import inspect
import sys
import warnings
from dataclasses import dataclass
from typing import Any

BAD_USAGE = 2
BAD_INPUT = 3
DIFFERENCE_FOUND = 6


class Error(ValueError):
    """A call has failed. `status` is the exit code that the command line would give.

    Under `fail_on_difference`, `result` holds the result that found the difference.
    """

    __module__ = "mmdkit"

    def __init__(self, message: str, status: int = BAD_INPUT, result: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.result = result


class MmdkitWarning(UserWarning):
    """A doubt about the answer. The result's `warnings` keep it too."""

    __module__ = "mmdkit"


@dataclass
class Listener:
    quiet: bool = False

    def warn(self, text: str) -> None:
        if self.quiet:
            return
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(text, MmdkitWarning, stacklevel=level)

    def note(self, text: str) -> None:
        if not self.quiet and sys.stderr:
            print(text, file=sys.stderr, flush=True)
