"""`screen --sets`: one test for each set of features."""

import gzip

import h5py
import numpy as np
import pytest
from plain_mmd import gram, median_distance, save_table, unbiased
from report_page import Page

GMT = (
    "up\tfirst five\tg0\tg1\tg2\tg3\tg4\tg4\tlost\nflat\t\tg10\tg11\tg12\tg13\tg14\tg15\nsmall\tna\tg0\tg20\n"
)
MEMBERS = {"up": [0, 1, 2, 3, 4], "flat": [10, 11, 12, 13, 14, 15]}
QUICK = "--by", "group", "--permutations", 199, "--random-sets", 19


@pytest.fixture
def arrays(mmdkit):
    z, in_x = np.random.default_rng(0).normal(size=(40, 60)), np.arange(40) < 20
    z[in_x, :5] += 1.5
    (mmdkit.folder / "sets.gmt").write_text(GMT)
    return save_table(mmdkit.folder, z, group=np.where(in_x, "a", "b"), site=np.arange(40) % 2), z, in_x


def own_mmd2(z, in_x):
    return unbiased(gram(z, sigma=median_distance(z)), in_x)


def test_each_set_is_tested_with_its_own_median(mmdkit, arrays):
    table, z, in_x = arrays
    result = mmdkit.result(
        "screen", table, "--by", "group", "--ignore", "site", "--sets", "sets.gmt", "--out", "out"
    )
    up, flat, small = result["tests"]
    assert (up["set"], up["members"], up["found"], up["d"], up["p_value"]) == ("up", 6, 5, 5, 1e-4)
    assert (small["status"], small["d"]) == ("skipped", 2) and not flat["reject"]
    assert (
        result["sets"] == {"count": 3, "members": 13, "found": 12} and result["kernel"]["bandwidth"] is None
    )
    random = np.random.default_rng(1)
    rivals = np.array([own_mmd2(z[:, random.choice(60, 5, replace=False)], in_x) for _ in range(500)])
    for test in up, flat:
        assert test["bandwidth"] == pytest.approx(median_distance(z[:, MEMBERS[test["set"]]]))
        assert test["mmd2"] == pytest.approx(own_mmd2(z[:, MEMBERS[test["set"]]], in_x))
        # Three standard errors of the two simulations.
        assert test["p_competitive"] == pytest.approx(np.mean(rivals >= test["mmd2"]), abs=0.09)
    assert up["p_competitive"] == 0.001
    assert "The strongest is up" in Page(mmdkit.folder / "out/report.html").finding


def test_a_set_of_all_features_ties_with_every_random_set(mmdkit, arrays):
    (mmdkit.folder / "all.gmt").write_text("all\t\t" + "\t".join(f"g{k}" for k in range(60)))
    [test] = mmdkit.result("screen", arrays[0], *QUICK, "--ignore", "site", "--sets", "all.gmt")["tests"]
    assert test["p_competitive"] == 1


def test_sets_within_each_part_on_any_layout(mmdkit, arrays):
    table, z, in_x = arrays
    line = "screen", table, *QUICK, "--sets", "sets.gmt", "--each", "site"
    result = mmdkit.answer(*line)
    assert [test["set"] for test in result["tests"]] == ["up"] * 2 + ["flat"] * 2 + ["small"] * 2
    for test in result["tests"][:4]:
        rows = slice(int(test["each"]), None, 2)
        assert test["mmd2"] == pytest.approx(own_mmd2(z[rows, MEMBERS[test["set"]]], in_x[rows]))
    assert mmdkit.answer(*line, ranks=3) == mmdkit.answer(*line, "--memory", "20M") == result


def screened(mmdkit, table, *options):
    return mmdkit.result("screen", table, *QUICK, "--ignore", "site", *options)["tests"]


