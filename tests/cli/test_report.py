"""report.html: what it says, that its pictures show the data, and that names stay text."""

import csv
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from report_page import Page, axis_values, labels, named_points, text_of, vertices
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from tabular import write

HOSTILE = [
    "<script>alert(1)</script>",
    'say "é", ok',
    "=1+2",
    "it's & <img src=x>",
    "日本語" * 40,
    "W" * 5000,
]
QUICK = ("--permutations", 39)
GROUPS = ("hostile.csv", "--by", "<b>class", "--id", "id")
TWO_GROUPS = (*GROUPS, "--groups", HOSTILE[0], HOSTILE[2])
COMMANDS = {
    "test": (*TWO_GROUPS, *QUICK),
    "sweep": (*TWO_GROUPS, *QUICK, "--kernel", "gaussian,laplacian,imq,energy"),
    "compare": (*GROUPS, *QUICK),
    "associate": ("hostile.csv", "--with", "<b>class", "--id", "id", *QUICK),
    "screen": (*GROUPS, *QUICK, "--control", HOSTILE[2]),
    "explain": (*TWO_GROUPS, *QUICK, "--select", 2),
    "study": (*TWO_GROUPS, *QUICK, "--repeats", 5, "--size", 4, "--methods", "mmd,hotelling,gamma"),
    "fit": ("one.csv", "--model", "normal", *QUICK),
    "match": ("hostile.csv", "--split", 0.5, *QUICK),
    "drift": (*TWO_GROUPS, *QUICK),
    "kmm": TWO_GROUPS,
}


def report(mmdkit, *arguments, out="out", **settings):
    result = mmdkit.result(*arguments, "--out", out, "--force", **settings)
    return result, Page(mmdkit.folder / out / "report.html")


def table(mmdkit, values, **columns):
    header = ["id", *columns, *(f"g{j}" for j in range(values.shape[1]))]
    rows = ([f"s{i}", *(column[i] for column in columns.values()), *row] for i, row in enumerate(values))
    return write(mmdkit, "data.csv", [header, *rows])


def two_groups(mmdkit, rows=60, features=5, shift=1.0):
    random = np.random.default_rng(1)
    in_y, site = np.arange(rows) >= rows // 3, np.arange(rows) % 3
    values = random.normal(size=(rows, features)) + shift * in_y[:, None] + site[:, None] * (shift > 0)
    name = table(mmdkit, values, group=np.where(in_y, "sick", "well"), site=[f"site{s}" for s in site])
    return (name, "--by", "group"), values, site


def write_hostile(mmdkit):
    random = np.random.default_rng(2)
    rows = [
        [f"{HOSTILE[i % 4]}{i}", HOSTILE[i % 6], *random.normal(i % 6, np.arange(1, 7))] for i in range(72)
    ]
    write(mmdkit, "hostile.csv", [["id", "<b>class", *HOSTILE], *rows])
    write(mmdkit, "one.csv", [[HOSTILE[0]], *([row[2]] for row in rows)])


def assert_self_contained(page):
    assert len(page.source.encode()) < 2_000_000
    for element in page.root.iter():
        assert element.tag not in ("script", "img", "link", "iframe", "image")
        assert element.get("href", "#").startswith("#")
        drawn = " ".join(value for key, value in element.attrib.items() if key != "aria-label")
        assert not re.search("nan|inf", drawn), element.attrib


@pytest.mark.parametrize("command", COMMANDS)
def test_names_stay_text_in_every_output(mmdkit, command):
    write_hostile(mmdkit)
    result, page = report(mmdkit, command, *COMMANDS[command])

    assert_self_contained(page)
    assert len(page.source) < 200_000, "long names are shortened"
    assert [title.text for title in page.root.findall("h2")][-3:] == ["Warnings", "Provenance", "Methods"]
    assert all(figure.find("svg") is not None for figure in page.figures.values()) and page.figures
    assert HOSTILE[0] in text_of(page.root) and "<script" not in page.source
    assert json.dumps(HOSTILE[0]) in (mmdkit.folder / "out/result.json").read_text()
    assert shlex.split(page.root.findtext(".//code")) == result["run"]["command_line"]
    for path in (mmdkit.folder / "out").glob("*.tsv"):
        rows = list(csv.reader(path.open(newline=""), delimiter="\t"))
        assert len({len(row) for row in rows}) == 1, path
        assert not [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))], path


