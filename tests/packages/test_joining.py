"""Labels, sheets and second tables go by id where both sides have ids, and otherwise by position.

The reference is always one frame that holds all the columns, so that nothing is joined.
"""

import anndata
import numpy as np
import pandas as pd
import pytest
from cases import BUILD  # noqa: F401 (it puts the package on the path)

import mmdkit as mk

pytestmark = pytest.mark.filterwarnings("ignore::mmdkit.MmdkitWarning", "ignore::FutureWarning")

FEATURES = ["u", "v", "w"]
ROWS = 48
QUICK = {"bandwidth": 2, "transform": "none"}
TESTED = {**QUICK, "permutations": 19}

# For each option that names a column: a command, the column, and the other options.
PAIRINGS = {
    "by": (mk.test, "arm", TESTED),
    "strata": (mk.test, "ward", {"by": "arm", **TESTED}),
    "subject": (mk.test, "person", {"by": "arm", **TESTED}),
    "each": (mk.explain, "ward", {"by": "arm", **TESTED}),
    "decoys": (mk.screen, "sham", {"by": "guide", "control": "g0", **TESTED}),
    "show": (mk.compare, "sham", {"by": "guide", **TESTED}),
    "with_": (mk.associate, "age", TESTED),
    "covariates": (mk.associate, "age", {"with_": "arm", **TESTED}),
    "weights": (mk.kmm, "age", {"by": "arm", "groups": ["a", "b"], **QUICK}),
    "label": (mk.kmm, "age", {"by": "arm", "groups": ["a", "b"], "penalty": 1, **QUICK}),
    "outcome": (mk.kmm, "age", {"by": "arm", "groups": ["a", "b"], **QUICK}),
}
INDEXES = {
    "names": [f"s{i}" for i in range(ROWS)],
    "numbers": pd.Index(np.arange(ROWS) * 3 + 7, name="patient_no"),
    "positions": range(ROWS),
}


def study(index=INDEXES["names"], seed=0):
    random = np.random.default_rng(seed)
    rows = np.arange(ROWS)
    frame = pd.DataFrame(random.normal(size=(ROWS, 3)) + rows[:, None] % 2, index, FEATURES)
    return frame.assign(
        arm=np.where(rows % 2, "b", "a"),
        ward=np.where(rows < 20, "east", "west"),
        person=[f"p{i % 12}" for i in rows],
        guide=[f"g{i % 4}" for i in rows],
        sham=np.where(rows % 4 == 1, "yes", "no"),
        age=random.uniform(20, 80, ROWS),
    )


def shuffled(table, seed):
    return table.sample(frac=1, random_state=seed)


def findings(result):
    return {
        k: v
        for k, v in result.to_dict().items()
        if k not in ("run", "options", "inputs", "warnings", "roles")
    }


def mmd2(*inputs, **options):
    return mk.test(*inputs, **options, **QUICK, permutations=0).mmd2


def expected(frame):
    return pytest.approx(mmd2(frame[[*FEATURES, "arm"]], by="arm"), abs=1e-14)


def test_every_option_that_names_a_column_is_among_the_pairings():
    from mmdkit._commands import COMMANDS

    named = {
        one["keyword"] for command in COMMANDS.values() for one in command["options"] if one["names_columns"]
    }
    selections = {"id", "ignore", "categorical", "column", "with_id", "with_ignore", "with_categorical"}
    assert named - selections == set(PAIRINGS)


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("keyword", PAIRINGS)
def test_shuffling_either_side_changes_no_pairing(keyword, index):
    command, column, options = PAIRINGS[keyword]
    whole = study(index)
    kept = FEATURES + [name for name in options.values() if isinstance(name, str) and name in whole]
    for seed, rows in enumerate([whole, shuffled(whole, 9)]):
        reference = findings(command(rows[[*kept, column]], **options, **{keyword: column}))
        other = shuffled(whole, seed)
        for given in (
            {keyword: other[column]},
            {keyword: whole[column]},
            {keyword: other[[column]]},
            {keyword: column, "sheet": other[[column]]},
        ):
            assert findings(command(rows[kept], **options, **given)) == reference


