"""What mmdkit writes: the --out folder, `convert` and `generate`."""

import csv
import json
import os
import resource
import subprocess

import h5py
import numpy as np
import pytest
from background import library_of
from conftest import ROOT
from scipy import stats

TEST = ("test", "data.h5", "--by", "class")


@pytest.fixture
def ready(mmdkit):
    mmdkit.run("generate", "cohort", "data.h5", "--samples", 12, "--features", 5)
    return mmdkit


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def run_with(mmdkit, *arguments, **settings):
    return subprocess.run(
        mmdkit.command(*arguments), cwd=mmdkit.folder, stderr=subprocess.PIPE, text=True, **settings
    )


def small_files_only():
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))


def read_tsv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


# The --out folder


def test_the_folder_holds_the_printed_result_with_its_tables_and_arrays(ready):
    result = ready.result("sweep", *TEST[1:], "--out", "a/b/", ranks=2)
    out = ready.folder / "a/b"
    assert json.loads((out / "result.json").read_text()) == result
    assert sorted(files_in(out)) == sorted(result["run"]["files"])
    assert [float(row["mmd2"]) for row in read_tsv(out / "sweep.tsv")] == [
        row["mmd2"] for row in result["sweep"]
    ]

    result = ready.result(*TEST, "--views", "kernel", "--out", out, "--force")
    assert "sweep.tsv" not in files_in(out)
    with h5py.File(out / "result.h5") as file:
        assert (1 + np.sum(file["null"][()] >= result["statistic"])) / 1000 == result["p_value"]


def test_a_finished_result_survives_all_but_a_successful_forced_run(ready):
    ready.run(*TEST, "--out", "out")
    before = files_in(ready.folder / "out")
    assert "--force" in ready.error(2, "test", "absent.h5", "--by", "class", "--out", "out")
    ready.error(3, "test", "absent.h5", "--by", "class", "--out", "out", "--force")
    done = run_with(ready, *TEST, "--seed", 1, "--out", "out", "--force", preexec_fn=small_files_only)
    assert done.returncode == 4 and "File too large" in done.stderr and "HDF5-DIAG" not in done.stderr
    assert files_in(ready.folder / "out") == before


def test_a_failed_run_leaves_no_folder_and_other_files_are_never_lost(ready):
    ready.error(2, *TEST, "--out", "new", "--bandwidth", 0)
    assert not (ready.folder / "new").exists()
    assert "not a folder" in ready.error(2, *TEST, "--out", "data.h5")
    (ready.folder / "sweep.tsv").write_text("mine")
    assert "sweep.tsv.bak" in ready.run("sweep", *TEST[1:], "--out", ".").stderr
    assert (ready.folder / "sweep.tsv.bak").read_text() == "mine"


def test_names_like_formulas_stay_text_in_the_tables(mmdkit):
    names = ["a,b", 'say "x"', "Zürich", "<script>", "=1+1", "-2+3", "@x", "-1", "tab\there"]
    with (mmdkit.folder / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("group", "v"), *((name, i) for i, name in enumerate(names * 3))])
    result = mmdkit.result("compare", "data.csv", "--by", "group", "--against", "rest", "--out", "out")
    assert [row["a"] for row in result["comparisons"]] == names
    shown = [row["a"] for row in read_tsv(mmdkit.folder / "out/comparisons.tsv")]
    assert sorted(shown) == sorted([*names[:4], "'=1+1", "'-2+3", "'@x", *names[7:]])


def test_no_file_lock_is_needed(ready):
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }"
    expected = ready.answer(*TEST)
    ready.environment["LD_PRELOAD"] = library_of(ready.folder, "no_locks", source)
    assert subprocess.run(
        ["h5ls", "data.h5"], cwd=ready.folder, env=ready.environment, capture_output=True
    ).returncode
    assert ready.answer(*TEST, "--out", "out") == expected
    ready.run("convert", "data.h5", "copy.h5")


@pytest.mark.parametrize("how", ["closed", "broken pipe", "full"])
def test_an_unusable_standard_output_is_an_error_that_spares_the_files(ready, how):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe, open("/dev/full", "w") as full:
        settings = (
            {"preexec_fn": lambda: os.close(1)}
            if how == "closed"
            else {"stdout": full if how == "full" else pipe}
        )
        done = run_with(ready, *TEST, "--json", "--out", "out", **settings)
    assert done.returncode == 4 and done.stderr.count("mmdkit: cannot write to standard output") == 1
    assert json.loads((ready.folder / "out/result.json").read_text())["m"] == 12


