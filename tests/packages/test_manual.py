"""Runs the Python and R code of the README and of the packages' page, each page's as one script."""

import pytest
from conftest import ROOT
from test_docs import FENCE, PUBLIC_FILE
from test_python import run_python
from test_r import run_r


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, language) for page in ("README.md", "docs/python-and-r.md") for language in ("python", "r")],
)
def test_the_examples_run(page, language, tmp_path, request):
    script = "".join(code for kind, code in FENCE.findall((ROOT / page).read_text()) if kind == language)
    for name in set(PUBLIC_FILE.findall(script)):
        (tmp_path / name).symlink_to(next(request.getfixturevalue("data").rglob(name)))
    output = run_python(script, tmp_path).stdout if language == "python" else run_r(script, tmp_path)
    assert "p = " in output