@pytest.mark.parametrize(("keyword", "column"), [("by", "arm"), ("each", "ward"), ("subject", "person")])
def test_drift_joins_labels_too(keyword, column):
    for index in INDEXES.values():
        whole = study(index)
        kept, options = ([*FEATURES, "arm"], {"by": "arm"}) if keyword != "by" else (FEATURES, {})
        reference = mk.drift(whole[[*kept, column]], **options, **{keyword: column}, permutations=19)
        found = mk.drift(whole[kept], **options, **{keyword: shuffled(whole, 1)[column]}, permutations=19)
        assert findings(found) == findings(reference)


def test_labels_find_the_ids_wherever_the_input_keeps_them(tmp_path):
    whole = study().rename_axis("id")
    values, labels = whole[FEATURES], shuffled(whole, 1)["arm"]
    values.to_csv(tmp_path / "rows.csv")
    values.T.rename_axis("gene").to_csv(tmp_path / "columns.csv")
    cells = anndata.AnnData(values.to_numpy(), obs=whole[[]], dtype=float)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    for data, options in [
        (tmp_path / "rows.csv", {}),
        (tmp_path / "columns.csv", {}),
        (tmp_path / "cells.h5ad", {}),
        (cells, {}),
        (values.T, {"samples_in": "columns"}),
        (values.reset_index(), {"id": "id"}),
        (values.reset_index(), {}),
        (shuffled(values.reset_index(), 2).rename(columns={"id": "name"}), {}),
    ]:
        assert (
            mmd2(data, by=labels, **options) == mmd2(data, by=labels.to_dict(), **options) == expected(whole)
        )
        assert mmd2(data, by="arm", sheet=shuffled(labels.reset_index(), 3), **options) == expected(whole)
    # The index still pairs a frame with its own column when another column holds the ids.
    table = shuffled(whole.reset_index(), 4)
    assert mmd2(table[["id", *FEATURES]], id="id", by=shuffled(table, 5)["arm"]) == expected(whole)


def test_columns_of_ids_count_for_more_than_row_numbers():
    whole = study(pd.Index(np.arange(ROWS) + 1, name="id"))
    values, sheet = whole[FEATURES].reset_index(), shuffled(whole, 1)[["arm"]].reset_index()
    for table in (values, shuffled(values, 2)):
        for other in (sheet, shuffled(sheet, 3), sheet[["arm", "id"]], sheet.set_index("id")):
            assert mmd2(table, sheet=other, by="arm") == expected(whole)


def test_columns_of_ids_that_overlap_in_half_join_that_half():
    whole = study().rename_axis("id")
    values, sheet = whole[FEATURES].reset_index()[:36], shuffled(whole[12:], 1)[["arm"]].reset_index()
    assert mmd2(shuffled(values, 2), sheet=shuffled(sheet, 3), by="arm") == expected(whole[12:36])


def test_an_id_that_fails_to_match_never_leads_to_positions():
    whole = study()
    labels = shuffled(whole, 1)["arm"]
    result = mk.test(whole[FEATURES], by=labels.rename({"s7": "z7"}), **TESTED)
    assert result.mmd2 == expected(whole.drop("s7")) and '"s7"' in result.warnings[0]
    numbered = study(range(ROWS))
    for values, wrong, words in [
        (whole, labels.rename(lambda name: name + "_x"), "are not those of data"),
        (whole, shuffled(numbered, 1)["arm"], "are not those of data"),
        (whole, pd.concat([labels, labels.map({"a": "b", "b": "a"})[:1]]), "two rows"),
        (numbered, shuffled(numbered, 1)["arm"].rename({7: 700}), "only in part"),
        (numbered, numbered["arm"][1:].reset_index(drop=True), "47 labels for 48"),
    ]:
        with pytest.raises(mk.Error, match=words):
            mmd2(values[FEATURES], by=wrong)
    dashed = whole.rename(lambda name: name.replace("s", "s-"))
    with pytest.raises(mk.Error, match="nearly match"):
        mmd2(dashed[FEATURES], by=dashed["arm"].rename({"s-7": "s.7"}))


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_data_without_ids_pair_by_position(index, tmp_path):
    rows = shuffled(study(index), 1)
    array = rows[FEATURES].to_numpy()
    np.save(tmp_path / "values.npy", array)
    for data in (array, rows[FEATURES].to_records(index=False), tmp_path / "values.npy"):
        assert mmd2(data, by=rows["arm"]) == expected(rows)
        assert mmd2(data, by="arm", sheet=rows[["arm", "age"]]) == expected(rows)
    assert mmd2(rows[FEATURES], by=rows["arm"].to_numpy()) == expected(rows)
    assert mmd2(rows[FEATURES], by="arm", sheet=rows[["arm", "age"]].to_records(index=False)) == expected(
        rows
    )


