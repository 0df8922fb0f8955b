"""Runs of mmdkit in the background, for the tests that signal or kill them."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path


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


class Job:
    """Starts at once, and is killed at the end of its `with` block."""

    def __init__(self, mmdkit, *arguments, ranks=None):
        self.checkpoint = mmdkit.folder / "out/checkpoint"
        self.first_checkpoint = content(self.checkpoint)
        self.launched = ranks is not None
        # A killed job leaves Open MPI's files behind, so they go where pytest clears up.
        places = dict.fromkeys(
            ["OMPI_MCA_orte_tmpdir_base", "OMPI_MCA_btl_vader_backing_directory"], str(mmdkit.folder)
        )
        self.process = subprocess.Popen(
            mmdkit.command(*arguments, ranks=ranks),
            cwd=mmdkit.folder,
            env={**mmdkit.environment, **places},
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
        if not self.launched:
            return [self.process.pid]
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(number) for path in lists for number in content(path).split()]

    def wait_for_progress(self, least_bytes=10_000):
        """Until there is a new checkpoint that holds more than the fingerprints, or the run has ended."""

        def progressed():
            now = content(self.checkpoint)
            return len(now) > least_bytes and now != self.first_checkpoint

        wait_until(lambda: progressed() or not self.running())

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
    """Signals a run four times, alone and on `ranks` in turn. Returns its stops and its answer."""
    resumable = *arguments, "--out", "out", "--resume", "--checkpoint-every", 0, "--threads", 1
    stops = 0
    for layout in itertools.islice(itertools.cycle([None, ranks]), 4):
        with Job(mmdkit, *resumable, ranks=layout) as job:
            job.wait_for_progress()
            job.process.send_signal(signal.SIGUSR1)
            stops += job.finish()[0] == 75
    mmdkit.run(*resumable)
    found = json.loads((mmdkit.folder / "out/result.json").read_text())
    del found["run"]
    return stops, found
