"""Checkpoints, --resume, and the faults that a long run meets."""

import itertools
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess

import h5py
import pytest
from background import (
    NEVER,
    Job,
    answer_after_stops,
    codes_of_death,
    content,
    library_of,
    stopping_after,
    wait_until,
)
from conftest import Mmdkit
from test_memory_cap import figure

TEST = ("test", "data.h5", "--by", "class")
RESUME = ("--out", "out", "--resume")
LAYOUTS = [(None, 1), (2, 1), (None, 2), (3, 1), (None, 3), (2, 2)]


def stored_answer(mmdkit):
    result = json.loads((mmdkit.folder / "out/result.json").read_text())
    return result, result.pop("run")


def null_draws(folder):
    with h5py.File(folder / "result.h5") as file:
        return {name: file[name][()].tobytes() for name in file}


def left_in_out(mmdkit):
    return sorted(path.name for path in (mmdkit.folder / "out").iterdir())


def one_message(errors):
    assert errors.count("mmdkit: ") == 1, errors
    return errors


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A test of 406 tiles, and its uninterrupted result."""
    mmdkit = Mmdkit(tmp_path_factory.mktemp("reference"))
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 2000, "--features", 4, "--effect", 0.03)
    mmdkit.run(*TEST, "--out", "out")
    return mmdkit


@pytest.fixture
def ready(mmdkit, reference):
    shutil.copy(reference.folder / "data.h5", mmdkit.folder)
    return mmdkit


@pytest.fixture
def stopped(ready):
    with stopping_after(ready, 5):
        ready.run(*TEST, *RESUME, code=75)
    return ready


def assert_reference_bits(mmdkit, reference):
    assert stored_answer(mmdkit)[0] == stored_answer(reference)[0]
    assert null_draws(mmdkit.folder / "out") == null_draws(reference.folder / "out")


def test_a_counted_stop_leaves_exactly_the_rest_to_do(ready, reference):
    """Every round after the first two takes one tile on each rank."""
    all_tiles = stored_answer(reference)[1]["tiles"][0]
    for ranks in (None, 3):
        with stopping_after(ready, 2 + 4):
            assert "--resume" in ready.error(75, *TEST, *RESUME, "--threads", 1, ranks=ranks)
        assert ready.result(*TEST, *RESUME)["run"]["tiles"] == [all_tiles - 4 * (ranks or 1)]
        shutil.rmtree(ready.folder / "out")
    with stopping_after(ready, "soon"):
        assert "give a number" in ready.error(2, *TEST, *RESUME, ranks=2)


def test_a_checkpoint_in_many_pieces_resumes_on_other_ranks(mmdkit):
    """Forty kernels give each of 1,600 rows 120 sums, of 24 bytes each."""
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 800, "--features", 2)
    bandwidths = ",".join(map(str, range(1, 41)))
    line = "sweep", "data.h5", "--by", "class", "--permutations", 19, "--bandwidths", bandwidths
    for rounds, ranks in (12, 3), (6, 2):
        with stopping_after(mmdkit, rounds):
            mmdkit.run(*line, *RESUME, "--threads", 1, ranks=ranks, code=75)
        assert (mmdkit.folder / "out/checkpoint").read_bytes().count(b"sums/") >= 3
    assert mmdkit.answer(*line, *RESUME) == mmdkit.answer(*line)
    assert not any(name.startswith("mmdkit-") for name in left_in_out(mmdkit))


def test_the_memory_that_a_checkpoint_needs_falls_with_the_ranks(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 400_000, "--features", 1)
    line = *TEST, "--bins", 0, "--views", "kernel", "--threads", 1, "--memory", "16M", *RESUME
    few, many = (figure("needs at least", mmdkit.error(4, *line, ranks=ranks)) for ranks in (2, 8))
    assert many < few / 2.5


def test_checkpoints_come_at_the_interval_asked_for(ready):
    assert ready.result(*TEST, "--out", "never", "--checkpoint-every", NEVER)["run"]["checkpoints"] == 0
    # The options, the inputs and the pass each end with one, however fast the machine is.
    assert ready.result(*TEST, "--out", "always", "--checkpoint-every", 0)["run"]["checkpoints"] >= 3


def test_twenty_kills_on_changing_layouts_give_the_same_bits(ready, reference):
    """A kill lands anywhere between a run's first checkpoint and its fifth, at which the run is held."""
    draw, checkpoint = random.Random(7), ready.folder / "out/checkpoint"
    for turn, (ranks, threads) in zip(range(20), itertools.cycle(LAYOUTS)):
        before = content(checkpoint)
        with Job(ready, *TEST, *RESUME, "--threads", threads, ranks=ranks, held_after=4) as job:
            wait_until(lambda before=before: content(checkpoint) != before or not job.running())
            code, errors = job.kill(draw.sample(job.rank_ids(), 1) if turn % 4 < 2 else None)
        assert code in codes_of_death(signal.SIGKILL), errors
    assert ready.result(*TEST, "--out", "out", "--resume")["run"]["resumed"]
    assert_reference_bits(ready, reference)
    assert left_in_out(ready) == left_in_out(reference)


