"""`screen --sets`: one test for each set of features."""

import gzip
import itertools

import h5py
import numpy as np
import pytest
from background import answer_after_stops
from plain_mmd import all_labelings, gram, median_distance, save_table, unbiased
from report_page import Page
from scipy import stats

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
    for test in up, flat:
        assert test["bandwidth"] == pytest.approx(median_distance(z[:, MEMBERS[test["set"]]]))
        assert test["mmd2"] == pytest.approx(own_mmd2(z[:, MEMBERS[test["set"]]], in_x))
    assert (up["p_competitive"], up["p_competitive_adjusted"], up["direction"]) == (0.001, 0.002, "up")
    assert sorted(up["leading"]) == [f"g{j}" for j in range(5)] and result["ranked_by"] == "z"
    assert "The strongest is up" in Page(mmdkit.folder / "out/report.html").finding


def write_sets(mmdkit, sets):
    lines = ["\t".join([f"s{k}", "na", *(f"g{j}" for j in features)]) for k, features in enumerate(sets)]
    (mmdkit.folder / "many.gmt").write_text("\n".join(lines))
    return "--by", "group", "--sets", "many.gmt", "--transform", "none"


def test_the_competitive_p_value_is_the_rank_among_all_sets_of_that_size(mmdkit):
    z, in_x = np.random.default_rng(1).normal(size=(10, 14)), np.arange(10) < 5
    sets = [range(5), range(3, 8), range(9, 14)]
    table = save_table(mmdkit.folder, z, group=np.where(in_x, "a", "b"))
    tests = mmdkit.result("screen", table, *write_sets(mmdkit, sets))["tests"]
    labelings = np.array(list(all_labelings(in_x))) - 0.5
    x = (z - z.mean(0)) / z.std(0)
    terms = (labelings @ x) ** 2 + (labelings @ abs(x)) ** 2
    rivals = [stats.zscore(terms[:, one].sum(1))[0] for one in itertools.combinations(range(14), 5)]
    for test in tests:
        own = stats.zscore(terms[:, sets[int(test["set"][1])]].sum(1))[0]
        # Three standard errors of 128 random sets.
        assert test["z_competitive"] == pytest.approx((own - np.mean(rivals)) / np.std(rivals), abs=0.4)
        assert test["p_competitive"] == pytest.approx(np.mean(np.array(rivals) >= own), rel=0.6)


@pytest.mark.parametrize("shift", [0, 0.7])
def test_correlated_sets_that_are_like_the_rest_hold_the_level(mmdkit, shift):
    random = np.random.default_rng(2)
    p_values = []
    for _ in range(3):
        z = random.normal(size=(24, 4000)) + np.repeat(random.normal(size=(24, 200)), 20, axis=1)
        z[:12] += 2 * shift * random.normal(size=4000)
        table = save_table(mmdkit.folder, z, group=np.repeat(["a", "b"], 12))
        tests = mmdkit.result("screen", table, *write_sets(mmdkit, np.arange(4000).reshape(200, 20)))["tests"]
        p_values += [test["p_competitive"] for test in tests]
        assert (
            any(test["reject"] for test in tests)
            or min(test["p_competitive_adjusted"] for test in tests) > 0.05
        )
    # Three standard errors of a rate of 5% in 600 sets.
    assert np.mean(np.array(p_values) <= 0.05) < 0.077


def test_among_sets_that_all_differ_the_telling_one_leads(mmdkit):
    random = np.random.default_rng(3)
    z = random.normal(size=(40, 2000))
    z[:20] += 0.6 * random.normal(size=2000)
    z[:20, 1230:1240] -= 2.5
    z[:20, 1234] -= 3
    table = save_table(mmdkit.folder, z, group=np.repeat(["a", "b"], 20))
    line = "screen", table, *write_sets(mmdkit, np.arange(2000).reshape(200, 10))
    result = mmdkit.answer(*line)
    first, second, *_ = result["tests"]
    assert result["ranked_by"] == "p_competitive" and result["discoveries"] > 150
    assert (first["set"], first["direction"], first["leading"][0]) == ("s123", "down", "g1234")
    assert first["p_competitive_adjusted"] <= 0.05 < second["p_competitive_adjusted"]
    stops, found = answer_after_stops(mmdkit, *line, ranks=2)
    assert stops > 0 and found == result
    assert mmdkit.result(*line, "--random-sets", 99)["tests"][0]["p_competitive"] == 0.01


def test_a_gmx_file_has_a_column_for_each_set(mmdkit, arrays):
    expected = screened(mmdkit, arrays[0], "--sets", "sets.gmt")
    rows = list(itertools.zip_longest(*(line.split("\t") for line in GMT.splitlines()), fillvalue=""))
    text = "".join("\t".join(row) + "\n" for row in rows)
    saved = {
        "sets.gmx": text.encode(),
        "SETS.GMX.gz": gzip.compress(text.replace("first five\t\tna", "").encode()),
        "sets.gmx.csv": text.replace("\t", ",").replace("\n", "\r\n").encode("utf-8-sig"),
    }
    for name, content in saved.items():
        (mmdkit.folder / name).write_bytes(content)
        assert screened(mmdkit, arrays[0], "--sets", name) == expected
    (mmdkit.folder / "bad.gmx").write_text("a\tb\nna\tna\ng0\tg1\tg2\n")
    assert "bad.gmx:3: column 3" in mmdkit.error(3, "screen", arrays[0], *QUICK, "--sets", "bad.gmx")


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
    [annotated] = screened(mmdkit, "cells.h5ad", "--sets", "ids.gmt", "--map", "entrez")
    assert sorted(annotated["leading"]) == ["100", "101", "102"]
    assert annotated == test | {"leading": annotated["leading"]}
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
