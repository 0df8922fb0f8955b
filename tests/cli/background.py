"""Runs of mmdkit that are stopped at a counted round, or held there for a signal, a kill or a fault."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

STOP_AFTER = "MMDKIT_STOP_AFTER_ROUNDS"
# Under this count the rounds are as short as they can be, and the run is never stopped.
NEVER = 10**9

# Once HOLD_AFTER checkpoints are in place, the next one waits to be renamed. The file HOLD_MARK shows that.
# The wait ends when that file is removed, or when mmdkit's own handler has dealt with a signal.
HOLDER = """
static struct sigaction handlers[NSIG];
static volatile sig_atomic_t signalled;

static void pass_on(int number) {
  handlers[number].sa_handler(number);
  signalled = 1;
}

static void hold(const char* mark) {
  const int numbers[] = {SIGUSR1, SIGTERM, SIGINT};
  for (int i = 0; i < 3; ++i) {
    sigaction(numbers[i], NULL, &handlers[numbers[i]]);
    struct sigaction action = handlers[numbers[i]];
    action.sa_handler = pass_on;
    sigaction(numbers[i], &action, NULL);
  }
  close(creat(mark, 0600));
  while (!signalled && access(mark, F_OK) == 0) usleep(2000);
}

int rename(const char* from, const char* to) {
  static int count;
  const char* mark = getenv("HOLD_MARK");
  if (strstr(to, "/checkpoint") && count++ == atoi(getenv("HOLD_AFTER")) && access(mark, F_OK) != 0)
    hold(mark);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
"""


def library_of(folder, name, source):
    """A library for LD_PRELOAD, whose C functions take the place of the system's."""
    library = folder / f"{name}.so"
    if not library.exists():
        headers = ("dlfcn", "fcntl", "signal", "stdio", "stdlib", "string", "unistd")
        source = "".join(f"#include <{header}.h>\n" for header in headers) + source
        compiler = ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-o", library, "-"]
        subprocess.run(compiler, input=source, text=True, check=True)
    return str(library)


def holding(folder, rounds):
    """The variables that hold a run after so many rounds, and make the file `held` in the folder then."""
    return {
        STOP_AFTER: str(NEVER),
        "LD_PRELOAD": library_of(folder, "holder", HOLDER),
        "HOLD_AFTER": str(rounds),
        "HOLD_MARK": str(folder / "held"),
    }


@contextlib.contextmanager
def stopping_after(mmdkit, rounds):
    """In a new run, the first two rounds store the options and the inputs."""
    mmdkit.environment[STOP_AFTER] = str(rounds)
    try:
        yield
    finally:
        del mmdkit.environment[STOP_AFTER]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.003)


def content(path):
    try:
        return Path(path).read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return b""


def has_ended(process_id):
    return content(f"/proc/{process_id}/stat").rpartition(b") ")[2][:1] in (b"", b"Z")


def children_of(process_id):
    lists = Path(f"/proc/{process_id}/task").glob("*/children")
    return [int(number) for path in lists for number in content(path).split()]


def codes_of_death(number):
    """What a process that the signal ended returns, and what Open MPI's and MPICH's launchers then do."""
    return -number, 128 + number, number


class Job:
    """Starts at once, is held after so many rounds, and is killed at the end of its `with` block."""

    def __init__(self, mmdkit, *arguments, ranks=None, held_after=5):
        self.mark = mmdkit.folder / "held"
        self.mark.unlink(missing_ok=True)
        self.launched = ranks is not None
        # A killed job leaves Open MPI's files behind, so they go where pytest clears up.
        places = dict.fromkeys(
            ["OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_btl_vader_backing_directory"], str(mmdkit.folder)
        )
        self.process = subprocess.Popen(
            mmdkit.command(*arguments, ranks=ranks),
            cwd=mmdkit.folder,
            env={**mmdkit.environment, **places, **holding(mmdkit.folder, held_after)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def running(self):
        return self.process.poll() is None

    def rank_ids(self):
        """Open MPI's launcher starts the ranks itself, and MPICH's through a proxy."""
        if not self.launched:
            return [self.process.pid]
        return [rank for child in children_of(self.process.pid) for rank in children_of(child) or [child]]

    def wait_until_held(self):
        wait_until(lambda: self.mark.exists() or not self.running())
        assert self.running(), self.finish()

    def release(self):
        self.mark.unlink()

    def kill(self, ids=None):
        """Kills the listed ranks and waits for the launcher to notice, or else kills the whole job."""
        if self.running():
            ranks = self.rank_ids()
            for number in ids or [*ranks, self.process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(number, signal.SIGKILL)
            # A rank that waits for the disk outlives its launcher, and holds the folder's lock meanwhile.
            wait_until(lambda: all(map(has_ended, ranks)))
        return self.finish()

    def finish(self):
        """The exit code and standard error."""
        if not self.process.stderr.closed:
            self.errors = self.process.communicate(timeout=120)[1]
        return self.process.returncode, self.errors


def answer_after_stops(mmdkit, *arguments, ranks):
    """Stops a run after ever more rounds, alone and on `ranks` in turn. Returns its stops and its answer."""
    resumable = *arguments, "--out", "out", "--resume"
    stops = 0
    for rounds, layout in zip((3, 2, 9, 27, 81), itertools.cycle([None, ranks])):
        with stopping_after(mmdkit, rounds):
            done = mmdkit.attempt(*resumable, "--threads", 1, ranks=layout)
        if done.returncode == 0:
            break
        assert done.returncode == 75, done.stderr
        assert os.listdir(mmdkit.folder / "out") == ["checkpoint"]
        stops += 1
    assert mmdkit.result(*resumable, "--threads", 3)["run"]["resumed"] == (stops > 0)
    found = json.loads((mmdkit.folder / "out/result.json").read_text())
    del found["run"]
    return stops, found
