"""Designs that give confident nonsense are noticed, correct ones pass in silence, and the remedies work."""

import shlex

import h5py
import numpy as np
import pytest
from plain_mmd import save_table
from pytest import approx
from scipy.spatial.distance import cdist
from tabular import QUICK, dropped, mmd2, warned, write


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def by_group(mmdkit, values, *options, command="test", **columns):
    return mmdkit.result(command, save_table(mmdkit.folder, values, **columns), "--by", "group", *options)


def of_arrays(mmdkit, x, y, *options):
    np.save(mmdkit.folder / "x.npy", x)
    np.save(mmdkit.folder / "y.npy", y)
    return mmdkit.result("test", "x.npy", "y.npy", *options)


def donors(counts):
    """Each row's donor, and its group: the first half of the donors are ill."""
    donor = np.repeat(np.arange(len(counts)), counts)
    return np.char.add("d", donor.astype(str)), np.where(2 * donor < len(counts), "ill", "well")


def advice(mmdkit, *inputs):
    """What follows the inputs in the suggested line, and the columns that a run would make its design."""
    result = mmdkit.result("inspect", *inputs)
    design = [one["column"] for one in result["roles"] if one["role"] in ("subject", "batch")]
    return " ".join(shlex.split(result["suggested_command"])[2 + len(inputs) :]), design


def page_text(mmdkit):
    return (mmdkit.folder / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["donor", "Patient_ID", "sample_name", "flask"])
def test_replicates_are_no_strata(mmdkit, name):
    donor, group = donors([10] * 12)
    columns = {"group": group, name: donor}
    assert by_group(mmdkit, normal(120, 3), *QUICK, "--subject", name, **columns)["warnings"] == []
    assert f"--subject {name}" in mmdkit.error(3, "test", "table.csv", "--by", "group", "--strata", name)


def test_subjects_given_as_strata_are_named(mmdkit):
    donor, _ = donors([20] * 6)
    result = by_group(mmdkit, normal(120, 3), *QUICK, "--strata", "donor", group=["a", "b"] * 60, donor=donor)
    assert warned(result, "--subject donor in place of --strata")


def test_batches_subtypes_and_plain_pairs_are_no_replicates(mmdkit):
    kinds, group = donors([10] * 12)
    columns = {
        "group": group,
        "cell_type": kinds,
        "site": list("pqr") * 40,
        "patient": [f"p{i % 60}" for i in range(120)],
    }
    for design in ([], ["--strata", "site"], ["--strata", "patient"]):
        assert not warned(by_group(mmdkit, normal(120, 3), *QUICK, *design, **columns), "--subject")


def test_only_systematic_differences_in_replicates_are_doubted(mmdkit):
    def run(counts, *options):
        donor, group = donors(counts)
        options = (*QUICK, "--subject", "donor", *options)
        return by_group(mmdkit, normal(len(donor), 2), *options, group=group, donor=donor)

    assert run([20, 35, 28, 40, 31, 22, 38, 25, 33, 21, 39, 30])["warnings"] == []
    uneven = [3, 5, 6, 5, 7, 6, 38, 25, 33, 21, 39, 30]
    assert warned(run(uneven), "systematically", "--replicates")
    even = run(uneven, "--replicates", 5, "--out", "out")
    assert (even["m"], even["n"], even["units"]) == (25, 30, [5, 6])
    assert len(even["warnings"]) == 1 and warned(even, "left out 1 subject", "d0 in ill")
    assert "5 were drawn at random" in page_text(mmdkit)

    kept = np.setdiff1d(np.arange(sum(uneven)), np.array(dropped(even, "samples"), int))
    assert np.bincount(np.repeat(np.arange(12), uneven)[kept]).tolist() == [0] + [5] * 11
    assert dropped(run(uneven, "--replicates", 5, "--seed", 1), "samples") != dropped(even, "samples")
    line = ("test", "table.csv", "--by", "group", "--replicates")
    assert "--subject" in mmdkit.error(2, *line, 5)
    assert "one row or more" in mmdkit.error(2, *line, 0, "--subject", "donor")
    assert "7 or less" in mmdkit.error(3, *line, 8, "--subject", "donor")


