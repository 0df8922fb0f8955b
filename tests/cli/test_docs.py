"""Runs the manual's examples, and follows its links.

Each page's ```sh blocks run in order, as one script, in a scratch folder. A block that calls no mmdkit,
such as one that builds it, is left out; so are ```console blocks, which show output or need a cluster.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
CALLS_MMDKIT = re.compile(r"(^|[ (]|build/bin/)mmdkit +[a-z-]", re.MULTILINE)
# Public data is not in the repository. A gzipped file that an example names is taken from MMDKIT_DATA.
PUBLIC_FILE = re.compile(r"[\w.-]+\.gz\b")


def name_of(page):
    return str(page.relative_to(ROOT))


def script_of(page):
    blocks = [code for language, code in FENCE.findall(page.read_text()) if language == "sh"]
    return "".join(code for code in blocks if CALLS_MMDKIT.search(code))


def link_public_data(page, folder, request):
    for name in set(PUBLIC_FILE.findall(script_of(page))):
        (folder / name).symlink_to(next(request.getfixturevalue("data").rglob(name)))


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=name_of)
def test_the_examples_run(mmdkit, page, request):
    programs = mmdkit.folder / "build/bin"
    programs.mkdir(parents=True)
    (programs / "mmdkit").symlink_to(Path(mmdkit.executable).resolve())
    (mmdkit.folder / "config").symlink_to(ROOT / "config")
    link_public_data(page, mmdkit.folder, request)

    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", script_of(page)],
        cwd=mmdkit.folder,
        env={**mmdkit.environment, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ +(.*)$", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []
