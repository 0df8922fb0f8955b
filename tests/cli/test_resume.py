"""Checkpoints, --resume, and the faults that a long run meets."""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import h5py
import pytest
from background import Job, content, wait_until
from conftest import Mmdkit

TEST = ("test", "data.h5", "--by", "class")
OFTEN = ("--out", "out", "--resume", "--checkpoint-every", 0)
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
    """About a second of work, and its uninterrupted result."""
    mmdkit = Mmdkit(tmp_path_factory.mktemp("reference"))
    mmdkit.run("generate", "mean-shift", "data.h5", "--samples", 6000, "--features", 4, "--effect", 0.03)
    mmdkit.run(*TEST, "--out", "out")
    return mmdkit


@pytest.fixture
def ready(mmdkit, reference):
    shutil.copy(reference.folder / "data.h5", mmdkit.folder)
    return mmdkit


@pytest.fixture
def stopped(ready):
    with Job(ready, *TEST, *OFTEN) as job:
        job.wait_for_progress()
        job.process.send_signal(signal.SIGUSR1)
        assert job.finish()[0] == 75
    return ready


def assert_reference_bits(mmdkit, reference):
    assert stored_answer(mmdkit)[0] == stored_answer(reference)[0]
    assert null_draws(mmdkit.folder / "out") == null_draws(reference.folder / "out")


def test_twenty_kills_on_changing_layouts_give_the_same_bits(ready, reference):
    draw, kills, turn = random.Random(7), 0, 0
    while kills < 20:
        ranks, threads = LAYOUTS[(turn := turn + 1) % len(LAYOUTS)]
        with Job(ready, *TEST, *OFTEN, "--threads", threads, ranks=ranks) as job:
            job.wait_for_progress()
            time.sleep(draw.uniform(0, 0.04))
            victim = (
                draw.sample(job.rank_ids(), 1) if kills % 2 and job.running() and job.rank_ids() else None
            )
            code, errors = job.kill(victim)
        if (ready.folder / "out/result.json").exists():
            assert_reference_bits(ready, reference)
            shutil.rmtree(ready.folder / "out")
        else:
            assert code in (-signal.SIGKILL, 128 + signal.SIGKILL), errors
            kills += 1
    assert ready.result(*TEST, "--out", "out", "--resume")["run"]["resumed"]
    assert_reference_bits(ready, reference)
    assert left_in_out(ready) == left_in_out(reference)


@pytest.mark.parametrize(
    "number, ranks", [(signal.SIGTERM, None), (signal.SIGINT, None), (signal.SIGUSR1, 3)]
)
def test_a_signal_to_one_rank_stops_all_after_a_checkpoint(ready, number, ranks):
    with Job(ready, *TEST, *OFTEN, ranks=ranks) as job:
        job.wait_for_progress()
        last = job.rank_ids()[-1]
        for _ in range(1 if number == signal.SIGINT else 2):
            os.kill(last, number)
        code, errors = job.finish()
    assert code == 75 and "--resume" in one_message(errors)
    assert left_in_out(ready) == ["checkpoint"]


def test_a_kill_while_a_checkpoint_is_written_keeps_the_last_one(ready, reference):
    with Job(ready, *TEST, *OFTEN) as job:
        job.wait_for_progress()

        def caught_writing():
            assert job.running()
            job.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, job.process.pid, os.WSTOPPED)
            return any(ready.folder.glob("out/.checkpoint*")) or job.process.send_signal(signal.SIGCONT)

        wait_until(caught_writing)
    run = ready.result(*TEST, "--out", "out", "--resume")["run"]
    assert run["resumed"] and run["tiles"] < stored_answer(reference)[1]["tiles"]
    assert_reference_bits(ready, reference)
    assert left_in_out(ready) == left_in_out(reference)


