import shutil

import pytest

from tests.support.flows import flows, write_csv
from tests.support.service import Home


@pytest.fixture(scope="session")
def _trained_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("trained"))
    history = write_csv(tmp_path_factory.mktemp("history") / "history.csv", flows(600, seed=1))
    home.run("train", history, "--profile", "unsw", "--method", "fixed")
    return home


@pytest.fixture
def trained(_trained_home, tmp_path):
    """A home of the test's own, in which `unsw` has a live model."""
    return Home(shutil.copytree(_trained_home.path, tmp_path / "trained"))


@pytest.fixture
def desk(tmp_path):
    """The API in the test's own process, for verdicts and batches."""
    from tests.support.labelling import Desk

    desk = Desk(tmp_path)
    with desk.runtime:
        yield desk