@pytest.mark.parametrize("command", COMMANDS)
def test_the_summary_and_the_page_have_one_finding(mmdkit, command):
    write_hostile(mmdkit)
    summary = mmdkit.run(command, *COMMANDS[command], "--out", "out").stdout
    assert Page(mmdkit.folder / "out/report.html").finding in summary.replace("\n", " ")


def test_chromium_lays_out_every_report_without_cut_or_overlapping_labels(mmdkit):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not installed")
    write_hostile(mmdkit)
    pages = {name: report(mmdkit, name, *arguments)[1] for name, arguments in COMMANDS.items()}
    frames = [
        f'<iframe name="{n}" width="1040" srcdoc="{html.escape(p.source)}"></iframe>'
        for n, p in pages.items()
    ]
    script = Path(__file__).with_name("report_layout.js").read_text()
    write(
        mmdkit, "all.html", f'<meta charset="utf-8"><script>{script}</script><body>{"".join(frames)}</body>'
    )
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ).split() + (["--no-sandbox"] if os.geteuid() == 0 else [])
    address = (mmdkit.folder / "all.html").as_uri()
    done = subprocess.run(
        [chromium, *flags, f"--user-data-dir={mmdkit.folder}/profile", address],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )

    found = json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
    assert found == {
        name: {"charts": page.source.count("<svg"), "faults": []} for name, page in pages.items()
    }