def test_a_continuous_stratum_is_refused_and_numbered_pairs_are_not(mmdkit):
    columns = {"group": ["a", "b"] * 36, "age": 30 + np.arange(72) % 65 / 2, "pair": np.arange(72) // 2}
    assert by_group(mmdkit, normal(72, 2), "--strata", "pair", "--ignore", "age", **columns)["warnings"] == []
    for strata in ("age", "pair,age"):
        message = mmdkit.error(3, "test", "table.csv", "--by", "group", "--strata", strata)
        assert all(words in message for words in ('"age"', "looks continuous", "associate", "ranges"))


def test_strata_are_crossed_unless_a_column_has_the_whole_name(mmdkit):
    site, sex = np.random.default_rng(2).integers(0, 2, (2, 40))
    group, values = ["a", "b"] * 20, normal(40, 2)
    by_hand = by_group(mmdkit, values, "--strata", "both", group=group, both=2 * site + sex)
    crossed = by_group(
        mmdkit, values, "--strata", "site,sex", "--out", "out", group=group, site=site, sex=sex
    )
    assert (crossed["statistic"], crossed["p_value"]) == (by_hand["statistic"], by_hand["p_value"])
    assert crossed["options"]["strata"] == "site,sex" and "Each combination" in page_text(mmdkit)
    assert '"age"' in mmdkit.error(2, "test", "table.csv", "--by", "group", "--strata", "site,age")

    table = write(
        mmdkit, "comma.csv", [["group", "u,v", "u", "v"], *zip(group, 2 * site + sex, *values.T, strict=True)]
    )
    whole = mmdkit.result("test", table, "--by", "group", "--strata", "u,v")
    assert whole["d"] == 2 and whole["statistic"] == approx(by_hand["statistic"])


def test_a_subset_keeps_the_totals_of_all_features(mmdkit):
    counts = np.random.default_rng(3).poisson(50, (20, 200))
    counts[10:, :20] *= 3
    names = [f"g{j}" for j in range(200)]
    inputs = write(mmdkit, "x.csv", [names, *counts[:10]]), write(mmdkit, "y.csv", [names, *counts[10:]])
    genes = write(mmdkit, "genes.txt", "\n".join(names[:20]))
    line = (*inputs, *QUICK, "--transform", "cpm,log1p")
    assert warned(mmdkit.result("test", *line, "--features", genes), "totals", "--subset")

    result = mmdkit.result("explain", *line, "--subset", genes, "--at", inputs[0], "--out", "out")
    logs = np.log1p(1e6 * counts / counts.sum(axis=1, keepdims=True))[:, :20]
    assert result["mmd2"] == mmd2(logs[:10], logs[10:]) and not warned(result, "totals")
    assert dropped(result, "features") == names[20:] and "listed in genes.txt were kept" in page_text(mmdkit)

    top = logs[:, np.argsort(-logs.var(axis=0))[:5]]
    scores = (top - top.mean(axis=0)) / top.std(axis=0, ddof=1)
    options = ("--transform", "cpm,log1p,zscore", "--subset", genes, "--top-variance", 5)
    assert mmdkit.result("test", *inputs, *QUICK, *options)["mmd2"] == mmd2(scores[:10], scores[10:])
    assert "--subset" in mmdkit.error(2, "match", *inputs, "--subset", genes)
    assert advice(mmdkit, *inputs) == ("", [])


def test_filled_cells_do_not_make_a_rare_level_differ(mmdkit):
    colour = ["a"] * 49 + ["b"] * 50 + ["rare"] + ["a"] * 34 + ["b"] * 35 + ["rare"] + [""] * 30
    table = write(mmdkit, "t.csv", [["group", "colour"], *zip("x" * 100 + "y" * 100, colour, strict=True)])
    result = mmdkit.result("explain", table, "--by", "group", "--categorical", "colour", "--missing", "mean")
    assert {row["name"]: row["p_value"] for row in result["features"]}["colour=rare"] > 0.1


def test_means_matched_by_a_correction_are_noticed(mmdkit):
    x, y = normal(2, 50, 200)
    result = of_arrays(mmdkit, x - 0.7 * x.mean(axis=0), y - 0.7 * y.mean(axis=0))
    assert warned(result, "better than chance", "batch correction", "sweep")


@pytest.mark.parametrize("factors", [1, 3, 100])
def test_unrelated_and_paired_groups_do_not_agree_too_well(mmdkit, factors):
    for seed in range(8):
        x, y = normal(2, 30, factors, seed=seed) @ normal(factors, 100) / factors**0.5 + 0.1 * normal(
            2, 30, 100, seed=99
        )
        assert of_arrays(mmdkit, x, y, *QUICK)["warnings"] == []
    after = x + 0.3 * y
    assert of_arrays(mmdkit, x, after, *QUICK)["warnings"] == []
    who = [f"w{i}" for i in (*range(30), *range(29, -1, -1))]
    for design in (["--ignore", "who"], ["--subject", "who"]):
        result = by_group(
            mmdkit, np.r_[x, after[::-1]], *QUICK, *design, group=["a"] * 30 + ["b"] * 30, who=who
        )
        assert result["warnings"] == []


def test_extreme_sizes_give_the_right_answer_or_a_refusal(mmdkit):
    x, y = normal(30, 3), normal(30, 3, seed=1) + 1
    plain = of_arrays(mmdkit, x, y, "--transform", "zscore")
    assert of_arrays(mmdkit, x * 1e-170, y * 1e-170, "--transform", "zscore")["mmd2"] == approx(plain["mmd2"])
    for size, null, words in [(1e100, "gamma", "overflow"), (1e-100, "normal", "so small")]:
        result = of_arrays(mmdkit, x * size, y * size, "--kernel", "linear")
        assert result["p_value"] == 0.001 and result["interval"] is None
        assert words in mmdkit.error(3, "test", "x.npy", "y.npy", "--kernel", "linear", "--null", null)
    np.save(mmdkit.folder / "tiny.npy", x[:, 0] * 1e-320)
    assert "multiply" in mmdkit.error(3, "fit", "tiny.npy", "--model", "normal")


def test_a_table_of_distances_is_noticed_and_its_remedy_gives_the_energy_distance(mmdkit):
    points = normal(12, 3)
    r, group = cdist(points, points), ["a"] * 6 + ["b"] * 6
    assert warned(by_group(mmdkit, r, group=group), "distances", "--distance precomputed")
    result = by_group(mmdkit, r, "--distance", "precomputed", "--kernel", "energy", group=group)
    assert result["mmd2"] == approx(2 * r[:6, 6:].mean() - (r[:6, :6].sum() + r[6:, 6:].sum()) / 30)
    assert result["warnings"] == by_group(mmdkit, np.abs(normal(12, 12)), group=group)["warnings"] == []


def test_the_summary_says_that_dates_were_taken_as_ids(mmdkit):
    def table(start):
        return write(mmdkit, f"{start}csv", [["day", "u"], *([f"{start}{i + 10}", i % 3] for i in range(9))])

    assert "dates" in mmdkit.run("test", table("2020-01-"), table("2024-01-")).stdout
    assert "dates" not in mmdkit.run("test", table("p"), table("q")).stdout


def test_the_advice_takes_batches_as_strata_and_no_measurement_as_groups(mmdkit):
    rows = np.arange(48)
    columns = {"weight": rows % 12 + 60.5, "sex": rows % 2, "batch": rows % 3, "diet": rows // 12 % 2}
    ids = [f"s{i}" for i in rows]
    sheet = write(mmdkit, "sheet.csv", [["id", *columns], *zip(ids, *columns.values(), strict=True)])
    table = write(mmdkit, "t.csv", [["id", "u", "v"], *zip(ids, *(normal(48, 2) * [1, 500]).T, strict=True)])
    assert advice(mmdkit, table, "--sheet", sheet) == ("--by diet", ["batch"])


def test_an_h5ad_file_shows_its_other_matrices_and_its_donors(mmdkit):
    donor, group = donors([100] * 12)
    with h5py.File(mmdkit.folder / "cells.h5ad", "w") as file:
        file["X"] = file["layers/counts"] = normal(1200, 3)
        file["obsm/X_pca"] = normal(1200, 2)
        file["var/_index"] = np.array(["u", "v", "w"], "S")
        file["obs/_index"] = np.arange(1200).astype("S")
        # So many annotations that a test reads only those that it needs.
        columns = {"group": group.astype("S"), "donor": donor.astype("S")} | {
            f"q{j}": np.zeros(1200) for j in range(170)
        }
        file["obs"].update(columns)
        file["obs"].attrs["column-order"] = list(columns)
    assert mmdkit.result("inspect", "cells.h5ad")["inputs"][0]["other_matrices"] == [
        "/layers/counts",
        "/obsm/X_pca",
    ]
    assert "/obsm/X_pca" in mmdkit.run("inspect", "cells.h5ad").stdout
    assert mmdkit.result("test", "cells.h5ad", "--by", "group", *QUICK)["units"] == [6, 6]


def test_the_advice_for_public_studies(mmdkit, data):
    cells, arrays = data / "singlecell", data / "microarray"
    assert advice(mmdkit, cells / "zhao2021_glioblastoma_counts.csv.gz") == ("--by condition", ["patient_id"])
    stem = (arrays / "batches_stemcells.csv.gz", "--sheet", arrays / "batches_stemcells_samples.csv.gz")
    assert advice(mmdkit, *stem) == ("--by class", ["study"])


def test_the_checks_and_the_selections_do_not_depend_on_the_ranks(mmdkit):
    mmdkit.run("generate", "cohort", "c.h5", "--samples", 60, "--features", 8, "--replicates", 3)
    genes = write(mmdkit, "genes.txt", "gene1\ngene4\n")
    x, y = normal(2, 20, 200)
    assert warned(of_arrays(mmdkit, x - 0.8 * x.mean(axis=0), y - 0.8 * y.mean(axis=0)), "sweep")
    chosen = ("c.h5", "--by", "class", "--subject", "subject", "--replicates", 2, "--subset", genes)
    for line in (chosen, ("x.npy", "y.npy")):
        assert mmdkit.answer("test", *line, ranks=2) == mmdkit.answer("test", *line)
