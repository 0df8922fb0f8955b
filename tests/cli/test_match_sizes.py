"""`match` and `drift` on long text, long names and many columns."""

from collections import Counter

import numpy as np
import pytest
from test_match import write
from test_memory_cap import OVERHEAD, figure, watched


def ideographs(rng, rows, length):
    return ["".join(map(chr, row)) for row in rng.integers(0x4E00, 0x9FA0, (rows, length))]


TABLES = {
    "text": lambda rng: {"note": ideographs(rng, 800, 300)},
    "names": lambda rng: {f"{j}{'x' * 20_000}": rng.normal(j, 1, 10) for j in range(60)},
}


@pytest.mark.parametrize("command", ["match", "drift"])
@pytest.mark.parametrize("table", TABLES)
def test_a_cap_holds_or_is_refused(mmdkit, command, table):
    rng = np.random.default_rng(1)
    files = [write(mmdkit, name, TABLES[table](rng)) for name in ("a.csv", "b.csv")]
    cap = 8
    while True:
        options = "--out", "out", "--force", "--permutations", 99, "--threads", 2, "--memory", f"{cap}M"
        done, peak = watched(mmdkit, command, *files, *options)
        assert peak <= cap + OVERHEAD, done.stderr
        if done.returncode != 4:
            break
        cap = figure("allow --memory", done.stderr)
    assert done.returncode == 0 and cap < 256, done.stderr
    assert len(done.stdout) < 30_000 and len(done.stderr) < 10_000
    assert all(path.stat().st_size < 4e6 for path in (mmdkit.folder / "out").glob("figure_*"))


def test_text_in_bins_with_cells_left_over_has_the_mmd_of_the_formula(mmdkit):
    def unit_counts(text):
        marked = f"^{text}$"
        counts = Counter([*text, *(marked[i : i + n] for n in (2, 3) for i in range(len(marked) - n + 1))])
        return {gram: count / np.linalg.norm(list(counts.values())) for gram, count in counts.items()}

    rng = np.random.default_rng(2)
    a, b = (
        ["".join(rng.choice(list(letters), 12)) for _ in range(n)]
        for letters, n in (("ab c", 211), ("ab cc", 157))
    )
    a, b = ([f"x {text} y" for text in side] for side in (a, b))
    vectors = [unit_counts(text) for text in a + b]
    grams = sorted(set().union(*vectors))
    x, y = np.split(np.array([[vector.get(gram, 0) for gram in grams] for vector in vectors]), [len(a)])
    within = sum(((z @ z.T).sum() - len(z)) / (len(z) * (len(z) - 1)) for z in (x, y))
    files = write(mmdkit, "a.csv", {"t": a}), write(mmdkit, "b.csv", {"t": b})
    [column] = mmdkit.result("drift", *files)["columns"]
    assert column["mmd2"] == pytest.approx(within - 2 * (x @ y.T).mean(), abs=1e-12)
    [pair] = mmdkit.result("match", *files)["matches"]
    assert pair["cost"] == pytest.approx(((x.mean(0) - y.mean(0)) ** 2).sum()) and pair["p_value"] == 0.001


def test_the_order_of_sorted_text_does_not_bias_its_test(mmdkit):
    rng = np.random.default_rng(3)
    a, b = (
        {
            f"t{j}": sorted("".join(rng.choice(list("abcd"), 8)) + str(j) * 9 for _ in range(300))
            for j in range(10)
        }
        for _ in "ab"
    )
    pairs = mmdkit.result("match", write(mmdkit, "a.csv", a), write(mmdkit, "b.csv", b))["matches"]
    # The mean of ten uniform p-values has the deviation 0.09.
    assert [pair["type"] for pair in pairs] == ["text"] * 10
    assert np.mean([pair["p_value"] for pair in pairs]) == pytest.approx(0.5, abs=0.27)