@pytest.mark.parametrize("rows, features, strata", [(60, 5, False), (60, 5, True), (300, 400, False)])
def test_the_map_shows_the_kernel_principal_components(mmdkit, rows, features, strata):
    # Wide noise has nearly equal eigenvalues, which is the hard case for an iterative solver.
    arguments, values, site = two_groups(mmdkit, rows, features, shift=float(features < 100))
    result, page = report(mmdkit, "test", *arguments, *QUICK, "--strata", "site" if strata else "none")

    gram = np.exp(-cdist(values, values, "sqeuclidean") / (2 * result["kernel"]["bandwidth"] ** 2))
    together = (site[:, None] == site) | (not strata)
    centring = np.eye(rows) - together / together.sum(axis=1)
    variances, directions = np.linalg.eigh(centring @ gram @ centring)
    figure = page.figure("The samples")
    points = named_points(figure)
    drawn = np.array([points[f"s{i}"] for i in range(rows)])
    for k in (0, 1):
        scores = directions[:, -1 - k] * np.sqrt(variances[-1 - k])
        scores *= -np.sign(scores[: rows // 3].sum())
        assert drawn[:, k] == pytest.approx(scores, abs=np.ptp(scores) / 240), "within a pixel"
        assert f"Kernel component {k + 1} ({variances[-1 - k] / variances.sum():.0%})" in labels(figure)


def test_the_histogram_counts_the_null_statistics(mmdkit):
    arguments, _, _ = two_groups(mmdkit, shift=0.0)
    result, page = report(mmdkit, "test", *arguments)
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        null = file["null"][:]

    figure = page.figure("against chance")
    x, y = axis_values(figure)
    *_, outline, threshold, observed = (vertices(path) for path in figure.iter("path"))
    heights = np.rint(y(outline[1:-1:2, 1]))
    assert list(heights) == list(np.histogram(null, len(heights))[0])
    pixel = np.ptp(null) / 350
    assert x(threshold[0, 0]) == pytest.approx(result["threshold"], abs=pixel)
    assert x(observed[0, 0]) == pytest.approx(result["statistic"], abs=pixel)
    assert page.finding.startswith("No difference detected between well and sick")


def test_the_methods_follow_the_options(mmdkit):
    arguments, _, _ = two_groups(mmdkit)
    options = (
        "--floor",
        0.5,
        "--transform",
        "log2,zscore",
        "--top-variance",
        3,
        "--strata",
        "site",
        "--seed",
        7,
    )
    result, page = report(mmdkit, "test", *arguments, *options, "--kernel", "laplacian")

    evidence = f"p = {result['p_value']:.3g}"
    size = f"by an estimated {100 * result['share']:.2g}% of the variation within strata"
    assert page.finding == f"well and sick differ, allowing for site, {size} ({evidence})."
    expected = [
        "raised to 0.5",
        "log2-transformed, then standardised",
        "The 3 features of largest variance",
        "well (20 samples) with sick (40 samples)",
        "Laplacian",
        f"σ = {result['kernel']['bandwidth']:.6g}, the median",
        "within each level of “site”",
        "999 random permutations",
        "seed 7",
    ]
    places = [page.methods.index(words) for words in expected]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("line", "is_left_out"), [("match t.csv t.csv", False), ("test t.csv t.csv --missing drop-samples", True)]
)
def test_the_methods_tell_of_samples_left_out_only_if_some_were(mmdkit, line, is_left_out):
    write(mmdkit, "t.csv", "a,b\n1,20\n2,\n3,50\n4,40\n5,30\n")
    _, page = report(mmdkit, *line.split(), *QUICK)
    assert ("Samples with missing values were left out" in page.methods) == is_left_out


@pytest.mark.parametrize(
    "options, named, absent",
    [
        (("--method", "hotelling"), "Hotelling's T²", "kernel"),
        (("--null", "gamma"), "gamma distribution", "permutation"),
        (("--permutations", 0), "jackknife", "p-value"),
    ],
)
def test_the_methods_name_only_what_was_done(mmdkit, options, named, absent):
    _, page = report(mmdkit, "test", *two_groups(mmdkit)[0], "--strata", "none", *options)
    assert named in page.methods and absent not in page.methods
    assert_self_contained(page)


def test_a_test_that_cannot_reject_says_so_and_shows_its_warning(mmdkit):
    name = table(mmdkit, np.arange(6.0)[:, None], group=list("aaabbb"))
    result, page = report(mmdkit, "test", name, "--by", "group")
    assert "of the variation, cannot be tested: there are too few samples" in page.finding
    assert [item.text for item in page.root.iter("li")] == result["warnings"] != []


@pytest.mark.parametrize("command", ["test", "sweep", "compare", "explain", "kmm"])
@pytest.mark.parametrize("spread, offset", [(0, 0), (1e-3, 1.7e9), (1e100, 0)])
def test_flat_and_extreme_data_give_finite_pictures(mmdkit, command, spread, offset):
    values = offset + spread * np.random.default_rng(3).normal(size=(12, 1))
    assert_self_contained(
        report(mmdkit, command, table(mmdkit, values, group=["train", "test"] * 6), "--by", "group")[1]
    )


def test_the_heat_map_is_ordered_by_average_linkage(mmdkit):
    random = np.random.default_rng(4)
    values = np.repeat(random.normal(size=(12, 3)) * 3, 8, axis=0) + random.normal(size=(96, 3)) / 10
    name = table(mmdkit, values, group=np.repeat([f"G{i}" for i in range(12)], 8))
    _, page = report(mmdkit, "compare", name, "--by", "group", "--permutations", 0)
    with h5py.File(mmdkit.folder / "out/result.h5") as file:
        tree = hierarchy.linkage(squareform(file["distances"][:]), "average")

    order = [int(text[1:]) for text in labels(page.figure("How far apart")) if text.startswith("G")][:12]
    for node in hierarchy.to_tree(tree, rd=True)[1]:
        places = [order.index(leaf) for leaf in node.pre_order()]
        assert np.ptp(places) == len(places) - 1, "each of SciPy's clusters is one run of rows"


def test_pages_stay_small_for_large_inputs(mmdkit):
    mmdkit.run("generate", "mean-shift", "long.h5", "--samples", 100_000, "--features", 2)
    _, long = report(mmdkit, "test", "long.h5", "--by", "class", "--estimator", "linear")
    assert len(named_points(long.figure("The samples"))) == 600
    mmdkit.run("generate", "cohort", "wide.h5", "--samples", 130, "--features", 200, "--replicates", 2)
    _, columns = report(mmdkit, "match", "wide.h5", "--split", 0.5, "--permutations", 0)
    _, groups = report(mmdkit, "compare", "wide.h5", "--by", "subject", "--permutations", 0)
    for page in (long, columns, groups):
        assert_self_contained(page)
        assert len(page.source) < 600_000


def test_the_layout_of_the_run_does_not_change_the_page(mmdkit):
    arguments = ("test", *two_groups(mmdkit, rows=1000)[0], *QUICK)
    pages = [report(mmdkit, *arguments)[1], report(mmdkit, *arguments, "--threads", 1, ranks=3)[1]]
    alone, shared = (re.sub("<dt>Run</dt>.*?</dd>|<code>.*?</code>", "", page.source) for page in pages)
    assert alone == shared