# convert


@pytest.mark.parametrize("genes_in_rows", [False, True])
def test_converted_text_gives_the_same_result(mmdkit, genes_in_rows):
    values = np.random.default_rng(5).normal(size=(40, 700))
    table = np.block(
        [
            [np.array([["gene" if genes_in_rows else "id"]]), np.array([[f"g{j}" for j in range(700)]])],
            [np.array([[f"s{i}"] for i in range(40)]), values.astype(str)],
        ]
    )
    np.savetxt(mmdkit.folder / "data.csv", table.T if genes_in_rows else table, "%s", ",")
    (mmdkit.folder / "sheet.csv").write_text(
        "id,dose mg/kg\n" + "".join(f"s{i},{i % 2}\n" for i in range(40))
    )
    mmdkit.run("convert", "data.csv", "data.h5", "--sheet", "sheet.csv", "--memory", "16M", ranks=2)
    with h5py.File(mmdkit.folder / "data.h5") as file:
        assert np.array_equal(file["data"], values) and file.attrs["format_version"] == 1
        assert (file["samples"].asstr()[39], file["features"].asstr()[699]) == ("s39", "g699")
    subprocess.run(["h5dump", "data.h5"], cwd=mmdkit.folder, check=True, stdout=subprocess.DEVNULL)
    text = mmdkit.answer("test", "data.csv", "--sheet", "sheet.csv", "--by", "dose mg/kg")
    binary = mmdkit.answer("test", "data.h5", "--by", "dose mg/kg")
    assert [text[key] for key in ("groups", "mmd2", "p_value")] == [
        binary[key] for key in ("groups", "mmd2", "p_value")
    ]


def test_convert_keeps_missing_cells_unless_it_is_asked_to_prepare(mmdkit):
    (mmdkit.folder / "data.csv").write_text("id,batch,a,b\np,1,1,NA\nq,2,2,8\nr,1,4,16\n")
    assert mmdkit.result("convert", "data.csv", "all.h5", "--ignore", "batch")["missing_cells"] == 1
    assert '"bach"' in mmdkit.error(2, "convert", "data.csv", "never.h5", "--ignore", "bach")
    result = mmdkit.result("convert", "all.h5", "some.h5", "--missing", "drop-samples", "--transform", "log2")
    assert result["inputs"][0]["dropped_samples"][0]["names"] == ["p"]
    with h5py.File(mmdkit.folder / "some.h5") as file:
        assert file["data"][()].tolist() == [[1, 3], [2, 4]]
        assert file["meta/batch"].asstr()[()].tolist() == ["2", "1"]


def test_a_failed_convert_leaves_nothing_and_harms_nothing(ready):
    (ready.folder / "bad.csv").write_text("a,b\n" + "1,2\n" * 500 + "3,4o\n")
    (ready.folder / "good.csv").write_text("a,b\n" + "1,2\n" * 100)
    signaller = library_of(
        ready.folder,
        "signaller",
        """long H5Fcreate(const char* name, unsigned flags, long a, long b) {
          raise(SIGTERM);
          long (*create)(const char*, unsigned, long, long) = dlsym(RTLD_NEXT, "H5Fcreate");
          return create(name, flags, a, b);
        }""",
    )
    before = files_in(ready.folder)
    assert "--force" in ready.error(2, "convert", "good.csv", "data.h5")
    assert "an input itself" in ready.error(2, "convert", "data.h5:/x", "./data.h5", "--force")
    assert "4o" in ready.error(3, "convert", "bad.csv", "data.h5", "--force")
    assert "make its folder" in ready.error(4, "convert", "good.csv", "absent/data.h5")
    assert "does not apply" in ready.error(2, "convert", "good.csv", "new.h5", "--dry-run")
    done = run_with(ready, "convert", "good.csv", "data.h5", "--force", preexec_fn=small_files_only)
    assert done.returncode == 4 and done.stderr.count("\n") == 1
    ready.environment["LD_PRELOAD"] = signaller
    ready.run("generate", "cohort", "data.h5", "--force", code=75)
    assert files_in(ready.folder) == before


