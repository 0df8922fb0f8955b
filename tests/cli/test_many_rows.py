"""Inputs so long that their metadata are coded, and their ids and sums are distributed over the ranks."""

import h5py
import numpy as np
import pytest

ROWS = 70_001
QUICK = "--by", "class", "--landmarks", 8, "--permutations", 19, "--bandwidth", 1, "--threads", 1


def write_cohort(path, rows=ROWS, change=lambda values, ids: None):
    """The groups and the sites are mixed through the file, and the ids have many lengths."""
    row = np.arange(rows)
    in_y = row * 7919 % 11 < 4
    values = np.c_[row * 37 % 101 / 50 + in_y / 128, row * 53 % 103 / 50]
    ids = np.char.add(b"cell-", row.astype("S8"))
    change(values, ids)
    with h5py.File(path, "w") as file:
        file.attrs.update(format="mmdkit", format_version=1)
        file["data"], file["samples"] = values, ids
        file["meta/class"] = np.where(in_y, b"case", b"control")
        file["meta/site"] = np.array([b"north", b"south", b"east"])[row * 31 % 7 % 3]
    return path.name


def findings(mmdkit, *arguments, ranks=None):
    result = mmdkit.answer(*arguments, "--out", "out", "--force", ranks=ranks)
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        return result | {name: file[name][()].tolist() for name in file}


# As release 0.2 gives them, which holds every row's names and draws every label on each rank.
@pytest.mark.parametrize(
    "design, checksum, last_draw",
    [
        ("--strata none", "959075fa6df899b0", -1.68508310e-05),
        ("--strata site", "90fe57f85f475c46", 1.74453458e-05),
        ("--strata site --where site=north --where site=east", "bc064e4f7a324065", 2.35625010e-05),
    ],
)
def test_ranks_change_no_bit_and_the_draws_are_the_released_ones(mmdkit, design, checksum, last_draw):
    command = "test", write_cohort(mmdkit.folder / "rows.h5"), *QUICK, *design.split()
    alone = findings(mmdkit, *command)
    assert alone["inputs"][0]["checksum"] == checksum
    assert alone["null"][-1] == pytest.approx(last_draw, rel=1e-6)
    assert len(alone["row_sums_x"]) == alone["m"] + alone["n"]
    assert findings(mmdkit, *command, ranks=3) == alone


def test_messages_name_rows_whose_ids_another_rank_holds(mmdkit):
    def spoil(values, ids):
        values[ROWS - 2, 1] = np.nan
        ids[ROWS - 5] = ids[3]

    command = "test", write_cohort(mmdkit.folder / "rows.h5", change=spoil), *QUICK
    assert f'row "cell-{ROWS - 2}"' in mmdkit.error(3, *command, ranks=3)
    result = mmdkit.result(*command, "--missing", "drop-samples", ranks=3)
    assert result["inputs"][0]["dropped_samples"][0]["names"] == [f"cell-{ROWS - 2}"]
    assert any('duplicate sample ids: "cell-3"' in warning for warning in result["warnings"])


def test_the_categories_and_ids_of_h5ad_are_read_in_parts(mmdkit):
    name = write_cohort(mmdkit.folder / "rows.h5")
    with h5py.File(mmdkit.folder / name) as plain, h5py.File(mmdkit.folder / "rows.h5ad", "w") as file:
        file["X"] = plain["data"][()]
        for frame, index in {"obs": plain["samples"][()], "var": [b"a", b"b"]}.items():
            file[f"{frame}/_index"] = index
            file[frame].attrs["_index"] = "_index"
        for column in ("class", "site"):
            levels, codes = np.unique(plain["meta"][column][()], return_inverse=True)
            file[f"obs/{column}/categories"], file[f"obs/{column}/codes"] = levels, codes.astype(np.int8)
        file["obs"].attrs["column-order"] = ["class", "site"]
    expected = findings(mmdkit, "test", name, *QUICK, "--strata", "site")
    found = findings(mmdkit, "test", "rows.h5ad", *QUICK, "--strata", "site", ranks=2)
    assert all(found[key] == expected[key] for key in ("m", "statistic", "null", "row_sums_y"))


def test_labels_beside_a_plain_matrix_are_read_in_parts(mmdkit):
    name = write_cohort(mmdkit.folder / "rows.h5", 600_000)
    with h5py.File(mmdkit.folder / name) as cohort, h5py.File(mmdkit.folder / "plain.h5", "w") as file:
        file["values"], file["class"] = cohort["data"][()], (cohort["meta/class"][()] == b"case").astype(int)
    # As strings, the labels alone would take more than this cap.
    found = mmdkit.result("test", "plain.h5", *QUICK, "--memory", "16M", ranks=3)
    assert found["statistic"] == mmdkit.result("test", name, *QUICK, "--strata", "none")["statistic"]


def test_the_memory_for_more_rows_is_shared_among_the_ranks(mmdkit):
    files = [write_cohort(mmdkit.folder / f"{rows}.h5", rows) for rows in (200_000, 1_000_000)]

    def growth(ranks):
        """Without what the program and MPI take for any number of rows."""
        runs = [mmdkit.result("test", file, *QUICK, "--strata", "site", ranks=ranks)["run"] for file in files]
        return runs[1]["peak_memory_bytes"] - runs[0]["peak_memory_bytes"]

    assert growth(4) < 0.45 * growth(None)


def test_a_long_gctx_annotation_loses_its_padding_and_its_mark_for_missing(mmdkit):
    row = np.arange(ROWS)
    with h5py.File(mmdkit.folder / "long.gctx", "w") as file:
        file["0/DATA/0/matrix"] = np.c_[row * 37 % 101 / 50, row * 53 % 103 / 50]
        file["0/META/ROW/id"], file["0/META/COL/id"] = [b"g1", b"g2"], row.astype("S8")
        file["0/META/COL/class"] = np.array([b"a ", b"b", b"-666"])[row % 3]
    result = mmdkit.result("test", "long.gctx", *QUICK)
    assert result["groups"] == ["a", "b"]
    assert result["inputs"][0]["samples_used"] == np.count_nonzero(row % 3 != 2)
