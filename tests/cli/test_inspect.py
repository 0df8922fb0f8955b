"""`mmdkit inspect`: what it shows, what it warns of, and that the command line it ends with works."""

import shlex

import h5py
import numpy as np
from tabular import VALUES, gene_rows, sample_rows, warned, write


def follow_advice(mmdkit, *arguments):
    """Runs the last line of the summary, and returns its words and its result."""
    words = shlex.split(mmdkit.run("inspect", *arguments).stdout.splitlines()[-1])
    assert words[0] == "mmdkit"
    return words[1:], mmdkit.result(*words[1:])


def test_shape_levels_gaps_and_range(mmdkit):
    rows = sample_rows()
    rows[2][3] = rows[6][1] = "NA"
    found = mmdkit.result("inspect", write(mmdkit, "t.csv", rows))["inputs"][0]
    assert (found["samples"], found["features"], found["samples_in"], found["missing_cells"]) == (
        6,
        4,
        "rows",
        1,
    )
    others = np.delete(VALUES.ravel(), 5)
    assert (found["minimum"], found["maximum"]) == (others.min(), others.max())
    (column,) = found["metadata"]
    assert (column["name"], column["missing"]) == ("class", 1)
    assert column["levels"] == [{"name": "A", "count": 2}, {"name": "B", "count": 3}]


def test_the_advice_works_for_odd_names_gaps_and_numeric_labels(mmdkit):
    rows = [[*row, i % 2] for i, row in enumerate(sample_rows())]
    rows[0][1], rows[0][-1], rows[2][3] = "it's $(kind)", "batch", "-"
    rows[1][-1] = 5
    words, result = follow_advice(mmdkit, write(mmdkit, "my file.csv", rows), "--na", "-")
    assert words[:4] == ["test", "my file.csv", "--by", "it's $(kind)"]
    assert (result["m"], result["n"], result["d"]) == (3, 3, 3)  # Without batch, and without g2.


def test_a_cls_file_among_the_inputs_labels_the_matrix(mmdkit):
    cls = write(mmdkit, "c.cls", "6 3 1\n# u v w\n0 0 1 1 2 2\n")
    words, result = follow_advice(mmdkit, write(mmdkit, "t.csv", gene_rows()), cls)
    assert words[0] == "compare" and len(result["comparisons"]) == 3


def test_each_matrix_of_an_hdf5_file_is_shown(mmdkit):
    with h5py.File(mmdkit.folder / "v.h5", "w") as file:
        file["x"], file["y"] = VALUES[:3], VALUES[3:]
    assert follow_advice(mmdkit, "v.h5")[0] == ["test", "v.h5:/x", "v.h5:/y"]
    assert mmdkit.answer("inspect", "v.h5", ranks=2) == mmdkit.answer("inspect", "v.h5")


def test_warnings_about_scales_and_dates(mmdkit):
    names = ["2-Sep", *(f"g{j}" for j in range(59))]
    logs = np.random.default_rng(3).normal(9, 2, (8, 60))
    x, y = write(mmdkit, "x.csv", [names, *2**logs]), write(mmdkit, "y.csv", [names[1:], *logs[:, 1:]])
    result = mmdkit.result("inspect", x, y)
    assert result["shared_features"] == 59 and result["suggested_command"].endswith("--transform rank")
    assert warned(result, "x.csv", "unlogged") and not warned(result, "y.csv", "unlogged")
    assert warned(result, "different scales") and warned(result, "dates", "2-Sep")


def test_the_advice_works_for_public_files(mmdkit, data):
    formats = data / "formats"
    for files in [
        [formats / "DLBCL_A.gct", formats / "DLBCL_A.cls"],
        [formats / "GSE42872_series_matrix.txt.gz"],
        [formats / "test_p100.gct"],
        [formats / "krumsiek11.h5ad"],
        [data / "microarray/batches_gse5859.csv.gz"],
        sorted((data / "microarray").glob("dlbcl_*")),
    ]:
        assert 0 < follow_advice(mmdkit, *files)[1]["p_value"] <= 1
