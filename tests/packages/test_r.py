"""The R package against the command line. Its own tests, in r/tests, and its help pages run from here too."""

import json
import os
import subprocess

import pytest
from cases import BUILD, CASES, TABLES, answer_of, shell_arguments, write_damaged_file, write_tables
from conftest import ROOT


def run_r(code, folder):
    (folder / "script.R").write_text(code)
    environment = {**os.environ, "R_LIBS": os.environ.get("R_LIBS", str(BUILD / "r/library"))}
    done = subprocess.run(
        ["Rscript", "script.R"], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def literal(value):
    if isinstance(value, list):
        return f"c({', '.join(map(literal, value))})"
    return "TRUE" if value is True else json.dumps(value)


def numbers_in(value):
    if isinstance(value, dict | list):
        return [
            x for item in (value.values() if isinstance(value, dict) else value) for x in numbers_in(item)
        ]
    return [value] if isinstance(value, float | int) and not isinstance(value, bool) else []


def test_the_bits_of_the_command_line(mmdkit):
    write_tables(mmdkit.folder)
    code = "library(mmdkit)\n" + "".join(f"{name} <- read.csv('{name}')\n" for name in TABLES)
    for command, (inputs, options) in CASES.items():
        arguments = [name if name in TABLES else literal(name) for name in inputs]
        arguments += [f"{keyword} = {literal(value)}" for keyword, value in options.items()]
        code += f"""
result <- mmd_{command}({", ".join(arguments)})
mmd_save(result, "{command}")
numbers <- rapply(unclass(result), as.double, c("numeric", "integer"), how = "unlist")
cat(sprintf("%a", as.double(na.omit(numbers))), "\\n")
"""
    for command, line in zip(CASES, run_r(code, mmdkit.folder).splitlines(), strict=True):
        expected = answer_of(mmdkit.result(*shell_arguments(command)))
        assert answer_of(json.loads((mmdkit.folder / command / "result.json").read_text())) == expected
        assert set(numbers_in(expected)) <= set(map(float.fromhex, line.split())), command
    assert "nothing to do" in mmdkit.run(*shell_arguments("kmm"), "--out", "kmm", "--resume").stdout


@pytest.mark.parametrize("script", sorted((ROOT / "r/tests").glob("*.R")), ids=lambda path: path.stem)
def test_its_own_tests(script, tmp_path):
    assert "skipped" not in run_r(script.read_text(), tmp_path)


def test_the_help_pages_are_complete_and_their_examples_run(tmp_path):
    code = """
library(mmdkit)
for (page in tools::Rd_db("mmdkit")) stopifnot(!length(tools::checkRd(page)))
for (check in c(tools::undoc, tools::codoc, tools::checkDocFiles)) stopifnot(!length(format(check("mmdkit"))))
for (topic in ls("package:mmdkit")) example(topic, "mmdkit", character.only = TRUE, local = TRUE)
"""
    assert "mmd_ts> result$p_value" in run_r(code, tmp_path)


def test_a_file_that_crashes_hdf5_is_an_error(tmp_path):
    write_damaged_file(tmp_path / "a.h5", 2**40)
    code = 'cat(tryCatch(mmdkit::mmd_test("a.h5", diag(3)), mmdkit_error = conditionMessage))'
    assert "a.h5" in (said := run_r(code, tmp_path)) and "is damaged" in said


def test_a_stored_result_of_the_first_format_opens(tmp_path):
    code = f"""
library(mmdkit)
cat(as.data.frame(readRDS("{ROOT}/tests/fixtures/packed-1/result.rds"))$mmd2)
"""
    assert run_r(code, tmp_path) == "-1"
