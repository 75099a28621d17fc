import subprocess
import sys

from policies.compiling import compiled


def test_a_kernel_runs_where_no_cache_can_be_kept():
    namespace = {}
    exec("def double(number): return 2 * number", namespace)  # no folder belongs to it, as in a read-only install
    assert compiled(namespace["double"])(21) == 42


def test_a_second_start_finds_the_kernel_on_disk_and_leaves_the_compiler_unloaded(tmp_path):
    (tmp_path / "job.py").write_text(
        "import sys, numpy\n"
        "from policies.compiling import compiled\n"
        "@compiled\n"
        "def ones(count): return numpy.ones(count)\n"
        "print(ones(3).sum(), len(ones.stats.cache_hits), 'numba.np.arraymath' in sys.modules)"
    )
    starts = [subprocess.check_output([sys.executable, tmp_path / "job.py"], text=True) for _ in range(2)]
    assert starts == ["3.0 0 True\n", "3.0 1 False\n"]
