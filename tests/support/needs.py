"""What a test does when the machine lacks something that it needs."""

import os

import pytest


def lacking(reason):
    """Skips the test, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
