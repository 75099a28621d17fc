"""Runs one function on several cores, for work that holds the interpreter's lock."""

import os
import pickle
import signal
import socket
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar, cast

from records.errors import NextlookError

Job = TypeVar("Job")
Result = TypeVar("Result")

_HUNG_UP = EOFError, ConnectionError, pickle.UnpicklingError
_MOST_CORES = 4  # one reader and one writer cannot serve more


def on_every_core(work: Callable[[Job], Result], jobs: Iterable[Job], finish: Callable[[Result], None]) -> None:
    """`finish` gets the results in order, on a thread of its own, so that none waits for the next job to be read."""
    cores = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, _MOST_CORES)
    pending: deque[Future[None]] = deque()
    with forked(work, cores) as spread, ThreadPoolExecutor(cores) as workers, ThreadPoolExecutor(1) as finisher:
        for job in jobs:
            pending.append(finisher.submit(lambda done: finish(done.result()), workers.submit(spread, job)))
            while len(pending) > cores + 1 or (pending and pending[0].done()):
                pending.popleft().result()
        for rest in pending:
            rest.result()


@contextmanager
def forked(work: Callable[[Job], Result], copies: int) -> Iterator[Callable[[Job], Result]]:
    """`work` as a function for that many threads: each call runs in a copy of this process.

    The copies share the model's memory, start in a millisecond, and end with this process however it ends. Only Linux
    forks safely, so elsewhere every call runs here, as it does for one thread.
    """
    if sys.platform != "linux" or copies == 1:
        yield work
        return
    children: dict[int, socket.socket] = {}
    idle = SimpleQueue[socket.socket]()

    def call(job: Job) -> Result:
        channel = idle.get()
        try:
            _send(channel, job)
            answer = _receive(channel)
        except _HUNG_UP:
            raise NextlookError("a worker process ended too soon; it may have run out of memory") from None
        finally:
            idle.put(channel)
        if isinstance(answer, NextlookError):
            raise answer
        return cast(Result, answer)

    interval = sys.getswitchinterval()
    try:
        for _ in range(copies):
            near, far = socket.socketpair()
            if not (child := os.fork()):
                _serve(work, far, [near, *children.values()])
            far.close()
            children[child] = near
            idle.put(near)
        sys.setswitchinterval(interval / 20)  # a copy idles for as long as its thread waits for the lock
        yield call
    finally:
        sys.setswitchinterval(interval)
        for child, near in children.items():
            near.close()
            os.waitpid(child, 0)


def _serve(work: Callable[[Any], Any], channel: socket.socket, inherited: list[socket.socket]) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for other in inherited:
            other.close()
        with suppress(*_HUNG_UP):
            while True:
                try:
                    _send(channel, work(_receive(channel)))
                except NextlookError as error:
                    _send(channel, error)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _send(channel: socket.socket, value: Any) -> None:
    with channel.makefile("wb") as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)


def _receive(channel: socket.socket) -> Any:
    with channel.makefile("rb") as stream:  # the two ends take turns, so it cannot read past the value
        return pickle.load(stream)
