"""A proxy in front of a real search server that injects faults, and answers nothing else by itself."""

import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import urllib3

_REJECTED = {"create": {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "injected"}}}


class FaultyProxy(ThreadingHTTPServer):
    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = urllib3.connection_from_url(upstream, maxsize=16, retries=False)
        self.status = None
        """Every request gets this."""
        self.rejected_share = 0.0
        """The share of new documents that get a 429 of their own, and do not reach the server."""
        self.largest_request = None
        self.after_bulk = None
        """Called with the index once the server has taken new documents, before the client hears of it."""
        self.seen = Counter()
        self.random = random.Random(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients are killed in mid-request on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _handle(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if proxy.status:
            status, answer = proxy.status, b'{"error": "injected"}'
        elif proxy.largest_request and len(body) > proxy.largest_request:
            status, answer = 413, b""
        elif body.startswith(b'{"create"'):
            status, answer = self._create(body)
        else:
            status, answer = self._forward(body)
        proxy.seen[status] += 1
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = do_DELETE = _handle  # noqa: N815

    def _forward(self, body):
        headers = {"content-type": self.headers.get("content-type", "application/json")}
        try:
            answer = self.server.upstream.urlopen(self.command, self.path, body or None, headers)
        except urllib3.exceptions.HTTPError:
            return 502, b'{"error": "the server is down"}'
        return answer.status, answer.data

    def _create(self, body):
        proxy = self.server
        lines = body.splitlines(keepends=True)
        passes = [number == 0 or proxy.random.random() >= proxy.rejected_share for number in range(len(lines) // 2)]
        status, answer = self._forward(b"".join(line for number, line in enumerate(lines) if passes[number // 2]))
        if status != 200:
            return status, answer
        real = iter(orjson.loads(answer)["items"])
        items = [next(real) if passed else _REJECTED for passed in passes]
        index = self.path.split("/")[1]
        proxy.seen.update((index, item["create"]["status"]) for item in items)
        if proxy.after_bulk:
            proxy.after_bulk(index)
        return status, orjson.dumps({"items": items})

    def log_message(self, *_):
        pass