def test_labels_for_two_inputs():
    for index in INDEXES.values():
        whole = study(index)[[*FEATURES, "arm", "ward"]].sort_values("arm", kind="stable")
        reference = mk.test(whole, by="arm", strata="ward", **TESTED).statistic
        x, y = whole[:24], whole[24:]
        assert (
            mk.test(x[FEATURES], y[FEATURES], strata=shuffled(whole, 1)["ward"], **TESTED).statistic
            == reference
        )
    x, y = x.reset_index(drop=True), y.reset_index(drop=True)
    both = pd.concat([x["ward"], y["ward"]])
    for strata in (both, both.reset_index(drop=True)):
        assert mk.test(x[FEATURES], y[FEATURES], strata=strata, **TESTED).statistic == reference
    with pytest.raises(mk.Error, match="several inputs"):
        mk.test(x[FEATURES], y[FEATURES], strata=shuffled(x, 1)["ward"])


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_a_second_table_follows_its_ids(index):
    whole = study(index)

    def correlation(first, second):
        return mk.associate(first, with_data=second, permanova=True, permutations=0).terms.correlation[0]

    # The RV coefficient of two single features is their squared correlation.
    truth = pytest.approx(np.corrcoef(whole["u"], whole["v"])[0, 1] ** 2, abs=1e-12)
    first, second = whole[["u"]], shuffled(whole, 1)[["v"]]
    assert correlation(first, second) == truth and correlation(second, first) == truth
    assert correlation(shuffled(first, 2), second) == truth
    assert correlation(*(table.rename_axis("id").reset_index() for table in (first, second))) == truth
    assert correlation(shuffled(first, 1).to_numpy(), second) == truth


def test_features_follow_their_names():
    whole = study()
    x, y = (whole.loc[whole.arm == arm, FEATURES] for arm in "ab")
    weights = mk.kmm(x, y, at=x, **QUICK).weights_at
    for seed in range(3):
        order = list(np.random.default_rng(seed).permutation(FEATURES))
        assert mmd2(x, y[order]) == expected(whole)
        assert np.array_equal(mk.kmm(x, y[order], at=x[order[::-1]], **QUICK).weights_at, weights)
        mask = pd.Series([name != "v" for name in order], order)
        assert mmd2(x, y, features=mask) == mmd2(x[["u", "w"]], y[["u", "w"]])


def test_every_anndata_of_a_call_gives_the_same_matrix(tmp_path):
    whole = study()

    def cells_of(rows, order):
        cells = anndata.AnnData(np.zeros((len(rows), 3), np.float32), obs=rows[[]])
        cells.obsm["pca"], cells.layers["scaled"] = rows[order], rows[FEATURES].to_numpy()
        return cells

    x, y = whole[whole.arm == "a"], whole[whole.arm == "b"]
    first, second = cells_of(x, FEATURES), cells_of(y, FEATURES[::-1])
    second.write_h5ad(tmp_path / "y.h5ad")
    weights = mk.kmm(x[FEATURES], y[FEATURES], at=y[FEATURES], **QUICK).weights_at
    for use in ("pca", "scaled"):
        for other in (second, tmp_path / "y.h5ad"):
            assert mmd2(first, other, use=use) == expected(whole)
            assert mk.kmm(first, second, at=other, use=use, **QUICK).weights_at == pytest.approx(weights)
        result = mk.test(first, second, use=use)
        assert list(result.inputs.layer) == [use, use] and f'"{use}"' in result.summary
    result = mk.associate(first, with_data=first, use="pca", with_use="scaled", permanova=True)
    assert list(result.inputs.layer) == ["pca", "scaled"] and result.terms.correlation[0] == pytest.approx(1)


def test_a_numbered_series_displaces_no_feature():
    whole = study(range(ROWS))
    assert mmd2(whole[FEATURES].to_numpy(), by=whole["arm"].rename(0)) == expected(whole)


