"""Metadata, groups, alignment and preparation: from files to the pooled rows of a test."""

import h5py
import numpy as np
import pytest
from scipy.stats import rankdata
from tabular import (
    CLASSES,
    GENES,
    IS_A,
    QUICK,
    SAMPLES,
    VALUES,
    by_class,
    dropped,
    gene_rows,
    mmd2,
    sample_rows,
    text,
    warned,
    write,
)


def run(mmdkit, rows, *options):
    return mmdkit.result("test", write(mmdkit, "t.csv", rows), "--by", "class", *QUICK, *options)


def refusal(mmdkit, code, rows, *options):
    return mmdkit.error(code, "test", write(mmdkit, "t.csv", rows), *options)


def with_column(name, cells):
    return [[*row, cell] for row, cell in zip(sample_rows(), [name, *cells], strict=True)]


def test_groups_choose_and_order_the_levels(mmdkit):
    rows = [*sample_rows(), ["s7", "C", 1, 2, 3, 4], ["s8", "NA", 1, 2, 3, 4]]
    message = refusal(mmdkit, 2, rows, "--by", "class")
    assert '"A", "B", "C"' in message and "compare" in message
    assert '"A", "B", "C"' in refusal(mmdkit, 2, rows, "--by", "class", "--groups", "A", "D")
    result = run(mmdkit, rows, "--groups", "B", "A")
    assert (result["groups"], result["mmd2"]) == (["B", "A"], by_class())
    assert sorted(dropped(result, "samples")) == ["s7", "s8"] and warned(result, "unlabelled", "s8")


def test_a_level_in_another_letter_case_is_pointed_out(mmdkit):
    assert warned(run(mmdkit, [*sample_rows(), ["s7", "a", 1, 2, 3, 4]], "--groups", "A", "B"), '"A" and "a"')


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "--by"),
        (("--by", "kind"), '"class"'),
        (("--by", "class", "--ignore", "g9"), '"g9"'),
        (("--by", "class", "--id", "who"), '"who"'),
        (("--by", "class", "--where", "class"), "COLUMN=VALUE"),
        (("--by", "class", "--groups", "A"), "two"),
        (("--by", "class", "--transform", "log3"), "log2"),
    ],
)
def test_wrong_usage(mmdkit, options, words):
    assert words in refusal(mmdkit, 2, sample_rows(), *options)


def test_a_missing_file_is_named(mmdkit):
    assert "absent.h5: cannot open" in mmdkit.error(3, "test", "absent.h5:/x", "absent.h5:/y")


def test_columns_with_a_role_are_no_features(mmdkit):
    rows = with_column("batch", [1, 1, 1, 2, 2, 2])
    result = run(mmdkit, rows)
    assert result["d"] == 4 and run(mmdkit, rows, "--as-is")["d"] == 5
    for option in ["--ignore", "--strata"]:
        assert run(mmdkit, rows, option, "batch")["d"] == 4
    assert warned(run(mmdkit, with_column("remark", "uvwxyz"), "--as-is"), '"remark"', "--categorical")


def test_odd_names_can_be_typed(mmdkit):
    rows = with_column("in=come", ["<=50K"] * 5 + [">50K"])
    rows[0][1] = "1:00-2:00"
    result = mmdkit.result(
        "test", write(mmdkit, "x:y.csv", rows), "--by", "1:00-2:00", "--where", "in=come=<=50K", *QUICK
    )
    assert result["mmd2"] == mmd2(VALUES[[0, 2]], VALUES[[1, 3, 4]]) and dropped(result, "samples") == ["s6"]


def test_conditions_on_one_column_are_alternatives(mmdkit):
    result = run(
        mmdkit, with_column("dose", ["1.0", "1.0", 2, 2, 3, 3]), "--where", "dose=1", "--where", "dose=3"
    )
    assert result["mmd2"] == mmd2(VALUES[[0, 5]], VALUES[[1, 4]])


def test_a_sheet_joins_by_id_and_names_the_missing_one(mmdkit):
    lines = [["class", "array"], *reversed([*zip(CLASSES, SAMPLES, strict=True)][1:])]
    result = run(mmdkit, gene_rows(), "--sheet", write(mmdkit, "s.csv", text(lines, ";")))
    assert result["mmd2"] == mmd2(VALUES[[2, 5]], VALUES[~IS_A])
    assert dropped(result, "samples") == ["s1"] and warned(result, "s.csv", '"s1"')


def test_a_sheet_joins_in_any_letter_case_and_leaves_genes_alone(mmdkit):
    sheet = [
        ["#SampleID", "class", "G1"],
        *([s.upper(), c, "x"] for s, c in zip(SAMPLES, CLASSES, strict=True)),
    ]
    for rows in [gene_rows(""), sample_rows()]:
        assert run(mmdkit, rows, "--sheet", write(mmdkit, "s.csv", sheet))["mmd2"] == by_class()


