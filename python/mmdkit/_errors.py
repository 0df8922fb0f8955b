"""How the library's errors, warnings and progress reach the caller."""

import inspect
import os
import sys
import warnings
from dataclasses import dataclass
from typing import Any

from ._core import __file__ as core_file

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
    """What the library may ask of the interpreter during a call."""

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

    def worker(self) -> list[bytes]:
        """The command line of a process that loads the compiled module alone, and serves one call."""
        from multiprocessing.spawn import get_executable

        code = "import sys; sys.path[0] = sys.argv[1]; import _core; _core.serve_job()"
        words = get_executable() or "", "-S", "-c", code, os.path.dirname(core_file)
        return [os.fsencode(word) for word in words]