def terms(*inputs, **options):
    found = mk.associate(*inputs, **options, transform="none", permanova=True, permutations=0).terms
    return list(found["ss"])


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_beside_an_array_the_arguments_with_ids_must_agree(index):
    whole = study(index)
    array, other = whole[FEATURES].to_numpy(), shuffled(whole, 1)
    reference = pytest.approx(terms(whole[[*FEATURES, "arm", "age"]], with_="arm", covariates="age"))
    assert reference == terms(array, with_=whole["arm"], covariates=whole["age"])
    assert mk.associate(array, with_=whole["arm"], with_data=whole[["age"]], permutations=0).n == ROWS
    for more in ({"covariates": other["age"]}, {"strata": other["ward"]}, {"with_data": other[["age"]]}):
        with pytest.raises(mk.Error, match="put both in its order"):
            terms(array, with_=whole["arm"], **more)


def test_a_column_of_ids_is_checked_against_labels_beside_an_array():
    whole = study().rename_axis("sample")
    second = shuffled(whole, 1)[["age"]].reset_index().to_records(index=False)
    with pytest.raises(mk.Error, match="put both in its order"):
        terms(whole[FEATURES].to_numpy(), with_=whole["arm"], with_data=second)


def test_the_order_of_a_dict_pairs_nothing():
    whole, numbered = study(), study(range(ROWS))
    for values in (whole[FEATURES].to_numpy(), numbered[FEATURES]):
        assert mmd2(values, by=shuffled(numbered, 1)["arm"].to_dict()) == expected(whole)
        with pytest.raises(mk.Error, match="its keys, such as"):
            mmd2(values, by=whole["arm"].to_dict())
    assert mmd2(numbered[FEATURES], by=shuffled(numbered[5:], 1)["arm"].to_dict()) == expected(whole[5:])


def test_frames_of_labels_may_have_a_column_of_ids(tmp_path):
    whole = study().rename_axis("sample")
    whole[FEATURES].to_csv(tmp_path / "values.csv")
    reference = pytest.approx(terms(whole[[*FEATURES, "arm", "age"]], with_="arm", covariates="age"))
    arms, ages = (shuffled(whole, seed)[[name]].reset_index() for seed, name in enumerate(["arm", "age"]))
    for values in (tmp_path / "values.csv", whole[FEATURES], whole[FEATURES].reset_index()):
        assert reference == terms(values, with_=arms, covariates=ages)
        assert mmd2(values, by=arms) == expected(whole)
    arms, ages = (whole[[name]].reset_index() for name in ("arm", "age"))
    assert reference == terms(whole[FEATURES].to_numpy(), with_=arms, covariates=ages)


@pytest.mark.parametrize("key", ["SEQN", "patient_id"])
def test_tables_are_joined_by_the_numbers_that_both_have_under_one_name(key, tmp_path):
    whole = study(pd.Index(np.random.default_rng(0).permutation(900)[:ROWS] + 7000, name=key))
    first, second = whole[["u"]].reset_index(), shuffled(whole[4:], 1)[["v"]].reset_index()
    first.to_csv(tmp_path / "first.csv", index=False)
    second[["v", key]].to_csv(tmp_path / "second.csv", index=False)
    truth = pytest.approx(np.corrcoef(whole["u"][4:], whole["v"][4:])[0, 1] ** 2, abs=1e-12)
    for one in (first, shuffled(first, 2), tmp_path / "first.csv"):
        for two in (second, tmp_path / "second.csv"):
            for named in ({}, {"id": key}, {"with_id": key}):
                result = mk.associate(one, with_data=two, **named, permanova=True, permutations=0)
                assert result.terms.correlation[0] == truth and list(result.inputs.features_used) == [1, 1]
    sheet = shuffled(whole, 3)[["arm"]].reset_index()
    for other in (sheet, shuffled(sheet, 4)):
        assert mmd2(whole[FEATURES].reset_index(), sheet=other, by="arm") == expected(whole)


def test_counts_under_one_name_are_no_key():
    counts = np.random.default_rng(0).permutation(90000)[: 2 * ROWS].reshape(2, ROWS)
    first, second = (pd.DataFrame({"reads": one, "other": one % 7}) for one in counts)
    assert list(mk.associate(first, with_data=second, permutations=0).inputs.features_used) == [2, 2]
