"""The Python package: its functions, results and estimator, and its manners in a process."""

import inspect
import json
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from cases import CASES, answer_of, cohort, shell_arguments, write_damaged_file, write_tables
from conftest import MPI_ENVIRONMENT, ROOT

import mmdkit as mk

X, Y = np.random.default_rng(0).normal(size=(2, 300, 3)) + [[[0]], [[0.3]]]
PRELUDE = "import numpy as np, mmdkit\nx, y = np.random.default_rng(0).normal(size=(2, 600, 3))\n"


def run_python(code, folder=None, launcher=()):
    environment = {**os.environ, **MPI_ENVIRONMENT, "PYTHONPATH": str(Path(mk.__file__).parents[1])}
    command = [*launcher, sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    return done


def test_every_command_is_a_function_and_has_a_case(mmdkit):
    commands = re.findall(r"^  ([a-z]+) ", mmdkit.run("--help").stdout, re.MULTILINE)
    assert sorted(commands) == sorted(CASES) and set(commands) < set(mk.__all__)
    flags = set(re.findall(r"^  --([a-z-]+)", mmdkit.run("kmm", "--help").stdout, re.MULTILINE))
    keywords = {name.replace("_", "-") for name in inspect.signature(mk.kmm).parameters}
    assert flags ^ keywords == {"json", "config", "help", "version", "inputs", "use", "comm"}
    assert inspect.signature(mk.test).parameters["permutations"].default == 999
    assert 'mmdkit.test("cohort.h5", by="class", strata="site", out="result")' in mk.test.__doc__


@pytest.mark.parametrize("command", CASES)
def test_the_bits_of_the_command_line(mmdkit, command, monkeypatch):
    monkeypatch.chdir(mmdkit.folder)
    tables, (inputs, options) = write_tables(mmdkit.folder), CASES[command]
    expected = mmdkit.result(*shell_arguments(command))
    on_files = getattr(mk, command)(*inputs, **options, quiet=True)
    assert {**on_files.to_dict(), "run": None} == {**expected, "run": None}
    in_memory = getattr(mk, command)(*(tables.get(name, name) for name in inputs), **options, quiet=True)
    assert answer_of(in_memory.to_dict()) == answer_of(expected)
    assert not re.search("--[a-z]", in_memory.summary + getattr(mk, command).__doc__)


def test_keys_are_attributes_of_the_natural_type():
    result = mk.compare(cohort(), by="site", ignore="class", permutations=99)
    assert list(result.comparisons.a) == ["p", "p", "q"] and result.comparisons.reject.dtype == bool
    assert result["p_value"] == result.p_value and result.kernel["name"] == "gaussian"
    assert result.arrays["null"].shape == (3, 99) and result.tables["distances"].shape == (3, 4)
    assert repr(result) == result.summary.rstrip() and "comparisons" in dir(result)
    assert result._repr_html_().startswith("<iframe") and "&lt;svg" in result._repr_html_()
    assert mk.inspect(X)._repr_html_() is None
    with pytest.raises(AttributeError, match="has no pvalue, but has .*p_value"):
        _ = result.pvalue


def test_a_saved_result_is_the_command_lines_own(mmdkit):
    data = write_tables(mmdkit.folder)["data"]
    result = pickle.loads(pickle.dumps(mk.test(data, by="class", strata="site")))
    result.save(mmdkit.folder / "saved")
    (mmdkit.folder / "data").rename(mmdkit.folder / "cohort.csv")
    arguments = "test", "cohort.csv", "--by", "class", "--strata", "site", "--out"
    assert "nothing to do" in mmdkit.run(*arguments, "saved", "--resume").stdout
    mmdkit.run(*arguments, "written")
    for name in json.loads((mmdkit.folder / "written/result.json").read_text())["run"]["files"]:
        saved, written = ((mmdkit.folder / folder / name).read_bytes() for folder in ("saved", "written"))
        assert saved == written or not name.endswith((".tsv", ".svg"))
    cohort(seed=1).to_csv(mmdkit.folder / "cohort.csv", index=False)
    assert "checksum" in mmdkit.error(2, *arguments, "saved", "--resume")
    with pytest.raises(mk.Error, match="force=True"):
        result.save(mmdkit.folder / "saved")
    mk.sweep(X, Y, grid=2).save(mmdkit.folder / "saved", force=True)
    np.save(mmdkit.folder / "a.npy", X)
    np.save(mmdkit.folder / "b.npy", Y)
    again = "--grid", 2, "--out", "saved", "--resume"
    assert "nothing to do" in mmdkit.run("sweep", "a.npy", "b.npy", *again).stdout
    assert "checksum" in mmdkit.error(2, "sweep", "b.npy", "a.npy", *again)


def test_a_pickle_of_the_first_format_opens():
    stored = (ROOT / "tests/fixtures/packed-1/result.pickle").read_bytes()
    result = pickle.loads(stored)
    # {0, 2} against {1, 5} under the linear kernel: 0 + 5 - 2 * 3.
    assert (result.mmd2, result.groups, len(result.arrays["null"])) == (-1.0, ["x", "y"], 5)
    assert result.tables["test"].mmd2[0] == -1.0 and "</html>" in result.html
    with pytest.raises(mk.Error, match="damaged"):
        pickle.loads(stored.replace(b"linear", b"lineer"))


def test_messages_speak_of_keywords():
    for keywords, status, words in [
        ({"permutation": 9}, 2, "did you mean permutations=?"),
        ({"n_permutations": 9}, 2, "did you mean permutations=?"),
        ({"bandwith": 1}, 2, "bandwith= is not an option of this command; did you mean bandwidth=?"),
        ({"kernel": "rbf"}, 2, 'kernel= is "rbf"; choose from gaussian'),
        ({"resume": True}, 2, "add out=DIR"),
        ({"transform": "log2"}, 3, "floor="),
    ]:
        with pytest.raises(mk.Error, match=re.escape(words)) as raised:
            mk.test(X, Y, **keywords)
        assert pickle.loads(pickle.dumps(raised.value)).status == status
    with pytest.warns(mk.MmdkitWarning, match="give permutations=19") as heard:
        assert "permutations=19" in mk.test(X, Y, permutations=9).warnings[0]
    assert heard[0].filename == __file__
    assert 'mmdkit.test(data, by="class"' in mk.inspect(cohort()).summary
    with pytest.raises(mk.Error) as raised:
        mk.test(X, Y, fail_on_difference=True)
    assert (raised.value.status, raised.value.result.reject) == (6, True)


def test_advice_with_several_values_is_python():
    frame = cohort()
    for call, words in [
        (lambda: mk.test(frame, by="site"), 'with groups=["A", "B"], or'),
        (
            lambda: mk.kmm(frame.replace({"a": "a's arm"}), by="class"),
            """give groups=["a's arm", "b"] to make""",
        ),
        (lambda: mk.associate(frame), "with_=[COL, ...] ("),
        (
            lambda: mk.test(frame.assign(g0=frame["g0"][1:]), by="class"),
            'missing="drop-features", "drop-samples", "mean" or "zero"',
        ),
    ]:
        with pytest.raises(mk.Error, match=re.escape(words)):
            call()


def test_the_stubs_know_the_keywords():
    stubs = Path(mk.__file__).with_suffix(".pyi")
    compile(stubs.read_text(), stubs, "exec")
    assert re.search(r"def kmm\(.*?ridge: float = 0.1,.*?\) -> Result:", stubs.read_text(), re.DOTALL)


def test_reports_speak_of_keywords(tmp_path):
    frame = cohort().assign(donor=np.arange(60) // 2)
    result = mk.test(frame, by="class", permutations=9, out=tmp_path, quiet=True)
    assert result.html == (tmp_path / "report.html").read_text()
    assert "permutations=19" in result.html and not re.search(" --[a-z]", result.html)


def test_a_batch_job_brings_no_advice_on_ranks(monkeypatch, recwarn):
    monkeypatch.setenv("SLURM_NTASKS", "4")
    assert mk.test(X, Y).reject and not recwarn.list


def test_a_worker_takes_data_of_every_kind_beside_a_file(tmp_path):
    with h5py.File(tmp_path / "y.h5", "w") as file:
        file["y"] = Y
    sides = np.resize(["p", "q"], 600)
    for x in (np.asfortranarray(X, np.float32), X.round().astype(int), scipy.sparse.csc_matrix(X)):
        assert mk.test(x, tmp_path / "y.h5", strata=sides).p_value == mk.test(x, Y, strata=sides).p_value
        assert mk.test(x, tmp_path / "y.h5", permutations=0).mmd2 == mk.test(x, Y, permutations=0).mmd2


def test_calls_on_files_beside_busy_threads_and_under_nohup(tmp_path):
    """A fork would run OpenBLAS's handler, which waits for the product, and would copy h5py's held locks."""
    code = """
import h5py, os, signal, threading
os.setsid()
signal.signal(signal.SIGHUP, signal.SIG_IGN)
with h5py.File("a.h5", "w") as file:
    file["x"] = x
np.savetxt("y.csv", y, delimiter=",")
def keep_busy(work):
    while not done.wait(0.002):
        work()
def read():
    with h5py.File("a.h5") as file:
        file["x"][:]
done = threading.Event()
for work in (read, lambda: x[:200] @ x[:200].T, lambda: os.killpg(0, signal.SIGHUP)):
    threading.Thread(target=keep_busy, args=[work]).start()
try:
    for turn in range(3):
        assert mmdkit.test("a.h5", "y.csv", permutations=0).mmd2 == mmdkit.test(x, y, permutations=0).mmd2
        mmdkit.test(x, "y.csv", permutations=19, out=f"result{turn}")
finally:
    done.set()
"""
    run_python(PRELUDE + code, tmp_path)


def test_the_cap_holds_a_call_and_not_the_interpreter(tmp_path):
    """The ids take 150 MB, and the file has hardly any numbers."""
    with open(tmp_path / "ids.csv", "w") as file:
        file.write("id,arm,value\n")
        file.writelines(f"{'s' * 50_000}{i},{'ab'[i % 2]},{i % 7}\n" for i in range(3000))
    code = """
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024
ballast = np.ones(20_000_000)
before = peak()
try:
    mmdkit.test("ids.csv", by="arm", memory="20M")
except mmdkit.Error as error:
    print(error.status, peak() - before)
print(mmdkit.test(x, y, memory="64M", threads=2).m)
"""
    status, growth, rows = map(int, run_python(PRELUDE + code, tmp_path).stdout.split())
    assert status == 4 and growth <= 20 + 64 and rows == 600


def test_threads_share_nothing(tmp_path):
    mk.generate("blobs", tmp_path / "a.h5", samples=100)

    def call(seed):
        from_file = mk.test(tmp_path / "a.h5", by="class", seed=seed)
        return from_file.threshold, mk.test(X, Y, seed=seed).threshold

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(8))) == [call(seed) for seed in range(8)]


