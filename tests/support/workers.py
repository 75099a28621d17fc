"""Real workers, each in a process of its own."""

import socket
from contextlib import contextmanager, suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.service import eventually


class Worker:
    def __init__(self, home, **options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process = home.start("worker", "--port", self.port, **options)

    def get(self, path):
        return httpx.get(f"http://127.0.0.1:{self.port}{path}", timeout=120, trust_env=False)

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, "the worker ended"
            with suppress(httpx.TransportError):
                return self.get("/readyz").is_success

        eventually(ready, 300)
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        samples = (s for family in text_string_to_metric_families(self.get("/metrics").text) for s in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def workers(home):
    """A function that starts a worker. None outlives the block."""
    started = []

    def start(**options):
        started.append(Worker(home, **options))
        return started[-1]

    try:
        yield start
    finally:
        for worker in started:
            worker.kill()