@pytest.mark.parametrize(
    "number, ranks", [(signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGUSR1, 3)]
)
def test_a_signal_to_one_rank_stops_all_after_a_checkpoint(ready, number, ranks):
    with Job(ready, *TEST, *RESUME, ranks=ranks) as job:
        job.wait_until_held()
        last = job.rank_ids()[-1]
        for _ in range(1 if number == signal.SIGINT else 2):
            os.kill(last, number)
        if ranks:
            job.release()  # Only the root is held, and the signal was not for it.
        code, errors = job.finish()
    assert code == 75 and "--resume" in one_message(errors)
    assert left_in_out(ready) == ["checkpoint"]


def test_mpirun_passes_a_signal_on(ready):
    with Job(ready, *TEST, *RESUME, ranks=2) as job:
        job.wait_until_held()
        job.process.send_signal(signal.SIGUSR1)
        code, errors = job.finish()
    assert "--resume" in errors and left_in_out(ready) == ["checkpoint"]
    # MPICH's launcher can lose any program's exit code once it has been signalled itself.
    is_mpich = b"HYDRA" in subprocess.check_output(["mpirun", "--version"])
    assert code == 75 or (is_mpich and code == 0)


def test_a_kill_while_a_checkpoint_is_written_keeps_the_last_one(ready, reference):
    with Job(ready, *TEST, *RESUME) as job:
        job.wait_until_held()
    assert any(ready.folder.glob("out/.checkpoint*"))
    run = ready.result(*TEST, "--out", "out", "--resume")["run"]
    assert run["resumed"] and run["tiles"] < stored_answer(reference)[1]["tiles"]
    assert_reference_bits(ready, reference)
    assert left_in_out(ready) == left_in_out(reference)


