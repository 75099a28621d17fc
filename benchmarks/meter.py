"""CPU time and peak memory of a command, or of a running service while something is asked of it. Needs Linux."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    milliseconds: float
    megabytes: float


def cpu_seconds(pid):
    """From the process's own clock, as clock_getcpuclockid(3) names it. /proc counts only hundredths."""
    return time.clock_gettime(~pid << 3 | 2)


class Peak:
    """Within a `with` block, samples the process's resident memory. Past `cap` megabytes, it ends the process."""

    def __init__(self, pid, cap=4000):
        self._process, self._cap, self._stop = psutil.Process(pid), cap, threading.Event()
        self._thread = threading.Thread(target=self._watch)
        self.megabytes = 0

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _watch(self):
        with suppress(psutil.NoSuchProcess):
            while True:
                self.megabytes = max(self.megabytes, self._process.memory_info().rss / 1e6)
                if self.megabytes > self._cap:
                    self._process.kill()
                if self._stop.wait(0.01):
                    return


class Meter:
    """Keeps each cost by name. Of several under one name, the median counts."""

    def __init__(self):
        self._costs = {}

    def command(self, home, *arguments, name=None):
        """The time includes that of the processes that the command starts, and the memory does not."""
        with tempfile.TemporaryFile() as said:
            process = home.start(*arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=said)
            with Peak(process.pid) as peak:
                _, process.returncode, usage = os.wait4(process.pid, 0)
            said.seek(0)
            assert process.returncode == 0, said.read().decode()
        self.note(name or arguments[0], usage.ru_utime + usage.ru_stime, peak.megabytes)

    @contextmanager
    def service(self, pid, name):
        with Peak(pid) as peak:
            before = cpu_seconds(pid)
            yield
            seconds = cpu_seconds(pid) - before
        self.note(name, seconds, peak.megabytes)

    def note(self, name, seconds, megabytes):
        self._costs.setdefault(name, []).append(Cost(1000 * seconds, megabytes))

    def costs(self):
        return {name: Cost(*map(statistics.median, zip(*costs, strict=True))) for name, costs in self._costs.items()}