def test_processes_forked_after_a_call_and_either_order_of_import(tmp_path):
    work = """
import multiprocessing, functools
sklearn.cluster.KMeans(2, n_init=1).fit(x)
h5py.File("a.h5", "w")["x"] = x
mmdkit.inspect("a.h5")
first = mmdkit.test(x, y, threads=2).mmd2
with multiprocessing.get_context("fork").Pool(2) as pool:
    results = pool.starmap(functools.partial(mmdkit.test, threads=2), [(x, y)] * 3)
assert [result.mmd2 for result in results] == [first] * 3
"""
    others = "import h5py, sklearn.cluster\n"
    for imports in (others + PRELUDE, PRELUDE + others):
        run_python(imports + work, tmp_path)


def test_numpy_is_enough():
    hidden = "import sys\nsys.modules.update(pandas=None, scipy=None, sklearn=None)\n"
    run_python(hidden + PRELUDE + "assert mmdkit.sweep(x, y, grid=3).sweep['mmd2'].shape == (3,)")
    run_python(hidden + PRELUDE + "assert mmdkit.KernelMeanMatching().fit(x, y).predict(x).shape == (600,)")


def test_a_long_call_shows_progress_frees_the_lock_and_stops_on_ctrl_c(tmp_path):
    """The signal comes from a second thread, once the first line of progress has been written."""
    code = """
import h5py, io, os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A job in the background starts with none.
big = np.random.default_rng(1).normal(size=(150_000, 3))
with h5py.File("big.h5", "w") as file:
    file["x"] = big
def interrupt():
    while "left" not in sys.stderr.getvalue():
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)
for inputs in (big, "big.h5"):
    sys.stderr = io.StringIO()
    threading.Thread(target=interrupt).start()
    try:
        mmdkit.test(inputs, inputs, threads=1)
    except KeyboardInterrupt:
        print(mmdkit.test(x, y).m)
"""
    assert run_python(PRELUDE + code, tmp_path).stdout == "600\n600\n"