def test_a_damaged_checkpoint_is_refused_and_kept(stopped):
    path = stopped.folder / "out/checkpoint"
    whole = path.read_bytes()
    for damaged, cause in [(whole[:-100], "cut short"), (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum")]:
        path.write_bytes(damaged)
        assert cause in stopped.error(3, *TEST, *RESUME, ranks=2)
        assert path.read_bytes() == damaged


def test_a_changed_option_or_input_is_named_and_refused(stopped, reference):
    saved = content(stopped.folder / "out/checkpoint")
    assert "--resume to go on" in stopped.error(2, *TEST, "--out", "out")
    assert "--permutations was 999, and is now 99" in stopped.error(2, *TEST, *RESUME, "--permutations", 99)
    assert "the command was test" in stopped.error(2, "sweep", *TEST[1:], *RESUME)
    with h5py.File(stopped.folder / "data.h5", "r+") as file:
        file["data"][3777, 2] += 1e-9
    assert "input data.h5 changed: its checksum" in stopped.error(2, *TEST, *RESUME, ranks=2)
    assert content(stopped.folder / "out/checkpoint") == saved


@pytest.mark.parametrize("ranks", [None, 2])
def test_an_option_that_is_left_out_keeps_the_value_that_the_run_was_started_with(mmdkit, ranks):
    mmdkit.run("generate", "cohort", "data.h5", "--samples", 60, "--features", 4, "--sites", 5)
    line = "compare", "data.h5"
    options = "--by", "site", "--against", "site2", "--seed", 7, "--transform", "zscore,rank", "--gamma", 0.1
    expected = mmdkit.answer(*line, *options)
    with stopping_after(mmdkit, 3):
        mmdkit.run(*line, *options, *RESUME, "--threads", 1, "--fail-on-difference", code=75)
    assert "--seed was 7, and is now 0" in mmdkit.error(2, *line, *RESUME, "--seed", 0)
    assert "--bandwidth was" in mmdkit.error(2, *line, *RESUME, "--gamma", 0.2)
    assert "--strata was not set" in mmdkit.error(2, *line, *RESUME, "--strata", "class")
    assert "--against site2" in mmdkit.run(*line, *RESUME, ranks=ranks).stderr
    result, run = stored_answer(mmdkit)
    assert run["resumed"] and result == expected
    assert "nothing to do" in mmdkit.run(*line, *RESUME, ranks=ranks).stdout


def test_resuming_a_finished_result_does_nothing(ready, reference):
    shutil.copytree(reference.folder / "out", ready.folder / "out")
    path = ready.folder / "out/result.json"
    before = path.stat()
    assert "nothing to do" in ready.run(*TEST, *RESUME, ranks=2).stdout
    assert ready.result(*TEST, *RESUME) == json.loads(path.read_text())
    assert "--seed was 0" in ready.error(2, *TEST, *RESUME, "--seed", 1)
    ready.run("generate", "mean-shift", "data.h5", "--force")
    assert "data.h5 changed" in ready.error(2, *TEST, *RESUME)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert "add --out" in ready.error(2, *TEST, "--resume")


@pytest.mark.parametrize(
    "data, command",
    [
        ("blobs --samples 300", "sweep data.h5 --by class --kernel gaussian,linear --grid 4"),
        ("cohort --samples 300 --features 8 --sites 5", "compare data.h5 --by site --strata class"),
        ("cohort --samples 200 --features 20", "match data.h5:/x data.h5:/y"),
        ("cohort --samples 200 --features 40", "drift data.h5:/x data.h5:/y"),
        ("cohort --samples 300 --features 20", "explain data.h5 --by class --select 2"),
        ("mean-shift --samples 100", "study data.h5 --by class --size 20 --repeats 40"),
        ("mean-shift --samples 50 --features 1", "fit data.h5 --permutations 49"),
        (
            "regression --samples 500 --features 6",
            "kmm data.h5:/train data.h5:/test --label target --ridge 0",
        ),
    ],
    ids=["sweep", "compare", "match", "drift", "explain", "study", "fit", "kmm"],
)
def test_every_long_command_resumes_to_the_same_bits(mmdkit, data, command):
    kind, *sizes = data.split()
    mmdkit.run("generate", kind, "data.h5", *sizes)
    stops, found = answer_after_stops(mmdkit, *command.split(), ranks=2)
    assert stops >= 2 and found == mmdkit.answer(*command.split())
    assert "nothing to do" in mmdkit.run(*command.split(), *RESUME).stdout


@pytest.mark.parametrize("fault", ["cut short", "replaced"])
def test_an_input_that_changes_while_it_is_streamed(mmdkit, fault):
    mmdkit.run("generate", "variance", "data.h5", "--samples", 2000, "--features", 800)
    streamed = ("--memory", "24M", "--bandwidth", 40, "--permutations", 0)
    with Job(mmdkit, *TEST, *RESUME, *streamed, "--threads", 1) as job:
        job.wait_until_held()
        if fault == "cut short":
            os.truncate(mmdkit.folder / "data.h5", 1_000_000)
        else:
            (mmdkit.folder / "other.h5").write_bytes(b"")
            (mmdkit.folder / "other.h5").replace(mmdkit.folder / "data.h5")
        job.release()
        code, errors = job.finish()
    assert code == 3 and f"{fault} during the run" in one_message(errors)
    assert left_in_out(mmdkit) == ["checkpoint"]


def test_a_write_that_fails_keeps_the_last_checkpoint(ready, reference):
    with Job(ready, *TEST, *RESUME) as job:
        job.wait_until_held()
        resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        job.release()
        code, errors = job.finish()
    assert code == 4 and re.search(
        "cannot write (out/checkpoint|a scratch file in out):", one_message(errors)
    )
    assert left_in_out(ready) == ["checkpoint"]
    assert ready.result(*TEST, "--out", "out", "--resume")["run"]["resumed"]
    assert_reference_bits(ready, reference)


@pytest.mark.parametrize("mount_options, cause", [("ro", "Read-only"), ("size=16k", "free some space")])
def test_a_read_only_or_full_folder_is_found_before_the_work(mmdkit, mount_options, cause):
    (mmdkit.folder / "out").mkdir()
    mount = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o {mount_options} none out && exec "$@"',
        "sh",
    ]
    if subprocess.run([*mount, "true"], cwd=mmdkit.folder, capture_output=True).returncode != 0:
        pytest.skip("cannot mount a private file system")
    # The input does not exist, so the folder was checked first.
    done = subprocess.run(
        [*mount, *mmdkit.command(*TEST, "--out", "out")], cwd=mmdkit.folder, capture_output=True, text=True
    )
    assert done.returncode == 4 and cause in one_message(done.stderr)


def test_a_second_job_is_kept_out_of_the_folder(ready, reference):
    with Job(ready, *TEST, *RESUME) as job:
        job.wait_until_held()
        assert f"in use by another mmdkit run (process {job.process.pid}" in ready.error(
            4, *TEST, *RESUME, "--force"
        )
        job.release()
        assert job.finish()[0] == 0
    assert_reference_bits(ready, reference)


def test_the_lock_of_another_machine_holds_only_while_it_is_renewed(mmdkit):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    lock = mmdkit.folder / "out/.mmdkit-lock"
    lock.parent.mkdir()
    lock.write_text("node7\n4242\nanother machine\n99\n")
    with Job(mmdkit, *TEST, *RESUME) as job, lock.open("ab", buffering=0) as renewals:
        wait_until(lambda: renewals.write(b"1") and not job.running())
        code, errors = job.finish()
    assert code == 4 and "process 4242 on node7" in errors
    lock.write_text("node7\n4242\nanother machine\n99\n1\n")
    mmdkit.run(*TEST, *RESUME)
    assert not lock.exists()


def test_a_job_that_lost_its_lock_writes_nothing_more(ready):
    with Job(ready, *TEST, *RESUME) as job:
        job.wait_until_held()
        (ready.folder / "lock").write_text("node7\n4242\nanother machine\n99\n1\n")
        (ready.folder / "lock").replace(ready.folder / "out/.mmdkit-lock")
        job.release()
        code, errors = job.finish()
    assert code == 4 and "in use by another" in one_message(errors)
    assert left_in_out(ready) == [".mmdkit-lock", "checkpoint"]


@pytest.mark.parametrize(
    "data, command, status",
    [
        ("mean-shift --effect 3", "test data.h5 --by class", 6),
        ("mean-shift --effect 3", "test data.h5 --by class --permutations 0", 0),
        ("mean-shift --effect 3", "sweep data.h5 --by class", 6),
        ("mean-shift --effect 3", "compare data.h5 --by class", 6),
        ("mean-shift --effect 3", "explain data.h5 --by class", 6),
        ("mean-shift --effect 20 --features 1", "fit data.h5 --bandwidth 3 --permutations 39", 6),
    ],
)
def test_a_finished_run_fails_on_its_difference_whenever_that_is_asked(mmdkit, data, command, status):
    mmdkit.run("generate", data.split()[0], "data.h5", "--samples", 30, *data.split()[1:])
    line, flag = [*command.split(), "--resume", "--out"], "--fail-on-difference"
    mmdkit.run(*line, "asked", flag, code=status)
    mmdkit.run(*line, "plain")
    for folder in ("asked", "plain"):
        assert "nothing to do" in mmdkit.run(*line, folder, flag, code=status).stdout
        assert "nothing to do" in mmdkit.run(*line, folder).stdout


def test_a_finished_run_that_did_not_converge_says_so_again(mmdkit):
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 400, "--features", 6, "--effect", 1)
    line = "kmm", "data.h5:/x", "data.h5:/y", "--ridge", 0, "--max-iterations", 1, *RESUME
    mmdkit.run(*line, code=5)
    assert "did not converge; nothing to do" in mmdkit.run(*line, code=5, ranks=2).stdout


