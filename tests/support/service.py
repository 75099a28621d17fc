"""The real command, and a real service in a process of its own."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

COMMAND = [sys.executable, "-m", "nextlook"]


def eventually(check, seconds=60):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def ndjson(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@dataclass
class Running:
    process: subprocess.Popen
    url: str
    home: "Home"

    def client(self, role="admin", name=None):
        return httpx.Client(base_url=self.url, headers=self.home.bearer(role, name), timeout=120, trust_env=False)


@dataclass
class Home:
    """A home folder, and the settings that every command on it gets."""

    path: Path
    variables: dict = field(default_factory=dict)

    @property
    def environment(self):
        return os.environ | {"NEXTLOOK_HOME": str(self.path), "OMP_WAIT_POLICY": "passive"} | self.variables

    def run(self, *arguments, stdin=None, status=0):
        command = [*COMMAND, *map(str, arguments)]
        result = subprocess.run(command, input=stdin, env=self.environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def start(self, *arguments, **options):
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.environment, **options)

    def export(self, what):
        return json_lines(self.run("export", what).stdout)

    def runtime(self):
        """This home as the service sees it, for a test's own process."""
        from unittest.mock import patch

        from nextlook.runtime import Runtime

        with patch.dict(os.environ, self.variables):
            return Runtime(self.path)

    def bearer(self, role, name=None):
        from connectors.access.tokens import create_token
        from records.access import Role

        with self.runtime() as runtime:
            return {"Authorization": f"Bearer {create_token(runtime.store, Role(role), name)}"}

    @contextmanager
    def serve(self, command="serve", **options):
        address = self.path / "service.url"
        address.unlink(missing_ok=True)
        process = self.start(command, "--port", 0, **options)
        try:

            def listening():
                assert process.poll() is None, "the service ended"
                return address.exists() and address.read_text()

            url = eventually(listening, 300)
            assert httpx.get(f"{url}/healthz", timeout=300, trust_env=False).is_success
            yield Running(process, url, self)
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