def test_names_that_r_has_respelled_are_aligned(mmdkit):
    names = ["HLA-B", "1007_s_at", "IL1-1", "g"]
    result = mmdkit.result(*two_tables(mmdkit, names, ["X1007_s_at", "HLA.B", "IL11", "g"], [1, 0, 2, 3]))
    assert result["mmd2"] == by_class(VALUES[:, [0, 1, 3]]) and warned(result, "punctuation", "HLA-B")


def test_ids_that_nearly_match_are_shown(mmdkit):
    sheet = write(mmdkit, "s.csv", "id,class\n1-a,A\n7,B\nc,A\nd,B\n")
    message = refusal(mmdkit, 3, "id,g\nX1.a,1\n007,2\nc,3\nd,4\n", "--sheet", sheet, "--by", "class")
    assert '"X1.a" and "1-a"' in message and '"007" and "7"' in message


@pytest.mark.parametrize(
    ("rows", "sheet", "words"),
    [
        (gene_rows(), "id,class\nu,A\nv,B\n", "no column holds the sample ids"),
        (gene_rows(), "id,class\ns1,A\ns1,B\n", "two rows"),
        (VALUES, text([["id", "class"], *enumerate(CLASSES, 1)]), "no ids"),
    ],
    ids=["foreign", "contradictory", "numbered from 1"],
)
def test_a_sheet_that_does_not_fit_is_refused(mmdkit, rows, sheet, words):
    assert words in refusal(mmdkit, 3, rows, "--sheet", write(mmdkit, "s.csv", sheet), "--by", "class")


def two_tables(mmdkit, x_names, y_names, y_columns):
    x = write(mmdkit, "x.csv", [x_names, *VALUES[IS_A]])
    return "test", x, write(mmdkit, "y.csv", [y_names, *VALUES[~IS_A][:, y_columns]]), *QUICK


def test_two_inputs_are_aligned_by_name(mmdkit):
    result = mmdkit.result(*two_tables(mmdkit, GENES, ["g4", "g9", "G1", "g3"], [3, 1, 0, 2]))
    assert result["mmd2"] == by_class(VALUES[:, [0, 2, 3]]) and warned(result, "3 shared features")
    assert (dropped(result, "features", 0), dropped(result, "features", 1)) == (["g2"], ["g9"])


def test_dates_and_duplicates_are_not_guessed_at(mmdkit):
    result = mmdkit.result(
        *two_tables(mmdkit, ["2-Sep", "1-Mar", "1-Mar", "g"], ["g", "1-Mar", "2-Sep"], [3, 1, 0])
    )
    assert result["mmd2"] == by_class(VALUES[:, [0, 3]])
    assert warned(result, "spreadsheet", '"2-Sep"') and warned(result, "duplicate", '"1-Mar"')


def test_inputs_that_cannot_be_aligned_are_refused(mmdkit):
    assert "share no feature" in mmdkit.error(3, *two_tables(mmdkit, GENES, "abcd", [0, 1, 2, 3]))
    message = mmdkit.error(3, "test", write(mmdkit, "x", VALUES), write(mmdkit, "y", VALUES[:, :3]))
    assert "x has 4 features but y has 3" in message


def test_categories_become_indicators_of_the_pooled_levels(mmdkit):
    x, y = write(mmdkit, "x", "v\na\na\na\nb\n"), write(mmdkit, "y", "v\nb\nc\nc\nc\n")
    result = mmdkit.result("test", x, y, "--categorical", "all", "--bandwidth", 1)
    assert (result["d"], result["p_value"]) == (3, pytest.approx(4 / 70))
    assert result["mmd2"] == pytest.approx(0.553105488975, abs=1e-12)
    assert "--categorical" in mmdkit.error(3, "test", x, y, "--as-is")


@pytest.mark.parametrize(
    "listed",
    [
        "g3\ng1\n",
        "\ufeffG3\r\n\r\ng1",
        "gene\tscore\ng3\t1\ng1\t2\n",
        "g1, g3\n",
        '"","x"\n"1","g1"\n"2","g3"\n',
    ],
)
def test_a_list_of_features(mmdkit, listed):
    result = run(mmdkit, sample_rows(), "--features", write(mmdkit, "list.txt", listed))
    assert result["mmd2"] == by_class(VALUES[:, [0, 2]]) and dropped(result, "features") == ["g2", "g4"]