def preload(mmdkit, source):
    mmdkit.environment["LD_PRELOAD"] = library_of(mmdkit.folder, "preloaded", source)


@pytest.mark.parametrize(
    "function, number, out, status",
    [
        ("MPI_Init_thread", "SIGUSR1", True, 75),
        ("MPI_Init_thread", "SIGTERM", True, 75),
        ("MPI_Init_thread", "SIGTERM", False, -signal.SIGTERM),
        ("MPI_Finalize", "SIGUSR1", True, 0),
        ("MPI_Finalize", "SIGTERM", False, 0),
    ],
)
def test_a_signal_while_mpi_starts_or_ends(mmdkit, function, number, out, status):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    preload(
        mmdkit,
        f"""int {function}(void* a, void* b, int c, void* d) {{
          kill(getpid(), {number});
          return ((int (*)(void*, void*, int, void*))dlsym(RTLD_NEXT, "{function}"))(a, b, c, d);
        }}""",
    )
    done = mmdkit.attempt(*TEST, *(RESUME if out else ()), ranks=2)
    assert done.returncode in (codes_of_death(-status) if status < 0 else [status]), done.stderr
    assert (mmdkit.folder / "out/checkpoint").exists() == (status == 75)


@pytest.mark.parametrize("replacing", [False, True])
def test_a_kill_at_any_step_of_the_last_write_leaves_nothing_behind(mmdkit, replacing):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    out, line = mmdkit.folder / "out", ("sweep", *TEST[1:], "--out", "out", "--force")
    mmdkit.run("explain", *TEST[1:], "--out", "old")
    mmdkit.run(*line)
    expected = sorted([*left_in_out(mmdkit), *([] if replacing else ["sweep.tsv.bak"])])
    preload(
        mmdkit,
        """static void step() { static int count; if (++count == atoi(getenv("FATAL_STEP"))) raise(SIGKILL); }
        int rename(const char* from, const char* to) {
          step();
          return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
        }
        int remove(const char* path) {
          step();
          return ((int (*)(const char*))dlsym(RTLD_NEXT, "remove"))(path);
        }""",
    )
    for step in itertools.count(1):
        shutil.rmtree(out)
        if replacing:
            shutil.copytree(mmdkit.folder / "old", out)
        else:
            out.mkdir()
            (out / "sweep.tsv").write_text("mine")
        mmdkit.environment["FATAL_STEP"] = str(step)
        if mmdkit.attempt(*line).returncode == 0:
            break
        if (out / "result.json").exists():
            assert set(stored_answer(mmdkit)[1]["files"]) <= set(left_in_out(mmdkit))
        mmdkit.environment["FATAL_STEP"] = "0"
        mmdkit.run(*line)
        assert left_in_out(mmdkit) == expected
        assert replacing or (out / "sweep.tsv.bak").read_text() == "mine"
    assert step > len(expected)
