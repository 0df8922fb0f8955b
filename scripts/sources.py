"""What scripts/tidy and scripts/compile-alone know about the C++ files of a configured build/."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
SEARCHED = [ROOT / folder for folder in ("src", "include", "apps", "bindings", "tests")]


def parts_of(unit: Path) -> list[Path]:
    """The build joins the sources of a folder into one unit."""
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.+)"', unit.read_text())]


def compile_commands() -> dict[Path, list[str]]:
    """Each source's compiler and flags, without the -o and -c at their end."""
    return {
        path: shlex.split(entry["command"])[:-4]
        for entry in json.loads((ROOT / "build/compile_commands.json").read_text())
        for path in parts_of(Path(entry["file"]))
    }


@functools.cache
def included_by(path: Path) -> list[Path]:
    names = re.findall(r'#include [<"](.+?)[>"]', path.read_text())
    return [
        folder / name for name in names for folder in [path.parent, *SEARCHED] if (folder / name).is_file()
    ]


def with_headers(path: Path) -> list[Path]:
    """A file and all the project's headers that it reaches."""
    found = [path]
    for reached in found:
        found += [header for header in included_by(reached) if header not in found]
    return found


@functools.cache
def version_of(tool: str) -> str:
    """LLVM's tools also print the host's CPU, which does not bear on what they find."""
    text = subprocess.run([tool, "--version"], capture_output=True, text=True, check=True).stdout
    return re.sub(r".*Host CPU.*", "", text)


def fingerprint(command: list[str], inputs: Iterable[Path]) -> str:
    """Changes with the tool's version, its arguments and the inputs, but not with the checkout's place."""
    words = [version_of(command[0]), *(word.replace(str(ROOT), "") for word in command)]
    return hashlib.sha256(b"\0".join([*map(str.encode, words), *map(Path.read_bytes, inputs)])).hexdigest()


def git_files(*arguments: str) -> set[Path]:
    """The files that a git command lists. There are none if it fails, as for a commit that a clone lacks."""
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    return {ROOT / name for name in done.stdout.splitlines()}
