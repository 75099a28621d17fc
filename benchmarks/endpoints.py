"""A call to each route of a running service, for benchmarks/everything.py."""

import csv
import re

import httpx

from benchmarks.simulated import alerts

REPEATS = 3
PASSWORD = "a long enough password"
TIMED_ELSEWHERE = {"POST events/", "GET oidc/callback"}


class Caller:
    """Fills a route's blanks from `values`, and measures the service under the route's name."""

    def __init__(self, service, meter, client):
        self._pid, self._meter, self.client = service.process.pid, meter, client
        self.values, self.called = {"profile": "demo"}, set()

    def __call__(self, route, body=None, note="", **query):
        method, path = route.split()
        address = (path if path.startswith("/") else f"/api/v1/{path}").format(**self.values)
        for _ in range(REPEATS if method == "GET" else 1):
            with self._meter.service(self._pid, route + note):
                answer = self.client.request(method, address, json=body, params=query)
            assert answer.is_success, f"{route}: {answer.text}"
        self.called.add(shape(route))
        return answer.json() if answer.content and "json" in answer.headers["content-type"] else None


def shape(route):
    return re.sub(r"{\w+}|/api/v1/", "", route)


def call_every_endpoint(service, meter, count):
    """Returns the routes that were not called. A twentieth of `count` events get a verdict and a trace."""
    with service.client() as admin, httpx.Client(base_url=service.url, trust_env=False, timeout=120) as browser:
        call = Caller(service, meter, admin)
        _judge(call, count)
        _investigate(call)
        _lead(call)
        link = _access(call)
        call.client = browser
        _sign_in(call, link)
        browser.follow_redirects = True
        call("GET oidc/start", note=", with its callback")
        call("GET session")
        paths = call("GET openapi.json")["paths"]
    routes = (f"{method.upper()} {path}" for path, methods in paths.items() for method in methods)
    return [route for route in routes if shape(route) not in call.called | TIMED_ELSEWHERE]


def _judge(call, count):
    truth = {alert["id"]: alert["label"] for alert in alerts(count, 1)}
    rows = csv.reader(call.client.get("/api/v1/queue/export?profile=demo").text.splitlines())
    labels = [(event, truth[source_id]) for event, source_id, *_ in rows if source_id in truth][::20]
    assert labels
    call("POST verdicts", [{"id": event, "label": label, "confidence": 8} for event, label in labels])
    call("POST traces", [{"id": event, "steps": [{"group": "process", "by": "analyst"}]} for event, _ in labels])
    call("POST batches", {"profile": "demo", "size": 20})
    call("GET batches/{profile}")
    call("DELETE batches/{profile}")


def _investigate(call):
    call.values["event"] = call("GET queue", profile="demo")["items"][0]["id"]
    call("GET queue", note=", a search that finds nothing", search="zzz")
    for path in ("queue/counts", "queue/export", "feeds", "profiles/{profile}/classes", "investigations/{event}"):
        call(f"GET {path}")
    call("GET investigations/{event}/evidence", open="process")
    call("GET investigations/{event}/similar")
    call("GET investigations/{event}/timeline")
    call("PUT claims/{event}")
    call("DELETE claims/{event}")
    call.values["event"] = call("GET queue", profile="email")["items"][0]["id"]
    call("POST reveal/{event}")
    call.values["event"] = max(call("GET queue", profile="wazuh")["items"], key=lambda row: row["repeats"])["id"]
    repeats = call("GET investigations/{event}/stack")
    call("POST stacks/{event}/split", {"events": [repeats[0]["id"]]})


def _lead(call):
    for path in ("/", "/healthz", "/readyz", "/metrics", "overview", "pipeline", "analysts/{profile}"):
        call(f"GET {path}")
    call("POST dead-letters/resend")
    call.values["version"] = call("GET models/{profile}")["versions"][0]["version"]
    call("GET models/{profile}/{version}")
    call("POST models/{profile}/rollback")
    call("POST models/{profile}/{version}/promote")
    call("POST models/{profile}/resume")


def _access(call):
    call.values["name"] = call("POST users", {"name": "ivo", "role": "analyst"})["name"]
    call("PATCH users/{name}", {"role": "investigator"})
    call.values["id"] = call("POST tokens", {"name": "script", "role": "ingest"})["id"]
    call("DELETE tokens/{id}")
    for path in ("users", "tokens", "audit"):
        call(f"GET {path}")
    return call("POST users/{name}/link")["link"]


def _sign_in(call, link):
    call("GET session/site")
    call.client.headers["X-CSRF-Token"] = call("POST session/link", {"secret": link.rpartition("/")[2]})["csrf_token"]
    call("PUT session/password", {"password": PASSWORD})
    call.client.headers["X-CSRF-Token"] = call("POST session", {"name": "ivo", "password": PASSWORD})["csrf_token"]
    call("GET session")
    call("DELETE session")
