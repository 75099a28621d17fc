"""No container is run. These hold the Compose file to its promises, and to the commands and settings that exist."""

import re
from pathlib import Path

import pytest
import typer
import yaml

from connectors.elastic.checks import INDEX_PRIVILEGES
from nextlook.cli import build_app
from nextlook.settings import load_settings

ROOT = Path(__file__).parents[1]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
OURS = [name for name, service in SERVICES.items() if "build" in service]


@pytest.mark.parametrize("name", SERVICES)
def test_images_are_pinned_ports_are_on_loopback_and_nothing_is_root(name):
    service = SERVICES[name]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert all(":?" in value for key, value in service["environment"].items() if re.search("PASSWORD|JAAS", key))
    if name in OURS:
        assert re.findall(r"^USER (\d+)$", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    else:
        assert re.fullmatch(r"[\w/]+:\d+\.\d+\.\d+", service["image"])
        assert service["user"].startswith("1000")
        assert "healthcheck" in service or "restart" not in service


@pytest.mark.parametrize("name", OURS)
def test_commands_options_and_settings_exist(name, tmp_path, monkeypatch):
    service = SERVICES[name]
    _, command, *arguments = [*service.get("entrypoint", ["nextlook"]), *service["command"]]
    parameters = typer.main.get_command(build_app()).commands[command].params
    assert {word for word in arguments if word.startswith("--")} <= {"--help", *(o for p in parameters for o in p.opts)}
    for variable, value in service["environment"].items():
        monkeypatch.setenv(variable, re.sub(r"\$\{\w+:[-?](.*)\}", r"\1", value))
    assert load_settings(tmp_path).kafka.protocol == "SASL_PLAINTEXT"


def test_the_role_has_the_privileges_that_doctor_asks_for():
    assert str(INDEX_PRIVILEGES).replace("'", '"') in SERVICES["accounts"]["command"][0]
