import os
import sys

import pytest

from records.errors import NextlookError, NotFoundError
from streams.forking import forked

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]


def test_calls_go_round_the_copies_and_no_copy_is_left():
    with forked(lambda text: (os.getpid(), text * 2), 2) as work:
        answers = [work(bytes([number]) * 3_000_000) for number in range(3)]
    assert [text for _, text in answers] == [bytes([number]) * 6_000_000 for number in range(3)]
    (first, second) = {process for process, _ in answers}
    for process in (first, second):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_a_copy_that_dies_is_an_error_and_no_hang():
    here = os.getpid()
    with forked(lambda _: os.getpid() == here or os._exit(1), 2) as work, pytest.raises(NextlookError, match="ended"):
        work(None)


def test_an_error_for_the_user_comes_back_as_it_was_raised():
    def work(name):
        raise NotFoundError(f"{name}: no such file")

    with forked(work, 2) as call, pytest.raises(NotFoundError, match="staff: no such file"):
        call("staff")