def test_missing_cells(mmdkit):
    rows = sample_rows()
    rows[1][2], rows[2][2] = "-999.0", "n.d."
    options = ("--na", "-999", "--na", "n.d.", "--missing")
    result = run(mmdkit, rows, *options, "drop-features")
    assert result["mmd2"] == by_class(VALUES[:, 1:]) and dropped(result, "features") == ["g1"]
    result = run(mmdkit, rows, *options, "drop-samples")
    assert result["mmd2"] == mmd2(VALUES[[2, 5]], VALUES[[3, 4]]) and dropped(result, "samples") == [
        "s1",
        "s2",
    ]
    filled = VALUES.copy()
    filled[:2, 0] = VALUES[2:, 0].mean()
    assert run(mmdkit, rows, *options, "mean")["mmd2"] == by_class(filled)


def quantile_normalised(values):
    reference = np.sort(values, axis=1).mean(axis=0)
    return np.interp(rankdata(values, axis=1), np.arange(1, values.shape[1] + 1), reference)


def zscores(values):
    deviations = values.std(axis=0, ddof=1)
    return (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, 1)


TRANSFORMS = {
    "log2": np.log2,
    "log1p": np.log1p,
    "cpm,log1p": lambda values: np.log1p(1e6 * values / values.sum(axis=1, keepdims=True)),
    "rank": lambda values: rankdata(values, axis=1),
    "quantile": quantile_normalised,
    "zscore": zscores,
}


@pytest.mark.parametrize("names", TRANSFORMS)
def test_transforms_agree_with_numpy(mmdkit, names):
    values = np.round(VALUES)  # With ties.
    values[:, 1] = 3
    assert run(mmdkit, sample_rows(values), "--transform", names)["mmd2"] == by_class(
        TRANSFORMS[names](values)
    )


def test_log2_needs_a_floor(mmdkit):
    x, y = write(mmdkit, "x", "-9\n0\n1\n8\n"), write(mmdkit, "y", "2\n4\n")
    message = mmdkit.error(3, "test", x, y, "--transform", "log2")
    assert "x:1" in message and "-9" in message and "--floor" in message
    result = mmdkit.result("test", x, y, "--transform", "log2", "--floor", 1, *QUICK)
    assert result["mmd2"] == mmd2([[0], [0], [0], [3]], [[1], [2]])


def test_top_variance_before_a_closing_zscore(mmdkit):
    top = np.sort(np.argsort(VALUES.var(axis=0))[-2:])
    assert run(mmdkit, sample_rows(), "--top-variance", 2)["mmd2"] == by_class(VALUES[:, top])
    result = run(mmdkit, sample_rows(), "--top-variance", 2, "--transform", "zscore")
    assert result["mmd2"] == by_class(zscores(VALUES[:, top]))


def test_warnings_about_values(mmdkit):
    assert warned(run(mmdkit, sample_rows(VALUES * [1, 100, 1, 1])), '"g2"', "zscore")
    x, y = np.random.default_rng(1).normal(size=(2, 20, 60))
    for first, second, words in [(zscores(x), zscores(y), "implausibly"), (x, 50 * y, "different scales")]:
        result = mmdkit.result("test", write(mmdkit, "x", first), write(mmdkit, "y", second), *QUICK)
        assert warned(result, words) and len(result["warnings"]) == 1


def test_the_checksum_follows_values_and_labels(mmdkit):
    relabelled, changed = sample_rows(), sample_rows()
    relabelled[3][1], changed[3][4] = "B", 1.5
    tables = [sample_rows(), text(sample_rows(), ";"), relabelled, changed]
    sums = [run(mmdkit, rows)["inputs"][0]["checksum"] for rows in tables]
    assert sums[0] == sums[1] and len(set(sums)) == 3


def test_preparation_gives_the_same_bits_for_any_layout_and_format(mmdkit):
    values = np.round(np.random.default_rng(2).lognormal(size=(900, 500)), 3)
    values[[5, 400, 880], [7, 7, 300]] = np.nan
    with h5py.File(mmdkit.folder / "v.h5", "w") as file:
        file["x"], file["y"] = values[:420], values[420:]
    options = (
        "--missing",
        "mean",
        "--floor",
        0.1,
        "--transform",
        "quantile,log2",
        "--top-variance",
        90,
        *QUICK,
    )
    alone = mmdkit.answer("test", "v.h5:/x", "v.h5:/y", *options, "--threads", 2)
    assert mmdkit.answer("test", "v.h5:/x", "v.h5:/y", *options, "--threads", 1, ranks=3) == alone
    x, y = write(mmdkit, "x.csv", values[:420]), write(mmdkit, "y.csv", values[420:])
    assert mmdkit.result("test", x, y, *options, ranks=2)["mmd2"] == alone["mmd2"]

    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    prepared = np.log2(quantile_normalised(np.maximum(filled, 0.1)))
    prepared = prepared[:, np.argsort(prepared.var(axis=0))[-90:]]
    assert alone["mmd2"] == mmd2(prepared[:420], prepared[420:])
    assert 'v.h5:/x: row "5", column "7"' in mmdkit.error(3, "test", "v.h5:/x", "v.h5:/y", ranks=3)
