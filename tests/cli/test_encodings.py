"""Bytes become text by a file's own mark, else by --encoding, else as UTF-8, and are never guessed."""

import gzip
import json
import os

import h5py
import numpy as np
import pytest
from tabular import CLASSES, QUICK, SAMPLES, VALUES, by_class, gene_rows, sample_rows, text, write

LEVEL = "Contrôle"
TABLE = text(sample_rows()).replace("B", LEVEL)
WINDOWS = "--encoding", "windows-1252"


@pytest.mark.parametrize(
    ("level", "encoding", "option"),
    [
        ("Contrôle €", "cp1252", WINDOWS),
        ("对照", "gbk", ("--encoding", "GBK")),
        (LEVEL, "utf-16-le", ("--encoding", "UTF-16LE")),
        (LEVEL, "utf-32", ()),
        (LEVEL, "utf-16", WINDOWS),
        (LEVEL, "utf-8-sig", WINDOWS),
        (LEVEL, "utf-8", ("--encoding", "utf8")),
    ],
)
def test_names_survive_their_encoding(mmdkit, level, encoding, option):
    file = write(mmdkit, "t.csv", TABLE.replace(LEVEL, level).encode(encoding))
    result = mmdkit.result("test", file, "--by", "class", *option, *QUICK)
    assert (result["groups"], result["statistic"]) == (["A", level], by_class())


@pytest.mark.parametrize("command", ["test", "drift"])
@pytest.mark.parametrize("name", [None, "UTF-8", "utf-8", "utf8"])
def test_bad_bytes_are_refused_under_every_name_of_utf_8(mmdkit, command, name):
    file = write(mmdkit, "t.csv", TABLE.encode("cp1252"))
    message = mmdkit.error(3, command, file, "--by", "class", *(("--encoding", name) if name else ()))
    assert "t.csv:3: 0xF4 is not valid" in message and "--encoding windows-1252" in message


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "bad"), [("utf-8", b"\xe9,"), ("utf-16-le", b"\x00\xd8,\x00")])
def test_the_line_of_bad_bytes_is_exact_far_into_a_file(mmdkit, line_end, encoding, bad):
    # Characters of several bytes straddle the pieces in which the file is read.
    good = line_end.join(["site,x", *["漢é😀,1.5"] * 200_000, ""]).encode(encoding)
    file = write(mmdkit, "t.csv.gz", gzip.compress(good + bad + good, 1))
    assert "t.csv.gz:200002: " in mmdkit.error(3, "inspect", file, "--encoding", encoding)
    write(mmdkit, file, good)
    (column,) = mmdkit.result("inspect", file, "--encoding", encoding)["inputs"][0]["metadata"]
    assert column["levels"] == [{"name": "漢é😀", "count": 200_000}]


def test_a_file_that_ends_within_a_character_is_refused(mmdkit):
    file = write(mmdkit, "t.csv", "x,site\n1,a\n2,é".encode()[:-1])
    assert "t.csv:3: 0xC3 is not valid UTF-8" in mmdkit.error(3, "inspect", file)


def test_no_encoding_is_advised_where_it_would_not_apply(mmdkit):
    write(mmdkit, "marked.csv", b"\xef\xbb\xbf" + TABLE.encode("cp1252"))
    write(mmdkit, "run.ini", "permutations = 9\nby = région\n".encode("cp1252"))
    for arguments, place in (
        (["marked.csv", "--by", "class"], "marked.csv:3:"),
        (["--config", "run.ini"], "run.ini:2:"),
    ):
        message = mmdkit.error(3, "test", *arguments, *WINDOWS)
        assert place in message and "again as UTF-8" in message and "--encoding" not in message


@pytest.mark.parametrize(
    ("option", "content"),
    [
        ("--sheet", text([["id", "région"], *zip(SAMPLES, CLASSES, strict=True)])),
        ("--features", "# gènes\ng1\ng2\n"),
        ("--sets", "première\tna\tg1\tg2\n"),
    ],
)
def test_side_files_follow_the_option(mmdkit, option, content):
    write(mmdkit, "t.csv", [gene_rows()[0], ["class", *CLASSES], *gene_rows()[1:]])
    write(mmdkit, "side.txt", content.encode("cp1252"))
    command = ("screen", "--min-size", 2) if option == "--sets" else ("test",)
    arguments = *command, "t.csv", "--by", "class", option, "side.txt"
    assert "side.txt:1: " in mmdkit.error(3, *arguments)
    assert mmdkit.result(*arguments, *WINDOWS)["inputs"][0]["samples_used"] == 6


def test_strings_in_hdf5_follow_their_own_mark_and_else_the_option(mmdkit):
    with h5py.File(mmdkit.folder / "t.h5", "w") as file:
        file["values"] = VALUES
        file["features"] = np.array(["a", "b", "gü", "gé"], h5py.string_dtype())
        file["class"] = np.array([{"A": b"\xe9", "B": b"\xe8"}[level] for level in CLASSES])
    message = mmdkit.error(3, "test", "t.h5", "--by", "class")
    assert "t.h5:/class: in item 0, 0xE9 is not valid UTF-8" in message and "--encoding" in message
    result = mmdkit.result("explain", "t.h5", "--by", "class", *WINDOWS)
    assert result["groups"] == ["é", "è"]
    assert {feature["name"] for feature in result["features"]} == {"a", "b", "gü", "gé"}


def test_paths_keep_their_bytes_and_all_output_is_utf_8(mmdkit, tmp_path):
    names = [os.fsdecode(name) for name in (b"caf\xe9.h5", b"caf\xe8.h5")]
    for name, values in zip(names, (VALUES, VALUES[::-1] + 1), strict=True):
        with h5py.File(tmp_path / name, "w") as file:
            file[b"donn\xe9es"] = values
    arguments = "explain", names[0] + os.fsdecode(b":/donn\xe9es"), names[1], "--out", "out"
    assert "caf\ufffd.h5" in mmdkit.run(*arguments).stdout
    outputs = {p.name: p.read_text("utf-8") for p in (tmp_path / "out").iterdir() if p.suffix != ".h5"}
    assert json.loads(outputs["result.json"])["inputs"][1]["name"] == "caf\ufffd.h5"
    mmdkit.run(*arguments, "--resume")
    assert "caf\ufffd.h5" in mmdkit.error(3, "inspect", f"{names[0]}:/absent")
    assert len(set(mmdkit.result("test", *names, *QUICK)["groups"])) == 2