@pytest.mark.parametrize("size", [0, 2**40])
def test_a_file_that_crashes_or_hangs_hdf5_is_an_error(tmp_path, size):
    write_damaged_file(tmp_path / "a.h5", size)
    with pytest.raises(mk.Error, match="is damaged") as raised:
        mk.test(tmp_path / "a.h5", X.astype(int))
    assert raised.value.status == 3 and mk.test(X, Y).reject


def test_ranks_share_a_call():
    pytest.importorskip("mpi4py")
    code = """
from mpi4py import MPI
shared, alone = mmdkit.test(x, y, comm=MPI.COMM_WORLD, threads=1), mmdkit.test(x, y, quiet=True)
assert shared.run["ranks"] == 2 and min(MPI.COMM_WORLD.bcast(shared.run["tiles"])) > 0
assert (shared.mmd2, shared.p_value) == (alone.mmd2, alone.p_value)
try:
    raise SystemExit(str(mmdkit.test(x, y, comm=MPI.COMM_NULL)))
except mmdkit.Error as error:
    assert "COMM_NULL" in str(error)
"""
    run_python(PRELUDE + code, launcher=("mpirun", "-np", "2"))


def test_a_match_applies_its_mapping_to_a_frame():
    rng = np.random.default_rng(0)
    old, truth = (
        pd.DataFrame(
            {
                "kg": rng.normal(75, 9, 400).round(1),
                "sex": rng.choice(["Male", "Female"], 400),
                "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D"),
            }
        )
        for _ in "ab"
    )
    new = pd.DataFrame({"s": truth["sex"].str[0], "date": truth["day"], "grams": truth["kg"] * 1000})
    pd.testing.assert_frame_equal(mk.match(old, new).apply(new), truth, check_dtype=False)
