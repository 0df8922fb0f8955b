"""Standard input, PHYLIP's distances, and tables that leave their orientation or their points in doubt."""

import json
import subprocess

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from tabular import CLASSES, QUICK, SAMPLES, VALUES, by_class, mmd2, sample_rows, text, write

DISTANCES = cdist(VALUES, VALUES)


def test_a_dash_is_standard_input(mmdkit):
    command = mmdkit.command("test", "-", "--by", "class", *QUICK, "--json")
    done = subprocess.run(command, input=text(sample_rows()), capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["mmd2"] == by_class()
    assert "only once" in mmdkit.error(2, "test", "-", "-")


def phylip(width, wrap=6):
    lines = [f"{len(SAMPLES):5}"]
    for i, name in enumerate(SAMPLES):
        cells = [repr(float(distance)) for distance in DISTANCES[i, : width(i)]]
        lines.append(
            f"{name:10}" + "\n ".join("\t".join(cells[j : j + wrap]) for j in range(0, len(cells), wrap))
        )
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "content", [phylip(lambda i: 6), phylip(lambda i: 6, 4), phylip(lambda i: i), phylip(lambda i: i + 1)]
)
def test_phylip_distances(mmdkit, content):
    sheet = write(mmdkit, "s.csv", [["sample", "class"], *zip(SAMPLES, CLASSES, strict=True)])
    line = ("test", "d.dist", "--sheet", sheet, "--by", "class", "--distance", "precomputed", *QUICK)
    write(mmdkit, "d.dist", content)
    assert mmdkit.result(*line)["mmd2"] == by_class()
    assert "--distance precomputed" in mmdkit.error(2, *line[:6])
    for damaged in (content[:-22], content + "s7 1\n", content.replace("s4", "s 4 x")):
        write(mmdkit, "d.dist", damaged)
        assert "PHYLIP" in mmdkit.error(3, *line)


@pytest.mark.parametrize(
    "content, name",
    [
        ('{"a": 1}\n{"a": 2}\n', "JSON"),
        ('[\n {"a": 1}\n]\n', "JSON"),
        ("#Compressed Format: groupIndex,abundance.\n", "mothur"),
    ],
)
def test_what_is_no_table_is_named(mmdkit, content, name):
    assert name in mmdkit.error(3, "inspect", write(mmdkit, "t", content))


def test_cbioportal_marks_missing_cells(mmdkit):
    rows = sample_rows()
    rows[2][3] = "[Not Available]"
    assert mmdkit.result("inspect", write(mmdkit, "t", rows))["inputs"][0]["missing_cells"] == 1


def test_accountants_write_negative_numbers(mmdkit):
    found = mmdkit.result("inspect", write(mmdkit, "t", "a,b\n1.5,2\n(3.5),4\n5,6.25-\n7,8\n"))["inputs"][0]
    assert (found["features"], found["minimum"]) == (2, -6.25)


def test_rows_named_like_genes_are_features(mmdkit):
    x, y = np.random.default_rng(0).normal(size=(2, 6, 30))
    for name, values in {"x": x, "y": y}.items():
        genes = ([f"ENSG{j:011}", *column] for j, column in enumerate(values.T))
        write(mmdkit, name, [["", *(f"rep{i}" for i in range(6))], *genes])
    assert mmdkit.result("test", "x", "y", *QUICK)["mmd2"] == mmd2(x, y)
    assert mmdkit.result("test", "x", "y", *QUICK, "--samples-in", "rows")["m"] == 30


def test_points_among_whole_numbers_mark_thousands(mmdkit):
    def largest(gains, *options):
        lines = ["age;weight;gain", *(f"{30 + i * i % 17};77.{500 + i};{gains[i % 2]}" for i in range(12))]
        return mmdkit.result("inspect", write(mmdkit, "t", "\n".join(lines)), *options)["inputs"][0][
            "maximum"
        ]

    assert largest(["0", "2.174"]) == 77511
    assert largest(["0.5", "2.174"]) == largest(["0", "2"], "--decimal", "point") == 77.511
    assert "decimals or thousands" in mmdkit.error(3, "inspect", "t")
