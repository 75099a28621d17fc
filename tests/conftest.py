import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import lacking

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.loop_fixtures", "tests.support.servers", "tests.support.stores"]

DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of other people's data, which lies beside the checkout."""
    if not DATA.is_dir():
        lacking(f"the outside data sets are not in {DATA}")
    return DATA


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEXTLOOK_")]:
            patch.delenv(name)
        yield