def test_a_damaged_checkpoint_is_refused_and_kept(stopped):
    path = stopped.folder / "out/checkpoint"
    whole = path.read_bytes()
    for damaged, cause in [(whole[:-100], "cut short"), (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum")]:
        path.write_bytes(damaged)
        assert cause in stopped.error(3, *TEST, *OFTEN, ranks=2)
        assert path.read_bytes() == damaged


def test_a_changed_option_or_input_is_named_and_refused(stopped, reference):
    saved = content(stopped.folder / "out/checkpoint")
    assert "--resume to go on" in stopped.error(2, *TEST, "--out", "out")
    assert "--permutations was 999, and is now 99" in stopped.error(2, *TEST, *OFTEN, "--permutations", 99)
    assert "the command was test" in stopped.error(2, "sweep", *TEST[1:], *OFTEN)
    with h5py.File(stopped.folder / "data.h5", "r+") as file:
        file["data"][7777, 2] += 1e-9
    assert "input data.h5 changed: its checksum" in stopped.error(2, *TEST, *OFTEN, ranks=2)
    assert content(stopped.folder / "out/checkpoint") == saved


def test_resuming_a_finished_result_does_nothing(ready, reference):
    shutil.copytree(reference.folder / "out", ready.folder / "out")
    path = ready.folder / "out/result.json"
    before = path.stat()
    assert "nothing to do" in ready.run(*TEST, *OFTEN, ranks=2).stdout
    assert ready.result(*TEST, *OFTEN) == json.loads(path.read_text())
    assert "--seed was 0" in ready.error(2, *TEST, *OFTEN, "--seed", 1)
    ready.run("generate", "mean-shift", "data.h5", "--force")
    assert "data.h5 changed" in ready.error(2, *TEST, *OFTEN)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert "add --out" in ready.error(2, *TEST, "--resume")


@pytest.mark.parametrize(
    "data, command",
    [
        ("blobs --samples 1500", "sweep data.h5 --by class --kernel gaussian,linear --grid 4"),
        ("cohort --samples 1200 --features 8 --sites 5", "compare data.h5 --by site --strata class"),
        ("cohort --samples 300 --features 60", "match data.h5:/x data.h5:/y"),
        ("cohort --samples 300 --features 150", "drift data.h5:/x data.h5:/y"),
        (
            "regression --samples 2000 --features 6",
            "kmm data.h5:/train data.h5:/test --label target --ridge 0",
        ),
    ],
    ids=["sweep", "compare", "match", "drift", "kmm"],
)
def test_every_long_command_resumes_to_the_same_bits(mmdkit, data, command):
    kind, *sizes = data.split()
    mmdkit.run("generate", kind, "data.h5", *sizes)
    expected = mmdkit.answer(*command.split())
    for ranks in (None, 2):
        with Job(mmdkit, *command.split(), *OFTEN, "--threads", 1, ranks=ranks) as job:
            job.wait_for_progress(least_bytes=3000)
            # Not through mpirun, which may pass the signal on only when the run is over.
            os.kill(job.rank_ids()[0], signal.SIGUSR1)
            assert job.finish()[0] == 75
        assert left_in_out(mmdkit) == ["checkpoint"]
    mmdkit.run(*command.split(), *OFTEN, "--threads", 3)
    result, run = stored_answer(mmdkit)
    assert run["resumed"] and result == expected
    assert "nothing to do" in mmdkit.run(*command.split(), *OFTEN).stdout


@pytest.mark.parametrize("fault", ["cut short", "replaced"])
def test_an_input_that_changes_while_it_is_streamed(mmdkit, fault):
    mmdkit.run("generate", "variance", "data.h5", "--samples", 2000, "--features", 800)
    streamed = ("--memory", "24M", "--bandwidth", 40, "--permutations", 0)
    with Job(mmdkit, *TEST, *OFTEN, *streamed, "--threads", 1) as job:
        job.wait_for_progress()
        if fault == "cut short":
            os.truncate(mmdkit.folder / "data.h5", 1_000_000)
        else:
            (mmdkit.folder / "other.h5").write_bytes(b"")
            (mmdkit.folder / "other.h5").replace(mmdkit.folder / "data.h5")
        code, errors = job.finish()
    assert code == 3 and f"{fault} during the run" in one_message(errors)
    assert left_in_out(mmdkit) == ["checkpoint"]


def test_a_write_that_fails_keeps_the_last_checkpoint(ready, reference):
    with Job(ready, *TEST, *OFTEN) as job:
        job.wait_for_progress()
        resource.prlimit(job.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        code, errors = job.finish()
    assert code == 4 and "cannot write out/checkpoint" in one_message(errors)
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
    with Job(ready, *TEST, *OFTEN) as job:
        job.wait_for_progress()
        job.process.send_signal(signal.SIGSTOP)
        assert f"in use by another mmdkit run (process {job.process.pid}" in ready.error(
            4, *TEST, *OFTEN, "--force"
        )
        job.process.send_signal(signal.SIGCONT)
        assert job.finish()[0] == 0
    assert_reference_bits(ready, reference)


def test_the_lock_of_another_machine_holds_only_while_it_is_renewed(mmdkit):
    mmdkit.run("generate", "blobs", "data.h5", "--samples", 20)
    lock = mmdkit.folder / "out/.mmdkit-lock"
    lock.parent.mkdir()
    lock.write_text("node7\n4242\nanother machine\n99\n")
    with Job(mmdkit, *TEST, *OFTEN) as job, lock.open("ab", buffering=0) as renewals:
        wait_until(lambda: renewals.write(b"1") and not job.running())
        code, errors = job.finish()
    assert code == 4 and "process 4242 on node7" in errors
    lock.write_text("node7\n4242\nanother machine\n99\n1\n")
    mmdkit.run(*TEST, *OFTEN)
    assert not lock.exists()


def test_a_job_that_lost_its_lock_writes_nothing_more(ready):
    with Job(ready, *TEST, *OFTEN) as job:
        job.wait_for_progress()
        (ready.folder / "lock").write_text("node7\n4242\nanother machine\n99\n1\n")
        (ready.folder / "lock").replace(ready.folder / "out/.mmdkit-lock")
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
    line = "kmm", "data.h5:/x", "data.h5:/y", "--ridge", 0, "--max-iterations", 1, *OFTEN
    mmdkit.run(*line, code=5)
    assert "did not converge; nothing to do" in mmdkit.run(*line, code=5, ranks=2).stdout


def preload(mmdkit, source):
    """Puts the functions of this C source in place of the libraries' own."""
    library = mmdkit.folder / "preloaded.so"
    headers = "".join(f"#include <{name}.h>\n" for name in ("dlfcn", "signal", "stdlib", "unistd"))
    compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-o", library, "-"]
    subprocess.run(compiler, input=headers + source, text=True, check=True)
    mmdkit.environment["LD_PRELOAD"] = str(library)


@pytest.mark.parametrize(
    "function, number, out, status",
    [
        ("MPI_Init_thread", "SIGUSR1", True, 75),
        ("MPI_Init_thread", "SIGTERM", True, 75),
        ("MPI_Init_thread", "SIGTERM", False, 128 + signal.SIGTERM),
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
    mmdkit.run(*TEST, *(OFTEN if out else ()), ranks=2, code=status)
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
        with Job(mmdkit, *line) as job:
            if job.finish()[0] == 0:
                break
        if (out / "result.json").exists():
            assert set(stored_answer(mmdkit)[1]["files"]) <= set(left_in_out(mmdkit))
        mmdkit.environment["FATAL_STEP"] = "0"
        mmdkit.run(*line)
        assert left_in_out(mmdkit) == expected
        assert replacing or (out / "sweep.tsv.bak").read_text() == "mine"
    assert step > len(expected)
