import subprocess

import httpx

from tests.support.service import Home, eventually


def test_the_demo_signs_a_visitor_in_to_scored_alerts_and_emails_and_leaves_the_real_store_alone(tmp_path):
    home = Home(tmp_path, {"NEXTLOOK_ELASTICSEARCH__URL": "not even a URL"})
    with home.start("demo", "--port", 0, stdout=subprocess.PIPE, text=True) as process:
        try:
            url, secret = process.stdout.readline().strip().split("/#/welcome/")
            with httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60) as browser:
                assert "simulated" in browser.get("/session/site").text
                browser.post("/session/link", json={"secret": secret}).raise_for_status()
                for profile in ("demo", "email"):
                    rows = browser.get("/queue", params={"profile": profile}).json()["items"]
                    assert max(row["risk"] for row in rows) > min(row["risk"] for row in rows)
                waiting = browser.get("/queue/counts").json()["matching"]
                eventually(lambda: browser.get("/queue/counts").json()["matching"] > waiting)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["demo"]
