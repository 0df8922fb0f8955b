"""Delimited text, GEO, GCT and CLS files: as people save them, and as they get damaged."""

import csv
import gzip
import subprocess

import numpy as np
import pytest
from tabular import (
    CLASSES,
    GENES,
    IS_A,
    QUICK,
    SAMPLES,
    VALUES,
    by_class,
    gene_rows,
    mmd2,
    sample_rows,
    text,
    warned,
    write,
)

CLEAN = text(sample_rows())
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
CLS = "6 2 1\n# A B\n" + " ".join(CLASSES) + "\n"
GCT = "#1.2\n4\t6\n" + text(([row[0], "na", *row[1:]] for row in gene_rows("Name")), "\t")

SAVED_AS = {
    "tabs": text(sample_rows(), "\t"),
    "bars": text(sample_rows(), "|"),
    "aligned with spaces": "".join("".join(f"{cell:>8}" for cell in row) + "\n" for row in sample_rows()),
    "space after commas": CLEAN.replace(",", ", "),
    "decimal commas": text(sample_rows(), ";").replace(".", ","),
    "quoted decimal commas": text(sample_rows(), quoting=csv.QUOTE_ALL).replace(".", ","),
    "separator line": "sep=;\n" + text(sample_rows(), ";"),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel Unicode text": text(sample_rows(), "\t").replace("\n", "\r\n").encode("utf-16"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "gzip in two members": gzip.compress(HEADER.encode()) + gzip.compress(BODY.encode()),
    "no last line end": CLEAN.rstrip(),
    "capitals": HEADER.upper() + BODY,
    "title": "Expression, first batch\n\n" + CLEAN,
    "padded title": "Report of 2024,,,,,\n,,,,,\n" + CLEAN,
    "wide title": "Liver, kidney, lung, gut, skin, brain\n\n" + CLEAN,
    "comments": "# exported, in full\n" + HEADER + "# first half\n" + BODY,
    "empty rows": HEADER + "\n" + LINES[0] + ",,,,,\n   \n" + "".join(LINES[1:]) + ",,,,,\n\n",
    "margins": "".join(f",{line.rstrip()},,\n" for line in [HEADER, *LINES]),
    "trailing separator in rows only": HEADER + BODY.replace("\n", ",\n"),
    "write.table": text([sample_rows()[0][1:], *sample_rows()[1:]], " ", quoting=csv.QUOTE_NONNUMERIC),
    "pandas index": text(
        [[""] + sample_rows()[0][1:], *([i, *r[1:]] for i, r in enumerate(sample_rows()[1:]))]
    ),
    "numbers as gene names": "sample,class,7157,672,675,5728\n" + BODY,
    "header after #": "#" + CLEAN,
    "genes in rows, labels in a row": text([gene_rows()[0], ["class", *CLASSES], *gene_rows()[1:]]),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_answer(mmdkit, way):
    result = mmdkit.result("test", write(mmdkit, "t.csv", SAVED_AS[way]), "--by", "class", *QUICK)
    assert (result["groups"], result["m"], result["n"], result["d"]) == (["A", "B"], 3, 3, 4)
    assert result["mmd2"] == by_class()
    assert result["warnings"] == []


@pytest.mark.parametrize(
    "start", ["", "# a b c d\n", "0 1 2 3\n", "Title\n"], ids=["none", "savetxt", "pandas", "title"]
)
def test_a_bare_matrix_keeps_all_its_rows(mmdkit, start):
    x, y = (
        write(mmdkit, name, start + text(VALUES[rows], " ")) for name, rows in [("x", IS_A), ("y", ~IS_A)]
    )
    assert mmdkit.result("test", x, y, *QUICK)["mmd2"] == by_class()


def test_one_column_with_decimal_commas_is_not_two(mmdkit):
    x, y = write(mmdkit, "x", '"v"\n1,5\n2,25\n3\n'), write(mmdkit, "y", "v\n4.5\n7\n")
    assert mmdkit.result("test", x, y, *QUICK)["mmd2"] == mmd2([[1.5], [2.25], [3]], [[4.5], [7]])


def test_one_column_of_words_with_spaces_is_not_two(mmdkit):
    (column,) = mmdkit.result("inspect", write(mmdkit, "x", "time\nday 1\nday 2\nday 3\n"))["inputs"][0][
        "metadata"
    ]
    assert (column["name"], column["levels"][0]["name"]) == ("time", "day 1")


def test_whole_numbers_over_decimals_are_a_header(mmdkit):
    rows = [
        ["person", 2020, 2021, 2022, 2023],
        *([name, *row] for name, row in zip(SAMPLES, VALUES, strict=True)),
    ]
    result = mmdkit.result("inspect", write(mmdkit, "x", rows))
    assert result["inputs"][0]["sample_names"] == SAMPLES and warned(result, "--header no")


def test_probes_are_not_read_as_samples(mmdkit):
    result = mmdkit.result("inspect", write(mmdkit, "x", ",a,b\n1007_s_at,1,2\n1053_at,3,4\n"))
    assert result["inputs"][0]["sample_names"] == ["a", "b"]


def test_numbers_are_read_in_every_spelling(mmdkit):
    x = write(mmdkit, "x", 'v\tw\n+1\t 2 \n1e-400\t1E+03\n"\u22123"\t1,002.5\n.5\t1 001\n')
    y = write(mmdkit, "y", "v,w\n0,999\n1,1001\n")
    expected = mmd2([[1, 2], [0, 1000], [-3, 1002.5], [0.5, 1001]], [[0, 999], [1, 1001]])
    assert mmdkit.result("test", x, y, *QUICK)["mmd2"] == expected


def test_a_comma_that_could_mark_thousands_is_not_guessed(mmdkit):
    x = write(mmdkit, "x", "v\tw\n1,001\t2\n1,004\t3\n")
    assert '"1,001"' in mmdkit.error(3, "test", x, x)
    assert mmdkit.result("inspect", x, "--decimal", "point")["inputs"][0]["maximum"] == 1004
    assert mmdkit.result("inspect", x, "--decimal", "comma")["inputs"][0]["minimum"] == 1.001


def test_an_accent_stored_apart_makes_no_new_level(mmdkit):
    file = write(mmdkit, "t.csv", CLEAN.replace("B", "e\u0301", 1).replace("B", "é"))
    assert mmdkit.result("test", file, "--by", "class", *QUICK)["groups"] == ["A", "é"]


def test_names_are_unchanged(mmdkit):
    names = ["a,b", 'say "hi"', "é<script>", "=1+1", "two\nlines"]
    file = write(mmdkit, "t.csv", [["id", *names], *([name, 1, 2, 3, 4, 5] for name in ["007", *names])])
    found = mmdkit.result("inspect", file)["inputs"][0]
    assert (found["feature_names"], found["sample_names"]) == (names, ["007", *names])


def test_a_pipe_is_read(mmdkit):
    command = mmdkit.command("test", "/dev/stdin", "--by", "class")
    done = subprocess.run(command, input=CLEAN, capture_output=True, text=True, timeout=60)
    assert "4 features" in done.stdout


def with_cell(cell, row=3):
    rows = sample_rows()
    rows[row][3] = cell
    return text(rows)


DAMAGED = {
    "empty cell": (with_cell(""), ["t.csv:4", '"s3"', '"g2"', "--missing"]),
    "NaN": ("\n\n" + with_cell("NaN"), ["t.csv:6", '"s3"', '"g2"']),
    "spreadsheet error": (with_cell("#DIV/0!"), ["t.csv:4", "missing"]),
    "infinite": (with_cell("-Inf"), ["t.csv:4", '"g2"', "infinite"]),
    "out of range": (with_cell("1e999"), ["t.csv:4", "infinite"]),
    "word": (with_cell("4o"), ["t.csv:4", '"g2"', '"4o"']),
    "two signs": (with_cell("--4"), ["t.csv:4", '"--4"']),
    "word in the first row": (with_cell("4o", 1), ["t.csv:2", '"4o"']),
    "too large to square": (with_cell("1e200"), ['"g2"', "overflow"]),
    "mixed decimal marks": (with_cell("2,345"), ["t.csv:4", "--decimal"]),
    "short line": (CLEAN + "s7,A,1", ["t.csv:8", "3 cells", "6 columns"]),
    "long line": (HEADER + "s0,A,1,2,3,4,5\n" + BODY, ["t.csv:2", "7 cells"]),
    "units among the rows": (CLEAN + ",,mg,mg,mg,mg\n", ["t.csv:8", "second header"]),
    "open quote": (CLEAN.replace("s3", '"s3'), ["t.csv:4", "quote"]),
    "header only": (HEADER, ["no rows"]),
    "empty": ("", ["empty"]),
    "workbook": (b"PK\x03\x04\x14\x00" + bytes(50), ["Excel", "CSV"]),
    "truncated gzip": (gzip.compress(CLEAN.encode())[:-12], ["truncated"]),
    "too many columns": ("1," * 5_000_001, ["limit of 5,000,000"]),
    "fewer rows than declared": (GCT.replace("4\t6", "5\t6", 1), ["t.csv:2", "5 rows", "has 4"]),
    "fewer columns than declared": (GCT.replace("4\t6", "4\t7", 1), ["t.csv:3", "6 samples", "declares 7"]),
    "huge declared shape": (GCT.replace("4\t6", "99999999999\t6", 1), ["t.csv:2", "limit"]),
}


@pytest.mark.parametrize("fault", DAMAGED)
def test_damage_is_refused_with_its_place(mmdkit, fault):
    content, words = DAMAGED[fault]
    message = mmdkit.error(3, "test", write(mmdkit, "t.csv", content), "--by", "class")
    assert [word for word in ["t.csv", *words] if word not in message] == [], message


@pytest.mark.parametrize("content", ["1,4o\n2,3\n4,5\n", "1,abc,2\n2,3,4\n4,5,6\n"])
def test_a_mistyped_first_row_is_not_taken_for_a_header(mmdkit, content):
    x = write(mmdkit, "x.csv", content)
    assert "x.csv:1" in mmdkit.error(3, "test", x, x)


def test_a_fault_that_the_root_meets_ends_all_ranks(mmdkit):
    assert "t.csv:4" in mmdkit.error(
        3, "test", write(mmdkit, "t.csv", with_cell("4o")), "--by", "class", ranks=3
    )


@pytest.mark.parametrize(("line_end", "words"), [(b"", "line is longer"), (b"\n", "unzips to more")])
def test_a_gzip_bomb_is_refused(mmdkit, line_end, words):
    megabyte = gzip.compress(b" " * 10**6 + line_end)
    assert words in mmdkit.error(3, "inspect", write(mmdkit, "t.gz", megabyte * 2000))


def test_samples_in_rows_or_columns_give_one_result(mmdkit):
    cls, sheet = (
        write(mmdkit, "c.cls", CLS),
        write(mmdkit, "s.csv", [["id", "class"], *zip(SAMPLES, CLASSES, strict=True)]),
    )
    for content, labels in [(VALUES, cls), (VALUES.T, cls), (gene_rows(""), sheet), (GCT, cls), (GCT, sheet)]:
        result = mmdkit.result(
            "test", write(mmdkit, "t", content), "--sheet", labels, "--by", "class", *QUICK
        )
        assert result["mmd2"] == by_class()


def test_a_square_matrix_asks_for_its_orientation(mmdkit):
    square = np.hstack([VALUES, VALUES[:, :2] ** 2])
    run = (
        "test",
        write(mmdkit, "t", square.T),
        "--sheet",
        write(mmdkit, "c.cls", CLS),
        "--by",
        "class",
        *QUICK,
    )
    assert "--samples-in" in mmdkit.error(3, *run)
    assert mmdkit.result(*run, "--samples-in", "columns")["mmd2"] == by_class(square)


def test_annotations_of_genes_are_no_samples(mmdkit):
    rows = [
        [*row, "symbol" if i == 0 else "TP53", "Length" if i == 0 else 9] for i, row in enumerate(gene_rows())
    ]
    result = mmdkit.result("inspect", write(mmdkit, "t.csv", rows), "--ignore", "length")
    assert (result["inputs"][0]["sample_names"], result["inputs"][0]["feature_names"]) == (SAMPLES, GENES)
    assert warned(result, '"symbol"', "not used") and not warned(result, "Length")


@pytest.mark.parametrize("labels", ["A A B B", "0 0 1 1", "1 1 2 2", "x x y y"])
def test_cls_labels_name_the_groups(mmdkit, labels):
    matrix, cls = write(mmdkit, "t", VALUES[:4, :3]), write(mmdkit, "c.cls", f"4 2 1\n# A B\n{labels}\n")
    result = mmdkit.result("test", matrix, "--sheet", cls, "--by", "class", "--groups", "A", "B", *QUICK)
    assert result["mmd2"] == mmd2(VALUES[:2, :3], VALUES[2:4, :3])
    assert mmdkit.result("test", matrix, "--sheet", cls, "--by", "class", *QUICK)["groups"] == ["A", "B"]


@pytest.mark.parametrize(
    ("labels", "words"), [("1 1 0 0", "ambiguous"), ("0 0 1", "3 labels"), ("0 1 2 2", "fit")]
)
def test_doubtful_cls_labels_are_refused(mmdkit, labels, words):
    matrix, cls = write(mmdkit, "t", VALUES[:4, :3]), write(mmdkit, "c.cls", f"4 2 1\n# A B\n{labels}\n")
    assert words in mmdkit.error(3, "test", matrix, "--sheet", cls, "--by", "class")


def test_a_gct_file_that_overstates_its_annotations_is_read_with_a_warning(mmdkit):
    header, *rows = ([row[0], "symbol", *row[1:]] for row in gene_rows("id"))
    content = "#1.3\n4\t6\t1\t3\n" + text([header, ["class", "na", *CLASSES], *rows], "\t")
    result = mmdkit.result("test", write(mmdkit, "t.gct", content), "--by", "class", *QUICK)
    assert result["mmd2"] == by_class() and warned(result, "3 annotations", "has 1")


def series_matrix(characteristics, table):
    head = [["!Series_title", "A series"], ["!Sample_geo_accession", *SAMPLES]]
    head += [["!Sample_characteristics_ch1", *line] for line in characteristics]
    lines = (
        text(head, "\t") + "!series_matrix_table_begin\n" + text(table, "\t", quoting=csv.QUOTE_NONNUMERIC)
    )
    return lines + "!series_matrix_table_end\n"


def test_geo_characteristics_are_read_by_key(mmdkit):
    states = [f"disease state: {label}" for label in CLASSES]
    lines = [[states[0], *["sex: F"] * 5], ["", *states[1:]]]
    file = write(mmdkit, "gse.txt", series_matrix(lines, gene_rows("ID_REF")))
    assert mmdkit.result("test", file, "--by", "disease state", *QUICK)["mmd2"] == by_class()


def test_geo_without_a_table_says_so_and_serves_as_a_sheet(mmdkit):
    file = write(
        mmdkit, "gse.txt", series_matrix([[f"k: {label}" for label in CLASSES]], gene_rows("ID_REF")[:1])
    )
    assert "holds no values" in mmdkit.error(3, "test", file, "--by", "k")
    counts = write(mmdkit, "counts.csv", gene_rows())
    assert mmdkit.result("test", counts, "--sheet", file, "--by", "k", *QUICK)["mmd2"] == by_class()


def test_a_geo_table_that_stops_between_lines_is_truncated(mmdkit):
    content = series_matrix([], gene_rows("ID_REF")).removesuffix("!series_matrix_table_end\n")
    assert "truncated" in mmdkit.error(3, "inspect", write(mmdkit, "gse.txt", content))


def test_repeated_geo_keys_are_joined(mmdkit):
    lines = [[cell] + [""] * 5 for cell in ["drug: A", "drug: B", "time: 10:30"]]
    found = mmdkit.result("inspect", write(mmdkit, "gse.txt", series_matrix(lines, gene_rows("ID_REF"))))
    levels = {column["name"]: column["levels"][0]["name"] for column in found["inputs"][0]["metadata"]}
    assert (levels["drug"], levels["time"]) == ("A; B", "10:30")


def read_with_python(path):
    """Samples, features and values of a public file, by the csv module."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="," if ".csv" in path.name else "\t"))
    if ".csv" in path.name:
        names = [name.strip() for name in rows[0][2:]]
        return [row[0] for row in rows[1:]], names, np.array([row[2:] for row in rows[1:]], float)
    if path.suffix == ".gct":
        header, body = rows[2], rows[-int(rows[1][0]) :]
        first = len(header) - int(rows[1][1])
    else:
        header, *body = (row for row in rows if row and not row[0].startswith("!"))
        first = 1
    values = [[cell.replace("NA", "nan") for cell in row[first:]] for row in body]
    return header[first:], [row[0].strip() for row in body], np.array(values, float).T


def test_public_files_agree_with_an_outside_reader(mmdkit, data):
    paths = [path for path in (data / "microarray").glob("*.csv.gz") if "_samples" not in path.name]
    paths += [*(data / "formats").glob("*.gct"), *(data / "formats").glob("*series_matrix*")]
    assert len(paths) >= 14
    for path in paths:
        samples, features, values = read_with_python(path)
        sheet = write(mmdkit, "s.csv", [["id", "class"], *([name, i % 2] for i, name in enumerate(samples))])
        found = mmdkit.result("inspect", path, "--sheet", sheet)["inputs"][0]
        assert (found["sample_names"], found["feature_names"]) == (samples, features), path
        values = values[:, ~np.isnan(values).any(axis=0)]
        result = mmdkit.result("test", path, "--sheet", sheet, "--by", "class", "--missing", "drop-features")
        assert result["mmd2"] == mmd2(values[0::2], values[1::2], result["kernel"]["bandwidth"]), path