def test_the_layout_of_version_1_is_read_and_a_later_one_refused(mmdkit):
    path = mmdkit.folder / "cohort.h5"
    path.write_bytes((ROOT / "tests/fixtures/cohort-v1.h5").read_bytes())
    result = mmdkit.result("test", "cohort.h5", "--by", "class", "--bandwidth", 1)
    assert result["mmd2"] == pytest.approx(0.956759250071, abs=1e-12)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    assert "use a newer mmdkit" in mmdkit.error(3, "test", "cohort.h5", "--by", "class")


# generate


def generated(mmdkit, kind, *options):
    mmdkit.run("generate", kind, "g.h5", "--force", "--samples", 4000, *options)
    with h5py.File(mmdkit.folder / "g.h5") as file:
        return (
            file["x"][()],
            file["y"][()],
            {name: column.asstr()[()] for name, column in file["meta"].items()},
        )


def follows(values, distribution):
    return stats.kstest(np.ravel(values), distribution.cdf).pvalue > 1e-3


def test_the_toys_follow_their_distributions(mmdkit):
    x, y, _ = generated(mmdkit, "mean-shift", "--features", 4, "--effect", 3)
    assert follows(x, stats.norm()) and follows(y, stats.norm(1.5))
    x, y, _ = generated(mmdkit, "variance", "--effect", 0.5, "--samples-y", 70)
    assert y.shape == (70, 10) and follows(x, stats.norm()) and follows(y, stats.norm(0, 1.5))
    x, y, _ = generated(mmdkit, "laplace")
    assert follows(x, stats.norm()) and follows(y, stats.laplace(0, 0.5**0.5))

    x, y, _ = generated(mmdkit, "blobs", "--effect", 3)
    assert len(np.unique(np.round(y / 10) + 0.0, axis=0)) == 9
    ratios = [np.linalg.cond(np.cov((sample - 10 * np.round(sample / 10)).T)) for sample in (x, y)]
    assert ratios == pytest.approx([1, 4], rel=0.12)

    x, y, meta = generated(mmdkit, "regression")
    inputs = np.r_[x, y].ravel()
    assert follows(x, stats.norm(0.5, 0.5)) and follows(y, stats.norm(0, 0.3))
    assert follows(meta["target"].astype(float) - inputs**3 + inputs, stats.norm(0, 0.3))


def test_the_cohort_has_class_site_and_subject_effects(mmdkit):
    x, y, meta = generated(mmdkit, "cohort", "--features", 40, "--site-effect", 0)
    shifts = (y.mean(0) - x.mean(0)) / x.std(0)
    assert shifts == pytest.approx([{0: 1, 10: -1}.get(j % 20, 0) for j in range(40)], abs=0.1)
    x, _, meta = generated(mmdkit, "cohort", "--features", 40, "--replicates", 2)
    by_site = [x[meta["site"][:4000] == site] for site in ("site1", "site2", "site3")]
    assert np.median(stats.f_oneway(*by_site).pvalue) < 1e-20
    assert np.all(meta["subject"][::2] == meta["subject"][1::2]) and len(set(meta["subject"])) == 4000
    assert np.std(x[::2] - x[1::2]) < 0.3 * np.std(x[::2] - np.roll(x[::2], 1, 0))


def test_a_generated_file_depends_on_its_seed_alone_and_reads_both_ways(ready):
    sizes = ("--samples", 12, "--features", 5)
    ready.run("generate", "cohort", "same.h5", *sizes, "--threads", 3, ranks=2)
    ready.run("generate", "cohort", "other.h5", *sizes, "--seed", 1)
    files = files_in(ready.folder)
    assert files["data.h5"] == files["same.h5"] != files["other.h5"]
    by_class = ready.result(*TEST, "--strata", "site")
    by_path = ready.result("test", "data.h5:/x", "data.h5:/y", "--strata", "site")
    assert (by_class["statistic"], by_class["p_value"]) == (by_path["statistic"], by_path["p_value"])
    assert "the kinds are" in ready.error(2, "generate", "spirals", "new.h5")
    assert "--samples is 0" in ready.error(2, "generate", "blobs", "new.h5", "--samples", 0)
    assert "its disk has" in ready.error(
        4, "generate", "variance", "new.h5", "--samples", "1e9", "--features", "1e6"
    )
