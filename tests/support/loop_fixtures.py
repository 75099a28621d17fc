import shutil

import pytest


@pytest.fixture(scope="session")
def _established_home(tmp_path_factory):
    from tests.support.loop import Loop, alerts

    loop = Loop(tmp_path_factory.mktemp("established"))
    with loop.runtime:
        loop.train(alerts(2500, 0))
    return loop.runtime.home


@pytest.fixture
def established(_established_home, tmp_path):
    """A loop whose `demo` profile has a live model, a stored history and a reference set."""
    from tests.support.loop import Loop

    loop = Loop(shutil.copytree(_established_home, tmp_path / "established"))
    with loop.runtime:
        yield loop


@pytest.fixture
def young(tmp_path):
    """A loop with nothing in it."""
    from tests.support.loop import Loop

    loop = Loop(tmp_path / "young")
    with loop.runtime:
        yield loop
