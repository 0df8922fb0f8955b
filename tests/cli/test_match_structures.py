"""`mmdkit match` on groups of rows and classes of graphs, and on the public data of Smola's tables."""

import csv
import gzip
from collections import Counter

import numpy as np
import pytest
from test_match import biased_mmd2, described, gaussian_gram, mapping, match, write


def test_groups_of_rows_equal_the_multivariate_formula(mmdkit):
    rng = np.random.default_rng(1)

    def table(labels):
        x = rng.normal(size=(121, 2))
        x[:60, 1] = x[:60, 0]  # The same margins, so that only the joint distribution tells the groups apart.
        x[60:, 1] = -x[60:, 0]
        return x, {"u": x[:, 0], "v": x[:, 1], "site": np.repeat(labels, [60, 60, 1])}

    (x, a), (y, b) = table(["up", "down", "lone"]), table(["p", "q", "r"])
    result = match(mmdkit, a, b, "--by", "site")
    assert mapping(result) == {"up": "p", "down": "q"} and result["unmatched_a"] == ["lone"]
    assert result["matches"][0]["cost"] == pytest.approx(
        biased_mmd2(gaussian_gram(np.r_[x[:60], y[:60]]), 60)
    )
    assert 0 < result["matches"][0]["p_value"] <= 1
    assert match(mmdkit, a, b, "--by", "site", ranks=3) == result


def write_graphs(folder, graphs, both_directions=True):
    folder.mkdir()
    lines, first = {name: [] for name in ("A", "graph_indicator", "graph_labels", "node_labels")}, 1
    for number, (label, nodes, edges) in enumerate(graphs, 1):
        directed = edges + [(j, i) for i, j in edges] * both_directions
        lines["A"] += [f"{i + first}, {j + first}" for i, j in directed]
        lines["graph_indicator"] += [number] * len(nodes)
        lines["graph_labels"].append(label)
        lines["node_labels"] += nodes
        first += len(nodes)
    for name, rows in lines.items():
        (folder / f"SET_{name}.txt").write_text("".join(f"{row}\n" for row in rows))


def paths_and_stars(rng, labels):
    graphs = []
    for label, is_star in zip(labels, (False, True), strict=True):
        for size in rng.integers(4, 7, 12):
            edges = [(0 if is_star else i - 1, i) for i in range(1, size)]
            graphs.append((label, rng.integers(0, 2, size).tolist(), edges))
    return graphs


def subtree_gram(graphs):
    gram, labels = 0, [nodes for _, nodes, _ in graphs]
    for _ in range(3):
        labels = [
            [
                (own, tuple(sorted(old[sum(edge) - i] for edge in edges if i in edge)))
                for i, own in enumerate(old)
            ]
            for old, (_, _, edges) in zip(labels, graphs, strict=True)
        ]
        counts = [Counter(graph) for graph in labels]
        dots = np.array([[sum(x[key] * y[key] for key in x) for y in counts] for x in counts])
        gram += dots / np.sqrt(np.outer(dots.diagonal(), dots.diagonal())) / 3
    return gram


def test_classes_of_graphs_equal_the_weisfeiler_lehman_kernel(mmdkit):
    rng = np.random.default_rng(2)
    a, b = paths_and_stars(rng, [1, 2]), paths_and_stars(rng, [8, 7])
    write_graphs(mmdkit.folder / "a", a)
    write_graphs(mmdkit.folder / "b", b, both_directions=False)
    result = mmdkit.answer("match", "a", "b")
    assert mapping(result) == {"1": "8", "2": "7"}
    assert result["matches"][0]["cost"] == pytest.approx(biased_mmd2(subtree_gram(a[:12] + b[:12]), 12))
    assert mmdkit.answer("match", "a", "b", ranks=3) == result
    assert described(mmdkit.answer("match", "a", "--split", 0.25), "a", "count") == {"1": 3, "2": 3}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("A", "1, 2\n1, 9999\n", "SET_A.txt:2"),
        ("A", "1, 20\n", "joins two graphs"),
        ("A", "1, x\n", "whole number"),
        ("node_labels", "1\n", "1 label for"),
        ("graph_indicator", "1\n", "no nodes"),
        ("graph_labels", "1\n", "from 1 to 1"),
    ],
)
def test_damaged_graph_files_are_named(mmdkit, name, text, words):
    write_graphs(mmdkit.folder / "set", paths_and_stars(np.random.default_rng(3), [1, 2]))
    (mmdkit.folder / f"set/SET_{name}.txt").write_text(text)
    assert words in mmdkit.error(3, "match", "set", "--split", 0.5)


def read_rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, np.array(rows)


def share_matched(mmdkit, rows, size, repetitions):
    """Of the columns of two disjoint subsamples, with names hidden and order shuffled."""
    right = []
    for repetition in range(repetitions):
        rng = np.random.default_rng(repetition)
        drawn, order = rng.permutation(rows)[: 2 * size], rng.permutation(rows.shape[1])
        a = {f"a{j}": cells for j, cells in enumerate(drawn[:size].T)}
        b = {f"b{j}": cells for j, cells in enumerate(drawn[size:, order].T)}
        found = mapping(match(mmdkit, a, b, "--permutations", 0))
        right += [found.get(f"a{i}") == f"b{j}" for j, i in enumerate(order)]
    return np.mean(right)


@pytest.mark.parametrize(
    ("name", "columns", "size", "least"),
    [("covertype_15120", 10, 538, 1), ("adult_test", 14, 386, 0.998), ("nuclear_power_plants", 13, 402, 1)],
)
def test_public_tables(mmdkit, data, name, columns, size, least):
    _, rows = read_rows(data / f"tables/{name}.csv.gz")
    assert share_matched(mmdkit, rows[:, :columns], size, 20) >= least


def test_forest_types_match_as_groups(mmdkit, data):
    header, rows = read_rows(data / "tables/covertype_15120.csv.gz")
    rows = np.random.default_rng(0).permutation(rows)
    first, second = rows[:7000], rows[7000:14000].copy()
    second[:, -1] = 8 - second[:, -1].astype(int)
    names = [
        write(mmdkit, name, list(zip(header, half.T, strict=True)))
        for name, half in [("a", first), ("b", second)]
    ]
    result = mmdkit.result("match", *names, "--by", "Cover_Type", "--permutations", 0)
    assert mapping(result) == {str(kind): str(8 - kind) for kind in range(1, 8)}


@pytest.mark.parametrize(("name", "classes"), [("ENZYMES", 6), ("PROTEINS_full", 2)])
def test_public_graphs(mmdkit, data, name, classes):
    for seed in range(10):
        result = mmdkit.result(
            "match", data / "graphs" / name, "--split", 0.5, "--seed", seed, "--permutations", 0
        )
        assert [pair["a"] == pair["b"] for pair in result["matches"]] == [True] * classes