def test_sets_as_they_are_really_saved(mmdkit, arrays):
    expected = screened(mmdkit, arrays[0], "--sets", "sets.gmt")
    padded = "".join(line + "\t" * (12 - line.count("\t")) + "\r\n" for line in GMT.splitlines())
    quoted = "".join(",".join(f'"{cell}"' for cell in line.split("\t")) + "\n\n" for line in GMT.splitlines())
    for content in gzip.compress(GMT.encode()), padded.encode("utf-16"), quoted.encode("utf-8-sig"):
        (mmdkit.folder / "saved.gmt").write_bytes(content)
        assert screened(mmdkit, arrays[0], "--sets", "saved.gmt") == expected


def test_a_map_gives_features_the_names_of_the_sets(mmdkit, arrays):
    table, z, in_x = arrays
    (mmdkit.folder / "ids.gmt").write_text("up\t\t100\t101\t102\t999\n")
    pairs = [("g0", "100"), ("g1", "100"), ("g2", "7 /// 101"), ("g3", "102.0"), ("g4", "102"), ("g5", "8")]
    maps = {
        "plain.csv": "probe,gene\n" + "".join(f"{probe},{gene}\n" for probe, gene in pairs),
        "bare.tsv": "".join(f"{gene}\t{probe}\n" for probe, gene in pairs),
        "wide.tsv": "ID\ttitle\tgene\n" + "".join(f"{probe}\ta kinase\t{gene}\n" for probe, gene in pairs),
    }
    for name, text in maps.items():
        (mmdkit.folder / name).write_text(text)
        [test] = screened(mmdkit, table, "--sets", "ids.gmt", "--map", name)
        assert (test["members"], test["found"], test["d"]) == (4, 3, 5)
        assert test["mmd2"] == pytest.approx(own_mmd2(z[:, :5], in_x))

    with h5py.File(mmdkit.folder / "cells.h5ad", "w") as file:
        file["X"] = z
        frames = {
            "obs": {"_index": np.arange(40), "group": np.where(in_x, "a", "b"), "site": in_x},
            "var": {"_index": [f"g{k}" for k in range(60)], "entrez": [100, 100, 101, 102, 102, *range(55)]},
        }
        for frame, columns in frames.items():
            file.create_group(frame).attrs["column-order"] = list(columns)[1:]
            for name, column in columns.items():
                file[frame][name] = np.array(column).astype("S")
    assert screened(mmdkit, "cells.h5ad", "--sets", "ids.gmt", "--map", "entrez") == [test]
    message = mmdkit.error(3, "screen", "cells.h5ad", *QUICK, "--sets", "ids.gmt", "--map", "symbol")
    assert 'those are "entrez"' in message


def test_sets_that_fit_nothing_show_names_from_both_sides(mmdkit, arrays):
    def message(text, *options):
        (mmdkit.folder / "other.gmt").write_text(text)
        return mmdkit.error(
            3, "screen", arrays[0], *QUICK, "--ignore", "site", "--sets", "other.gmt", *options
        )

    assert all(word in message("a\t\tTP53\tMYC\n") for word in ['"TP53"', '"g0"', "--map"])
    assert "each line of a GMT file" in message("g0\ng1\n")
    assert "fewer than --min-size" in message("a\t\tg0\n")
    (mmdkit.folder / "map.csv").write_text("probe,gene\n1007_s_at,TP53\n")
    assert all(word in message("a\t\tTP53\n", "--map", "map.csv") for word in ['"1007_s_at"', '"g0"'])
    assert "neither a file nor" in message("a\t\tTP53\n", "--map", "lost.csv")


def test_a_resumed_screen_notices_other_sets(mmdkit, arrays):
    line = "screen", arrays[0], *QUICK, "--ignore", "site", "--sets", "sets.gmt", "--out", "out", "--resume"
    mmdkit.run(*line)
    (mmdkit.folder / "sets.gmt").write_text(GMT.replace("g15", "g16"))
    assert "sets.gmt changed" in mmdkit.error(2, *line)
