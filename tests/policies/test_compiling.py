from policies.compiling import compiled


def test_a_kernel_runs_where_no_cache_can_be_kept():
    namespace = {}
    exec("def double(number): return 2 * number", namespace)  # no folder belongs to it, as in a read-only install
    assert compiled(namespace["double"])(21) == 42
