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
