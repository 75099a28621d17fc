"""How fast the console answers with a million events stored, at rest and while events stream in.

python -m benchmarks.console [sqlite] [elasticsearch] [--events 1000000] [--rate 1000] [--folder DIR]

Times are taken in Chromium, from the key or link to the finished page, and over HTTP beside `/healthz`, which does no
work. The stores are filled on the first run and kept. Elasticsearch is a node of the benchmark's own.
"""

import argparse
import itertools
import os
import random
import shutil
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.million import fill, flows
from connectors.access.accounts import ensure_user
from connectors.access.sessions import sign_in_link
from connectors.store import Between
from connectors.tables.events import EVENTS
from records.access import Role
from records.base import HOUR_MS, now_ms
from tests.support.servers import Servers, variables
from tests.support.service import Home, ndjson

SETTLED = "[aria-busy=false] .matrix"
SERVERS_PORT, NODE_PORT = 23000, 23200
SETTINGS = {
    "NEXTLOOK_CONSOLE__UNASSISTED_SHARE": "0",
    "NEXTLOOK_RETRAINING__AUTOMATIC": "false",
    "NEXTLOOK_RETENTION__EVENTS_DAYS": "3650",
}

# Goes to the address or presses the key, and resolves with the milliseconds until `ready` is on the page and laid out.
TIMED = """([hash, key, ready]) => new Promise((resolve) => {
    const start = performance.now();
    const observer = new MutationObserver(() => {
        if (!document.querySelector(ready)?.getBoundingClientRect()) return;
        observer.disconnect();
        resolve(performance.now() - start);
    });
    observer.observe(document.body, { childList: true, subtree: true, attributes: true });
    if (hash) location.hash = hash;
    else document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def requests(events, hours):
    """By name, what makes the path of each request."""
    draw = random.Random(0)

    def of_event(ending=""):
        return lambda: f"investigations/{draw.choice(events)}{ending}"

    def queue(query):
        return lambda: f"queue?hours={hours}&{query}"

    return {
        "queue": queue(""),
        "queue, any age": lambda: "queue?hours=0",
        "queue, one feed": queue("profile=wazuh"),
        "queue, judged": queue("status=judged"),
        "search, words that match nothing": queue("search=zzz"),
        "search, the busiest address": queue("search=175.45.176.1"),
        "queue's counts": lambda: f"queue/counts?hours={hours}",
        "feeds": lambda: "feeds",
        "alert": of_event(),
        "evidence for two groups": of_event("/evidence?open=timing&open=packets"),
        "similar cases": of_event("/similar"),
        "timeline": of_event("/timeline"),
    }


def warm_up(service, events, hours, rounds):
    """A node that has just started spends most of its time compiling."""
    with service.client("analyst", "benchmark") as client:
        for path in [*requests(events, hours).values()] * rounds:
            client.get(f"/api/v1/{path()}").raise_for_status()


def over_http(service, events, hours, repeats):
    """The CPU here is the service's and any search node's, which includes intake meanwhile."""
    node = {link.pid for link in psutil.net_connections() if link.status == "LISTEN" and link.laddr.port == NODE_PORT}
    processes = [psutil.Process(pid) for pid in (service.process.pid, *node)]

    def used():
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    with service.client("analyst", "benchmark") as client:
        for name, path in {"/healthz": lambda: "../../healthz", **requests(events, hours)}.items():
            client.get(f"/api/v1/{path()}").raise_for_status()
            times, before = [], used()
            for _ in range(repeats):
                start = time.perf_counter()
                client.get(f"/api/v1/{path()}").raise_for_status()
                times.append(1000 * (time.perf_counter() - start))
            report(name, times, 1000 * (used() - before) / repeats)


def in_browser(page, events, hours, repeats):
    """The CPU here is that of the page's own thread."""
    tools, times, cpu = page.context.new_cdp_session(page), defaultdict(list), Counter()
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used():
        return next(m["value"] for m in tools.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration")

    def timed(name, *step):
        before = used()
        times[name].append(page.evaluate(TIMED, step))
        cpu[name] += 1000 * (used() - before)

    for event in random.Random(1).sample(events, repeats):
        timed("page: queue", f"#/queue?hours={hours}", None, ".queue")
        page.get_by_text("riskiest first").wait_for()
        timed("page: alert", f"#/event/{event}", None, ".matrix")
        page.locator(".skeleton").first.wait_for(state="detached")
        for mode in ("one-time", "iterative"):
            if (closed := page.locator(".group[aria-expanded=false] kbd")).count():  # a plan may have opened them all
                timed(f"page: open a group, {mode}", None, closed.first.text_content().lower(), SETTLED)
            page.keyboard.press("m")
            page.locator(SETTLED).wait_for()
    for name, measured in times.items():
        report(name, measured, cpu[name] / len(measured))


def report(name, times, cpu):
    print(f"  {name:36}{np.median(times):8.1f}{np.percentile(times, 95):8.1f}{cpu:8.1f}", flush=True)


@contextmanager
def streaming(service, rate):
    """Ten requests a second, as a shipper sends them."""
    rows, stop, sent = itertools.cycle(flows()), threading.Event(), []
    bodies = [ndjson(itertools.islice(rows, rate // 10)) for _ in range(100)]

    def send():
        with service.client("ingest") as client:
            for tick, body in enumerate(itertools.cycle(bodies)):
                if stop.wait(start + tick / 10 - time.monotonic()):
                    return
                headers = {"Idempotency-Key": f"{time.time()}"}
                sent.append(client.post("/api/v1/events/unsw", content=body, headers=headers).json()["accepted"])

    start, sender = time.monotonic(), threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        stop.set()
        sender.join()
    print(f"  {sum(sent) / (time.monotonic() - start):,.0f} events a second were stored meanwhile")


@contextmanager
def elasticsearch():
    """Its settings. The node for tests has too little memory for this, and does not compile its hot code."""
    os.environ.setdefault("SERVERS_JAVA_OPTS", "-XX:+UseG1GC -Xms2g -Xmx2g")
    servers = Servers(SERVERS_PORT)
    servers.run("start", "elasticsearch")
    try:
        yield variables(elasticsearch=servers.elasticsearch("nextlook"))
    finally:
        servers.run("stop", "elasticsearch")


def run(kind, settings, options):
    home = Home(options.folder / kind, settings | SETTINGS)
    hours = 72 + (now_ms() - fill(home, options.events)) // HOUR_MS  # as on the day of filling
    with home.runtime() as runtime, home.serve() as service, sync_playwright() as playwright:
        store = runtime.store
        where = {"profile": "unsw", "status": "open", "head": True, "draw": Between(random.random() / 2)}
        events = [row["id"] for row in store.find(EVENTS, where, ["draw"], 1000, [])]
        ensure_user(store, "benchmark", Role.ANALYST)
        warm_up(service, events, hours, options.warm_up)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1440, "height": 900}
        )
        page.set_default_timeout(120_000)
        page.goto(sign_in_link(store, service.url, "benchmark", sets_password=False))
        page.locator(".queue").wait_for()
        page.evaluate(TIMED, [f"#/event/{events[0]}", None, ".matrix"])
        for load, context in (("at rest", nullcontext()), ("streaming", streaming(service, options.rate))):
            title = f"{kind}, {store.count(EVENTS, {}):,} events, {load}"
            print(f"{title:46}median, p95 and mean CPU, in ms")
            with context:
                in_browser(page, events, hours, options.repeats)
                over_http(service, events, hours, options.repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="*", default=["sqlite", "elasticsearch"])
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=1000, help="events a second while streaming")
    parser.add_argument("--repeats", type=int, default=60)
    parser.add_argument("--warm-up", type=int, default=150, help="untimed rounds of every request")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "nextlook-benchmark-console")
    options = parser.parse_args()
    for kind in options.stores:
        with elasticsearch() if kind == "elasticsearch" else nullcontext({}) as settings:
            run(kind, settings, options)
