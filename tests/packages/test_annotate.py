"""`annotate` writes each sample's witness to its own row."""

import anndata
import cases  # noqa: F401 It makes the built package importable.
import numpy as np
import pandas as pd
import pytest
from cases import BUILD  # noqa: F401 (it puts the package on the path)

import mmdkit as mk

VALUES = np.random.default_rng(0).normal(size=(40, 3))
OBS = pd.DataFrame(
    {"arm": np.resize(["a", "b"], 40), "kind": np.repeat(["t", "b"], 20)}, index=[f"c{i}" for i in range(40)]
)
QUICK = {"by": "arm", "permutations": 19}


def scores_of(result):
    return result.witness.set_index("sample")["value"]


def test_an_anndata_is_annotated_by_id():
    cells = anndata.AnnData(
        VALUES.astype(np.float32), OBS.copy(), var=pd.DataFrame({"symbol": list("ABC")}, index=list("xyz"))
    )
    result = mk.explain(cells[:36], each="kind", **QUICK)
    shuffled = cells[::-1].copy()
    assert result.annotate(shuffled) is shuffled
    expected = scores_of(result).reindex(shuffled.obs_names)
    np.testing.assert_array_equal(shuffled.obs["witness"], expected)
    assert list(shuffled.obs["witness_p_adjusted"].isna()) == [True] * 4 + [False] * 36
    assert set(result.features["symbol"]) == set("ABC")


def test_a_frame_has_its_ids_in_the_index_in_a_column_or_nowhere():
    named = OBS[["arm"]].join(pd.DataFrame(VALUES, index=OBS.index))
    expected = scores_of(mk.explain(named, **QUICK))[OBS.index].to_numpy()
    for frame in named, named.rename_axis("id").reset_index(), named.reset_index(drop=True):
        found = mk.explain(frame, **QUICK).annotate(frame.iloc[::-1].copy(), key="score")
        np.testing.assert_array_equal(found["score"], expected[::-1])


def test_two_inputs_whose_ids_overlap_need_the_group():
    x, y = pd.DataFrame(VALUES[:20]), pd.DataFrame(VALUES[20:])
    result = mk.explain(x, y, permutations=19)
    with pytest.raises(mk.Error, match="group="):
        result.annotate(y)
    np.testing.assert_array_equal(result.annotate(y, group="y")["witness"], result.witness["value"][20:])
    with pytest.raises(mk.Error, match="none of the result's samples"):
        mk.explain(OBS[["arm"]].assign(value=VALUES[:, 0]), **QUICK).annotate(x)


@pytest.mark.parametrize("ids", [list(OBS.index), np.arange(40) + 1, np.arange(40)[::-1]])
def test_a_column_of_ids_names_the_samples(ids, tmp_path):
    expected = mk.explain(VALUES, by=OBS["arm"], permutations=19).witness
    expected = expected.sort_values("sample", key=lambda one: one.astype(int))["value"].to_numpy()
    frame = pd.DataFrame(VALUES, columns=list("uvw")).assign(arm=OBS["arm"].to_numpy(), sample=ids)
    frame.to_csv(tmp_path / "data.csv", index=False)
    order = np.random.default_rng(1).permutation(40)
    for data in (frame, frame.iloc[order], tmp_path / "data.csv"):
        result = mk.explain(data, **QUICK, groups=["a", "b"], transform="none", quiet=True)
        assert set(result.witness["sample"]) == set(map(str, ids))
        for target in (frame.iloc[order], frame.iloc[order].reset_index(drop=True)):
            assert result.annotate(target.copy())["witness"].to_numpy() == pytest.approx(expected[order])
        if 0 not in ids:
            with pytest.raises(mk.Error, match="none of the result's samples"):
                result.annotate(frame.drop(columns="sample"))


def test_the_scores_of_an_array_go_by_position():
    frame = pd.DataFrame(VALUES).assign(arm=OBS["arm"].to_numpy())
    part = frame[frame.index % 5 > 0].copy()
    result = mk.explain(part[[0, 1, 2]].to_numpy(), by=part["arm"], permutations=19)
    expected = scores_of(result)[list(map(str, range(32)))]
    np.testing.assert_array_equal(result.annotate(part)["witness"], expected)
    for target, words in ((frame, "40 rows for 32"), (frame[:32][::-1], "reordered")):
        with pytest.raises(mk.Error, match=words):
            result.annotate(target.copy())
    with pytest.raises(mk.Error, match="not to a numpy.ndarray"):
        result.annotate(VALUES)
